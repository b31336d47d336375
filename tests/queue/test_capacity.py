import threading
from functools import partial
from itertools import pairwise

import pytest

from passdown.jobs.transaction import transact
from passdown_worker.agent.run import Abandoned, RateLimits
from passdown_worker.queue import throttle
from passdown_worker.queue.capacity import Capacity, Slot
from tests.support.setups import chat


def start(capacity, size):
    slot = Slot()
    capacity.arrive()
    capacity.reserve(slot, size)
    capacity.rest(slot)
    return slot


def test_a_worker_is_full_by_count_or_by_bytes():
    capacity = Capacity(jobs=2, size=100)
    oversized = start(capacity, 1_000)
    assert not capacity.wait_for_room(0)
    capacity.leave(oversized)
    start(capacity, 1)
    assert capacity.wait_for_room(0)
    start(capacity, 1)
    assert not capacity.wait_for_room(0)


def test_stopping_releases_a_job_that_waits_for_memory():
    capacity = Capacity(jobs=9, size=100)
    start(capacity, 60)
    threading.Timer(0.05, capacity.close).start()
    with pytest.raises(Abandoned):
        start(capacity, 60)


def test_a_burst_of_sessions_stays_within_the_bytes_in_flight(served, model, monkeypatch):
    monkeypatch.setenv("PASSDOWN_IN_FLIGHT_MIB", "1")
    model.delay = 0.1
    client = served()
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 400_000}}
    jobs = [client.submit([*chat(str(n)), {"role": "user", "content": [picture]}]) for n in range(6)]

    assert not any(job.result(60).facts_only for job in jobs)
    assert model.most_waiting <= 2


def admit(client, tokens, limits, patience, urgent=False):
    """The time at which the request may go."""
    return transact(client.store, lambda tx: throttle.admit(tx, tokens, limits, patience, urgent) + tx.now)


def gaps(times):
    return [round(later - earlier) for earlier, later in pairwise(times)]


def test_requests_are_spaced_by_the_tighter_limit(client):
    limits = RateLimits(requests=2, tokens=1_000)
    times = [admit(client, tokens, limits, patience=600) for tokens in (10, 750, 99_999, 10)]
    assert gaps(times) == [30, 45, 60]


def test_refused_requests_count_for_nothing_and_come_back_one_by_one(client):
    limits = RateLimits(requests=1)
    times = [admit(client, 0, limits, patience=1) for _ in range(4)]
    assert gaps(times) == [60, 60, 60]
    assert gaps([times[0], admit(client, 0, limits, patience=1, urgent=True)]) == [60]


def test_a_shorter_pause_does_not_cut_a_longer_one(client):
    now = admit(client, 0, RateLimits(), patience=0)
    for seconds in (300, 1):
        transact(client.store, partial(throttle.pause, seconds=seconds))
    assert admit(client, 0, RateLimits(), patience=0) >= now + 300
