import pytest

from passdown import Client
from tests.support.commands import EXAMPLE
from tests.support.model_server import ModelServer, error
from tests.support.workers import WorkerProcess


def submit(cli, *arguments):
    return cli("submit", *arguments).out.strip()


def test_a_job_waits_for_a_worker_and_says_so(cli):
    submitted = cli("submit", EXAMPLE)
    job_id = submitted.out.strip()
    assert submitted.code == 0
    assert "passdown worker" in submitted.err
    assert cli("status", job_id).out.split() == [job_id, "queued"]
    assert "document" not in cli("status", job_id, "--json").json
    early = cli("result", job_id, "--wait", 0.05)
    assert (early.code, early.out) == (1, "")
    assert "still queued, and no worker is alive" in early.err


def test_one_bad_file_or_id_does_not_lose_the_others(cli, chat_file, tmp_path):
    first, last = chat_file("one", "a.json"), chat_file("two", "b.json")
    ran = cli("submit", first, tmp_path / "gone.json", last, "--json")
    assert ran.code == 2
    assert [job["file"] for job in ran.objects] == [str(first), str(last)]
    ids = [job["id"] for job in ran.objects]
    statuses = cli("status", ids[1], "nope", ids[0], "--json")
    assert (statuses.code, [job["id"] for job in statuses.objects]) == (2, ids[::-1])


def test_cancel_retry_list_and_delete(cli, chat_file):
    older, newer = submit(cli, chat_file("one")), submit(cli, chat_file("two"))
    assert cli("cancel", older, "--json").json["state"] == "cancelled"
    assert "was cancelled" in cli("result", older).err
    assert [line.split()[:2] for line in cli("jobs").out.splitlines()] == [
        ["ID", "STATE"],
        [newer, "queued"],
        [older, "cancelled"],
    ]
    assert [job["id"] for job in cli("jobs", "--state", "cancelled", "--json").objects] == [older]
    assert cli("retry", older, "--json").json["state"] == "queued"
    assert cli("delete", newer).code == 0
    assert [job["id"] for job in cli("jobs", "--json").objects] == [older]


def test_a_superseded_job_names_its_successor(cli, chat_file):
    older, newer = (submit(cli, chat_file(text), "--session-id", "chat") for text in ("one", "two"))
    assert cli("status", older).out.split() == [older, "superseded", "by", newer]


def test_search_and_show_are_redacted_and_printable(cli, chat_file):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    job_id = submit(cli, chat_file(f"Deploy ledger_sync \x1b]0;title\x07 with {secret}"))
    [passage] = cli("search", job_id, "deploy", "ledger_sync", "--json").json["passages"]
    for ran in (cli("search", job_id, "ledger_sync"), cli("show", job_id, passage["citation"])):
        assert "Deploy ledger_sync" in ran.out
        assert secret not in ran.out
        assert "\x1b" not in ran.out
    assert cli("show", job_id, 99).code == 2


@pytest.fixture
def refusing_model():
    with ModelServer(default=error(401, "That key is revoked.")) as model:
        yield model


def test_a_degraded_job_exits_3_and_can_be_retried(cli, refusing_model):
    job_id = submit(cli, EXAMPLE)
    assert cli("failure", job_id).code == 1
    with WorkerProcess(**refusing_model.environment):
        degraded = cli("result", job_id, "--wait", 90)
        assert degraded.code == 3
        assert degraded.out.startswith("# Passdown handoff")
        assert f"passdown failure {job_id}" in degraded.err
        assert "That key is revoked." in cli("failure", job_id).out
        assert cli("failure", job_id, "--json").json["history"]

        refusing_model.default = None
        cli("retry", job_id)
        mended = cli("result", job_id, "--wait", 90, "--json")
    assert (mended.code, mended.json["state"], mended.json["facts_only"]) == (0, "succeeded", False)
    with Client() as client:
        handoff = client.job(job_id).result()
    assert (mended.json["document"], mended.json["messages"]) == (handoff.document, handoff.to_openai())
    assert cli("result", job_id, "--to", "anthropic").json == handoff.to_request("anthropic")
    assert cli("cancel", job_id).code == 2
