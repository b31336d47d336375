"""Finding jobs that are not moving. Time passes by telling the sweep that it is later."""

import time

import pytest
from msgspec.structs import replace

from passdown.errors import JobFailedError, JobStateError
from passdown.jobs import layout, lifecycle
from passdown.jobs.fleet import LEASE_SECONDS, renew_lease
from passdown.jobs.models import WorkerInfo
from passdown.jobs.stores.mailbox import Mailbox
from passdown.jobs.stores.protocol import Change, Delivery
from passdown.jobs.transaction import Transaction, transact
from passdown_worker.queue import suspects
from passdown_worker.queue.output import OutputFolder
from passdown_worker.queue.settings import WorkerSettings
from passdown_worker.queue.sweep import Sweep
from passdown_worker.queue.worker import Worker
from tests.support.setups import chat
from tests.support.workers import wait_until

OTHER = WorkerInfo(id="other", host="h", pid=1, model=None, concurrency=1)


@pytest.fixture
def sweep(client, tmp_path):
    return Sweep(client.store, 30, OutputFolder(tmp_path))


def record_of(client, job):
    return Transaction(client.store).get(job.id)


def claim(client, job, worker=OTHER):
    def step(tx):
        record = tx.get(job.id)
        renew_lease(tx, worker)
        lifecycle.start(tx, record, worker.id, "turn")

    transact(client.store, step)


def crash(client, sweep, *jobs):
    """A worker starts the jobs and dies."""
    for job in jobs:
        claim(client, job)
    sweep.recover_from_dead_workers(time.time() + LEASE_SECONDS + 1)


def test_only_an_expired_lease_loses_its_jobs_and_they_go_first(client, sweep):
    job = client.submit(chat())
    claim(client, job)
    sweep.recover_from_dead_workers(time.time() - 60)
    assert job.status().state == "running"

    sweep.recover_from_dead_workers(time.time() + LEASE_SECONDS)
    assert record_of(client, job).queue == layout.URGENT_QUEUE
    assert (client.store.size(layout.LEASES), client.fleet().totals.recoveries) == (0, 1)


def test_a_job_that_dies_alone_fails_and_its_neighbour_does_not(client, sweep, tmp_path):
    killer, neighbour = client.submit(chat("killer")), client.submit(chat("neighbour"))
    weights = []
    while not suspects.runs_alone(record_of(client, killer)):
        crash(client, sweep, killer, neighbour)
        weights.append(suspects.weight(record_of(client, neighbour), 1_600_000))
    assert weights == [record_of(client, neighbour).size, 100_000, 1_600_000]

    # The neighbour is claimed too, but only waits for its own turn alone.
    for _ in range(4):
        assert killer.status().state == "queued"
        claim(client, killer)
        transact(client.store, lambda tx: tx.save(replace(tx.get(killer.id), alone=True)))
        crash(client, sweep, neighbour)

    with pytest.raises(JobFailedError, match="its worker died 7 times, 4 of them with no other job"):
        killer.result(0)
    assert "died 7 times" in (tmp_path / f"{killer.id}.failure.json").read_text()
    assert client.session(killer.id) is None
    with pytest.raises(JobStateError, match="submit it again"):
        killer.retry()
    assert neighbour.status().state == "queued"


def test_repeat_suspects_run_one_at_a_time(client, sweep, served, model):
    jobs = [client.submit(chat(str(number))) for number in range(3)]
    for _ in range(3):
        crash(client, sweep, *jobs)
    model.delay = 0.1
    running = served()

    jobs = [running.submit(chat(str(number))) for number in range(4)]
    assert not any(job.result(60).facts_only for job in jobs)
    assert model.most_waiting == 1


def test_a_backlog_is_not_mistaken_for_lost_messages(client, sweep):
    job = client.submit(chat())
    sent_at = record_of(client, job).sent_at
    sweep.resend_lost("normal", time.time() + 3_600)
    assert record_of(client, job).sent_at == sent_at


@pytest.mark.parametrize("backlog", [False, True])
def test_a_lost_message_is_sent_again(setup, client, sweep, home, shared_redis, backlog):
    job = client.submit(chat())
    if setup == "redis":
        shared_redis.client.rpop(f"{client.settings.redis_prefix}normal")
    else:
        Mailbox(home, "normal").take()
    if backlog:
        client.store.commit(Change(deliveries=[Delivery("normal", "later", time.time() + 30)]))

    sweep.resend_lost("normal", record_of(client, job).sent_at + 1)
    assert client.store.oldest_delivery("urgent") is None
    sweep.resend_lost("normal", time.time() + 60)
    assert client.store.oldest_delivery("urgent") is not None


def test_a_postponed_job_is_sent_when_due(client, sweep):
    job = client.submit(chat())
    transact(client.store, lambda tx: lifecycle.enqueue(tx, tx.get(job.id), delay=600))
    sweep.send_due(time.time())
    assert record_of(client, job).queue is None
    sweep.send_due(time.time() + 600)
    assert (record_of(client, job).queue, client.store.size(layout.DUE)) == ("normal", 0)


def test_expiry_removes_finished_jobs_only(client, sweep):
    finished, waiting = client.submit(chat("a")), client.submit(chat("b"))
    finished.cancel()
    sweep.remove_expired(time.time() + 29 * 86_400)
    assert len(client.jobs()) == 2
    sweep.remove_expired(time.time() + 31 * 86_400)
    assert [job.id for job in client.jobs()] == [waiting.id]
    assert client.store.read(layout.Blob.SESSION.of(finished.id))[1] == [None]


def test_a_worker_gives_up_a_job_that_only_the_store_thinks_it_runs(client):
    job = client.submit(chat())
    worker = Worker(WorkerSettings())
    claim(client, job, worker.info)
    worker.start()
    try:
        wait_until(lambda: job.status().state == "queued")
    finally:
        worker.stop(0)
    assert client.fleet().totals.recoveries == 1


def test_after_an_outage_other_workers_get_time_to_renew(client):
    job = client.submit(chat())
    claim(client, job)
    client.store.commit(Change(scores={(layout.LEASES, OTHER.id): time.time() - 600}))
    keeper = Worker(WorkerSettings())._keeper
    keeper._renewed_at = keeper._steady_since = time.time() - 600

    keeper._look_round()
    keeper._renew()
    keeper._look_round()
    assert job.status().state == "running"
