"""A job from claim to final state, run by a worker in this process."""

import json
import threading

import pytest

from passdown.errors import JobFailedError, UnknownJobError
from passdown.jobs import layout
from passdown.jobs.layout import Blob
from passdown.jobs.record import unpack
from passdown.jobs.stores.protocol import Change
from passdown_worker.agent.run import Abandoned
from passdown_worker.queue import keeper, private_worker
from tests.support.model_server import error
from tests.support.setups import SECRET, chat
from tests.support.workers import wait_until

REFUSED = error(401, "Incorrect API key provided.", code="invalid_api_key")


def blob(client, job, kind):
    [value] = client.store.read(kind.of(job.id))[1]
    return value and unpack(value).decode()


def test_a_job_ends_with_a_handoff_a_report_and_a_redacted_session(served, model):
    client = served()
    messages = chat(f"Push with {SECRET}")
    job = client.submit(messages)
    handoff = job.result(60)

    status, totals = job.status(), client.fleet().totals
    assert (status.state, status.report.attempts, handoff.job_id) == ("succeeded", 1, job.id)
    assert (status.expires_at - status.finished_at).days in (29, 30)
    assert "Push with" in blob(client, job, Blob.SESSION)
    assert SECRET not in blob(client, job, Blob.SESSION) + blob(client, job, Blob.HANDOFF)
    assert (totals.input_tokens, max(totals.latency_buckets.values())) == (model.input_tokens, 1)
    assert client.submit(messages).id == job.id
    assert model.calls == 1


def test_the_retry_of_a_degraded_job_fits_the_unredacted_list(served, model, monkeypatch, tmp_path):
    monkeypatch.setenv("PASSDOWN_OUTPUT_DIR", str(tmp_path / "out"))
    model.script.append(REFUSED)
    client, messages = served(), chat(f"Push with {SECRET}")
    job = client.submit(messages)
    document, log = tmp_path / "out" / f"{job.id}.md", tmp_path / "out" / f"{job.id}.failure.json"

    assert job.result(60).degraded
    assert (job.status().state, job.status().error) == ("degraded", job.failure().error)
    assert json.loads(log.read_text())["error"] == job.failure().error

    job.retry()
    handoff = client.submit(messages).result(60)
    assert (handoff.job_id, handoff.facts_only) == (job.id, False)
    assert handoff.apply(messages)[0]["content"] == document.read_text()
    assert (job.failure(), log.exists()) == (None, False)


def test_a_repeat_does_not_inherit_a_degraded_handoff(served, model):
    model.script.append(REFUSED)
    client = served()
    assert client.submit(chat()).result(60).degraded
    assert not client.submit(chat()).result(60).degraded


def test_a_facts_only_handoff_is_inherited_only_by_those_who_ask_for_one(served, monkeypatch):
    monkeypatch.delenv("PASSDOWN_MODEL")
    client = served()
    unasked, asked = client.submit(chat()), client.submit(chat(), facts_only=True)
    assert unasked.result(60).facts_only and asked.result(60).facts_only

    assert client.submit(chat()).id != unasked.id
    assert client.submit(chat(), facts_only=True).id == asked.id


def test_a_damaged_session_fails_its_job_with_a_log(client, served):
    job = client.submit(chat())
    client.store.commit(Change(values={Blob.SESSION.of(job.id): b"torn"}))

    with pytest.raises(JobFailedError, match="damaged"):
        served().submit(chat()).result(60)
    assert "damaged" in job.failure().error


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_reply_for_a_job_that_is_gone_is_dropped(served, model, action):
    client = served()
    model.gate.clear()
    job = client.submit(chat())
    wait_until(lambda: model.waiting)
    getattr(job, action)()
    model.gate.set()
    wait_until(lambda: not client._worker.turns)

    assert blob(client, job, Blob.HANDOFF) is None
    assert [status.state for status in client.jobs()] == (["cancelled"] if action == "cancel" else [])


