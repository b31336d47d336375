"""Jobs outlive releases. `stored_v1.json` is a store as format 1 left it: never regenerate it."""

import json
from pathlib import Path

import pytest
import zstandard

from passdown.jobs.stores.protocol import Change
from passdown_worker.queue import private_worker
from tests.support.setups import chat

STORED = json.loads(Path(__file__).with_name("stored_v1.json").read_text())


@pytest.fixture
def old_jobs(client):
    values = {key: text.encode() for key, text in STORED["values"].items()}
    values |= {
        key: zstandard.compress(json.dumps(blob).encode()) for key, blob in STORED["compressed"].items()
    }
    scores = {(index, member): score for index, member, score in STORED["scores"]}
    client.store.commit(Change(values=values, scores=scores))
    return {status.state: client.job(status.id) for status in client.jobs()}


def test_finished_jobs_can_still_be_read(client, old_jobs):
    succeeded, degraded = old_jobs["succeeded"], old_jobs["degraded"]

    assert succeeded.status().options.goal == "Finish the rename"
    assert succeeded.result(0).to_openai()[0] == {"role": "system", "content": "Be brief."}
    assert "def parse()" in client.show(succeeded.id, "5")
    assert degraded.result(0).apply(chat("Speed up the lexer."))[0]["content"] == degraded.result(0).document
    assert "Incorrect API key" in degraded.failure().error


def test_a_queued_job_is_still_recognised_and_run(client, old_jobs):
    with private_worker(client) as served:
        repeat = served.submit(chat("Fix the build.", "And the docs."), session_id="chat-42")
        assert repeat.id == old_jobs["queued"].id
        assert "And the docs." in old_jobs["superseded"].result(60).document

    assert client.jobs("queued") == []
    assert client.store.size("sent:normal") == 0
