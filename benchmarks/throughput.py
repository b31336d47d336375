"""One worker on Redis, beside the stock recipe, on sessions of about 100,000 tokens."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks.contenders import Contender, distinct, passdown, stock_recipe
from benchmarks.corpus import chats_of
from benchmarks.report import Figure, best_seconds, main
from benchmarks.sessions import generated_session
from tests.support.model_server import ModelProcess
from tests.support.workers import wait_until

_TOKENS_A_MINUTE = 6_000_000
_POOLS = ("gevent", "threads")
Chats = list[list[dict]]


def measure(sessions: Path | None) -> list[Figure]:
    chats = chats_of(sessions, 100_000)
    limited = _side_by_side(_under_a_token_limit, chats, _POOLS[:1])
    cost = _side_by_side(_cost_of_a_job, chats, rounds=3)
    queued = _side_by_side(_queueing, chats, _POOLS[:1], rounds=3)
    waiting = _side_by_side(_waiting_on_the_model, chats)
    latency = _side_by_side(_latency, [generated_session(0, 2_000)], rounds=3)
    return [
        limited("jobs", "Jobs a minute under a limit of 6M tokens a minute", target="4×", higher=True),
        limited("tokens", "Tokens sent to the model a job"),
        cost("jobs", "Jobs per CPU second, one worker", target="1× to 2×", higher=True),
        queued("memory", "Redis memory for a queued job", "KB", "4×"),
        queued("submit", "`submit`", "ms", "1×"),
        waiting("memory", "A worker's memory with 1,000 jobs waiting on the model", "MB", "under 500 MB"),
        latency("time", "Submit to result, small session, instant model", "ms", "under 20 ms"),
        cost("commands", "Redis commands a job"),
        cost("bytes", "Redis traffic a job", "KB"),
        cost("redis", "Redis CPU a job", "ms"),
    ]


def _side_by_side(
    trial: Callable[[Contender, Chats], dict[str, float]],
    chats: Chats,
    pools: tuple[str, ...] = _POOLS,
    rounds: int = 1,
) -> Callable[..., Figure]:
    """Runs the trial on each by turns, and returns a way to set their best results side by side."""
    ours, theirs = [], []
    for _ in range(rounds):
        with passdown() as contender:
            ours.append(trial(contender, chats))
        for pool in pools:
            with stock_recipe(pool) as contender:
                theirs.append(trial(contender, chats))

    def figure(key: str, name: str, unit: str = "", target: str = "", higher: bool = False) -> Figure:
        mine, peers = ((max if higher else min)(run[key] for run in runs) for runs in (ours, theirs))
        return Figure(name, mine, peers, unit, target, higher, "stock recipe")

    return figure


def _under_a_token_limit(contender: Contender, chats: Chats) -> dict[str, float]:
    """Whole rounds of the sessions, so that putting off the large ones gains nothing."""
    with ModelProcess(tokens_per_minute=_TOKENS_A_MINUTE) as model, contender.worker(model, 16):
        contender.run(distinct(chats, len(chats)))
        tokens_a_round = model.stats()["input_tokens"]
        batch = distinct(chats, len(chats) * math.ceil(_TOKENS_A_MINUTE / tokens_a_round))
        _use_up_the_allowance(model)
        seconds = best_seconds(partial(contender.run, batch), repeats=1)
    return {"jobs": 60 * len(batch) / seconds, "tokens": tokens_a_round / len(chats)}


def _use_up_the_allowance(model: ModelProcess) -> None:
    """The server starts with a minute's tokens in hand, which would flatter a short run."""
    request = {"model": "test-model", "messages": [{"role": "user", "content": "Hi."}]}
    while httpx.post(
        f"{model.url}/chat/completions", json=request | {"max_tokens": _TOKENS_A_MINUTE - 99}
    ).is_error:
        time.sleep(0.2)


def _cost_of_a_job(contender: Contender, chats: Chats, jobs: int = 240) -> dict[str, float]:
    with ModelProcess(delay=0.5) as model, contender.worker(model) as worker:

        def totals() -> list[float]:
            info = contender.redis.client.info()
            return [
                sum(worker.cpu_times()[:2]),
                info["total_commands_processed"],
                info["total_net_input_bytes"] + info["total_net_output_bytes"],
                info["used_cpu_sys"] + info["used_cpu_user"],
            ]

        contender.run(distinct(chats, 24))
        before = totals()
        contender.run(distinct(chats, jobs))
        cpu, commands, traffic, redis = (
            (now - then) / jobs for then, now in zip(before, totals(), strict=True)
        )
    return {"jobs": 1 / cpu, "commands": commands, "bytes": traffic / 1e3, "redis": redis * 1e3}


def _queueing(contender: Contender, chats: Chats, jobs: int = 240) -> dict[str, float]:
    contender.submit(*distinct(chats, 1))
    before = contender.redis.client.info()["used_memory"]
    seconds = _median_seconds(contender.submit, distinct(chats, jobs))
    memory = contender.redis.client.info()["used_memory"] - before
    return {"memory": memory / jobs / 1e3, "submit": seconds * 1e3}


def _waiting_on_the_model(contender: Contender, chats: Chats, jobs: int = 1_000) -> dict[str, float]:
    with ModelProcess(delay=600) as model, contender.worker(model, jobs) as worker:
        for chat in distinct(chats, jobs):
            contender.submit(chat)
        wait_until(lambda: model.stats()["waiting"] == jobs, f"{jobs} requests at once", 180)
        return {"memory": worker.memory_info().rss / 1e6}


def _latency(contender: Contender, chats: Chats) -> dict[str, float]:
    with ModelProcess() as model, contender.worker(model):
        contender.run(distinct(chats, 10))
        return {"time": 1e3 * _median_seconds(lambda chat: contender.submit(chat)(), distinct(chats, 200))}


def _median_seconds(action: Callable[[list[dict]], object], chats: Chats) -> float:
    times = []
    for chat in chats:
        started = time.perf_counter()
        action(chat)
        times.append(time.perf_counter() - started)
    return median(times)


if __name__ == "__main__":
    main(measure)
