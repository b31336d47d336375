"""How large a session may be."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from passdown.errors import LimitError

if TYPE_CHECKING:
    from passdown.messages import Session

MAX_BYTES = 64 * 1024 * 1024
MAX_MESSAGES = 100_000
MAX_DEPTH = 200

TOO_DEEP = f"the session is nested deeper than the limit of {MAX_DEPTH} levels"

_CONTAINERS = frozenset((dict, list, tuple))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"the session is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_count(messages: int) -> None:
    if messages > MAX_MESSAGES:
        raise LimitError(f"the session has more than the limit of {MAX_MESSAGES:,} messages")


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return False
    return True


def check_session(session: Session) -> None:
    """For a session built by hand. Whatever `formats` reads has been checked already."""
    from passdown.messages import encode

    check_count(len(session.earlier) + len(session.messages))
    try:
        check_size(len(encode(session)))
    except RecursionError:
        raise LimitError(TOO_DEEP) from None
