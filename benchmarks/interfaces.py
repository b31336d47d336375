"""What the command line and the HTTP API cost, on a small session and a large one."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.corpus import chats_of
from benchmarks.report import Figure, best_seconds, main
from tests.support.commands import EXAMPLE, ApiServer, passdown
from tests.support.redis_server import RedisServer
from tests.support.workers import WorkerProcess

_LARGE_TOKENS = 100_000
_WAITERS = 1_000


def measure(sessions: Path | None) -> list[Figure]:
    """Times the command line, start-up included, and the HTTP API on Redis. No model is set."""
    with tempfile.TemporaryDirectory() as folder, RedisServer() as redis:
        large = Path(folder, "large.json")
        large.write_text(json.dumps(chats_of(sessions, _LARGE_TOKENS)[0]))
        files = {"small": EXAMPLE, "100k tokens": large}
        return [*_commands(files, Path(folder), redis), *_http(files, redis)]


def _commands(files: dict[str, Path], folder: Path, redis: RedisServer) -> Iterator[Figure]:
    homes = (str(folder / f"home-{number}") for number in count())

    def run(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        """On a new, empty store unless `variables` name one, so that no job is a repeat."""
        unset = {"PASSDOWN_HOME": next(homes), "PASSDOWN_REDIS_URL": "", "PASSDOWN_MODEL": ""}
        ran = passdown(*arguments, **unset | variables)
        ran.check_returncode()
        return ran

    def timed(name: str, *arguments: object, target: str = "", **variables: str) -> Figure:
        seconds = best_seconds(partial(run, *arguments, **variables))
        return Figure(f"`passdown {arguments[0]}`{name}", seconds, unit="s", target=target)

    yield timed("", "--help", target="0.25 s")
    for store, variables in {"embedded": {"PASSDOWN_HOME": next(homes)}, "Redis": redis.environment}.items():
        job_id = run("submit", EXAMPLE, **variables).stdout.strip()
        yield timed(f", {store}", "status", job_id, target="0.4 s", **variables)
    for size, file in files.items():
        yield timed(f", facts only, cold, {size}", "migrate", file, "--facts-only", target="2 s")
        yield timed(f", {size}", "submit", file)
        yield timed(f", {size}", "convert", file, "--to", "anthropic")
        yield timed(f", {size}", "trim", file, "--max-tokens", 20_000)
        home = next(homes)
        job_id = json.loads(run("migrate", file, "--json", PASSDOWN_HOME=home).stdout)["id"]
        yield timed(f", {size}", "result", job_id, PASSDOWN_HOME=home)
        yield timed(f", {size}", "search", job_id, "test error", PASSDOWN_HOME=home)


def _http(files: dict[str, Path], redis: RedisServer) -> Iterator[Figure]:
    with ApiServer(**redis.environment) as server:
        names = count()

        def call(method: str, path: str, body: bytes | None = None) -> dict:
            return server.http.request(method, path, content=body).raise_for_status().json()

        def submit(messages: bytes, wait: int = 0) -> dict:
            body = b'{"session_id": "%d", "messages": %s}' % (next(names), messages)
            return call("POST", f"/v1/jobs?wait={wait}", body)

        with WorkerProcess(PASSDOWN_MODEL="", **redis.environment):
            for size, file in files.items():
                hand_off = partial(submit, file.read_bytes(), wait=60)
                path = f"/v1/jobs/{hand_off()['id']}"
                yield _median(f"HTTP submit to facts-only handoff, {size}", hand_off)
                yield _median(f"HTTP get a handoff, {size}", partial(call, "GET", path))
                yield _median(f"HTTP search, {size}", partial(call, "GET", f"{path}/search?q=test+error"))
        # With no worker from here on, jobs stay queued.
        for size, file in files.items():
            yield _median(f"HTTP submit, {size}", partial(submit, file.read_bytes()))
        paths = [f"/v1/jobs/{submit(EXAMPLE.read_bytes())['id']}" for _ in range(_WAITERS)]
        status = partial(call, "GET", paths[0])
        yield _median("HTTP status", status, seconds=2)
        with server.waiting_on(paths):
            # Long enough to take in the waiters' periodic look at the store.
            yield _median(f"HTTP status, with {_WAITERS:,} clients waiting", status, seconds=6)


def _median(name: str, action: Callable[[], object], seconds: float = 1) -> Figure:
    times: list[float] = []
    deadline = time.monotonic() + seconds
    while len(times) < 9 or time.monotonic() < deadline:
        times.append(best_seconds(action, repeats=1))
    return Figure(name, statistics.median(times) * 1_000, unit="ms")


if __name__ == "__main__":
    main(measure)
