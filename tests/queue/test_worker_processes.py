"""Real Celery workers, as processes."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from passdown.jobs import layout
from passdown.jobs.client import Client
from passdown.jobs.stores.envelope import envelope
from passdown.jobs.stores.protocol import Change, Delivery
from passdown.settings import Settings
from tests.support.commands import running
from tests.support.model_server import texts_of
from tests.support.redis_server import DURABLE, RedisServer, free_port
from tests.support.setups import SECRET, chat
from tests.support.workers import CELERY_WORKER, PASSDOWN_WORKER, WorkerProcess, wait_until

FOREIGN = json.loads(envelope(Delivery("normal", "0" * 16, 1)))
BAD_MESSAGES = [
    b"",
    b'{"body": "[[',
    b"\xff\xfe",
    b"[]",
    b"{}",
    *(json.dumps(FOREIGN | change).encode() for change in [{"body": "{"}, {"body": "[[1,2],{},{}]"}]),
    json.dumps(FOREIGN | {"headers": {"task": "other", "id": "1"}}).encode(),
    json.dumps(FOREIGN | {"content-type": "application/x-python-serialize"}).encode(),
]


def test_a_backlog_is_worked_urgent_first_past_bad_and_repeated_messages(
    setup, client, model, start_worker, shared_redis, home
):
    jobs = [client.submit(chat(f"Do task-{number} with {SECRET}"), urgent=number == 2) for number in range(3)]
    client.store.commit(Change(deliveries=[Delivery("normal", job.id, 2e9) for job in jobs]))
    for number, message in enumerate(BAD_MESSAGES):
        if setup == "redis":
            shared_redis.client.rpush(f"{client.settings.redis_prefix}normal", message)
        else:
            (home / "queues" / "normal" / f"0-{number}.msg").write_bytes(message)

    # Another application's Celery settings must not lead it astray.
    worker = start_worker(
        1, command=CELERY_WORKER, CELERY_BROKER_URL="memory://", CELERY_RESULT_BACKEND="none"
    )

    assert not any(job.result(90).facts_only for job in jobs)
    wait_until(lambda: client.store.oldest_delivery("normal") is None)
    asked = [next(n for n in range(3) if f"task-{n}" in "".join(texts_of(one))) for one in model.requests]
    assert asked == [2, 0, 1]
    assert [info.pid for info in client.fleet().workers] == [worker.pid]
    assert worker.stop() == 0
    assert {event["job"] for event in worker.events("job ended")} == {job.id for job in jobs}
    assert "task-" not in worker.log()


def test_sigterm_hands_back_running_jobs_without_waiting_for_the_model(client, model, start_worker):
    worker = start_worker(2)
    model.gate.clear()
    jobs = [client.submit(chat(str(number))) for number in range(3)]
    wait_until(lambda: model.waiting == 2)
    assert [job.status().state for job in jobs] == ["running", "running", "queued"]

    assert worker.stop() == 0

    fleet = client.fleet()
    assert (fleet.workers, fleet.queued, fleet.totals.requeues, fleet.totals.recoveries) == ([], 3, 2, 0)


def test_a_frozen_worker_loses_its_job_and_cannot_overwrite_the_result(model, tmp_path):
    with RedisServer() as redis, Client(Settings(redis_url=redis.url)) as client:
        environment = model.environment | redis.environment | {"PASSDOWN_OUTPUT_DIR": tmp_path}
        with WorkerProcess(**environment) as frozen:
            model.gate.clear()
            job = client.submit(chat())
            wait_until(lambda: model.waiting)
            frozen.freeze()
            model.gate.set()
            with WorkerProcess(**environment | {"PASSDOWN_MODEL": ""}):
                handoff = job.result(90)
            frozen.thaw()
            wait_until(lambda: frozen.events("job is no longer ours"))

        assert handoff.facts_only
        assert job.result() == handoff
        assert (tmp_path / f"{job.id}.md").read_text() == handoff.document
        assert client.fleet().totals.outcomes["succeeded"] == 1


def test_a_worker_keeps_a_reply_through_a_restart_of_redis(model):
    with (
        RedisServer(*DURABLE, password="p@ss/word") as redis,
        Client(Settings(redis_url=redis.url)) as client,
        WorkerProcess(**model.environment, **redis.environment) as worker,
    ):
        model.gate.clear()
        job = client.submit(chat())
        wait_until(lambda: model.waiting)
        redis.kill()
        model.gate.set()
        wait_until(lambda: worker.events("lease failed"))
        redis.start()

        assert not job.result(90).facts_only
        assert not client.submit(chat("after the restart")).result(90).facts_only
        assert model.calls == 2
        assert "word" not in worker.log()


def test_a_worker_drains_a_full_redis_over_tls_within_its_prefix(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    port = free_port()
    tls = ["--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate]
    url = f"rediss://team:secret@127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    with RedisServer(*tls, "--tls-auth-clients", "no") as redis:
        redis.client.execute_command("ACL SETUSER team on >secret ~team:* &team:* +@all -@dangerous")
        with Client(Settings(redis_url=url, redis_prefix="team:")) as client:
            job = client.submit(chat())
            redis.client.config_set("maxmemory", 1)
            with WorkerProcess(PASSDOWN_REDIS_URL=url, PASSDOWN_REDIS_PREFIX="team:"):
                assert "Rename the parser" in job.result(90).document
            assert client.store.size(layout.sent_to("normal")) == 0
        assert redis.client.acl_log() == []


@pytest.mark.parametrize(
    ("setting", "value", "code", "cause"),
    [
        ("PASSDOWN_REDIS_URL", "redis://:hunter2@127.0.0.1:{port}", 1, "cannot reach Redis"),
        ("PASSDOWN_OUTPUT_DIR", "{file}/out", 2, "PASSDOWN_OUTPUT_DIR: cannot write"),
    ],
)
def test_a_worker_that_cannot_start_says_why_in_one_line(setting, value, code, cause):
    worker = WorkerProcess(**{setting: value.format(port=free_port(), file=__file__)})
    try:
        assert worker.process.wait(90) == code
        [line] = worker.log().splitlines()
    finally:
        worker.close()
    assert cause in line
    assert "hunter2" not in line


def test_celerys_own_command_runs_threads_and_so_stops_during_a_model_call(client, model, start_worker):
    model.gate.clear()
    worker = start_worker(2, command=CELERY_WORKER)
    job = client.submit(chat())
    wait_until(lambda: model.waiting)
    assert worker.stop() == 0
    assert job.status().state == "queued"


def test_a_worker_stops_even_while_redis_is_frozen():
    with RedisServer() as redis, WorkerProcess(**redis.environment, PASSDOWN_STORE_TIMEOUT=600) as worker:
        redis.process.send_signal(signal.SIGSTOP)
        assert worker.stop() == 1


@contextmanager
def worker_writing_to(descriptor, model):
    command, environment = [sys.executable, *PASSDOWN_WORKER], os.environ | model.environment
    with running(command, env=environment, stdout=descriptor, stderr=descriptor) as worker:
        os.close(descriptor)
        yield worker


def test_a_worker_whose_log_is_closed_still_works_and_stops(client, model):
    reading, writing = os.pipe()
    os.close(reading)
    with worker_writing_to(writing, model) as worker:
        assert not client.submit(chat()).result(60).facts_only
        worker.terminate()
        assert worker.wait(60) == 0
    assert not client.fleet().workers


def test_a_worker_whose_log_is_not_read_works_and_logs_again_when_it_is(model):
    reading, writing = os.pipe()
    while select.select([], [writing], [], 0)[1]:
        os.write(writing, b"\n" * select.PIPE_BUF)
    with os.fdopen(reading, "rb") as log, worker_writing_to(writing, model), Client() as client:
        assert not client.submit(chat()).result(60).facts_only
        log.read1(1 << 20)
        job = client.submit(chat("Another."))
        assert any(job.id.encode() in line for line in log)


def test_a_worker_and_a_client_go_on_when_their_folder_is_deleted(model, home):
    with WorkerProcess(**model.environment) as worker, Client() as client:
        client.submit(chat()).result(60)
        home.rename(home.with_name("gone"))
        job = client.submit(chat("Another."))
        assert not job.result(60).facts_only
        assert worker.stop() == 0
    with Client() as client:
        assert [status.id for status in client.jobs()] == [job.id]
