"""Between the model's Markdown and a narrative."""

import re
from collections.abc import Iterator
from itertools import pairwise

from passdown.handoff.markdown import code, one_line
from passdown.handoff.narrative import HEADINGS, Narrative
from passdown.tokens import count_text, count_texts
from passdown_worker.agent.headings import find_headings

_BULLET = re.compile(r"(?:[-*+–—]|\d{1,2}[.)])(?:\s+|$)|[•·●▪◦‣・]\s*|-(?=[^\W\da-z_])|\d{1,2}、")
_HEADING = re.compile(r"(#{1,6}) ")
_FENCE = re.compile(r"(?:```|~~~)[`~]*[\w-]*")
_DECORATION = re.compile(r"[-*_=|: ]{3,}|</?[\w|-]+>")
_SIGN_OFF = re.compile(r"[*_]*(?:(?:please )?let me know|(?:i )?hope th|would you like|feel free)", re.I)


def parse(text: str) -> Narrative:
    """The items under each heading that the reply has. Text under any other heading is no part of it."""
    lines = [line.strip() for line in text.splitlines()]
    headings = find_headings(lines)
    sections: dict[str, list[str]] = {}
    for start, end in pairwise([*sorted(headings), len(lines)]):
        name, level, first = headings[start]
        items = _items(_prose([first, *lines[start + 1 : end]], level))
        sections.setdefault(name, []).extend(one_line(" ".join(item)) for item in items)
    return {name: list(dict.fromkeys(filter(None, items))) for name, items in sections.items()}


def _prose(lines: list[str], level: int) -> Iterator[str]:
    """A section's lines, with each code block as one span. A lone fence closes a reply that was fenced."""
    block: list[str] | None = None
    for line in lines:
        if _FENCE.fullmatch(line):
            if block:
                yield from block if _BULLET.match(block[0]) else [code(" ".join(block))]
            block = [] if block is None else None
        elif block is not None:
            block.append(line)
        elif marks := _HEADING.match(line):
            if len(marks[1]) <= level:
                return
            yield ""
        elif not (_DECORATION.fullmatch(line) or _SIGN_OFF.match(line)):
            yield line


def _items(lines: Iterator[str]) -> list[list[str]]:
    items: list[list[str]] = []
    in_bullet = False
    for line in lines:
        if bullet := _BULLET.match(line):
            items.append([line[bullet.end() :]])
            in_bullet = True
        elif not line:
            in_bullet = False
        elif in_bullet and not line.startswith(">"):
            items[-1].append(line)
        else:
            items.append([line])
    return items


def render(narrative: Narrative, tokens: int) -> str:
    """As Markdown within `tokens`. Each section keeps its first lines longest."""
    ranked = sorted((at, name, f"- {line}") for name in HEADINGS for at, line in enumerate(narrative[name]))
    sections = {heading: [f"## {heading}"] for heading in HEADINGS}
    tokens -= count_text("\n## ".join(["", *HEADINGS]))
    for (_, heading, line), cost in zip(ranked, count_texts([line for *_, line in ranked]), strict=True):
        if cost < tokens:
            sections[heading].append(line)
            tokens -= cost + 1
    return "\n".join(line for lines in sections.values() for line in lines)
