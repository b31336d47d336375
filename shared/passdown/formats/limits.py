"""How large a session may be."""

from collections.abc import Iterator
from typing import Any

from passdown.errors import LimitError

MAX_BYTES = 64 * 1024 * 1024
MAX_MESSAGES = 100_000
MAX_DEPTH = 200

TOO_DEEP = f"the session is nested deeper than the limit of {MAX_DEPTH} levels"

CONTAINERS = frozenset((dict, list, tuple))
_SCALARS = frozenset((str, int, float, bool, bytes, type(None)))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"the session is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_count(messages: int) -> None:
    if messages > MAX_MESSAGES:
        raise LimitError(f"the session has more than the limit of {MAX_MESSAGES:,} messages")


def is_too_deep(value: Any) -> bool:
    return sum(1 for _ in levels(value)) > MAX_DEPTH


def levels(value: Any) -> Iterator[list[Any]]:
    """The containers and objects at each depth, up to the first past the limit."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        yield level
        level = [
            child
            for parent in level
            if (kind := type(parent)) in CONTAINERS
            for child in (parent.values() if kind is dict else parent)
            if type(child) not in _SCALARS
        ]
        if not level:
            return
