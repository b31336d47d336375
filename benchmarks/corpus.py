"""The sessions that a benchmark runs on: a folder of the user's own, or generated ones."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from benchmarks.sessions import generated_session
from passdown import formats
from passdown.messages import Session
from passdown.tokens import count_message
from passdown.trim.cuts import safe_cuts

_GENERATED = 12


def real_sessions(folder: Path) -> list[tuple[str, Session]]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".json", ".jsonl"))
    if not paths:
        raise SystemExit(f"{folder} holds no .json or .jsonl file")
    return [(str(path.relative_to(folder)), formats.load(path)) for path in paths]


def whole_histories(folder: Path | None) -> list[Session]:
    """Each session as one conversation, with whatever its compactions replaced put back."""
    if folder is None:
        return [formats.read(generated_session(seed, 100_000)) for seed in range(_GENERATED)]
    return [replace(found, messages=found.history, earlier=()) for _, found in real_sessions(folder)]


def chats_of(folder: Path | None, tokens: int) -> list[list[dict[str, Any]]]:
    """The first `tokens` of each session that has at least 70% as many, as OpenAI chat messages."""
    chats = []
    for session in whole_histories(folder):
        sizes = [0]
        for message in session.messages:
            sizes.append(sizes[-1] + count_message(message))
        cut = max(cut for cut in [0, *safe_cuts(session.messages)] if sizes[cut] <= tokens * 1.1)
        if sizes[cut] >= tokens * 0.7:
            chats.append(formats.write(Session(session.messages[:cut], session.format), "openai")["messages"])
    if not chats:
        raise SystemExit(f"no session in {folder} has about {tokens:,} tokens")
    return chats
