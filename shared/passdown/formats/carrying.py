"""Reducing a message to what a target can carry, and the pieces that writers share."""

from collections.abc import Container, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from passdown.formats import notes
from passdown.formats.adapter import Writer
from passdown.formats.document import Item
from passdown.formats.fields import as_json
from passdown.formats.limits import MAX_DEPTH, is_too_deep
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)


def carried(message: Message, writer: Writer) -> Message:
    """No blank text, no other provider's reasoning, and a placeholder for each foreign block.

    Reasoning alone leaves no placeholder: one in every reply would teach the model to write it.
    """
    parts: list[Part] = []
    for part in message.parts:
        if type(part) is Text:
            if not part.text or part.text.isspace():
                continue
        elif type(part) is ToolResult:
            part = _result(part, writer)
        elif type(part) is Reasoning:
            if part.issuer not in writer.issuers or message.role != "assistant":
                continue
        elif type(part) is Media and message.role in ("system", "assistant"):
            part = notes.media_as_text(part)
        elif type(part) is Opaque:
            part = _opaque(part, writer)
        parts.append(part)
    return replace(message, parts=tuple(parts))


def _opaque(part: Opaque, writer: Writer) -> Opaque | Text:
    return part if part.format in writer.issuers else notes.omitted_block(part)


def _result(result: ToolResult, writer: Writer) -> ToolResult:
    kept = tuple(
        [
            _opaque(item, writer) if type(item) is Opaque else item
            for item in result.content
            if type(item) is not Text or (item.text and not item.text.isspace())
        ]
    )
    return result if kept == result.content else replace(result, content=kept)


def other_fields(original: Item, written: Container[str]) -> Item:
    return {key: value for key, value in original.items() if key not in written}


def present(**fields: Any) -> Item:
    return {key: value for key, value in fields.items() if value}


def object_arguments(call: ToolCall) -> Item:
    parsed = call.parsed_arguments()
    text = call.arguments
    could_be_deep = len(text) > MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH
    return {"input": text} if could_be_deep and is_too_deep(parsed) else parsed


def json_arguments(call: ToolCall) -> str:
    """Servers parse the arguments of earlier calls, and refuse what is not an object."""
    parsed = object_arguments(call)
    return as_json(parsed) if parsed == {"input": call.arguments} or not call.arguments else call.arguments


def json_value(item: Json) -> Any:
    try:
        return msgspec.json.decode(item.text)
    except msgspec.DecodeError:
        return item.text


def result_text(items: Iterable[Text | Json | Media | Opaque]) -> str:
    return "\n".join([item.text if type(item) is Text else _as_text(item).text for item in items])


def _as_text(item: Text | Json | Media | Opaque) -> Text | Json:
    if isinstance(item, Opaque):
        return notes.omitted_block(item)
    return notes.media_as_text(item) if isinstance(item, Media) else item


def flagged(text: str, result: ToolResult) -> str:
    """For APIs whose results have no error flag."""
    says_so = text[:5].lower() == "error"
    return f"Error: {text}" if result.is_error and not says_so else text or notes.NO_OUTPUT


def object_schema(parameters: Item) -> Item:
    return {"type": "object", "properties": {}} if not parameters else {"type": "object", **parameters}
