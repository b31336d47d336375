import json
import os
import shutil
import subprocess

import pytest

from passdown import formats
from tests.support.commands import EXAMPLE, PNG, ROOT, WITH_AN_IMAGE, passdown
from tests.support.provider_rules import violations
from tests.support.workers import wait_until


def chat(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}]


def submit(server, messages, wait=0, **fields):
    answer = server.http.post("/v1/jobs", params={"wait": wait}, json={"messages": messages, **fields})
    assert answer.status_code == 202, answer.text
    return answer.json(), answer.headers["location"]


def test_a_session_becomes_a_handoff_that_the_command_line_sees_too(api, session):
    accepted, path = submit(api, session, budget=1_500)
    job = api.http.get(path, params={"wait": 90}).json()
    assert (job["id"], job["state"], job["facts_only"]) == (accepted["id"], "succeeded", False)
    assert job["tokens"] <= 1_500
    assert violations({"messages": job["messages"]}, "openai") == []
    assert json.loads(passdown("status", job["id"], "--json", PASSDOWN_HOME=api.home).stdout) == job

    document = api.http.get(f"{path}/document")
    assert document.text == job["document"]
    assert document.headers["content-type"] == "text/markdown; charset=utf-8"
    assert violations(api.http.get(path, params={"to": "gemini"}).json()["request"], "gemini") == []
    assert api.http.get(f"{path}/failure").status_code == 404
    assert api.http.post(f"{path}/cancel").status_code == 409


@pytest.mark.parametrize("shape", ["whole body", "fields beside", "file text"])
def test_any_format_is_taken_in_any_shape(api, session, shape):
    body = formats.write(formats.read(session), "anthropic")
    fields = {
        "whole body": {"messages": body},
        "fields beside": body,
        "file text": {"messages": json.dumps(body)},
    }
    job, _ = submit(api, wait=90, **fields[shape])
    assert job["messages"][0] == {"role": "system", "content": body["system"]}


def test_a_kept_image_reaches_bedrock_as_base64(api):
    _, path = submit(api, [*chat("First, the menu."), *WITH_AN_IMAGE], budget=20_000)
    assert PNG in api.http.get(path, params={"wait": 90, "to": "bedrock"}).text


def test_half_an_emoji_from_javascript_is_no_obstacle(api):
    body = json.dumps({"messages": chat("Cut here \ud83d"), "facts_only": True})
    assert "Cut here" in api.http.post("/v1/jobs?wait=90", content=body).json()["document"]


def test_a_degraded_job_has_a_document_and_a_failure_log(api):
    job, path = submit(api, chat("Label the poison cabinet."), wait=90)
    assert job["state"] == api.http.get(f"{path}/document").headers["passdown-state"] == "degraded"
    assert "Not allowed." in api.http.get(f"{path}/failure").json()["error"]


def test_search_finds_a_message_and_no_log_holds_its_text(api):
    job, path = submit(api, chat("Rename quokka_table tomorrow."), wait=90, goal="Mind the wombat")
    [passage] = api.http.get(f"{path}/search", params={"q": "quokka_table"}).json()["passages"]
    message = api.http.get(f"{path}/messages/{passage['citation'].replace('#', '%23')}")
    assert "Rename quokka_table tomorrow." in message.text
    wait_until(lambda: job["id"] in api.worker.log())
    logs = api.log() + api.worker.log()
    assert [text for text in ("quokka", "wombat", api.token) if text in logs] == []
    assert all(json.loads(line)["event"] for line in logs.splitlines())


def test_a_queued_job_can_be_listed_cancelled_retried_and_deleted(idle_api):
    http = idle_api.http
    job, path = submit(idle_api, chat("Manage me."))
    assert "document" not in job
    assert http.get(path, params={"wait": 0.05}).json()["state"] == "queued"
    assert http.get(f"{path}/document").status_code == 409
    assert http.post(f"{path}/cancel").json()["state"] == "cancelled"
    assert job["id"] in [one["id"] for one in http.get("/v1/jobs?state=cancelled").json()["jobs"]]
    assert http.post(f"{path}/retry").json()["state"] == "queued"
    assert http.delete(path).status_code == 204
    assert http.get(path).status_code == 404


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_node_example_gets_a_handoff(api):
    ran = subprocess.run(
        ["node", ROOT / "examples/handoff.mjs", EXAMPLE],
        env={"PATH": os.environ["PATH"], "PASSDOWN_URL": api.url, "PASSDOWN_API_TOKEN": api.token},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.startswith("# Passdown handoff")
