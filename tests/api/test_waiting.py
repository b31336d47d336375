import json
import socket

import pytest

from passdown_worker.api.server import listen
from tests.support.commands import ApiServer
from tests.support.redis_server import RedisServer
from tests.support.workers import WorkerProcess, wait_until


def submit(server, text):
    """The new job's path."""
    body = {"messages": [{"role": "user", "content": text}]}
    return server.http.post("/v1/jobs", json=body).headers["location"]


@pytest.fixture(params=["embedded", "redis"])
def store(request):
    if request.param == "embedded":
        yield {}
    else:
        with RedisServer() as redis:
            yield redis.environment


def test_a_thousand_waiters_starve_nobody_and_all_get_their_own_handoff(store):
    with ApiServer(**store) as server:
        paths = [submit(server, f"Task {number}.") for number in range(20)] * 50
        with server.waiting_on(paths) as waiters:
            # No job can end before the worker starts, so these are answered with every waiter still held.
            assert server.http.get("/health").status_code == 200
            assert server.http.get(submit(server, "One more.")).json()["state"] == "queued"
            with WorkerProcess(**store):
                answers = [json.load(waiter.getresponse()) for waiter in waiters]
    assert [f"/v1/jobs/{job['id']}" for job in answers if job["state"] == "succeeded"] == paths


def test_a_hang_up_ends_a_wait_and_a_shutdown_answers_the_rest():
    with RedisServer() as redis, ApiServer(**redis.environment) as server:

        def watched():
            return len(redis.client.pubsub_channels("*job:*"))

        with server.waiting_on([submit(server, "Stay."), submit(server, "Leave.")]) as (stays, leaves):
            wait_until(lambda: watched() == 2)
            leaves.close()
            wait_until(lambda: watched() == 1)
            assert server.stop() == 0
            assert json.load(stays.getresponse())["state"] == "queued"
        assert "Traceback" not in server.log()


def test_small_replies_are_not_held_back():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
