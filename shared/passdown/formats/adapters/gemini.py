"""Gemini `contents`, in the REST API's camelCase or the Python SDK's snake_case."""

import re
from collections.abc import Sequence
from typing import Any

from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import json_value, object_arguments, other_fields, present, result_text
from passdown.formats.document import Item, Shape
from passdown.formats.fields import arguments, as_json, base64_text, blocks, either, role_of, string
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
)

# Gemini 3 refuses an unsigned call in the current turn. This is Google's mark for another model's call.
_UNSIGNED = "skip_thought_signature_validator"
_UPLOADS = "https://generativelanguage.googleapis.com/"
_SIGNATURE = ("thoughtSignature", "thought_signature")
_CALL = ("functionCall", "function_call")
_RESPONSE = ("functionResponse", "function_response")


def _claims(shape: Shape) -> bool:
    return shape.list_key == "contents" or ("parts" in shape.keys and "content" not in shape.keys)


def _read_message(item: Any) -> Message:
    """Clients also accept a bare prompt, part or list of parts as the user's turn."""
    if not isinstance(item, dict) or not item.keys() & {"role", "parts"}:
        return Message("user", blocks(item, read_part))
    role = role_of(item.get("role") or "user", {"model": "assistant", "function": "user", "tool": "user"})
    return Message(role, blocks(item["parts"], read_part))


def read_part(part: Item) -> Part:
    if call := either(part, *_CALL):
        signature = base64_text(either(part, *_SIGNATURE))
        return ToolCall(string(call.get("id")), string(call["name"]), arguments(call.get("args")), signature)
    if response := either(part, *_RESPONSE):
        return _read_result(response)
    if part.get("thought"):
        return Reasoning(string(part.get("text")), "gemini", base64_text(either(part, *_SIGNATURE)))
    return _read_content(part)


def _read_content(part: Item) -> Text | Media | Opaque:
    if part.get("text") is not None:
        return Text(string(part["text"]))
    if blob := either(part, "inlineData", "inline_data", "fileData", "file_data"):
        media_type, uri = (
            string(either(blob, "mimeType", "mime_type")),
            string(either(blob, "fileUri", "file_uri")),
        )
        # The SDK writes URL-safe base64, which other providers refuse.
        data = base64_text(blob.get("data")).replace("-", "+").replace("_", "/")
        url, file_id = ("", uri) if uri.startswith(_UPLOADS) else (uri, "")
        return Media(media.kind_of(media_type), media_type, data, url, file_id)
    return Opaque("gemini", next((key for key in part if part[key] is not None), "empty"), part)


def _read_result(response: Item) -> ToolResult:
    value = response.get("response") or {}
    failed = isinstance(value, dict) and bool(value.get("error"))
    if (
        isinstance(value, dict)
        and len(value) == 1
        and value.keys() & {"output", "error", "result", "content"}
    ):
        (value,) = value.values()
    first = Text(value) if isinstance(value, str) else Json(as_json(value))
    content = (first, *blocks(response.get("parts"), _read_content))
    return ToolResult(string(response.get("id")), content, string(response.get("name")), failed or None)


