"""Running the pipeline against a model server, with no queue."""

from passdown import formats
from passdown.jobs.models import JobOptions
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.pipeline import Pipeline
from passdown_worker.standalone import LocalRun
from tests.support.chats import assistant, call, user
from tests.support.model_server import NARRATIVE, texts_of

WORK = [
    user("Fix the rounding in the invoice totals. Never touch the ledger schema."),
    *call("read_file", "def round_total(x): return int(x)", path="src/billing/totals.py"),
    *call("bash", "FAILED test_half_up: expected 2.50\nexit code: 1", command="pytest tests/test_totals.py"),
    assistant("The cause is truncation, introduced in commit 9f3c2ab41d. Shall I switch to Decimal?"),
]
WRITTEN = "Small steps were preferred"
"""Stands in a document only if the server's default narrative reached it."""


def settings_for(server, **settings):
    return ModelSettings(
        **{"model": "test-model", "openai_base_url": server.url, "model_backoff": 0, **settings}
    )


def pipeline_for(server, **settings):
    return Pipeline(settings_for(server, **settings))


def run_job(pipeline, messages=WORK, run=None, **options):
    return pipeline.run(lambda: formats.read(messages), JobOptions(**options), run or LocalRun())


def narrate(server, messages=WORK, run=None, **options):
    return run_job(pipeline_for(server), messages, run, **options)


def sent(request):
    return "\n".join(texts_of(request))


def has_tool_round(request):
    return any(message["role"] == "tool" for message in request["messages"])


def with_line(*lines):
    """The valid narrative, with these lines under "Done"."""
    return NARRATIVE.replace("## Done\n", "## Done\n" + "".join(f"- {line}\n" for line in lines))


def long_talk(turns):
    """Prose only, of about 100 tokens a turn, each with a number of its own."""
    filler = "We went through the design once more and compared the options in some detail. " * 3
    return [
        message
        for n in range(turns)
        for message in (
            user(f"Question {n:05}. {filler}".strip()),
            assistant(f"Answer {n:05}. {filler}".strip()),
        )
    ]
