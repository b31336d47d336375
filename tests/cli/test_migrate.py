import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from passdown import Client
from tests.support.commands import EXAMPLE, PASSDOWN, passdown, running
from tests.support.model_server import ModelServer
from tests.support.provider_rules import violations
from tests.support.workers import WorkerProcess, wait_until


@pytest.fixture
def held_model():
    with ModelServer() as model:
        model.gate.clear()
        yield model
        model.gate.set()


def test_it_needs_no_worker_and_leaves_other_jobs_alone(cli, chat_file):
    other = cli("submit", chat_file("Somebody else's.")).out.strip()
    ran = passdown("migrate", "-", input=EXAMPLE.read_text())
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.startswith("# Passdown handoff")
    with Client() as client:
        assert client.job(other).status().state == "queued"
        assert client.fleet().workers == []


def test_many_files_give_a_line_each_in_order_and_facts_only_reaches_no_model(chat_file, tmp_path):
    files = [EXAMPLE, *(chat_file(f"Task number {n}.", f"{n}.json") for n in range(5))]
    options = ["--facts-only", "--budget", 600, "--to", "anthropic", "--json"]
    with ModelServer() as model:
        ran = passdown("migrate", *files[:2], tmp_path / "gone", *files[2:], *options, **model.environment)
    jobs = [json.loads(line) for line in ran.stdout.splitlines()]
    assert (ran.returncode, len(ran.stderr.splitlines()), model.requests) == (2, 1, [])
    assert [job["file"] for job in jobs] == list(map(str, files))
    assert all(f"Task number {n}." in job["document"] for n, job in enumerate(jobs[1:]))
    for job in jobs:
        assert job["tokens"] <= 600
        assert job["messages"] == job["request"]["messages"]
        assert violations(job["request"], "anthropic") == []


def test_a_live_worker_is_used_with_its_own_model(cli):
    with ModelServer() as model, WorkerProcess(**model.environment):
        ran = cli("migrate", EXAMPLE, "--goal", "Ship the refund fix", "--json")
    assert (ran.code, ran.json["facts_only"]) == (0, False)
    assert "Ship the refund fix" in json.dumps(model.requests)


def test_it_takes_over_when_the_only_worker_dies(held_model):
    with (
        WorkerProcess(**held_model.environment) as worker,
        running([*PASSDOWN, "migrate", EXAMPLE, "--json"], stdout=subprocess.PIPE) as command,
    ):
        wait_until(lambda: held_model.waiting)
        worker.kill()
        job = json.loads(command.communicate(timeout=90)[0])
    assert (command.returncode, job["state"], job["facts_only"]) == (0, "succeeded", True)


def test_a_terminal_is_shown_progress_and_stdout_gets_only_the_document(held_model):
    screen, terminal = pty.openpty()
    environment = os.environ | held_model.environment | {"TERM": "xterm", "COLUMNS": "200"}
    with running(
        [*PASSDOWN, "migrate", EXAMPLE], env=environment, stdout=subprocess.PIPE, stderr=terminal
    ) as command:
        os.close(terminal)
        shown = b""
        while b"session.json: running" not in shown:
            shown += os.read(screen, 4_096)
        held_model.gate.set()
        document, _ = command.communicate(timeout=60)
    os.close(screen)
    assert command.returncode == 0
    assert document.startswith(b"# Passdown handoff")
    assert b"\x1b" not in document


def test_a_repeat_still_writes_to_the_output_folder(tmp_path):
    job = json.loads(passdown("migrate", EXAMPLE, "--facts-only", "--json").stdout)
    passdown("migrate", EXAMPLE, "--facts-only", PASSDOWN_OUTPUT_DIR=str(tmp_path))
    assert (tmp_path / f"{job['id']}.md").read_text(encoding="utf-8") == job["document"]


@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_closed_stream_does_not_stop_it(closed):
    command = ["sh", "-c", f'"$@" {closed}', "sh", *PASSDOWN, "migrate", EXAMPLE]
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_without_a_traceback_and_hands_the_job_back(held_model, stop):
    environment = os.environ | held_model.environment
    with running([*PASSDOWN, "migrate", EXAMPLE], env=environment, stderr=subprocess.PIPE) as command:
        wait_until(lambda: held_model.waiting)
        command.send_signal(stop)
        [line] = command.communicate(timeout=60)[1].decode().splitlines()
    with Client() as client:
        [job] = client.jobs()
    assert (command.returncode, job.state) == (128 + stop, "queued")
    assert f"passdown cancel {job.id}" in line


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "rich", "msgspec"}),
        (["jobs"], {"celery", "openai", "fastapi", "redis", "rich", "toktok"}),
        (["migrate", EXAMPLE, "--facts-only"], {"openai", "fastapi"}),
    ],
)
def test_a_command_loads_only_what_it_uses(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", *PASSDOWN[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert loaded & unwanted == set()
