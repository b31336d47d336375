"""What producers can do with no worker alive."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.errors import (
    InputError,
    JobCancelledError,
    JobStateError,
    JobTimeoutError,
    LimitError,
    UnknownJobError,
)
from passdown.jobs import layout
from passdown.jobs.async_client import AsyncClient
from passdown.jobs.client import Client
from passdown.jobs.layout import Blob
from passdown.jobs.record import unpack
from passdown.messages import Message, Session, Text
from passdown.settings import Settings
from tests.support.setups import SECRET, chat
from tests.support.workers import wait_until


def stored_session(client, job):
    return unpack(client.store.read(Blob.SESSION.of(job.id))[1][0]).decode()


def test_a_submitted_job_is_queued_with_its_options(client):
    job = client.submit(chat(), session_id="chat-42", budget=900)
    status = job.status()

    assert (status.state, status.options.session_id, status.options.budget) == ("queued", "chat-42", 900)
    assert status.expires_at is None
    assert job.failure() is None
    fleet = client.fleet()
    assert (fleet.queued, fleet.running, fleet.workers, fleet.totals.submitted) == (1, 0, [], 1)


def test_racing_repeats_give_one_job(client):
    barrier = threading.Barrier(8)

    def submit(_):
        with Client() as producer:
            barrier.wait()
            return producer.submit(chat(), session_id="s").id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(submit, range(8)))) == 1
    assert (len(client.jobs()), client.fleet().totals.repeats) == (1, 7)


@pytest.mark.parametrize("other", [{"budget": 900}, {"goal": "g"}, {"facts_only": True}, {"session_id": "s"}])
def test_other_options_make_another_job(client, other):
    assert client.submit(chat()).id != client.submit(chat(), **other).id


def test_an_urgent_repeat_hurries_the_job(client):
    job = client.submit(chat())
    assert client.store.oldest_delivery(layout.URGENT_QUEUE) is None

    assert client.submit(chat(), urgent=True).id == job.id
    assert job.status().options.urgent
    assert client.store.oldest_delivery(layout.URGENT_QUEUE) is not None


def test_a_newer_job_supersedes_a_queued_one_and_takes_its_waiters(client):
    first = client.submit(chat("one"), session_id="s", urgent=True)
    second = client.submit(chat("two"), session_id="s")
    unrelated = client.submit(chat("three"), session_id="other")
    third = client.submit(chat("one"), session_id="s")

    assert (first.status().state, first.status().superseded_by) == ("superseded", second.id)
    assert first.wait(0).id == third.id
    assert third.status().options.urgent
    assert unrelated.status().state == "queued"


def test_racing_jobs_for_one_session_leave_one_queued(client):
    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda n: client.submit(chat(f"step {n}"), session_id="s"), range(12)))
    [survivor] = client.jobs("queued")
    assert {job.wait(0).id for job in jobs} == {survivor.id}


@pytest.mark.parametrize("ending", ["cancel", "supersede"])
def test_a_job_that_never_ran_keeps_only_redacted_text(client, ending):
    job = client.submit(chat(f"Push with {SECRET}"), session_id="s", goal=f"use {SECRET}")
    assert SECRET in stored_session(client, job)
    assert SECRET not in client.show(job.id, "1")

    job.cancel() if ending == "cancel" else client.submit(chat(), session_id="s")

    assert "Push with" in stored_session(client, job)
    assert SECRET not in stored_session(client, job) + job.status().model_dump_json()


def test_cancelling_wakes_a_waiter_and_a_repeat_is_a_new_job(client):
    job = client.submit(chat())
    with ThreadPoolExecutor(1) as pool, Client() as other:
        waiter = pool.submit(job.result, 60)
        other.job(job.id).cancel()
        assert isinstance(waiter.exception(), JobCancelledError)
    job.cancel()
    assert client.fleet().totals.outcomes["cancelled"] == 1
    assert client.submit(chat()).id != job.id


def test_a_cancelled_job_can_be_retried_but_a_superseded_one_cannot(client):
    job = client.submit(chat(), session_id="s")
    job.cancel()
    job.retry()
    assert (job.status().state, job.status().expires_at) == ("queued", None)

    client.submit(chat("newer"), session_id="s")
    for action in (job.retry, job.cancel):
        with pytest.raises(JobStateError, match="superseded"):
            action()


def test_deleting_leaves_nothing_of_the_job(client):
    job = client.submit(chat(), session_id="s")
    job.delete()

    keys = [layout.job(job.id), layout.same_session("s"), *(blob.of(job.id) for blob in Blob)]
    assert not any(client.store.read(*keys)[1])
    assert (client.jobs(), client.fleet().queued, client.store.size(layout.sent_to("normal"))) == ([], 0, 0)


def test_only_finished_jobs_expire(setup):
    with Client(Settings(retention_days=1e-9)) as client:
        finished, waiting = client.submit(chat("a")), client.submit(chat("b"))
        finished.cancel()
        wait_until(lambda: [job.id for job in client.jobs()] == [waiting.id])
        with pytest.raises(UnknownJobError, match="expired"):
            finished.status()


def test_jobs_are_listed_newest_first(client):
    jobs = [client.submit(chat(str(number))) for number in range(5)]
    jobs[1].cancel()

    assert [job.id for job in client.jobs(limit=3)] == [job.id for job in jobs[:1:-1]]
    assert [job.id for job in client.jobs("cancelled")] == [jobs[1].id]


def test_a_timeout_says_that_no_worker_is_alive(client):
    with pytest.raises(JobTimeoutError, match=r"still queued after 0.05 s, and no worker is alive"):
        client.submit(chat()).result(0.05)


@pytest.mark.parametrize("job_id", ["0" * 16, "", "../x", "a\nb", "\udcff", "x" * 10_000])
def test_an_unknown_id_is_one_short_line(client, job_id):
    job = client.job(job_id)
    for action in (job.status, job.result, job.failure, job.cancel, job.retry, job.delete):
        with pytest.raises(UnknownJobError, match=r"\A.{10,300}\Z"):
            action()


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([], {}, "no messages"),
        (chat(), {"budget": 1}, "^budget: "),
        (chat(), {"fact_only": True}, "^fact_only: not an option"),
        (chat(), {"session_id": ""}, "^session_id: "),
        (chat(), {"goal": "\udcff"}, "^goal: "),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(home, messages, options, cause):
    with pytest.raises(InputError, match=cause):
        Client().submit(messages, **options)
    assert not home.exists()


def test_a_hand_built_session_is_held_to_the_limits():
    with pytest.raises(LimitError, match="100,000 messages"):
        Client().submit(Session((Message("user"),) * 100_001))
    with pytest.raises(LimitError, match="64 MiB"):
        Client().submit(Session((Message("user", (Text("x" * 2**20),)),) * 65))


def test_hundreds_of_async_waiters_hold_no_threads(setup):
    async def scenario():
        async with AsyncClient() as client:
            job = await client.submit(chat())
            threads = threading.active_count()
            waiters = [asyncio.create_task(client.job(job.id).wait(60)) for _ in range(200)]
            assert (await job.wait(0.3)).state == "queued"
            assert threading.active_count() < threads + 50
            await job.cancel()
            assert {status.state for status in await asyncio.gather(*waiters)} == {"cancelled"}
            with pytest.raises(JobCancelledError):
                await job.result()

    asyncio.run(scenario())


def test_a_producer_loads_neither_celery_nor_openai(setup):
    script = f"import sys, passdown; passdown.Client().submit({chat()}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "passdown.jobs.submission" in loaded
    assert not {"celery", "kombu", "openai"} & set(loaded)
