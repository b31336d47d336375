"""Shortening prose by whole sentences, since half a sentence can say the opposite."""

import re
from collections.abc import Callable

from passdown.tokens import count_text, count_texts, first_tokens

GAP = "[…]"

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\d\.) +|(?<=[。！？])|\n\s*")
_MOST_CHARACTERS_A_TOKEN = 12
_GAP_TOKENS = 3


def excerpt(text: str, tokens: int, matters: Callable[[str], bool] | None = None) -> str:
    """Both ends of `text` around a marked gap, and the sentences between them that matter."""
    reach = tokens * _MOST_CHARACTERS_A_TOKEN
    if len(text) <= reach and count_text(text) <= tokens:
        return text
    if matters is None and len(text) > 2 * reach:
        text = f"{text[:reach]}\n{text[-reach:]}"
    sentences = _sentences(text)
    costs = count_texts([sentence[:reach] for sentence in sentences])
    last = len(sentences) - 1
    if not last or costs[0] + costs[last] > tokens - _GAP_TOKENS:
        return _both_ends(text, tokens)

    chosen = {0, last}
    room = tokens - _GAP_TOKENS - costs[0] - costs[last]
    for at in range(1, last) if matters else ():
        if costs[at] + _GAP_TOKENS <= room and matters and matters(sentences[at]):
            chosen.add(at)
            room -= costs[at] + _GAP_TOKENS
    for direction, kept_back in ((range(1, last), room // 3), (range(last - 1, 0, -1), 0)):
        for at in direction:
            if at not in chosen and costs[at] > room - kept_back:
                break
            room -= 0 if at in chosen else costs[at]
            chosen.add(at)
    return _joined(sentences, chosen)


def _sentences(text: str) -> list[str]:
    """Each with the white space that follows it."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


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
