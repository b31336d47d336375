"""A message as plain text, one piece for each voice in it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from passdown.handoff.markdown import printable
from passdown.handoff.search.results import Passage
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Origin,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)

_JSON_START = re.compile(r'\s*[\[{"]')
# Escaped backslashes are matched so as to be passed over. ASCII and half a surrogate pair stay escaped.
_ESCAPES = re.compile(
    r"\\\\|((?:\\u(?!00[0-9]|[dD][89a-fA-F])[0-9a-fA-F]{4}"
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})++)"
)


class Piece(NamedTuple):
    citation: str
    role: str
    text: str

    def passage(self, start: int = 0, end: int | None = None) -> Passage:
        before = "…" if start else ""
        after = "…" if end is not None and end < len(self.text) else ""
        return Passage(self.citation, self.role, before + printable(self.text[start:end]).strip("\n") + after)


def pieces_of(message: Message, citation: str) -> Iterator[Piece]:
    for part in message.parts:
        if text := _text(part):
            yield Piece(citation, _voice(part, message.role), text)
        if isinstance(part, ToolResult) and part.user_words:
            yield Piece(citation, "user", part.user_words)


def unescaped(text: str) -> str:
    """JSON is often written in ASCII alone, where no query in another script would match."""
    if "\\u" not in text:
        return text
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


def _voice(part: Part, role: str) -> str:
    """`user` is kept for what a person typed."""
    match part:
        case ToolResult() | Opaque() | Text(origin=Origin.OUTPUT):
            return "tool"
        case Text() if part.origin is not Origin.AUTHOR:
            return part.origin.value
        case Media():
            return "attachment"
        case _:
            return role


def _text(part: Part | Json) -> str:
    match part:
        case Text() | Json() | Reasoning():
            return part.text
        case ToolCall():
            return "\n".join([f"calls {part.name}", *_fields(part.parsed_arguments())])
        case ToolResult():
            texts = map(_text, part.content)
            return "\n".join([unescaped(text) if _JSON_START.match(text) else text for text in texts])
        case Media():
            label = " ".join(filter(None, (part.kind, part.name, part.url, part.file_id)))
            return "\n".join([f"[{label}]", *part.texts])
        case Opaque():
            return "\n".join([f"[{part.kind}]", *_fields(part.block)])


def _fields(value: Any) -> Iterator[str]:
    """Each value beside its key, free of JSON's escapes, which no query would match."""
    stack = [("", value)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            stack += [(key, item) for item in reversed(value)]
        else:
            yield f"{key}: {' '.join(map(str, value)) if isinstance(value, list) else value}"
