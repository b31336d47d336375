"""A conversation's rounds, and which of them matter most. Rounds are known by their number."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from passdown.formats.notes import OPENING
from passdown.formats.repair import without_void_reasoning
from passdown.messages import Message, Origin, Reasoning, Text
from passdown.trim.cuts import safe_cuts
from passdown.trim.rounds import Round, is_shown

GAP = Text("[omitted: earlier messages]", Origin.HARNESS)

_DIGESTS = (Origin.SUMMARY, Origin.HANDOFF)


class Outline:
    """Rounds are built when first asked for: most of a long session is dropped unseen."""

    def __init__(
        self, conversation: Sequence[Message], pin_first: int, issuers: Container[str], known: dict[str, int]
    ) -> None:
        self._messages = conversation
        self._issuers = issuers
        self._known = known
        self._starts = [cut for cut in safe_cuts(conversation) if cut < len(conversation)]
        self._rounds: dict[int, Round] = {}
        self._openers: dict[int, int | None] = {}
        # Notes are skipped so that the same messages are first after a trim as before.
        first = islice((at for at, message in enumerate(conversation) if not _is_note(message)), pin_first)
        self._pins = {*first, *[at for at, message in enumerate(conversation) if message.pinned]}
        self._request_at = next((at for at in _back_from(len(conversation)) if _asks(conversation[at])), -1)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, number: int) -> Round:
        if number not in self._rounds:
            span = self._span(number)
            messages = [self._without_lost_reasoning(self._messages[at]) for at in span]
            self._rounds[number] = Round(
                span.start, messages, [at in self._pins for at in span], self._request_at, self._known
            )
        return self._rounds[number]

    @property
    def pinned(self) -> set[int]:
        return {self._number(at) for at in self._pins}

    @property
    def request(self) -> int | None:
        """The last thing a person typed or, failing that, whatever opened the conversation."""
        return self._number(self._request_at) if self._request_at >= 0 else self.opener(len(self) - 1)

    @property
    def newest(self) -> int | None:
        return next((number for number in _back_from(len(self)) if self[number].length), None)

    def standing(self) -> list[int]:
        """What still binds the agent, most telling first: instructions given in the system role along the
        way, and requests that the last one interrupted or added to before they had an answer."""
        messages = self._messages
        instructions = [at for at, message in enumerate(messages) if message.role == "system"]
        unanswered = []
        following = self._request_at
        for at in _back_from(self._request_at):
            if messages[at].role == "system" or not is_shown(messages[at]):
                continue
            if _closes(messages[at]) and _asks(messages[following]):
                break
            if _opens(messages[at]):
                unanswered.append(at)
            following = at
        places = [
            *unanswered[-1:],
            *[at for at in instructions[::-1] if _instructs(messages[at])],
            *unanswered,
        ]
        return [self._number(at) for at in places]

    def are_neighbours(self, before: int, after: int) -> bool:
        """Nobody takes a turn between them."""
        return not any(self[number].length for number in range(after - 1, before, -1))

    def opener(self, number: int) -> int | None:
        """The round with the request that this one serves."""
        passed = []
        found = None
        for earlier in _back_from(number + 1):
            if earlier in self._openers:
                found = self._openers[earlier]
                break
            passed.append(earlier)
            messages = [self._messages[at] for at in self._span(earlier)]
            if any(map(_opens, messages)) or (earlier == 0 and _is_prompt(messages[0])):
                found = earlier
                break
        self._openers.update(dict.fromkeys(passed, found))
        return found

    def _span(self, number: int) -> range:
        end = self._starts[number + 1] if number + 1 < len(self) else len(self._messages)
        return range(self._starts[number], end)

    def _number(self, at: int) -> int:
        return bisect_right(self._starts, at) - 1

    def _without_lost_reasoning(self, message: Message) -> Message:
        """Reasoning that the target cannot take, or that a trim voids, must not use up the budget."""
        if Reasoning not in map(type, message.parts):
            return message
        parts = [part for kept in without_void_reasoning([message], ()) for part in kept.parts]
        parts = [part for part in parts if type(part) is not Reasoning or part.issuer in self._issuers]
        return message if len(parts) == len(message.parts) else replace(message, parts=tuple(parts))


def _back_from(end: int) -> Iterator[int]:
    return reversed(range(end))


def _is_note(message: Message) -> bool:
    return len(message.parts) == 1 and message.text in (GAP.text, OPENING.text)


def _asks(message: Message) -> bool:
    """A person wrote or sent something."""
    if message.hidden or message.role == "assistant":
        return False
    return bool(message.typed) or (_is_prompt(message) and not message.origins)


def _opens(message: Message) -> bool:
    return _asks(message) or (_is_prompt(message) and not message.origins.isdisjoint(_DIGESTS))


def _is_prompt(message: Message) -> bool:
    return message.role == "user" and is_shown(message) and not message.results and not _is_note(message)


def _closes(message: Message) -> bool:
    return message.role == "assistant" and not message.calls and not _is_note(message)


def _instructs(message: Message) -> bool:
    return not message.hidden and Origin.AUTHOR in message.origins
