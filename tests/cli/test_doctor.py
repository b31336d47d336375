import pytest

from passdown_worker.doctor import variables
from tests.support.commands import EXAMPLE, ROOT
from tests.support.model_server import ModelServer, error
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.workers import WorkerProcess


@pytest.fixture
def doctor(cli, monkeypatch):
    """The exit code, and what is not ok as lines of `level check detail`."""

    def examine(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        ran = cli("doctor", "--json")
        return ran.code, "\n".join(" ".join(one.values()) for one in ran.objects if one["level"] != "ok")

    return examine


def test_a_new_install_passes_with_advice(doctor):
    code, found = doctor()
    assert code == 0
    assert "passdown worker" in found
    assert "PASSDOWN_MODEL" in found


def test_a_backlog_with_no_worker_fails(cli, doctor):
    cli("submit", EXAMPLE)
    code, found = doctor()
    assert (code, "fail workers" in found) == (1, True)


def test_every_kind_of_bad_setting_is_named(doctor):
    bad = {"PASSDOWN_RETENTION_DAYS": "soon", "OPENAI_BASE_URL": "localhost", "PASSDOWN_API_TOKEN": "sécret"}
    code, found = doctor(**bad)
    assert code == 2
    assert [name for name in bad if f"fail settings {name}" not in found] == []
    assert "sécret" not in found


def test_a_misspelt_setting_is_noticed(doctor):
    assert "did you mean PASSDOWN_REDIS_URL?" in doctor(PASSDOWN_REDIS_URI="redis://127.0.0.1:1")[1]


def test_an_output_folder_that_cannot_be_written(doctor):
    code, found = doctor(PASSDOWN_OUTPUT_DIR=str(EXAMPLE / "out"))
    assert (code, "PASSDOWN_OUTPUT_DIR" in found) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [((), "appendonly"), ((*DURABLE, "--maxmemory-policy", "allkeys-lru"), "noeviction")],
)
def test_a_redis_that_could_lose_a_job_fails(doctor, arguments, advice):
    with RedisServer(*arguments) as redis:
        code, found = doctor(**redis.environment)
    assert code == 1
    assert [advice in line for line in found.splitlines() if line.startswith("fail")] == [True]


def test_the_model_is_checked_even_when_redis_is_down(doctor):
    with RedisServer(password="hunter2") as redis, ModelServer(default=error(401, "Bad key.")) as model:
        redis.kill()
        code, found = doctor(**redis.environment, **model.environment)
    assert code == 1
    assert f"fail store cannot reach Redis at redis://127.0.0.1:{redis.port}" in found
    assert "Bad key." in found
    assert "hunter2" not in found


def test_workers_that_disagree_on_the_model(doctor):
    with ModelServer() as model, WorkerProcess(), WorkerProcess(**model.environment):
        assert "give all the same PASSDOWN_MODEL" in doctor()[1]


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in variables() if f"`{name}`" not in page] == []
