import json
import os
import shutil
import subprocess

import pytest

from passdown_worker.agent.settings import ModelSettings
from passdown_worker.doctor import variables
from tests.support.commands import EXAMPLE
from tests.support.compose import COMPOSE_FILE, Stack, services
from tests.support.model_server import ModelServer

SECRETS = {"REDIS_PASSWORD": "redis-secret", "PASSDOWN_API_TOKEN": "api-secret"}

needs_compose = pytest.mark.skipif(
    not shutil.which("docker-compose"), reason="docker-compose is not installed"
)


def compose_config(given):
    command = ["docker-compose", "--env-file", os.devnull, "-f", COMPOSE_FILE, "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"], **given}, capture_output=True, text=True)


def test_the_files_own_commands_take_a_session_to_a_handoff_across_a_redis_crash(tmp_path):
    session = json.loads(EXAMPLE.read_text())
    with (
        ModelServer() as model,
        Stack(tmp_path, PASSDOWN_MODEL="test-model", OPENAI_BASE_URL=model.url) as stack,
    ):
        redis = stack.up("redis")
        stack.up("api")
        assert not stack.is_healthy("worker")
        job = stack.http.post("/v1/jobs", json={"messages": session}).raise_for_status().json()

        redis.kill()
        redis.wait()
        assert stack.http.get("/health").status_code == 503
        stack.up("redis")
        stack.up("worker")
        done = stack.http.get(f"/v1/jobs/{job['id']}", params={"wait": 100}).json()

        assert (done["state"], done["facts_only"]) == ("succeeded", False)
        assert done["document"].startswith("# Passdown handoff")
        doctor = stack.run("worker", ["passdown", "doctor", "--json"])
        assert {json.loads(line)["level"] for line in doctor.stdout.splitlines()} == {"ok"}, doctor.stdout
        assert "NOAUTH" in stack.run("api", ["redis-cli", "ping"]).stdout

    logs = stack.logs()
    assert job["id"] in logs
    assert stack.token not in logs
    assert stack.services["redis"]["environment"]["REDISCLI_AUTH"] not in logs


def test_a_backup_restores_as_the_operations_page_says(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    new.mkdir()
    with Stack(old) as stack:
        stack.up("redis")
        job_id = stack.run("worker", ["passdown", "submit", str(EXAMPLE)]).stdout.strip()
        stack.run("redis", ["redis-cli", "--rdb", "backup.rdb"]).check_returncode()
    shutil.copy(old / "backup.rdb", new / "appendonly.aof")
    with Stack(new) as stack:
        stack.up("redis")
        stack.start("worker")
        assert stack.run("api", ["passdown", "result", job_id, "--wait", "90"]).returncode == 0


def test_every_model_setting_in_the_env_file_reaches_the_workers_and_not_the_api():
    given = dict.fromkeys(variables([ModelSettings]), "1")
    found = services(SECRETS | given)
    assert given.items() <= found["worker"]["environment"].items()
    assert not given.keys() & found["api"]["environment"].keys()


def test_only_the_api_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in services(SECRETS).items() if "ports" in service}
    assert published == {"api": ["127.0.0.1:8000:8000"]}


@needs_compose
def test_compose_reads_the_commands_and_settings_that_these_tests_run():
    given = SECRETS | {"PASSDOWN_MODEL": "some-model", "WORKER_CONCURRENCY": "7"}
    theirs = json.loads(compose_config(given).stdout)["services"]
    ours = services(given)
    assert theirs.keys() == ours.keys()
    for name, service in theirs.items():
        assert service["command"] == ours[name]["command"]
        assert {k: v for k, v in service["environment"].items() if v is not None} == ours[name]["environment"]


@needs_compose
@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    refused = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert refused.returncode != 0
    assert f"{missing} is missing" in refused.stderr
