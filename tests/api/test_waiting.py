import http.client
import json
import resource
from contextlib import ExitStack, closing

import pytest

from tests.support.commands import ApiServer
from tests.support.redis_server import RedisServer
from tests.support.workers import WorkerProcess, wait_until

WAITERS = 1_000


def hold(server, job_id):
    connection = http.client.HTTPConnection(*server.address, timeout=120)
    connection.request("GET", f"/v1/jobs/{job_id}?wait=600", headers=server.headers)
    return closing(connection)


def submit(server, text):
    return server.http.post("/v1/jobs", json={"messages": [{"role": "user", "content": text}]}).json()["id"]


@pytest.fixture
def many_sockets():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * WAITERS), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture(params=["embedded", "redis"])
def variables(request):
    if request.param == "embedded":
        yield {}
    else:
        with RedisServer() as redis:
            yield redis.environment


def test_a_thousand_waiters_starve_nobody_and_all_get_their_own_handoff(many_sockets, variables):
    with ApiServer(**variables) as server, ExitStack() as held:
        ids = [submit(server, f"Task {number}.") for number in range(20)] * (WAITERS // 20)
        waiters = [held.enter_context(hold(server, job_id)) for job_id in ids]

        # No job can end before the worker starts, so these are answered with every waiter still held.
        assert server.http.get("/health").status_code == 200
        assert server.http.get(f"/v1/jobs/{submit(server, 'One more.')}").json()["state"] == "queued"

        with WorkerProcess(**variables):
            answers = [json.load(waiter.getresponse()) for waiter in waiters]
    assert [(job["id"], job["state"]) for job in answers] == [(job_id, "succeeded") for job_id in ids]


def test_a_shutdown_answers_those_who_wait():
    with ApiServer() as server, hold(server, submit(server, "Wait for me.")) as waiter:
        # Connections are read in order, so once this is answered the wait has begun.
        server.http.get("/v1/jobs")
        server.process.terminate()
        assert json.load(waiter.getresponse())["state"] == "queued"
        server.process.wait(60)
        assert "Traceback" not in server.log()


def test_a_caller_who_hangs_up_leaves_no_subscription():
    with RedisServer() as redis, ApiServer(**redis.environment) as server:
        job_id = submit(server, "Never mind.")
        with hold(server, job_id):
            wait_until(lambda: redis.client.pubsub_channels(f"*{job_id}"))
        wait_until(lambda: not redis.client.pubsub_channels(f"*{job_id}"))
