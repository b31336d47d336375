"""Sessions longer than the model's window."""

import re
import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sessions import generated_session
from passdown.handoff.narrative import HEADINGS
from passdown.tokens import count_text
from passdown_worker.agent.parts import Note, Transcript
from passdown_worker.agent.run import RetryLater
from passdown_worker.standalone import LocalRun
from tests.support.chats import user
from tests.support.model_server import error
from tests.support.narrating import WRITTEN, long_talk, narrate, pipeline_for, run_job, sent, with_line


def test_a_million_tokens_pass_through_a_small_window(server):
    server.window = 8_192
    outcome = narrate(server, generated_session(2, 1_000_000))
    assert outcome.failure is None and WRITTEN in outcome.handoff.document
    assert outcome.report.input_tokens == server.input_tokens < 250_000


def test_one_giant_message_is_read_to_its_last_word(server):
    server.listing = {"max_model_len": 8_192}
    server.window = 8_192
    narrate(server, [user(" ".join(f"w{n}x" for n in range(30_000)))])
    assert server.calls == server.answered
    assert Counter(re.findall(r"\bw(\d+)x", " ".join(map(sent, server.requests)))) == Counter(
        map(str, range(30_000))
    )


def test_what_each_part_found_reaches_the_merge_in_order(server):
    def noting(request):
        numbers = re.findall(r"(?:Question|Saw) (\d{5})", sent(request))
        return with_line(f"Saw {numbers[0]}.", f"Saw {numbers[-1]}.", "Changed `made/up.py`.")

    server.default = noting
    outcome = run_job(pipeline_for(server, model_window=4_096), long_talk(600))
    assert "Saw 00000." in outcome.handoff.document and "Saw 00599." in outcome.handoff.document
    assert outcome.report.dropped_lines == server.calls - 1


def test_parts_run_at_the_same_time(server):
    server.gate.clear()
    job = threading.Thread(target=run_job, args=(pipeline_for(server, model_window=4_096), long_talk(200)))
    job.start()
    for _ in range(3_000):
        job.join(0.01 * (server.waiting < 4))
    waiting = server.waiting
    server.gate.set()
    job.join()
    assert waiting >= 4


def test_finished_parts_are_not_paid_for_twice_even_by_a_worker_with_another_window(server):
    server.script += [None] * 5 + [error(503, headers={"retry-after": "60"})]
    messages, run = long_talk(400), LocalRun()
    with pytest.raises(RetryLater):
        run_job(pipeline_for(server, model_window=4_096), messages, run)
    outcome = run_job(pipeline_for(server, model_window=6_000), messages, run)
    answered = server.requests[:5] + server.requests[6:]
    assert Counter(re.findall(r"Answer (\d{5})", "".join(map(sent, answered)))) == Counter(
        f"{n:05}" for n in range(400)
    )
    assert (outcome.report.attempts, outcome.report.input_tokens) == (server.calls, server.input_tokens)


def test_a_part_that_fails_for_good_degrades_the_job_and_spares_the_rest(server):
    server.default = error(402)
    outcome = run_job(pipeline_for(server, model_window=4_096), long_talk(2_000))
    assert outcome.handoff.degraded
    assert server.calls <= 8


@given(
    st.lists(
        st.tuples(st.sampled_from(["word ", "漢字。", "😀", " ", "a\n"]), st.integers(1, 1_500)), min_size=1
    ),
    st.lists(st.integers(250, 2_000), min_size=1),
)
def test_planning_ends_within_the_room_however_it_changes(runs, rooms):
    entries = [f"#{n} [user] {unit * times}" for n, (unit, times) in enumerate(runs, 1)]
    transcript, notes = Transcript(entries), []
    narrative = {heading: [f"Line {n} of a long note." for n in range(20)] for heading in HEADINGS}
    for turn in range(1_000):
        room = rooms[turn % len(rooms)]
        tasks = transcript.next_tasks(notes, room)
        assert all(count_text("\n".join(task.lines)) <= room for task in tasks)
        if tasks[0].is_last:
            break
        notes += [Note(task.start, task.end, narrative, 0) for task in tasks[::2]]
    assert (tasks[0].start, tasks[0].end) == (0, sum(map(len, entries)))
