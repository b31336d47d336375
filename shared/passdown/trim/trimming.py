"""Fitting a session to a token budget and a window of messages."""

from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from passdown import formats
from passdown.errors import BudgetError, InputError
from passdown.formats.adapter import ListFormat, adapter
from passdown.formats.names import TARGETS
from passdown.formats.pairing import pair_calls
from passdown.messages import Message, system_prompt_length
from passdown.tokens import count_messages, count_tools
from passdown.trim.cuts import safe_cuts
from passdown.trim.outline import Outline
from passdown.trim.report import TrimReport, TrimResult
from passdown.trim.selection import UNLIMITED, Selection
from passdown.trim.size import count_as_sent

DEFAULT_WINDOW = 40


def trim(
    session: Any,
    *,
    max_tokens: int | None = None,
    window: int | None = None,
    pin_first: int = 0,
    shrink: bool = True,
    to: str | None = None,
) -> TrimResult:
    """Shorten a session of any format, which is left as it is. With no limit given, the window is 40.

    The system prompt, pins, the request being worked on and the newest round always stay. Long results and
    arguments are shortened before any history goes, unless `shrink` is off. `max_tokens` holds for the
    request as written in the format `to`, by default its own; `BudgetError` says what cannot fit.
    """
    check_at_least(1, max_tokens=max_tokens)
    check_at_least(0, window=window, pin_first=pin_first)
    if max_tokens is None and window is None:
        window = DEFAULT_WINDOW
    return Trimmer(session, pin_first=pin_first, shrink=shrink, to=to).trim(max_tokens, window)


def check_at_least(least: int, **options: int | None) -> None:
    for name, value in options.items():
        if value is not None and (type(value) is not int or value < least):
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


class Trimmer:
    """One session, read once, and the trims that can be made of it."""

    def __init__(self, given: Any, *, pin_first: int, shrink: bool, to: str | None = None) -> None:
        self._given = given
        self._session = session = formats.read(given)
        self._shrink = shrink
        self._known: dict[str, int] = {}
        self._target, issuers = _target(to, session.format)
        self._system = session.messages[: system_prompt_length(session.messages)]
        self._conversation = session.messages[len(self._system) :]
        self._outline = outline = Outline(self._conversation, pin_first, issuers, self._known)
        self._required = sorted(
            outline.pinned.union(n for n in (outline.request, outline.newest) if n is not None)
        )
        self._preamble_tokens = count_messages(self._system, self._known) + count_tools(session.tools)

    def trim(self, max_tokens: int | None, window: int | None) -> TrimResult:
        limit = UNLIMITED if max_tokens is None else max_tokens
        window = UNLIMITED if window is None else window
        room = UNLIMITED if max_tokens is None else max_tokens - self._preamble_tokens
        if self._may_stay(room, window):
            result = self._result(list(enumerate(self._conversation)))
            if result.report.tokens <= limit:
                return result
        while True:
            selection = Selection(self._outline, room, window, may_shrink=self._shrink)
            selection.choose(self._required)
            result = self._result(list(selection.messages()))
            if result.report.tokens <= limit:
                return result
            if selection.tokens > room:
                raise BudgetError(self._what_cannot_fit(selection, result.report.tokens, limit))
            # Writing added something, such as a result for an interrupted call.
            room = selection.tokens - (result.report.tokens - limit)

    def clear(self) -> TrimResult:
        """Only the system prompt and the pins."""
        return self._only(sorted(self._outline.pinned))

    def least_tokens(self) -> int:
        """The size of what always stays, with its results shortened."""
        return self._only(self._required).report.tokens

    def _only(self, numbers: list[int]) -> TrimResult:
        selection = Selection(self._outline, 0, 0, may_shrink=self._shrink)
        selection.require(numbers)
        return self._result(list(selection.messages()))

    def _may_stay(self, room: int, window: int) -> bool:
        """Stops at the first limit passed, so that a long session is not counted whole."""
        length, tokens, first = 0, 0, None
        for number in reversed(range(len(self._outline))):
            found = self._outline[number]
            if found.length:
                length, first = length + found.length, found
            if room != UNLIMITED:
                tokens += (found.short if self._shrink else found.whole).tokens
            if length > window or tokens > room:
                return False
        if first is not None and not first.opens_as_user:
            return False
        sizes = (count_messages([message], self._known) for message in self._conversation)
        return room == UNLIMITED or all(size <= room for size in accumulate(sizes))

    def _result(self, kept: list[tuple[int | None, Message]]) -> TrimResult:
        # A reply that was only reasoning has nothing left once that is gone.
        kept = [
            (at, message) for at, message in kept if message.parts or message is self._conversation[at or 0]
        ]
        messages = [message for _, message in kept]
        session = replace(self._session, messages=(*self._system, *messages))
        places, start = {at: message for at, message in kept if at is not None}, len(self._system)
        report = TrimReport(
            removed=tuple([start + at for at in range(len(self._conversation)) if at not in places]),
            shrunk=tuple(
                [start + at for at, message in places.items() if message is not self._conversation[at]]
            ),
            mended=_unpaired(messages),
            tokens=count_as_sent(session, self._target, self._known),
            original=self._session,
        )
        return TrimResult(session, report, self._given)

    def _what_cannot_fit(self, selection: Selection, needed: int, limit: int) -> str:
        pinned, request = self._outline.pinned, {self._outline.request} - self._outline.pinned
        rest = set(self._required) - pinned - request
        sizes = {
            "system prompt": count_messages(self._system),
            "tool schemas": count_tools(self._session.tools),
            "pinned messages": selection.tokens_of(list(pinned)),
            "current request": selection.tokens_of([number for number in request if number is not None]),
            "newest round" + ", shortened" * self._shrink: selection.tokens_of(list(rest)),
        }
        parts = "; ".join(f"{name}: {tokens:,}" for name, tokens in sizes.items() if tokens)
        return f"what must be kept takes {needed:,} tokens, over the budget of {limit:,} ({parts})"


def _target(to: str | None, own: str) -> tuple[str, tuple[str, ...]]:
    """The format in which a provider will get the request, and whose reasoning it takes."""
    if to is not None and to not in TARGETS:
        raise InputError(f"cannot write {to!r}: use one of {', '.join(TARGETS)}")
    name = to or own
    found = adapter(name)
    if isinstance(found, ListFormat) and found.writer.has_provider:
        return name if name in TARGETS else "openai", found.writer.issuers
    return _target("openai", own)


def _unpaired(messages: list[Message]) -> int:
    """Calls at the very end are not among them: their results may yet come."""
    pairs = pair_calls(messages)
    unanswered = [pair.call_at for pair in pairs if pair.result is None]
    orphans = sum([len(message.results) for message in messages]) - (len(pairs) - len(unanswered))
    settled = safe_cuts(messages)[-1] if unanswered else 0
    return orphans + sum(at < settled for at in unanswered)