def _is_valid(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("role", "user") not in ("user", "model"):
        return False
    parts = item.get("parts")
    return isinstance(parts, list) and bool(parts) and all(map(_is_valid_part, parts))


def _is_valid_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    if call := either(part, *_CALL):
        return isinstance(call.get("args"), dict | None)
    if response := either(part, *_RESPONSE):
        return bool(response.get("name")) and isinstance(response.get("response"), dict)
    return bool(part) and (part.get("text") != "" or bool(either(part, *_SIGNATURE)))


def _write_message(message: Message, original: Item) -> list[Item]:
    # Vertex refuses anything else in a turn of results, and only Gemini 3 takes media within one.
    results = [_write_result(result) for result in message.results]
    attachments = [
        _write_part(part)
        for result in message.results
        if (attached := [item for item in result.content if _is_attachment(item)])
        for part in (notes.moved_media(result), *attached)
    ]
    rest = [_write_part(part) for part in message.parts if not isinstance(part, ToolResult)]
    others = other_fields(original, ("role", "parts")) if "parts" in original else {}
    role = "model" if message.role == "assistant" else "user"
    return [{**others, "role": role, "parts": parts} for parts in (results, attachments + rest) if parts]


def _write_result(result: ToolResult) -> Item:
    content = [item for item in result.content if not _is_attachment(item)]
    value = (
        json_value(content[0]) if len(content) == 1 and isinstance(content[0], Json) else result_text(content)
    )
    if not isinstance(value, dict) or (result.is_error and "error" not in value):
        value = {"error": value or notes.NO_OUTPUT} if result.is_error else {"output": value}
    return {"functionResponse": present(id=result.call_id) | {"name": result.name, "response": value}}


def _is_attachment(item: Text | Json | Media | Opaque) -> bool:
    if not isinstance(item, Media):
        return False
    is_reachable = item.url.startswith(("gs://", "https://")) or item.file_id.startswith(_UPLOADS)
    return bool(item.data or is_reachable) and bool(media.type_of(item))


def _write_part(part: Any) -> Item:
    match part:
        case ToolCall():
            call = present(id=part.id) | {"name": part.name, "args": object_arguments(part)}
            return {"functionCall": call} | present(thoughtSignature=part.signature)
        case Reasoning():
            return {"text": part.text, "thought": True} | present(thoughtSignature=part.signature)
        case Opaque():
            return dict(part.block)
        case Media() if not _is_attachment(part):
            return {"text": notes.media_as_text(part).text}
        case Media() if part.data:
            return {"inlineData": {"mimeType": media.type_of(part), "data": part.data}}
        case Media():
            return {"fileData": {"mimeType": media.type_of(part), "fileUri": part.url or part.file_id}}
    return {"text": part.text}


def _finish(items: list[Item], as_read: Sequence[Any]) -> list[Item]:
    """Mark the first call of each step in the current turn, unless Gemini made it."""
    own = {id(item) for item in as_read}
    items = list(items)
    for at in reversed(range(len(items))):
        message = _read_message(items[at])
        if message.role == "user" and not message.results:
            break
        if id(items[at]) not in own and message.calls and not message.calls[0].signature:
            parts = list(items[at]["parts"])
            first = next(place for place, part in enumerate(parts) if either(part, *_CALL))
            parts[first] = {**parts[first], "thoughtSignature": _UNSIGNED}
            items[at] = {**items[at], "parts": parts}
    return items


def _revive(item: Item, sample: Any) -> Any:
    """The SDK's `UserContent` and `ModelContent` take no role, so new entries are of their base class."""
    content: Any = next((kind for kind in type(sample).__mro__ if kind.__name__ == "Content"), None)
    return content.model_validate(item) if hasattr(content, "model_validate") else item


def _write_fields(session: Session) -> Item:
    declarations = [
        present(name=tool.name, description=tool.description, parametersJsonSchema=tool.parameters)
        for tool in session.tools
    ]
    return {"tools": [{"functionDeclarations": declarations}]} if declarations else {}


FORMAT = ListFormat(
    _claims,
    _read_message,
    Writer(
        list_key="contents",
        write_message=_write_message,
        is_valid=_is_valid,
        write_fields=_write_fields,
        write_system=lambda texts: {"systemInstruction": {"parts": [{"text": text} for text in texts]}},
        system_keys=("systemInstruction", "system_instruction"),
        finish=_finish,
        revive=_revive,
        issuers=("gemini",),
        legal_id=re.compile(r".+"),
        legal_name=re.compile(r"[a-zA-Z0-9_.:-]{1,128}"),
        takes_turns=True,
        call_follows_user=True,
    ),
)
