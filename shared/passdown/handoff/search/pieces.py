"""A message as plain text, one piece for each voice in it."""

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
            return "\n".join(map(_text, part.content))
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
