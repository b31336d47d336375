"""Opt-in: one session through a real model server. docs/model.md says how to run it."""

import os
from pathlib import Path

import pytest

from passdown import formats
from passdown.handoff.narrative import HEADINGS
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.pipeline import Pipeline
from tests.support.narrating import run_job

EXAMPLE = Path(__file__).parents[2] / "examples/session.json"


@pytest.mark.skipif("REAL_MODEL_URL" not in os.environ, reason="REAL_MODEL_URL is not set")
def test_a_real_model_writes_a_handoff_or_the_log_says_what_it_did_wrong():
    settings = ModelSettings(
        model=os.environ["REAL_MODEL"],
        openai_base_url=os.environ["REAL_MODEL_URL"],
        openai_api_key=os.environ.get("REAL_MODEL_KEY"),
    )
    session = formats.load(Path(os.environ.get("REAL_MODEL_SESSION", EXAMPLE)))
    handoff, _, report, failure = run_job(Pipeline(settings), session, budget=2_000)
    print(
        handoff.document, report, failure and failure.model_dump_json(exclude={"history"}, indent=2), sep="\n"
    )

    assert report.output_tokens > 0, "the model never wrote anything"
    if failure:
        last = failure.agent_messages[-1]
        assert handoff.degraded and handoff.facts_only
        assert failure.attempts[-1].error or (last["role"] == "assistant" and "unusable" in failure.error)
    else:
        assert not handoff.facts_only
        assert any(f"\n## {heading}\n" in handoff.document for heading in HEADINGS)
