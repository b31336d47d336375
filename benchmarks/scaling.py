"""How much faster three workers drain a backlog than one, at a fixed concurrency and with a slow model.

    python -m benchmarks.scaling [--jobs 120] [--concurrency 4] [--model-seconds 1]

Redis, the API and the workers run the commands and settings of docker-compose.yml as plain processes.
Exits with 1 if the gain is under the target.
"""

import argparse
import json
import sys
import tempfile
import time

from tests.support.compose import COMPOSE_FILE, Stack
from tests.support.model_server import ModelServer

TARGET = 2.5


def seconds_to_drain(workers: int, jobs: int, concurrency: int, model_url: str) -> float:
    """From the first submit to the last handoff, with the workers already up."""
    session = json.loads((COMPOSE_FILE.parent / "examples/session.json").read_text())
    variables = {
        "PASSDOWN_MODEL": "slow",
        "OPENAI_BASE_URL": model_url,
        "WORKER_CONCURRENCY": str(concurrency),
    }
    with tempfile.TemporaryDirectory() as folder, Stack(folder, **variables) as stack:
        stack.up("redis")
        stack.up("api")
        for _ in range(workers):
            stack.start("worker")
        stack.wait_until(lambda: stack.fleet()["workers"] == workers, "the workers")

        started = time.monotonic()
        bodies = ({"messages": session, "session_id": f"session-{number}"} for number in range(jobs))
        ids = {stack.http.post("/v1/jobs", json=body).raise_for_status().json()["id"] for body in bodies}
        finished = [stack.http.get(f"/v1/jobs/{id}", params={"wait": 100}).json() for id in ids]
        seconds = time.monotonic() - started

    written = sum(job["state"] == "succeeded" and not job["facts_only"] for job in finished)
    if written != jobs:
        sys.exit(f"only {written} of {jobs} jobs ended in a model-written handoff")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=120)
    parser.add_argument("--concurrency", type=int, default=4, help="jobs at once in each worker")
    parser.add_argument("--model-seconds", type=float, default=1.0, help="how long each reply takes")
    options = parser.parse_args()

    seconds = {}
    with ModelServer(delay=options.model_seconds) as model:
        for workers in (1, 3):
            seconds[workers] = seconds_to_drain(workers, options.jobs, options.concurrency, model.url)
            print(f"{workers} worker(s): {options.jobs} jobs in {seconds[workers]:.1f} s", flush=True)
    gain = seconds[1] / seconds[3]
    print(f"three workers are {gain:.2f} times as fast as one (target {TARGET})")
    sys.exit(gain < TARGET)


if __name__ == "__main__":
    main()
