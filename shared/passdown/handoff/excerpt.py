"""Shortening prose by whole sentences, since half a sentence can say the opposite."""

import re
from collections.abc import Callable
from itertools import pairwise

from propcache.api import cached_property

from passdown.tokens import count_text, first_tokens

GAP = "[…]"

_SENTENCE_END = re.compile(r"[.!?\n。！？](?:(?<=\n)\s*|(?<=[。！？])|(?<!\d\.) +)")
_MOST_CHARACTERS_A_TOKEN = 12
_GAP_TOKENS = 3


class Excerpts:
    """Of one text, at any size. Sentences are found and weighed once, and only as needed."""

    def __init__(self, text: str, matters: Callable[[str], bool] | None = None) -> None:
        self._text = text
        self._matters = matters
        self._costs: dict[int, int] = {}

    def of_size(self, tokens: int) -> str:
        """Both ends around a marked gap, and the sentences between them that matter."""
        if len(self._text) <= tokens * _MOST_CHARACTERS_A_TOKEN and self._tokens <= tokens:
            return self._text
        last = len(self._sentences) - 1
        room = tokens - _GAP_TOKENS - self._cost(0) - self._cost(last)
        if not last or room < 0:
            return _both_ends(self._text, tokens)

        chosen = {0, last}
        for at in self._mattering:
            if self._cost(at) + _GAP_TOKENS <= room:
                chosen.add(at)
                room -= self._cost(at) + _GAP_TOKENS
        for direction, kept_back in ((range(1, last), room // 3), (range(last - 1, 0, -1), 0)):
            for at in (at for at in direction if at not in chosen):
                if self._cost(at) > room - kept_back:
                    break
                room -= self._cost(at)
                chosen.add(at)
        return _joined(self._sentences, chosen)

    def _cost(self, at: int) -> int:
        if at not in self._costs:
            self._costs[at] = count_text(self._sentences[at])
        return self._costs[at]

    @cached_property
    def _tokens(self) -> int:
        return count_text(self._text)

    @cached_property
    def _sentences(self) -> list[str]:
        """Each with the white space that follows it."""
        ends = [0, *(found.end() for found in _SENTENCE_END.finditer(self._text)), len(self._text)]
        return [self._text[start:end] for start, end in pairwise(ends) if start < end]

    @cached_property
    def _mattering(self) -> list[int]:
        matters = self._matters
        return [at for at, text in enumerate(self._sentences[1:-1], 1) if matters(text)] if matters else []


def _joined(sentences: list[str], chosen: set[int]) -> str:
    pieces = [
        sentences[at] if at == 0 or at - 1 in chosen else f"{GAP} {sentences[at]}" for at in sorted(chosen)
    ]
    return "".join(pieces).replace(f"{GAP} {GAP}", GAP)


def _both_ends(text: str, tokens: int) -> str:
    reach = tokens * _MOST_CHARACTERS_A_TOKEN
    head = first_tokens(text[:reach], tokens * 2 // 3 - _GAP_TOKENS)
    tail = text[max(len(head), len(text) - reach // 3) :]
    while count_text(tail) > tokens // 3:
        tail = tail[len(tail) // 4 + 1 :]
    # Whole words only, in scripts that have spaces.
    head = head[: space if (space := head.rfind(" ", -20)) > 0 else None]
    return f"{head} {GAP} {tail[tail.find(' ', 0, 20) + 1 :]}"
