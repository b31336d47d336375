"""Replay long sessions through a small window, beside LangChain's summarisation middleware."""

import logging
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, quantiles
from typing import Any

from benchmarks.corpus import whole_histories
from benchmarks.report import Figure, main
from passdown import Client, formats
from passdown.settings import Settings
from passdown.tokens import count_messages
from tests.support.model_server import ModelProcess
from tests.support.redis_server import RedisServer
from tests.support.replay import Replay, replay, turns
from tests.support.workers import WorkerProcess

WINDOW = 32_000
MODEL_SECONDS = 5
SESSIONS = 4
PACED_TURNS = 120
# The agent's own model: the time to its first token, and its speed after that.
FIRST_TOKEN_SECONDS = 1.0
TOKENS_A_SECOND = 100
HURRIED_SECONDS = 0.05

Chat = list[dict[str, Any]]


def measure(sessions: Path | None) -> list[Figure]:
    """Replay the longest sessions: their first turns at a real pace, then all of them with parts stopped."""
    longest = sorted(whole_histories(sessions), key=lambda found: -count_messages(found.messages))[:SESSIONS]
    chats = [formats.write(session, "openai")["messages"] for session in longest]
    openings = [
        [message for added, _ in list(turns(chat))[: PACED_TURNS + 1] for message in added] for chat in chats
    ]
    with (
        ModelProcess(delay=MODEL_SECONDS) as model,
        RedisServer() as redis,
        tempfile.TemporaryDirectory() as home,
    ):
        with WorkerProcess(**model.environment, **redis.environment, PASSDOWN_HOME=home):
            ours = _each(_paced, openings, redis.url)
        peer = _each(_langchain, openings, model.url)
        no_workers = _each(_hurried, chats, redis.url)
        redis.kill()
        no_redis = _each(_hurried, chats, redis.url)

    swaps = [swap for run in ours for swap in run.swaps]
    narrated = 100 * mean([not swap.handoff.facts_only for swap in swaps] or [0])
    compared = {
        "Agent held, 99th percentile": (_held_p99, "ms", "≤ 50 ms"),
        "Agent held, longest turn": (lambda runs: 1000 * max(max(run.holds) for run in runs), "ms", ""),
        "Agent held, in all": (lambda runs: sum(sum(run.holds) for run in runs), "s", ""),
        "Requests too long or invalid, and messages lost": (_faults, "", "0"),
    }
    figures = [
        Figure(name, of(ours), of(peer), unit, target, peer_name="LangChain")
        for name, (of, unit, target) in compared.items()
    ]
    figures.append(Figure(f"Swaps with the model's narrative, of {len(swaps)}", narrated, unit="%"))
    for name, runs in (("Workers stopped", no_workers), ("Redis stopped", no_redis)):
        figures.append(Figure(f"{name}: held, 99th percentile", _held_p99(runs), unit="ms", target="≤ 50 ms"))
        figures.append(Figure(f"{name}: too long, invalid or lost", _faults(runs), target="0"))
    return figures


def _each(run: Callable[[Chat, str], Replay], chats: list[Chat], url: str) -> list[Replay]:
    """A process for each agent, as they would really run."""
    with ProcessPoolExecutor(len(chats), get_context("spawn"), _be_quiet) as pool:
        return list(pool.map(run, chats, [url] * len(chats)))


def _be_quiet() -> None:
    logging.getLogger("passdown").setLevel(logging.ERROR)
    os.environ["LANGSMITH_TRACING"] = "false"


def _paced(chat: Chat, redis_url: str) -> Replay:
    def think(_: object, reply: dict[str, Any]) -> None:
        time.sleep(FIRST_TOKEN_SECONDS + count_messages(formats.read([reply]).messages) / TOKENS_A_SECOND)

    return _replay(chat, redis_url, think)


def _hurried(chat: Chat, redis_url: str) -> Replay:
    return _replay(chat, redis_url, lambda *_: time.sleep(HURRIED_SECONDS))


def _replay(chat: Chat, redis_url: str, think: Callable[..., None]) -> Replay:
    return replay(chat, WINDOW, think, client=Client(Settings(redis_url=redis_url)))


def _langchain(chat: Chat, model_url: str) -> Replay:
    """The same trigger and model. It works only while the agent waits, so pace makes no difference."""
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_core.messages import convert_to_messages, convert_to_openai_messages
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="test-model", base_url=model_url, api_key="unused")
    middleware = SummarizationMiddleware(model, trigger=("tokens", int(0.7 * WINDOW)))
    system = [message for message in chat[:1] if message["role"] == "system"]
    result, messages = Replay(), []
    for added, _ in turns(chat[len(system) :]):
        messages += convert_to_messages(added)
        started = time.perf_counter()
        update = middleware.before_model({"messages": messages}, None)
        result.holds.append(time.perf_counter() - started)
        messages = update["messages"][1:] if update else messages
        result.check([*system, *convert_to_openai_messages(messages)], WINDOW)
    return result


def _held_p99(runs: list[Replay]) -> float:
    return 1000 * quantiles([hold for run in runs for hold in run.holds], n=100, method="inclusive")[-1]


def _faults(runs: list[Replay]) -> int:
    return sum(run.too_long + run.invalid + run.lost for run in runs)


if __name__ == "__main__":
    main(measure)
