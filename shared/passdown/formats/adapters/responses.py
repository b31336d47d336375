"""OpenAI Responses: a flat list of messages, reasoning, calls and outputs."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import flagged, json_arguments, object_schema, present, result_text
from passdown.formats.document import Item, Shape
from passdown.formats.fields import arguments, as_json, blocks, either, role_of, string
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

_BLOCKS = {"input_text", "output_text", "input_image", "input_file"}
_FUNCTION_ITEMS = ("function_call", "function_call_output")
_ITEMS = {"reasoning", "item_reference", "compaction"}


def _claims(shape: Shape) -> bool:
    has_items = any(
        kind in _ITEMS or kind.endswith(("_call", "_output")) or kind.startswith("mcp_")
        for kind in shape.types
    )
    has_blocks = bool(shape.block_types & _BLOCKS) if shape.block_types else "message" in shape.types
    return shape.list_key == "input" or has_items or has_blocks


def read_message(item: Any) -> Message:
    if isinstance(item, str):
        return Message("user", (Text(item),))
    id, call_id = string(item.get("id")), string(item.get("call_id"))
    kind = string(item.get("type")) or ("item_reference" if id and "role" not in item else "message")
    if kind == "message":
        return Message(role_of(item["role"]), blocks(item["content"], _read_block), id)
    if kind == "reasoning":
        text = "\n".join(string(piece["text"]) for piece in item.get("content") or item.get("summary") or ())
        encrypted = string(item.get("encrypted_content"))
        return Message("assistant", (Reasoning(text, "responses", "", encrypted, id),))
    if kind.endswith("_call") and call_id:
        name = string(item.get("name")) or kind.removesuffix("_call")
        given = either(item, "arguments", "input", "action", "operation")
        return Message("assistant", (ToolCall(call_id, name, arguments(given)),), id)
    if kind == "local_shell_call_output":
        call_id = call_id or id
    if kind.endswith("_output") and (call_id or kind == "function_call_output"):
        return Message("tool", (ToolResult(call_id, _read_output(either(item, "output", "tools"))),))
    is_input = kind.endswith(("_output", "_response", "compaction"))
    return Message("user" if is_input else "assistant", (Opaque("responses", kind, item),), id)


def _read_output(output: Any) -> tuple[Text | Json | Media | Opaque, ...]:
    listed = output if isinstance(output, list) else [output]
    kinds = [block.get("type") if isinstance(block, dict) else None for block in listed]
    if isinstance(output, str | None) or all(kind in (*_BLOCKS, "computer_screenshot") for kind in kinds):
        return blocks(output, _read_block)
    return (Json(as_json(output)),)


def _read_block(block: Item) -> Text | Media | Opaque:
    file_id, name = string(block.get("file_id")), string(block.get("filename"))
    match kind := string(block["type"]):
        case "input_text" | "output_text" | "text" | "refusal":
            return Text(string(block["refusal" if kind == "refusal" else "text"]))
        case "input_image" | "computer_screenshot" if block.get("image_url"):
            return media.from_url("image", string(block["image_url"]), detail=string(block.get("detail")))
        case "input_image" | "computer_screenshot":
            return Media("image", file_id=file_id)
        case "input_file" if block.get("file_data"):
            return media.from_file_data(string(block["file_data"]), name)
        case "input_file":
            return Media("document", url=string(block.get("file_url")), file_id=file_id, name=name)
    return Opaque("responses", kind, block)


def _is_valid(item: Any) -> bool:
    match item:
        case {"type": "function_call"}:
            return isinstance(item.get("arguments"), str) and bool(item.get("call_id"))
        case {"type": "function_call_output"}:
            return isinstance(item.get("output"), str | list)
        case {"content": content, "role": _}:
            return bool(
                content.strip() if isinstance(content, str) else isinstance(content, list) and content
            )
    return True


def _write_message(message: Message, original: Item) -> list[Item]:
    items: list[Item] = []
    for is_content, run in groupby(message.parts, lambda part: _is_content(part, original)):
        if not is_content:
            items += [item for part in run if (item := _write_item(part))]
            continue
        role = original.get("role") or ("user" if message.role == "tool" else message.role)
        items.append(
            {"role": role, "content": _write_content(list(run), role)} | present(phase=original.get("phase"))
        )
    return items


def _is_content(part: Part, original: Item) -> bool:
    if isinstance(part, Opaque):
        return "role" in original or part.kind.startswith(("input_", "output_"))
    return isinstance(part, Text | Media)


def _write_item(part: Part) -> Item | None:
    """Reasoning is left out: it is valid only beside the untouched item that it led to."""
    match part:
        case ToolCall():
            call = {"call_id": part.id, "name": part.name, "arguments": json_arguments(part)}
            return {"type": "function_call", **call}
        case ToolResult():
            output: str | list[Item] = flagged(result_text(part.content), part)
            if any(isinstance(item, Media) for item in part.content):
                output = [
                    _write_block(item) for item in (Text("Error:"),) * bool(part.is_error) + part.content
                ]
            return {"type": "function_call_output", "call_id": part.call_id, "output": output}
        case Opaque() if not _stands_alone(part):
            return {"role": "assistant", "content": notes.omitted_block(part).text}
        case Opaque():
            return dict(part.block)
    return None


def _stands_alone(item: Opaque) -> bool:
    """The server's own call needs the reasoning that led to it, and a compaction its content."""
    if item.kind == "compaction":
        return bool(item.block.get("encrypted_content"))
    return not item.kind.endswith("_call")


