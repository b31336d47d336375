"""Writing a session's text into the document so that it stays text.

No borrowed text ever starts a line of its own, so none can pass for a heading or a quotation.
"""

import re

_ESCAPE_SEQUENCES = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e](?:(?<=\x1b)\[[0-9;?]{0,32}[A-Za-z])?"
)
_BACKTICKS = re.compile(r"`+")


def printable(text: str) -> str:
    return _ESCAPE_SEQUENCES.sub("", text)


def one_line(text: str, limit: int = 2_000) -> str:
    """At most `limit` characters on one line, cut between words where that costs little."""
    line = " ".join(printable(text[: 3 * limit]).split())
    if len(line) <= limit and len(text) <= 3 * limit:
        return line
    space = line.rfind(" ", limit * 2 // 3, limit)
    return line[: space if space > 0 else limit] + " …"


def code(text: str, limit: int = 300) -> str:
    """A code span, which is how the document marks data."""
    line = one_line(text, limit)
    if "`" not in line:
        return f"`{line}`"
    ticks = _longer_than_any_run(line)
    return f"{ticks} {line} {ticks}"


def quotation(label: str, text: str) -> str:
    """A block quotation, which the document keeps for what a person typed."""
    lines = f"{label}: {printable(text).strip()}".splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines)


def block(text: str) -> str:
    """A fenced block inside a list item."""
    fence = _longer_than_any_run("``" + " " + text)
    lines = [line.rstrip() for line in printable(text).splitlines() if line.strip()]
    return "\n".join(f"  {line}" for line in (fence, *lines, fence))


def _longer_than_any_run(text: str) -> str:
    return "`" * (max(map(len, _BACKTICKS.findall(text))) + 1)
