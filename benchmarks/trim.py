"""Trimming and counting, beside LangChain's `trim_messages` with its approximate counter."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from benchmarks.corpus import chats_of
from benchmarks.report import Figure, best_seconds, main
from benchmarks.sessions import Entry, generated_messages
from passdown import formats
from passdown.errors import BudgetError
from passdown.tokens import count_session
from passdown.trim import Meter, trim
from tests.support.provider_rules import violations

BUDGET = 4_000
SIZES = (700, 7_000)
TURNS = 50
WIRE_FIELDS = ("role", "content", "tool_calls", "tool_call_id")
PEER = "LangChain"


def ours(messages: list[Entry]) -> Any:
    try:
        return trim(messages, max_tokens=BUDGET).messages
    except BudgetError:
        return []


def peers(messages: list[Entry]) -> Any:
    kept = trim_messages(messages, max_tokens=BUDGET, token_counter="approximate", include_system=True)
    return convert_to_openai_messages(kept)


def speed(size: int) -> Figure:
    """Neither side keeps anything from one call to the next."""
    messages = generated_messages(size, size)
    # Taking turns exposes both to the same noise.
    runs = [[best_seconds(partial(method, messages), 3) for method in (ours, peers)] for _ in range(7)]
    mine, theirs = (1_000 * min(times) for times in zip(*runs, strict=True))
    name = f"Trim {size:,} messages, dictionaries in and out"
    return Figure(name, mine, theirs, "ms", "2× the peer", peer_name=PEER)


def each_turn(size: int) -> Figure:
    """A session grows by a call and its result, and is counted again."""
    messages = generated_messages(size, size + 2 * TURNS)
    objects, meter = convert_to_messages(messages), Meter()
    meter.count(messages[:size])

    def per_turn(count: Callable[[Any], int], entries: list[Any]) -> float:
        grown = (entries[: size + 2 * turn] for turn in range(1, TURNS + 1))
        return 1_000 * median(best_seconds(partial(count, session), 1) for session in grown)

    mine, theirs = per_turn(meter.count, messages), per_turn(count_tokens_approximately, objects)
    return Figure(f"Count {size:,} messages after one more turn", mine, theirs, "ms", peer_name=PEER)


def quality(sessions: Path | None) -> list[Figure]:
    # The peer fails on some of the other fields that trajectory files have.
    chats = [
        [{key: entry[key] for key in WIRE_FIELDS if key in entry} for entry in chat]
        for tokens in (10_000, 20_000, 40_000)
        for chat in chats_of(sessions, tokens)
    ]

    def judge(method: Callable[[list[Entry]], Any]) -> tuple[float, ...]:
        results = [method(chat) for chat in chats]
        sizes = [count_session(formats.read(result)) for result in results]
        return (
            sum(bool(violations({"messages": result}, "openai")) for result in results),
            sum(all(message["role"] != "user" for message in result) for result in results),
            sum(size > BUDGET for size in sizes),
            100 * mean(max(0, BUDGET - size) / BUDGET for size in sizes),
        )

    rows = (
        ("invalid", "", "0"),
        ("refused, or with no request", "", ""),
        ("over budget", "", "0"),
        ("budget unused", "%", ""),
    )
    return [
        Figure(
            f"Of {len(chats)} trims to {BUDGET:,} tokens: {name}", mine, theirs, unit, target, peer_name=PEER
        )
        for (name, unit, target), mine, theirs in zip(rows, judge(ours), judge(peers), strict=True)
    ]


def measure(sessions: Path | None) -> list[Figure]:
    """Time trimming and counting, and check the trimmed requests."""
    return [*map(speed, SIZES), *map(each_turn, SIZES), *quality(sessions)]


if __name__ == "__main__":
    main(measure)