def _write_content(parts: list[Any], role: str) -> str | list[Item]:
    if role == "assistant" or (len(parts) == 1 and isinstance(parts[0], Text)):
        return result_text(parts)
    return [_write_block(part) for part in parts]


def _write_block(part: Text | Json | Media | Opaque) -> Item:
    if isinstance(part, Opaque):
        return dict(part.block)
    if not isinstance(part, Media):
        return {"type": "input_text", "text": part.text}
    file_id = part.file_id if part.file_id.startswith("file-") else ""
    if media.is_web_image(part) or (part.kind == "image" and file_id):
        return present(
            type="input_image", image_url=media.to_url(part), file_id=file_id, detail=part.detail or "auto"
        )
    if media.is_inline_pdf(part):
        return {"type": "input_file", "filename": part.name or "file.pdf", "file_data": media.to_url(part)}
    if part.kind == "document" and (file_id or media.is_on_web(part)):
        return present(type="input_file", file_id=file_id, file_url=part.url)
    return _write_block(notes.media_as_text(part))


def _finish(items: list[Any], as_read: Sequence[Any]) -> list[Any]:
    if len(items) == 1 and isinstance(items[0], str):
        return items
    entries = [{"role": "user", "content": item} if isinstance(item, str) else item for item in items]
    # Either step can rewrite an item in a way that the other must then follow up.
    return _with_matching_outputs(_with_valid_ids(_with_matching_outputs(entries), as_read))


def _with_valid_ids(items: list[Item], as_read: Sequence[Any]) -> list[Item]:
    """By their ids, the server ties reasoning to the items it led to, and refuses either alone."""
    sent = {id(item) for item in items}
    following = {id(item): after for item, after in pairwise(items)}
    cut_off: set[int] = set()
    for is_reply, run in groupby(as_read, _is_reply):
        reply = list(run) if is_reply else []
        if any(item.get("type") == "reasoning" for item in reply):
            in_order = all(following.get(id(item)) is after for item, after in pairwise(reply))
            if not in_order or id(reply[0]) not in sent or reply[-1].get("type") == "reasoning":
                cut_off.update(map(id, reply))
    kept, seen = [], set()
    for item in items:
        item_id = string(item.get("id"))
        if id(item) in cut_off or item_id in seen or (item.get("type") == "reasoning" and not item_id):
            kept += _without_id(item)
        else:
            kept.append(item)
        seen.update([item_id] if item_id else [])
    return kept


def _is_reply(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    kind = string(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _without_id(item: Item) -> list[Item]:
    message = read_message(item)
    if isinstance(part := next(iter(message.parts), None), Opaque):
        message, item = Message(message.role, (notes.omitted_block(part),)), {}
    return _write_message(message, item)


def _with_matching_outputs(items: list[Item]) -> list[Item]:
    """A built-in tool's call and output are of one kind. If one became a function's, so does the other."""
    plain = {item.get("call_id") for item in items if item.get("type") in _FUNCTION_ITEMS} - {None}
    kept: list[Item] = []
    for item in items:
        is_odd = item.get("call_id") in plain and item.get("type") not in _FUNCTION_ITEMS
        kept += _without_id(item) if is_odd else [item]
    return kept


def _write_fields(session: Session) -> Item:
    tools = [
        present(type="function", name=tool.name, description=tool.description)
        | {"parameters": object_schema(tool.parameters), "strict": False}
        for tool in session.tools
    ]
    return present(tools=tools)


FORMAT = ListFormat(
    _claims,
    read_message,
    Writer(
        list_key="input",
        write_message=_write_message,
        is_valid=_is_valid,
        write_fields=_write_fields,
        system_keys=("instructions",),
        finish=_finish,
        issuers=("responses",),
        legal_id=re.compile(r".{1,64}"),
        one_call_an_entry=True,
        continues=lambda body: bool(either(body, "previous_response_id", "conversation")),
    ),
)
