"""Kills and freezes workers, and kills Redis, under a steady flow of jobs and a faulty model.

    python -m benchmarks.chaos [--jobs 5000] [--disruptions 30] [--setup redis|embedded]

Exits with 1 if any job is lost, stuck, failed or published twice.
"""

import argparse
import itertools
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.report import Figure, table
from passdown.errors import StoreError, UnknownJobError
from passdown.jobs.client import Client
from passdown.jobs.fleet import LEASE_SECONDS
from passdown.settings import Settings
from tests.support.model_server import NARRATIVE, ModelServer
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.setups import chat
from tests.support.workers import WorkerProcess, wait_until

SETUPS = ("redis", "embedded")


@dataclass(frozen=True)
class Plan:
    jobs: int = 5_000
    workers: int = 3
    disruptions: int = 30
    """Kills and freezes of a worker, by turns."""
    redis_kills: int = 3
    seconds_between: float = 4
    drain_seconds: float = 300
    seed: int = 0


@dataclass(frozen=True)
class Tally:
    succeeded: int
    degraded: int
    recoveries: int
    lost: int
    stuck: int
    failed: int
    published_twice: int

    @property
    def faults(self) -> int:
        return self.lost + self.stuck + self.failed + self.published_twice


class Rig(ExitStack):
    """A store, a model and workers, each of which may be killed."""

    def __init__(self, setup: str, **model_options) -> None:
        super().__init__()
        home = self.enter_context(tempfile.TemporaryDirectory())
        self.model = self.enter_context(ModelServer(record=False, exact=False, **model_options))
        self.redis = self.enter_context(RedisServer(*DURABLE)) if setup == "redis" else None
        url = self.redis.url if self.redis else ""
        self.client = self.enter_context(Client(Settings(home=home, redis_url=url or None)))
        self._environment = self.model.environment | {"PASSDOWN_HOME": home, "PASSDOWN_REDIS_URL": url}

    def start_worker(self, **environment: str) -> WorkerProcess:
        worker = WorkerProcess(**self._environment | environment)
        self.callback(worker.close)
        return worker


def run(setup: str, plan: Plan) -> Tally:
    # No two replies are alike, so a second publication would change the document.
    numbers = itertools.count()

    def unique_reply(_: object) -> str:
        letters = "".join(chr(ord("a") + int(digit)) for digit in str(next(numbers)))
        return NARRATIVE.replace("under way", f"under way, {letters},")

    with Rig(setup, default=unique_reply, delay=1, fault_rate=0.2, seed=plan.seed) as rig:
        workers = [rig.start_worker() for _ in range(plan.workers)]
        for worker in workers:
            worker.ready()
        job_ids: list[str] = []
        first_seen: dict[str, str] = {}
        with ThreadPoolExecutor(2) as pool:
            tasks = [pool.submit(_produce, rig, plan, job_ids), pool.submit(_disrupt, rig, plan, workers)]
            while not all(task.done() for task in tasks):
                _observe(rig.client, job_ids, first_seen)
        for task in tasks:
            task.result()
        deadline = time.monotonic() + plan.drain_seconds
        while len(first_seen) < len(job_ids) and time.monotonic() < deadline:
            _observe(rig.client, job_ids, first_seen)
        return _tally(rig.client, job_ids, first_seen)


def _produce(rig: Rig, plan: Plan, job_ids: list[str]) -> None:
    """Spread over the whole run, so that every disruption meets running jobs."""
    started, spacing = time.monotonic(), plan.disruptions * plan.seconds_between / plan.jobs
    while (number := len(job_ids)) < plan.jobs:
        time.sleep(max(0, started + number * spacing - time.monotonic()))
        try:
            job_ids.append(rig.client.submit(chat(f"Carry out step {number}.")).id)
        except StoreError:
            time.sleep(0.1)


