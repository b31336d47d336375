"""Choosing the rounds that stay, and the size of each."""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import neg

from passdown.formats.notes import OPENING
from passdown.messages import Message
from passdown.trim.outline import GAP, Outline
from passdown.trim.rounds import Form, fit, total
from passdown.trim.shrink import PRESERVED_CHARS

UNLIMITED = sys.maxsize

_OPENING = Form((Message("user", (OPENING,)),))
_USER_GAP = Form((Message("user", (GAP,)),))
_ASSISTANT_GAP = Form((Message("assistant", (GAP,)),))


class Selection:
    """What is kept of a conversation within `room` tokens and `window` messages."""

    def __init__(self, outline: Outline, room: int, window: int, *, may_shrink: bool) -> None:
        self._outline = outline
        self._room = room
        self._window = window
        self._may_shrink = may_shrink and room != UNLIMITED
        self._forms: dict[int, Form] = {}
        self._spoken: list[int] = []
        """The kept rounds that take a turn, newest first."""
        self._length = 0
        self.tokens = 0

    def choose(self, required: Sequence[int]) -> None:
        """The required rounds stay even if they do not fit; `tokens` then tells."""
        self.require(required)
        if self._spare < 0 and self._may_shrink:
            self._squeeze(required, least=0)
        if self._spare < 0:
            return
        self._favour_the_work_in_hand()
        self._add_standing()
        self._add_history()
        if self._may_shrink:
            self._restore()

    def require(self, numbers: Sequence[int]) -> None:
        for number in sorted(numbers, reverse=True):
            self._add(number, self._smallest(number))

    def messages(self) -> Iterator[tuple[int | None, Message]]:
        """In order, each with its place in the conversation. A note that marks a gap has none."""
        before = None
        for number in sorted(self._forms):
            found = self._outline[number]
            if found.length:
                yield from ((None, note.messages[0]) for note in self._notes(before, number))
                before = number
            yield from enumerate(self._forms[number].messages, found.start)

    def tokens_of(self, numbers: Sequence[int]) -> int:
        return total([self._forms[number] for number in numbers])

    @property
    def _spare(self) -> int:
        return self._room - self.tokens

    def _favour_the_work_in_hand(self) -> None:
        """An agent that cannot see the result it just asked for will only ask again."""
        for number in (self._outline.newest, self._outline.request):
            if self._may_shrink and number is not None:
                self._grow(number, self._room // 4)

    def _add_standing(self) -> None:
        kept_for_history = self._spare // 2
        for number in self._outline.standing():
            if number not in self._forms:
                self._add(number, self._smallest(number))
                if self._spare < kept_for_history or self._is_past_window([number]):
                    self._remove(number)

    def _add_history(self) -> None:
        """From the newest back. No round comes without the request that it served."""
        for number in reversed(range(len(self._outline))):
            if number in self._forms:
                continue
            opener = self._outline.opener(number)
            group = (
                [number] if opener is None or opener == number or opener in self._forms else [number, opener]
            )
            spare = self._spare
            self.require(group)
            if self._spare < 0 and self._may_shrink and not self._is_past_window(group):
                # Rather part of a long message than an empty stretch of the budget.
                least = 0 if spare > self._room // 10 else PRESERVED_CHARS
                self._squeeze(group, least=least)
            if self._spare < 0 or self._is_past_window(group):
                for added in group:
                    self._remove(added)
                return

    def _restore(self) -> None:
        """What is left goes to the newest rounds, but not all to one while others are cut."""
        for most in (self._room // 4, self._room):
            for number in sorted(self._forms, reverse=True):
                if self._spare <= self._room // 100:
                    return
                self._grow(number, most)

    def _grow(self, number: int, most: int) -> None:
        form, found = self._forms[number], self._outline[number]
        if form is not found.whole and most > form.tokens:
            (grown,) = fit([found], min(most, form.tokens + self._spare))
            if form.tokens <= grown.tokens <= form.tokens + self._spare:
                self._set(number, grown)

    def _squeeze(self, numbers: Sequence[int], *, least: int) -> None:
        """Take the excess out of these rounds, prose included."""
        rounds = [self._outline[number] for number in numbers]
        forms = fit(rounds, self.tokens_of(numbers) + self._spare, least=least, prose=True)
        for number, form in zip(numbers, forms, strict=True):
            self._set(number, form)

    def _smallest(self, number: int) -> Form:
        return self._outline[number].short if self._may_shrink else self._outline[number].whole

    def _is_past_window(self, added: Sequence[int]) -> bool:
        return self._length > self._window and any(self._outline[number].length for number in added)

    def _set(self, number: int, form: Form) -> None:
        self.tokens += form.tokens - self._forms[number].tokens
        self._forms[number] = form

    def _add(self, number: int, form: Form) -> None:
        self._forms[number] = form
        self.tokens += form.tokens
        if self._outline[number].length:
            place = bisect_left(self._spoken, -number, key=neg)
            self._spoken.insert(place, number)
            self._account_for(place, 1)

    def _remove(self, number: int) -> None:
        self.tokens -= self._forms.pop(number).tokens
        if self._outline[number].length:
            place = bisect_left(self._spoken, -number, key=neg)
            self._account_for(place, -1)
            del self._spoken[place]

    def _account_for(self, place: int, sign: int) -> None:
        """A round takes its share of the window, and changes which notes its neighbours need."""
        number = self._spoken[place]
        after = self._spoken[place - 1] if place else None
        before = self._spoken[place + 1] if place + 1 < len(self._spoken) else None
        needed = self._notes(before, number) + self._notes(number, after)
        spared = self._notes(before, after)
        self.tokens += sign * (total(needed) - total(spared))
        self._length += sign * (self._outline[number].length + len(needed) - len(spared))

    def _notes(self, before: int | None, after: int | None) -> list[Form]:
        """What must stand between two rounds for the user to speak first and the roles to alternate."""
        if after is None:
            return []
        opens_as_user = self._outline[after].opens_as_user
        if before is None:
            return [] if opens_as_user else [_OPENING]
        if self._outline[before].ends_as_user != opens_as_user or self._outline.are_neighbours(before, after):
            return []
        return [_ASSISTANT_GAP if opens_as_user else _USER_GAP]
