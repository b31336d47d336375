"""Anthropic Messages."""

from typing import Any

from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import object_arguments, object_schema, other_fields, present, result_text
from passdown.formats.document import Item, Shape
from passdown.formats.fields import arguments, base64_text, blocks, flag, role_of, string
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

_BLOCKS = {"tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document", "server_tool_use"}
_OPENAI_KEYS = {"tool_calls", "tool_call_id", "function_call"}


def _claims(shape: Shape) -> bool:
    if "role" not in shape.keys or shape.keys & _OPENAI_KEYS or "image_url" in shape.block_types:
        return False
    tools = shape.body.get("tools")
    has_schema = isinstance(tools, list) and any(
        type(tool) is dict and "input_schema" in tool for tool in tools
    )
    is_claude = str(shape.body.get("model")).startswith("claude") and "max_tokens" in shape.body
    has_own_parts = bool(shape.block_types & _BLOCKS) or ("message" in shape.types and "usage" in shape.keys)
    return has_own_parts or "system" in shape.body or has_schema or is_claude


def read_message(item: Item) -> Message:
    return Message(role_of(item["role"]), blocks(item["content"], read_block))


def read_block(block: Item) -> Part:
    match block["type"]:
        case "tool_use":
            return ToolCall(string(block["id"]), string(block["name"]), arguments(block.get("input")))
        case "tool_result":
            content = blocks(block.get("content"), read_content)
            return ToolResult(string(block["tool_use_id"]), content, is_error=flag(block.get("is_error")))
        case "thinking":
            signature = string(block.get("signature"))
            return Reasoning(string(block.get("thinking")), "anthropic" if signature else "", signature)
        case "redacted_thinking":
            return Reasoning(issuer="anthropic", encrypted=string(block.get("data")))
    return read_content(block)


def read_content(block: Item) -> Text | Media | Opaque:
    kind = string(block["type"])
    if kind == "text":
        return Text(string(block["text"]))
    if kind not in ("image", "document") or "source" not in block:
        return Opaque("anthropic", kind, block)
    source, name = block["source"], string(block.get("title"))
    if source.get("type") in ("text", "content"):
        pieces = blocks(source.get("data", source.get("content")), read_content)
        return Media("document", texts=tuple(result_text([piece]) for piece in pieces), name=name)
    return Media(
        "image" if kind == "image" else "document",
        string(source.get("media_type")),
        base64_text(source.get("data")),
        string(source.get("url")),
        string(source.get("file_id")),
        name=name,
    )


def _is_valid(item: Item) -> bool:
    return (
        item["role"] in ("user", "assistant")
        and not _is_response(item)
        and _is_valid_content(item["content"])
    )


def _is_response(item: Item) -> bool:
    """A whole response in the list has fields, such as its id and usage, that a request may not."""
    return "usage" in item and item.get("type") == "message"


def _is_valid_content(content: Any) -> bool:
    if isinstance(content, list):
        return bool(content) and all(map(_is_valid_block, content))
    return isinstance(content, str) and bool(content.strip())


def _is_valid_block(block: Any) -> bool:
    match block:
        case {"type": "text"}:
            return isinstance(block["text"], str) and bool(block["text"].strip())
        case {"type": "tool_use"}:
            return isinstance(block.get("input"), dict) and bool(block["id"])
        case {"type": "tool_result"}:
            content = block.get("content")
            return _is_valid_content(content) if content else not block.get("is_error")
        case {"type": "thinking"}:
            return bool(block.get("signature"))
        case {"source": {"type": "base64"} as source}:
            return bool(source.get("data"))
    return isinstance(block, dict)


def _write_message(message: Message, original: Item) -> list[Item]:
    content = [write_block(part) for part in message.parts]
    is_text = len(content) == 1 and content[0].keys() == {"type", "text"}
    return [
        {
            **({} if _is_response(original) else other_fields(original, ("role", "content"))),
            "role": "user" if message.role == "tool" else message.role,
            "content": content[0]["text"] if is_text and type(original.get("content")) is str else content,
        }
    ]


def write_block(part: Part | Json) -> Item:
    match part:
        case Text() | Json():
            return {"type": "text", "text": part.text}
        case Media():
            return _write_media(part)
        case Reasoning() if part.encrypted:
            return {"type": "redacted_thinking", "data": part.encrypted}
        case Reasoning():
            return {"type": "thinking", "thinking": part.text, "signature": part.signature}
        case ToolCall():
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": object_arguments(part)}
        case ToolResult():
            items = part.content or (Text(notes.NO_OUTPUT),)
            is_text = len(items) == 1 and isinstance(items[0], Text | Json)
            content = write_block(items[0])["text"] if is_text else [write_block(item) for item in items]
            block = {"type": "tool_result", "tool_use_id": part.call_id, "content": content}
            return block | present(is_error=part.is_error)
        case Opaque():
            return dict(part.block)


def _write_media(part: Media) -> Item:
    if part.texts:
        source = {"type": "text", "media_type": "text/plain", "data": "\n".join(part.texts)}
    elif part.data and (media.is_web_image(part) or media.is_inline_pdf(part)):
        source = {"type": "base64", "media_type": part.media_type, "data": part.data}
    elif media.is_on_web(part) and part.kind in ("image", "document"):
        source = {"type": "url", "url": part.url}
    elif part.file_id.startswith("file_"):
        source = {"type": "file", "file_id": part.file_id}
    else:
        return write_block(notes.omitted_media(part))
    return present(type=part.kind, source=source, title=part.kind == "document" and part.name)


def _write_fields(session: Session) -> Item:
    tools = [
        present(name=tool.name, description=tool.description, input_schema=object_schema(tool.parameters))
        for tool in session.tools
    ]
    return present(tools=tools)


FORMAT = ListFormat(
    _claims,
    read_message,
    Writer(
        write_message=_write_message,
        is_valid=_is_valid,
        write_fields=_write_fields,
        write_system=lambda texts: {"system": "\n\n".join(texts)},
        system_keys=("system",),
        issuers=("anthropic",),
        takes_turns=True,
    ),
)
