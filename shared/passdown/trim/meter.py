"""Counting a growing session, turn after turn, without counting anything twice."""

from collections.abc import Mapping, Sequence
from typing import Any

from passdown import formats
from passdown.messages import Message, Session
from passdown.tokens import count_message, count_messages, count_tools

_HISTORY_FIELDS = ("messages", "input", "contents")


class Meter:
    """The exact size of one session, in any format. Only new or edited messages are read and counted."""

    def __init__(self) -> None:
        self._seen: list[Any] = []
        self._totals = [0]
        """The tokens of the first n entries."""

    def count(self, session: Any) -> int:
        """The tokens of `session`: system prompt, messages and tool schemas."""
        field = _history_field(session)
        entries = session if field is None else session[field]
        if not isinstance(entries, list | tuple) or not entries:
            return self._count_read(formats.read(session))
        # The last entry is always read, since a request cannot be read without one.
        known = min(self._unchanged(entries), len(entries) - 1)
        added = list(entries[known:])
        read = formats.read(added if field is None else {**session, field: added})
        system = len(read.messages) - len(added)
        self._remember(known, added, read.messages[system:])
        return self._totals[-1] + count_messages(read.messages[:system]) + count_tools(read.tools)

    def _count_read(self, session: Session) -> int:
        entries = [(message.parts, message.hidden) for message in session.messages]
        known = self._unchanged(entries)
        self._remember(known, entries[known:], session.messages[known:])
        return self._totals[-1] + count_tools(session.tools)

    def _unchanged(self, entries: Sequence[Any]) -> int:
        """How many entries at the head are as they were. Shared strings make this cheap."""
        now = [getattr(entry, "__dict__", entry) for entry in entries[: len(self._seen)]]
        if now == self._seen:
            return len(now)
        return next((at for at, entry in enumerate(now) if entry != self._seen[at]), len(now))

    def _remember(self, known: int, entries: Sequence[Any], messages: Sequence[Message]) -> None:
        self._seen[known:] = [_snapshot(getattr(entry, "__dict__", entry)) for entry in entries]
        del self._totals[known + 1 :]
        for message in messages:
            self._totals.append(self._totals[-1] + count_message(message))


def _history_field(session: Any) -> str | None:
    if not isinstance(session, Mapping):
        return None
    return next((field for field in _HISTORY_FIELDS if field in session), None)


def _snapshot(value: Any) -> Any:
    """A copy of the containers that shares their strings, so that an edit in place shows."""
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_snapshot(item) for item in value]
    return value