def _disrupt(rig: Rig, plan: Plan, workers: list[WorkerProcess]) -> None:
    chance = random.Random(plan.seed)
    redis_kills = chance.sample(range(plan.disruptions), plan.redis_kills) if rig.redis else []
    thaws = []
    for number in range(plan.disruptions):
        time.sleep(plan.seconds_between * chance.uniform(0.5, 1))
        victim = chance.randrange(len(workers))
        if number % 2:
            workers[victim].freeze()
            # Some freezes end within the lease, and some long after the jobs were taken over.
            thaws.append(threading.Timer(LEASE_SECONDS * chance.uniform(0.5, 2), workers[victim].thaw))
            thaws[-1].start()
        else:
            workers[victim].kill()
            workers[victim] = rig.start_worker()
        if number in redis_kills:
            # A worker that starts without a store exits, and nothing here would start it again.
            for worker in workers:
                worker.ready()
            rig.redis.kill()
            time.sleep(plan.seconds_between * chance.uniform(0.1, 2))
            rig.redis.start()
    for thaw in thaws:
        thaw.join()
    for worker in workers:
        assert worker.alive, f"a worker died by itself:\n{worker.log()[-2_000:]}"


def _observe(client: Client, job_ids: list[str], first_seen: dict[str, str]) -> None:
    with suppress(StoreError):
        waiting = {job.id for state in ("queued", "running") for job in client.jobs(state, len(job_ids) + 1)}
        for job_id in set(job_ids) - first_seen.keys() - waiting:
            if (result := _result(client, job_id)) != "stuck":
                first_seen[job_id] = result
    time.sleep(0.5)


def _result(client: Client, job_id: str) -> str:
    """A word for a job with no handoff; otherwise its state, time and document."""
    try:
        status = client.job(job_id).status()
    except UnknownJobError:
        return "lost"
    if not status.state.has_handoff:
        return "failed" if status.state.is_final else "stuck"
    return f"{status.state} {status.finished_at} {client.job(job_id).result(0).document}"


def _tally(client: Client, job_ids: list[str], first_seen: dict[str, str]) -> Tally:
    results = {job_id: _result(client, job_id) for job_id in job_ids}
    words = [result.split()[0] for result in results.values()]
    for job in client.jobs("failed"):
        print(f"job {job.id} failed: {job.error}", file=sys.stderr)
    totals = client.fleet().totals
    changed = sum(results[job_id] != result for job_id, result in first_seen.items())
    # The store also counts each entry into a final state, which catches what the observer was too slow for.
    extra_endings = sum(totals.outcomes.values()) - sum(
        job.state.is_final for job in client.jobs(limit=10**9)
    )
    return Tally(
        **{word: words.count(word) for word in ("succeeded", "degraded", "lost", "stuck", "failed")},
        recoveries=totals.recoveries,
        published_twice=max(changed, extra_endings),
    )


def seconds_to_recover(setup: str, jobs: int = 20) -> float:
    """From `kill -9` of a worker until another has asked the model for all of its jobs."""
    with Rig(setup) as rig:
        rig.model.gate.clear()
        doomed = rig.start_worker().ready()
        for number in range(jobs):
            rig.client.submit(chat(str(number)))
        wait_until(lambda: rig.model.calls == jobs)
        doomed.kill()
        killed_at = time.monotonic()
        rig.start_worker()
        wait_until(lambda: rig.model.calls == 2 * jobs)
        return time.monotonic() - killed_at


def measure(sessions: Path | None) -> list[Figure]:
    """Recovery after `kill -9`, with the replacement started only then."""
    return [
        Figure(f"Recovery after kill -9, {setup}", seconds_to_recover(setup), unit="s", target="under 10 s")
        for setup in SETUPS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=Plan.jobs)
    parser.add_argument("--disruptions", type=int, default=Plan.disruptions)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--setup", choices=SETUPS, help="both without it")
    options = parser.parse_args()
    redis_kills = min(Plan.redis_kills, options.disruptions)
    plan = Plan(
        jobs=options.jobs, disruptions=options.disruptions, redis_kills=redis_kills, seed=options.seed
    )

    faults = 0
    for setup in [options.setup] if options.setup else SETUPS:
        tally = run(setup, plan)
        faults += tally.faults
        print(f"{setup}: {', '.join(f'{count} {name}' for name, count in vars(tally).items())}", flush=True)
    print(table(measure(None)))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
