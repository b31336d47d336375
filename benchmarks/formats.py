"""Reading and converting sessions, against LangChain's converters; and how soon a limit is refused."""

import contextlib
import json
from functools import partial
from pathlib import Path

from langchain_core.messages import convert_to_messages, convert_to_openai_messages

from benchmarks.corpus import chats_of
from benchmarks.report import Figure, best_seconds, main
from passdown import formats
from passdown.errors import LimitError
from passdown.formats.limits import MAX_BYTES, MAX_DEPTH, MAX_MESSAGES

_PEER = "LangChain"


def measure(sessions: Path | None) -> list[Figure]:
    """Reading and converting sessions of 100,000 tokens."""
    chats = chats_of(sessions, 100_000)
    requests = [formats.write(formats.read(chat), "anthropic")["messages"] for chat in chats]
    return [
        Figure(
            "Read OpenAI messages and give them back",
            _milliseconds(lambda chat: formats.write_like(formats.read(chat), chat), chats),
            _milliseconds(lambda chat: convert_to_openai_messages(convert_to_messages(chat)), chats),
            "ms",
            peer_name=_PEER,
        ),
        Figure(
            "Convert Anthropic messages to OpenAI",
            _milliseconds(lambda messages: formats.write(formats.read(messages), "openai"), requests),
            _milliseconds(convert_to_openai_messages, requests),
            "ms",
            peer_name=_PEER,
        ),
        Figure("Time to convert ten times as much", _growth(chats[0]), unit="×", target="about 10×"),
        Figure("Slowest refusal past a limit", _slowest_refusal(), unit="s", target="under 1 s"),
    ]


def _milliseconds(action, inputs) -> float:
    return 1000 * sum(best_seconds(partial(action, one)) for one in inputs) / len(inputs)


def _growth(chat: list[dict]) -> float:
    def convert(data: bytes) -> None:
        formats.write(formats.parse(data), "anthropic")

    small, large = (json.dumps(chat * times).encode() for times in (2, 20))
    return best_seconds(partial(convert, large)) / best_seconds(partial(convert, small))


def _slowest_refusal() -> float:
    line = json.dumps({"role": "user", "content": "word " * 120}).encode()
    deep = b'{"role": "user", "content": "", "extra": ' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}"
    files = [
        b" " * (MAX_BYTES + 1),
        b"[" + b",".join([line] * (MAX_MESSAGES + 1)) + b"]",
        b"\n".join([line] * (MAX_MESSAGES + 1)),
        b"[" + b",".join([line] * (MAX_MESSAGES - 1) + [deep]) + b"]",
    ]
    return max(best_seconds(partial(_refuse, data), repeats=2) for data in files)


def _refuse(data: bytes) -> None:
    with contextlib.suppress(LimitError):
        formats.parse(data)
        raise AssertionError("a session past a limit was accepted")


if __name__ == "__main__":
    main(measure)