def test_a_running_job_is_not_superseded(served, model):
    client = served()
    model.gate.clear()
    older = client.submit(chat("one"), session_id="s")
    wait_until(lambda: model.waiting)
    newer = client.submit(chat("two"), session_id="s")
    model.gate.set()
    assert [job.result(60).job_id for job in (older, newer)] == [older.id, newer.id]


def test_a_long_wait_goes_back_to_the_queue_and_holds_back_other_workers(served, model):
    model.script.append(error(429, "Slow down.", headers={"retry-after": "300"}))
    first, second = served(), served()
    job = first.submit(chat("one"))
    wait_until(lambda: first.store.size(layout.DUE) == 1)
    second.submit(chat("two"))
    wait_until(lambda: first.store.size(layout.DUE) == 2 and not first._worker.turns)

    assert job.status().state == "queued"
    assert job.status().error
    assert model.calls == 1
    assert second.submit(chat("three"), facts_only=True).result(60).facts_only


def test_a_job_past_its_deadline_is_degraded(served, model, monkeypatch):
    monkeypatch.setenv("PASSDOWN_JOB_DEADLINE", "0.3")
    model.gate.clear()
    job = served().submit(chat())
    assert job.result(60).degraded
    assert "deadline" in job.status().error


@pytest.fixture
def hang(monkeypatch):
    """Makes one method hang, under a short deadline."""
    monkeypatch.setenv("PASSDOWN_JOB_DEADLINE", "2")
    monkeypatch.setattr(keeper, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(keeper, "_OVERRUN_SECONDS", 4)
    over = threading.Event()

    def hanging(*_):
        over.wait()
        raise Abandoned

    yield lambda method: monkeypatch.setattr(f"passdown_worker.{method}", hanging)
    over.set()


def test_a_job_stuck_on_the_model_is_degraded_and_keeps_its_session(served, hang):
    hang("agent.provider.Provider.complete")
    client = served()
    job = client.submit(chat())
    assert job.result(60).degraded
    assert "deadline" in job.status().error and client.session(job.id)


def test_a_job_that_hangs_without_the_model_is_failed(served, hang):
    hang("pipeline.Pipeline.run")
    with pytest.raises(JobFailedError, match="hung past its deadline"):
        served().submit(chat()).result(60)


def test_a_job_whose_thread_cannot_start_is_tried_again(served, monkeypatch):
    monkeypatch.setenv("PASSDOWN_CONCURRENCY", "1")
    client, start = served(), threading.Thread.start
    refusals = [RuntimeError("can't start new thread")]

    def start_unless_refused(thread):
        if refusals and threading.current_thread().name == "private-worker":
            raise refusals.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_unless_refused)
    assert not client.submit(chat()).result(60).facts_only
    assert not refusals


def test_a_new_generation_keeps_the_earlier_ones_and_can_search_them(served):
    client, messages, jobs = served(), [], []
    for word in ("aardvark", "bittern", "capybara"):
        messages = [*messages, *chat(f"Name it {word}.")]
        jobs.append(client.submit(messages, facts_only=True))
        messages = jobs[-1].result(60).apply(messages)

    assert len({job.status().expires_at for job in jobs}) == 1
    assert "aardvark" in client.show(jobs[-1].id, "g1#1")
    jobs[0].delete()
    assert client.search(jobs[-1].id, "aardvark").missing_generations == [1]
    with pytest.raises(UnknownJobError):
        client.search(jobs[0].id, "aardvark")


def test_a_private_worker_takes_only_its_own_jobs_and_leaves_no_trace(client):
    foreign = client.submit(chat("not yours"), urgent=True)
    with private_worker(client) as served:
        served.submit(chat()).result(60)
        assert client.fleet().workers == []

    assert foreign.status().state == "queued"
    assert (client.store.size(layout.LEASES), client.store.oldest_delivery("normal")) == (0, None)
