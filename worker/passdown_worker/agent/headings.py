"""Finding the four headings in a reply, however the model has dressed them."""

import re
from collections import defaultdict
from typing import NamedTuple

from passdown.handoff.narrative import HEADINGS

_BY_WORDS = {heading.lower(): heading for heading in HEADINGS}
_WORD = re.compile(r"[^\W\d_]+")
_TITLE = re.compile(r"(#{1,6})(?![#\d]).{1,80}|(?:\d[.)] )?(\*\*|__)[^*]{1,80}\2[:：]?")
_LABEL = re.compile(r"(?:[-*•] +)?([^:：]{1,40}?(?:[:：]\**|\w\*\*(?: [-–—]|[:：]|$)))(.*)")
_ASIDE = re.compile(r"[(（/|:：–—]| - ")
_PLAIN_LEVEL = 2


class Heading(NamedTuple):
    name: str
    level: int
    text: str = ""
    """What follows it on its line."""


def find_headings(lines: list[str]) -> dict[int, Heading]:
    """By line. A looser reading is tried only for those that a stricter one did not find."""
    found: dict[int, Heading] = {}
    for read in (_exact, _with_an_aside, _as_a_label):
        if not (missing := set(HEADINGS) - {heading.name for heading in found.values()}):
            return found
        for at, line in enumerate(lines):
            if at not in found and (heading := read(line)) and heading.name in missing:
                found[at] = heading
    return _translated(lines, found) or found


def _exact(line: str) -> Heading | None:
    """Models vary the level, case, emphasis, numbering and emoji."""
    if len(line) > 50 or line.startswith(("- ", "* ", "• ")) or line.endswith("."):
        return None
    name = _BY_WORDS.get(_words(line))
    return Heading(name, _level(line)) if name else None


def _with_an_aside(line: str) -> Heading | None:
    """As in "## Done so far" and "## 已完成 (Done)"."""
    for piece in _ASIDE.split(line) if _TITLE.fullmatch(line) else ():
        for words, name in _BY_WORDS.items():
            if f"{_words(piece)} ".startswith(f"{words} "):
                return Heading(name, _level(line))
    return None


def _as_a_label(line: str) -> Heading | None:
    """As in "**Done:** the parser." and "- **Done**"."""
    label = _LABEL.fullmatch(line)
    name = label and _BY_WORDS.get(_words(label[1]))
    return Heading(name, _level(line), label[2].strip()) if label and name else None


def _translated(lines: list[str], found: dict[int, Heading]) -> dict[int, Heading] | None:
    """Just four titles of one kind, in letters that English lacks, are the four in their order."""
    kinds = defaultdict(list)
    for at, line in enumerate(lines):
        if title := _TITLE.fullmatch(line):
            kinds[title[1] or title[2]].append(at)
    for places in kinds.values():
        if len(places) == len(HEADINGS) and not all(_words(lines[at]).isascii() for at in places):
            named = {at: Heading(name, _level(lines[at])) for at, name in zip(places, HEADINGS, strict=True)}
            if found.items() <= named.items():
                return named
    return None


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.lower().replace("&", "and")))


def _level(line: str) -> int:
    return len(line) - len(line.lstrip("#")) or _PLAIN_LEVEL
