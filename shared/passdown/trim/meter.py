"""Counting a growing session, turn after turn, without counting anything twice."""

from collections.abc import Mapping, Sequence
from typing import Any

from passdown import formats
from passdown.errors import InputError
from passdown.formats.adapter import ListFormat, adapter
from passdown.formats.document import locate, with_value
from passdown.messages import Message, Session
from passdown.tokens import count_message, count_messages, count_tools

_STRETCH = 256


class Meter:
    """The exact size of one session, in any format. Only new or edited messages are read and counted."""

    def __init__(self) -> None:
        self._entries: list[Any] = []
        self._snapshots: list[Any] = []
        self._stretch_at = 0
        self._totals = [(0, 0)]
        """For the first n entries: their tokens, and their calls less their results."""

    @property
    def unanswered_calls(self) -> int:
        """How many more calls than results the session had when last counted."""
        return self._totals[-1][1]

    def count(self, session: Any) -> int:
        """The tokens of `session`: system prompt, messages and tool schemas."""
        document = locate(session) if isinstance(session, list | tuple | Mapping) else None
        if document is None or not document.entries:
            return self._count_whole(formats.read(session))
        # The last entry is always read, since a request is recognised by its entries.
        known = min(self._unchanged(document.entries), len(document.entries) - 1)
        added = list(document.entries[known:])
        try:
            read = formats.read(with_value(document.body, document.path, added) if document.path else added)
        except InputError:
            # Some entries make sense only among the others, and an error must count from the first.
            known, added, read = 0, list(document.entries), formats.read(session)
        if not _has_one_message_an_entry(read):
            return self._count_whole(formats.read(session))
        system = len(read.messages) - len(added)
        self._remember(known, added, read.messages[system:])
        return self._totals[-1][0] + count_messages(read.messages[:system]) + count_tools(read.tools)

    def _count_whole(self, session: Session) -> int:
        entries = [(message.parts, message.hidden) for message in session.messages]
        known = self._unchanged(entries)
        self._remember(known, entries[known:], session.messages[known:])
        return self._totals[-1][0] + count_tools(session.tools)

    def _unchanged(self, entries: Sequence[Any]) -> int:
        """How many entries at the head are as they were."""
        same = _common_length(list(entries[: len(self._entries)]), self._entries)
        # An edit in place shows only against a snapshot. Looking at the newest entries, and at
        # a stretch of the others in turn, finds it at a cost that does not grow with the session.
        newest = max(0, same - _STRETCH)
        self._stretch_at = self._stretch_at + _STRETCH if self._stretch_at + _STRETCH < newest else 0
        for start, end in ((self._stretch_at, min(self._stretch_at + _STRETCH, newest)), (newest, same)):
            now = list(map(_fields, entries[start:end]))
            if (edited := start + _common_length(now, self._snapshots[start:end])) < end:
                return edited
        return same

    def _remember(self, known: int, entries: Sequence[Any], messages: Sequence[Message]) -> None:
        self._entries[known:] = entries
        self._snapshots[known:] = [_snapshot(_fields(entry)) for entry in entries]
        del self._totals[known + 1 :]
        for message in messages:
            tokens, calls = self._totals[-1]
            self._totals.append(
                (tokens + count_message(message), calls + len(message.calls) - len(message.results))
            )


def _has_one_message_an_entry(session: Session) -> bool:
    return isinstance(adapter(session.format), ListFormat)


def _common_length(now: list[Any], before: list[Any]) -> int:
    """Lists compare their items by identity first, so the usual case costs next to nothing."""
    if now == before:
        return len(now)
    return next((at for at, entry in enumerate(now) if entry != before[at]), len(now))


def _fields(entry: Any) -> Any:
    return entry if type(entry) is dict else getattr(entry, "__dict__", entry)


def _snapshot(value: Any) -> Any:
    """A copy of the containers that shares their strings, so that an edit in place shows."""
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_snapshot(item) for item in value]
    return value
