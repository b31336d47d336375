"""LangChain messages, as objects or in any of their serialised forms, and LangGraph thread state."""

from typing import Any

from passdown.errors import InputError
from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.adapters import anthropic, openai
from passdown.formats.carrying import object_arguments, other_fields, present, result_text
from passdown.formats.document import Item, Shape
from passdown.formats.fields import arguments, base64_text, blocks, either, role_of, string
from passdown.messages import Json, Media, Message, Opaque, Part, Reasoning, Role, Text, ToolCall, ToolResult

_ROLES: dict[str, Role] = {"human": "user", "ai": "assistant", "tool": "tool", "function": "tool"}
_TYPES = {"user": "human", "assistant": "ai", "system": "system", "tool": "human"}
_KINDS: dict[str, media.Kind] = {"image": "image", "audio": "audio", "video": "video", "file": "document"}
# These repeat `tool_calls`.
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "tool_call_chunk", "invalid_tool_call")
_WRITTEN = (
    "role",
    "type",
    "content",
    "tool_calls",
    "invalid_tool_calls",
    "tool_call_chunks",
    "chunk_position",
)


def _claims(shape: Shape) -> bool:
    has_types = any(_type_name(kind) in ("human", "ai", "chat") for kind in shape.types) or "lc" in shape.keys
    is_wrapped_or_flat = "role" not in shape.keys and bool(shape.keys & {"content", "data"})
    return has_types or shape.has_pairs or (is_wrapped_or_flat and bool(shape.types & {"system", "tool"}))


def _type_name(name: str) -> str:
    return name.removesuffix("Chunk").removesuffix("Message").lower()


def _flat(item: Any) -> Item:
    match item:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            return {**fields, "type": name}
        case {"type": name, "data": dict(fields)}:
            return {**fields, "type": name}
        case [str(name), content]:
            return {"type": name, "content": content}
        case str():
            return {"type": "human", "content": item}
        case dict():
            return item
    raise InputError("not a LangChain message")


def _read_message(entry: Any) -> Message:
    item = _flat(entry)
    if "type" not in item:
        return openai.read_message(item)
    kind = _type_name(item["type"])
    role = role_of(item["role"] if kind == "chat" else kind, _ROLES)
    id, name = string(item.get("id")), string(item.get("name"))
    if role == "tool":
        content = blocks(item["content"], _read_content)
        failed = item["status"] == "error" if item.get("status") else None
        return Message(role, (ToolResult(string(item.get("tool_call_id")), content, name, failed),), id)
    parts = blocks(item["content"], _read_block)
    if role == "assistant":
        extra = item.get("additional_kwargs") or {}
        thought = string(extra.get("reasoning_content"))
        parts = (*[Reasoning(thought)] * bool(thought), *parts, *_read_calls(item, extra))
    return Message(role, parts, id, name)


def _read_calls(item: Item, extra: Item) -> list[ToolCall]:
    calls = [*(item.get("tool_calls") or ()), *(item.get("invalid_tool_calls") or ())]
    if calls:
        return [
            ToolCall(string(call.get("id")), string(call.get("name")), arguments(call.get("args")))
            for call in calls
        ]
    legacy = [{"function": extra["function_call"]}] if extra.get("function_call") else []
    return [openai.read_call(call) for call in extra.get("tool_calls") or legacy]


def _read_block(block: Item) -> Part | None:
    if block.get("type") in ("thinking", "redacted_thinking"):
        return anthropic.read_block(block)
    if block.get("type") == "reasoning":
        return Reasoning(string(block.get("reasoning")))
    return None if block.get("type") in _CALL_BLOCKS else _read_content(block)


def _read_content(block: Item) -> Text | Media | Opaque:
    kind = string(block.get("type"))
    if not kind and "text" not in block:
        return Text(arguments(block))
    if kind in _KINDS and not block.keys() & {"source", "file"}:
        data, media_type = base64_text(either(block, "base64", "data")), string(block.get("mime_type"))
        if url := string(block.get("url")):
            return media.from_url(_KINDS[kind], url)
        return Media(_KINDS[kind], media_type, data, file_id=string(block.get("file_id")))
    part = anthropic.read_content(block) if kind and "source" in block else openai.read_block(block)
    return Opaque("langchain", kind, block) if isinstance(part, Opaque) else part


def _write_message(message: Message, original: Item) -> list[Item]:
    others = (
        other_fields(_flat(original), _WRITTEN) if original else present(id=message.id, name=message.name)
    )
    if extra := others.get("additional_kwargs"):
        # The provider's own copy of the calls would outlive an edit to them.
        others["additional_kwargs"] = other_fields(extra, ("tool_calls", "function_call"))
    items = [
        {**others, "type": "tool", "content": _write_content(result.content), "tool_call_id": result.call_id}
        | present(name=result.name, status=result.is_error and "error")
        for result in message.results
    ]
    content = [part for part in message.parts if not isinstance(part, ToolCall | ToolResult)]
    if content or not items:
        calls = [
            {"type": "tool_call", "id": call.id, "name": call.name, "args": object_arguments(call)}
            for call in message.calls
        ]
        item = {"type": _TYPES[message.role], "content": _write_content(content)} | present(tool_calls=calls)
        items.append(item if items else others | item)
    return items


def _write_content(parts: Any) -> str | list[Item]:
    if len(parts) <= 1 and all(isinstance(part, Text | Json) for part in parts):
        return result_text(parts)
    return [_write_block(part) for part in parts]


def _write_block(part: Part | Json) -> Item:
    if not isinstance(part, Media):
        return anthropic.write_block(part)
    if not (part.data or part.url or part.file_id):
        return anthropic.write_block(notes.media_as_text(part))
    kind = "file" if part.kind == "document" else part.kind
    return present(type=kind, base64=part.data, url=part.url, file_id=part.file_id, mime_type=part.media_type)


def _revive(item: Item, sample: Any) -> Any:
    wrapped = {"type": item["type"], "data": item}
    if isinstance(sample, dict) and "lc" in sample:
        name = "AI" if item["type"] == "ai" else item["type"].title()
        return {**sample, "id": [*sample["id"][:-1], f"{name}Message"], "kwargs": item}
    if isinstance(sample, dict | tuple | list | None):
        return wrapped if isinstance(sample, dict) and "data" in sample else item
    from langchain_core.messages import messages_from_dict

    return messages_from_dict([wrapped])[0]


FORMAT = ListFormat(
    _claims,
    _read_message,
    Writer(write_message=_write_message, revive=_revive, issuers=("langchain", "anthropic")),
)
