"""The messages between two safe cuts, which stay or go together, in the sizes that they can take."""

from collections.abc import Sequence

from propcache.api import cached_property

from passdown.messages import Message, Text
from passdown.tokens import count_messages
from passdown.trim.shrink import PRESERVED_CHARS, shrink

_CHARS_A_TOKEN = 4


class Form:
    """A round at one size."""

    def __init__(self, messages: tuple[Message, ...], known: dict[str, int] | None = None) -> None:
        self.messages = messages
        self._known = known

    @cached_property
    def tokens(self) -> int:
        return count_messages(self.messages, self._known)


class Round:
    def __init__(
        self,
        start: int,
        messages: Sequence[Message],
        pins: Sequence[bool],
        request_at: int,
        known: dict[str, int],
    ) -> None:
        self.start = start
        self.end = start + len(messages)
        self.whole = Form(tuple(messages), known)
        self._known = known
        self._pins = pins
        self._request_at = request_at
        spoken = [message for message in messages if is_shown(message) and message.role != "system"]
        self.length = len(spoken)
        """What it takes of the window."""
        self.opens_as_user = bool(spoken) and spoken[0].role != "assistant"
        # A call is always followed by a result, if only by one that says it was interrupted.
        self.ends_as_user = bool(spoken) and (spoken[-1].role != "assistant" or bool(spoken[-1].calls))

    @cached_property
    def short(self) -> Form:
        return self.shrunk(PRESERVED_CHARS)

    def shrunk(self, keep: int, *, prose: bool = False) -> Form:
        """A pin is never shortened, and the rest of its round only along with prose."""
        if any(self._pins) and not prose:
            return self.whole
        messages = tuple(
            message if pinned else shrink(message, keep, prose=prose, is_request=at == self._request_at)
            for at, (message, pinned) in enumerate(
                zip(self.whole.messages, self._pins, strict=True), self.start
            )
        )
        return self.whole if messages == self.whole.messages else Form(messages, self._known)


def is_shown(message: Message) -> bool:
    """Whether a model is sent anything of it."""
    for part in () if message.hidden else message.parts:
        if type(part) is not Text or (part.text and not part.text.isspace()):
            return True
    return False


def total(forms: Sequence[Form]) -> int:
    return sum([form.tokens for form in forms])


def fit(
    rounds: Sequence[Round], tokens: int, *, least: int = PRESERVED_CHARS, prose: bool = False
) -> list[Form]:
    """The fullest forms within `tokens`, all cut alike. If none fits, those that keep `least` characters."""

    def forms_at(keep: int) -> list[Form]:
        return [found.shrunk(keep, prose=prose) for found in rounds]

    whole = [found.whole for found in rounds]
    if total(whole) <= tokens:
        return whole
    low, best = least, forms_at(least)
    high, too_many = 0, 0
    close_enough = tokens - tokens // 100 - 2
    interpolates = True
    while total(best) < close_enough and high != low + 1:
        if not high:
            keep = max(2 * low, tokens * _CHARS_A_TOKEN)
        else:
            # Size is nearly linear in `keep`; halving every other step deals with its jumps.
            aim = (tokens + close_enough) / 2
            share = (aim - total(best)) / (too_many - total(best)) if interpolates else 0.5
            keep, interpolates = low + max(1, int((high - low) * share)), not interpolates
        forms = forms_at(keep)
        if total(forms) <= tokens:
            low, best = keep, forms
        else:
            high, too_many = keep, total(forms)
    return best
