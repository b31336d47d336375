"""Bedrock Converse. The reader also takes the spellings of Strands, whose messages are built on it."""

import base64
import re
from collections import Counter
from typing import Any

from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import json_value, object_arguments, object_schema, other_fields, present
from passdown.formats.document import Item, Shape, value_at, with_value
from passdown.formats.fields import arguments, as_json, base64_text, blocks, either, role_of, string
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Origin,
    Part,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
)

_OFFICE = "application/vnd.openxmlformats-officedocument"
_MEDIA_TYPES: dict[media.Kind, dict[str, str]] = {
    "image": {format: f"image/{format}" for format in ("png", "jpeg", "gif", "webp")},
    "video": {format: f"video/{format}" for format in ("mp4", "webm", "mpeg")} | {"mov": "video/quicktime"},
    "audio": {format: f"audio/{format}" for format in ("wav", "ogg", "flac", "aac")} | {"mp3": "audio/mpeg"},
    "document": {
        "pdf": media.PDF,
        "csv": "text/csv",
        "html": "text/html",
        "md": "text/markdown",
        "txt": "text/plain",
        "doc": "application/msword",
        "xls": "application/vnd.ms-excel",
        "docx": f"{_OFFICE}.wordprocessingml.document",
        "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    },
}
PIN = ("metadata", "custom", "pinned")
_NOT_IN_NAME = re.compile(r"[^a-zA-Z0-9()\[\]-]+")


def _claims(shape: Shape) -> bool:
    return bool(shape.block_keys) and not shape.block_types and "tool_call_id" not in shape.keys


def _read_message(item: Item) -> Message:
    id = string(either(item, "tracking_id", "trackingId"))
    return Message(
        role_of(item["role"]), blocks(item["content"], _read_block), id, pinned=value_at(item, PIN) is True
    )


def _read_block(block: Item) -> Part | None:
    if call := block.get("toolUse"):
        signature = string(call.get("reasoningSignature"))
        return ToolCall(
            string(call["toolUseId"]), string(call["name"]), arguments(call.get("input")), signature
        )
    if result := block.get("toolResult"):
        content = blocks(
            result.get("content"),
            lambda item: Json(as_json(item["json"])) if "json" in item else _read_content(item),
        )
        failed = result["status"] == "error" if "status" in result else None
        return ToolResult(string(result["toolUseId"]), content, is_error=failed)
    if reasoning := either(block, "reasoningContent", "reasoning"):
        text = reasoning.get("reasoningText") or reasoning
        signature, encrypted = string(text.get("signature")), _bytes(reasoning.get("redactedContent"))
        return Reasoning(
            string(text.get("text")), "bedrock" if signature or encrypted else "", signature, encrypted
        )
    return _read_content(block)


def _read_content(block: Item) -> Text | Media | Opaque | None:
    if "text" in block:
        return Text(string(block["text"]))
    if not block or "cachePoint" in block:
        return None
    for kind in _MEDIA_TYPES:
        if kind in block:
            return _read_media(kind, block[kind])
    if cited := either(block, "citationsContent", "citations"):
        return Text("".join(string(piece.get("text")) for piece in cited.get("content") or ()))
    if guarded := value_at(block, ("guardContent", "text", "text")):
        return Text(string(guarded))
    for key, origin in (("summary", Origin.SUMMARY), ("injected", Origin.HARNESS)):
        if text := value_at(block, (key, "text")):
            return Text(string(text), origin)
    return Opaque("bedrock", next(iter(block)), block)


def _read_media(kind: media.Kind, block: Item) -> Media:
    source, format = block.get("source") or {}, string(block.get("format"))
    location = either(source, "s3Location", "location") or {}
    texts = blocks(either(source, "text", "content"), lambda piece: Text(string(piece["text"])))
    return Media(
        kind,
        _MEDIA_TYPES[kind].get(format, f"{kind}/{format}"),
        _bytes(source.get("bytes")),
        string(location.get("uri") or source.get("url")),
        texts=tuple(text.text for text in texts),
        name=string(block.get("name")),
    )


def _bytes(value: Any) -> str:
    """Strands stores bytes as `{"__bytes_encoded__": true, "data": ...}`."""
    return base64_text(value["data"] if isinstance(value, dict) else value)


def _is_valid(item: Item) -> bool:
    return item["role"] != "system" and _is_valid_content(item["content"])


def _is_valid_content(content: Any) -> bool:
    return isinstance(content, list) and bool(content) and all(map(_is_valid_block, content))


def _is_valid_block(block: Any) -> bool:
    match block:
        case {"text": text}:
            return isinstance(text, str) and bool(text.strip())
        case {"toolUse": {"toolUseId": id} as call}:
            return bool(id) and isinstance(call.get("input"), dict)
        case {"toolResult": {"content": content}}:
            return _is_valid_content(content)
    return isinstance(block, dict) and bool(block) and "toolResult" not in block


def _write_message(message: Message, original: Item) -> list[Item]:
    role = "user" if message.role == "tool" else message.role
    content = _with_own_fields([_write_block(part) for part in message.parts], original.get("content"))
    if "text" not in (key for block in content for key in block) and any("document" in b for b in content):
        content.append({"text": notes.ATTACHED.text})
    return [{**other_fields(original, ("role", "content")), "role": role, "content": content}]


def _with_own_fields(content: list[Item], as_read: Any) -> list[Item]:
    """A rewritten result keeps what else it held, such as the `error` that Strands records."""
    read = [value_at(block, ("toolResult",)) for block in as_read] if isinstance(as_read, list) else []
    own = {string(result["toolUseId"]): result for result in read if result}
    return [
        {"toolResult": own.get(result["toolUseId"], {}) | result}
        if (result := block.get("toolResult"))
        else block
        for block in content
    ]


def _write_block(part: Part | Json) -> Item:
    match part:
        case Text():
            return {"text": part.text}
        case Json():
            return {"json": value} if isinstance(value := json_value(part), dict) else {"text": part.text}
        case Media():
            return _write_media(part) or {"text": notes.media_as_text(part).text}
        case Reasoning() if part.encrypted:
            return {"reasoningContent": {"redactedContent": _decoded(part.encrypted)}}
        case Reasoning():
            return {"reasoningContent": {"reasoningText": {"text": part.text, "signature": part.signature}}}
        case ToolCall():
            return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": object_arguments(part)}}
        case ToolResult():
            items = [
                notes.omitted_media(item) if isinstance(item, Media) and item.kind == "audio" else item
                for item in part.content
            ]
            content = [_write_block(item) for item in items or [Text(notes.NO_OUTPUT)]]
            status = "error" if part.is_error else "success"
            return {"toolResult": {"toolUseId": part.call_id, "content": content, "status": status}}
        case Opaque():
            return dict(part.block)


def _write_media(part: Media) -> Item | None:
    formats = [format for format, known in _MEDIA_TYPES[part.kind].items() if known == media.type_of(part)]
    source: Item = present(bytes=_decoded(part.data))
    if part.texts:
        source = (
            {"content": [{"text": text} for text in part.texts]}
            if part.texts[1:]
            else {"text": part.texts[0]}
        )
    if part.url.startswith("s3://"):
        source = {"s3Location": {"uri": part.url}}
    if not formats or not source:
        return None
    name = _NOT_IN_NAME.sub(" ", part.name)[:100].strip() or "document"
    return {part.kind: present(format=formats[0], source=source, name=part.kind == "document" and name)}


def _decoded(data: str) -> bytes:
    """boto3 takes bytes, and would encode base64 a second time."""
    try:
        return base64.b64decode(data)
    except ValueError:
        return b""


def _finish(items: list[Item], _: object) -> list[Item]:
    """No two documents may share a name."""
    uses: Counter[str] = Counter()

    def renamed(holder: Item) -> Item:
        if not isinstance(content := holder.get("content"), list):
            return holder
        new = [renamed_block(block) for block in content]
        return holder if new == content else {**holder, "content": new}

    def renamed_block(block: Any) -> Any:
        match block:
            case {"toolResult": dict(result)}:
                return {**block, "toolResult": renamed(result)}
            case {"document": {"name": str(name)}}:
                uses[name] += 1
                if uses[name] > 1:
                    return with_value(block, ("document", "name"), f"{name} ({uses[name]})")
        return block

    return [renamed(item) for item in items]


def _write_fields(session: Session) -> Item:
    tools = session.tools
    # A history with calls is refused unless tools are declared. A Bedrock caller has its own.
    if not tools and session.format != "bedrock":
        called = dict.fromkeys(call.name for message in session.messages for call in message.calls)
        tools = tuple(map(ToolSpec, called))
    specs = [
        present(
            name=tool.name, description=tool.description, inputSchema={"json": object_schema(tool.parameters)}
        )
        for tool in tools
    ]
    return {"toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]}} if specs else {}


FORMAT = ListFormat(
    _claims,
    _read_message,
    Writer(
        write_message=_write_message,
        is_valid=_is_valid,
        write_fields=_write_fields,
        write_system=lambda texts: {"system": [{"text": text} for text in texts]},
        system_keys=("system",),
        finish=_finish,
        issuers=("bedrock",),
        legal_id=re.compile(r"[a-zA-Z0-9_.:-]{1,64}"),
        takes_turns=True,
        alternates=True,
    ),
)
