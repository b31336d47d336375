"""Between the model's Markdown and a narrative."""

import re

from passdown.handoff.markdown import one_line
from passdown.handoff.narrative import HEADINGS, Narrative
from passdown.tokens import count_text, count_texts

_BY_WORDS = {heading.lower(): heading for heading in HEADINGS}
_WORD = re.compile(r"[^\W\d_]+")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)])(?: +|$)")
_HEADING = re.compile(r"(#{1,6}) ")
_FENCE_OR_RULE = re.compile(r"```[\w-]*|[-*_=]{3,}")


def parse(text: str) -> Narrative:
    """The items under each heading that the reply has. Text under any other heading is no part of it."""
    sections: dict[str, list[list[str]]] = {}
    items: list[list[str]] = []
    level, in_bullet = 0, False
    for line in map(str.strip, text.splitlines()):
        depth = len(marks[1]) if (marks := _HEADING.match(line)) else 0
        if heading := _named_heading(line):
            items, level, in_bullet = sections.setdefault(heading, []), depth or 2, False
        elif depth:
            items, in_bullet = items if depth > level else [], False
        elif bullet := _BULLET.match(line):
            items.append([line[bullet.end() :]])
            in_bullet = True
        elif not line:
            in_bullet = False
        elif _FENCE_OR_RULE.fullmatch(line):
            continue
        elif in_bullet and not line.startswith(">"):
            items[-1].append(line)
        else:
            items.append([line])
    return {
        heading: list(dict.fromkeys(filter(None, (one_line(" ".join(item)) for item in found))))
        for heading, found in sections.items()
    }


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


def _named_heading(line: str) -> str | None:
    """Models vary a heading's level, case, emphasis, numbering and emoji."""
    if len(line) > 50 or line.startswith(("- ", "* ")) or line.endswith("."):
        return None
    return _BY_WORDS.get(" ".join(_WORD.findall(line.lower().replace("&", "and"))))
