"""How much faster three workers drain a backlog than one, at a fixed concurrency and with a slow model."""

import json
import tempfile
from pathlib import Path

from benchmarks.report import Figure, best_seconds, main
from tests.support.commands import EXAMPLE
from tests.support.compose import Stack
from tests.support.model_server import ModelProcess
from tests.support.workers import wait_until

_JOBS = 96
_CONCURRENCY = 4
_MODEL_SECONDS = 1


def measure(sessions: Path | None) -> list[Figure]:
    """Runs docker-compose.yml's own commands and settings as plain processes, on the example session."""
    with ModelProcess(delay=_MODEL_SECONDS) as model:
        one, three = (_seconds_to_drain(workers, model.url) for workers in (1, 3))
    name = "Three workers against one, draining a backlog"
    return [Figure(name, one / three, unit="×", target="2.5×", higher_is_better=True)]


def _seconds_to_drain(workers: int, model_url: str) -> float:
    """From the first submit to the last handoff, with the workers already up and warm."""
    variables = {"PASSDOWN_MODEL": "slow", "OPENAI_BASE_URL": model_url}
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, WORKER_CONCURRENCY=str(_CONCURRENCY), **variables) as stack,
    ):
        stack.up("redis")
        stack.up("api")
        for _ in range(workers):
            stack.start("worker")
        wait_until(lambda: stack.logs().count("worker ready") == workers, "the workers")
        _drain(stack, "warm-up", workers * _CONCURRENCY)
        return best_seconds(lambda: _drain(stack, "backlog", _JOBS), repeats=1)


def _drain(stack: Stack, name: str, jobs: int) -> None:
    session = json.loads(EXAMPLE.read_text())
    bodies = ({"messages": session, "session_id": f"{name}-{number}"} for number in range(jobs))
    ids = {stack.http.post("/v1/jobs", json=body).raise_for_status().json()["id"] for body in bodies}
    finished = [stack.http.get(f"/v1/jobs/{id}", params={"wait": 100}).json() for id in ids]
    written = sum(job["state"] == "succeeded" and not job["facts_only"] for job in finished)
    if written != jobs:
        raise SystemExit(f"only {written} of {jobs} jobs ended in a model-written handoff")


if __name__ == "__main__":
    main(measure)
