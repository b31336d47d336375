"""What ten times the session, and ten times the stored jobs, cost."""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.report import Figure, best_seconds, main
from benchmarks.sessions import generated_session
from passdown import Client, Settings, facts_only_handoff
from passdown.formats import read
from passdown.handoff.ledger import Ledger
from passdown_worker.agent.condense import condense
from tests.support.redis_server import RedisServer

_TOKENS = (200_000, 2_000_000)
_JOBS = (1_000, 10_000)


def measure(sessions: Path | None) -> list[Figure]:
    """Always on generated sessions, since real ones do not come in these sizes."""
    with RedisServer() as redis, tempfile.TemporaryDirectory() as home:
        stores = {"Redis": Settings(redis_url=redis.url), "embedded": Settings(redis_url=None, home=home)}
        return [*_longer_sessions(), *(f for name in stores for f in _more_jobs(name, stores[name]))]


def _longer_sessions() -> Iterator[Figure]:
    def work(chat: list[dict]) -> None:
        facts_only_handoff(chat)
        condense(Ledger(read(chat)))

    small, large = (partial(work, generated_session(1, tokens)) for tokens in _TOKENS)
    for name, cost in {"time": best_seconds, "memory": _peak_bytes}.items():
        yield Figure(f"Ten times the session: {name}", cost(large) / cost(small), unit="×", target="≤ 12×")


def _more_jobs(store: str, settings: Settings) -> Iterator[Figure]:
    seconds: dict[str, list[float]] = {"status": [], "jobs": []}
    with Client(settings) as client:
        for start, end in zip((0, *_JOBS), _JOBS, strict=False):
            for number in range(start, end):
                job = client.submit([{"role": "user", "content": f"Request {number}."}])
            seconds["status"].append(best_seconds(job.status, repeats=300))
            seconds["jobs"].append(best_seconds(client.jobs, repeats=300))
    for name, (few, many) in seconds.items():
        yield Figure(f"Ten times the stored jobs: `{name}`, {store}", many / few, unit="×", target="1×")


def _peak_bytes(action: Callable[[], object]) -> int:
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    main(measure)
