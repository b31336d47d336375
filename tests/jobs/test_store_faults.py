"""Bad settings, and stores that are unreachable, full or damaged."""

import secrets
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.errors import SettingError, StoreError
from passdown.jobs import layout, waiting
from passdown.jobs.client import Client
from passdown.jobs.stores.embedded import DATABASE
from passdown.jobs.stores.protocol import Change
from passdown.settings import Settings
from tests.support.redis_server import DURABLE, RedisServer, free_port
from tests.support.setups import SECRET, chat
from tests.support.workers import wait_until


def client_of(server, **options):
    return Client(Settings(redis_url=server.url), **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REDIS_URL", "http://:hunter2@127.0.0.1"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1"),
        ("REDIS_URL", "redis://user:12?hunter2@127.0.0.1"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:port"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1/db"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1?no_such_option=1"),
        ("RETENTION_DAYS", "hunter2"),
        ("RETENTION_DAYS", "nan"),
        ("STORE_TIMEOUT", "0"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name, value):
    monkeypatch.setenv(f"PASSDOWN_{name}", value)
    with pytest.raises(SettingError, match=rf"\APASSDOWN_{name}: .*\Z") as caught:
        Client()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_no_file_of_the_embedded_store_holds_the_submitted_session_once_its_job_ends(tmp_path, end):
    def is_on_disk(value):
        return any(value in path.read_bytes() for path in tmp_path.glob(f"{DATABASE}*"))

    with Client(Settings(home=tmp_path)) as client:
        job = client.submit(chat(f"Use {SECRET}."))
        [submitted] = client.store.read(layout.Blob.SESSION.of(job.id))[1]
        assert is_on_disk(submitted)
        getattr(job, end)()
        assert not is_on_disk(submitted)


def test_an_unreachable_redis_is_named_without_its_password():
    port = free_port()
    client = Client(Settings(redis_url=f"redis://user:hunter2@127.0.0.1:{port}/3?password=hunter2"))
    for action in (lambda: client.submit(chat()), client.job("0" * 16).result, client.fleet):
        with pytest.raises(StoreError, match=f"cannot reach Redis at redis://127.0.0.1:{port}/3: ") as caught:
            action()
        assert "hunter2" not in str(caught.value) + repr(client.settings)


def test_a_silent_redis_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = Settings(redis_url=f"redis://127.0.0.1:{silent.getsockname()[1]}", store_timeout=3_600)
        with pytest.raises(StoreError, match="Timeout"):
            Client(settings, timeout=0.05).submit(chat())


def test_a_wrong_password_is_said_to_be_one():
    with RedisServer(password="right") as server, pytest.raises(StoreError, match="refused the user name"):
        Client(Settings(redis_url=server.url.replace("right", "wrong"))).jobs()


def test_a_waiter_rides_out_a_restart_even_in_short_waits():
    with RedisServer(*DURABLE) as server, client_of(server) as client, ThreadPoolExecutor(1) as pool:
        job = client.submit(chat())
        waiter = pool.submit(job.wait, 60)
        wait_until(lambda: server.client.pubsub_channels(f"*{job.id}"))
        server.kill()
        assert job.wait(0.05).state == "queued"
        server.start()
        wait_until(lambda: server.client.pubsub_channels(f"*{job.id}"), "a new subscription")
        job.cancel()
        assert waiter.result().state == "cancelled"


def test_a_waiter_gives_up_on_a_redis_that_stays_away(monkeypatch):
    monkeypatch.setattr(waiting, "OUTAGE_SECONDS", 0.1)
    with RedisServer() as server, client_of(server) as client:
        job = client.submit(chat())
        server.kill()
        with pytest.raises(StoreError, match="cannot reach"):
            job.result()


def test_a_full_redis_refuses_new_jobs_and_still_serves_the_old():
    with RedisServer() as server, client_of(server) as client:
        job = client.submit(chat())
        keys = set(server.client.keys())
        server.client.config_set("maxmemory", 1)

        with pytest.raises(StoreError, match="is full"):
            client.submit(chat("another"))
        assert set(server.client.keys()) == keys
        assert client.submit(chat()).id == job.id
        job.cancel()
        job.delete()


def test_redis_settings_that_lose_jobs_are_reported():
    with RedisServer("--maxmemory-policy", "allkeys-lru") as server, client_of(server) as client:
        assert [risk.split()[0] for risk in client.store.risks()] == ["maxmemory-policy", "appendonly"]
    with RedisServer(*DURABLE) as server, client_of(server) as client:
        assert client.store.risks() == []
        server.client.config_set("appendfsync", "everysec")
        assert [risk.split()[0] for risk in client.store.risks()] == ["appendfsync"]


def test_a_full_disk_refuses_new_jobs_and_harms_nothing():
    script = """if True:
        import resource, secrets, passdown
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        passdown.Client().submit([{"role": "user", "content": secrets.token_hex(1_000_000)}])"""
    with Client() as client:
        job = client.submit(chat())
        refused = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

        assert "StoreError: cannot use the store in" in refused.stderr
        assert [status.id for status in client.jobs()] == [job.id]
        assert "Rename the parser" in client.show(job.id, "1")


def test_the_embedded_store_is_its_owners_alone(home):
    with Client() as client:
        client.submit(chat())
        paths = [home, *home.rglob("*")]
        assert {path.suffix for path in paths} >= {".sqlite", ".sqlite-wal", ".msg"}
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_a_deleted_session_is_gone_from_the_disk(home):
    with Client() as client:
        job = client.submit(chat(secrets.token_hex(20_000)))
        [blob] = client.store.read(layout.Blob.SESSION.of(job.id))[1]

    def on_disk():
        return any(blob[9_000:9_040] in path.read_bytes() for path in home.glob("jobs.*"))

    assert on_disk()
    with Client() as client:
        client.job(job.id).delete()
    assert not on_disk()


def test_a_file_that_is_no_database_is_named(home):
    home.mkdir()
    (home / DATABASE).write_text("not a database" * 100)
    with pytest.raises(StoreError, match=f"cannot use the store in {home}: file is not a database"):
        Client().jobs()


@pytest.mark.parametrize(("stored", "cause"), [(b'{"version":2}', "upgrade Passdown"), (b"{", "damaged")])
def test_an_unreadable_record_harms_only_its_own_job(client, stored, cause):
    job = client.submit(chat(), session_id="s")
    client.store.commit(Change(values={layout.job(job.id): stored}))

    with pytest.raises(StoreError, match=cause):
        job.result()
    again = client.submit(chat(), session_id="s")
    assert [status.id for status in client.jobs()] == [again.id]


def test_only_one_call_at_a_time_waits_for_a_frozen_redis():
    with RedisServer() as server, client_of(server, timeout=1) as client, ThreadPoolExecutor(8) as pool:
        server.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(StoreError):
                client.jobs()
            errors = [str(call.exception()) for call in [pool.submit(client.jobs) for _ in range(8)]]
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert any("stopped answering" in error for error in errors)
        assert client.jobs() == []
        assert list(pool.map(lambda _: client.jobs(), range(8))) == [[]] * 8
