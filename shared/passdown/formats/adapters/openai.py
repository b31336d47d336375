"""OpenAI Chat Completions, and the many servers and trajectory files that follow it."""

import re
from typing import Any

from passdown.errors import InputError
from passdown.formats import media, notes
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import flagged, json_arguments, other_fields, present, result_text
from passdown.formats.document import Item, value_at
from passdown.formats.fields import arguments, as_json, blocks, either, flag, role_of, string
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Role,
    Session,
    Text,
    ToolCall,
    ToolResult,
)

_AUDIO = {"wav": "audio/wav", "mp3": "audio/mpeg"}
_AUDIO_FORMATS = {media_type: format for format, media_type in _AUDIO.items()} | {"audio/mp3": "mp3"}
_WRITTEN = ("role", "content", "name", "tool_calls", "function_call", "tool_call_id", "tool_call_ids")
# LangChain takes these roles, and its own flat calls, in a chat of this shape.
_OTHER_ROLES: dict[str, Role] = {"human": "user", "ai": "assistant"}
_BLOCKS = ("text", "image_url", "input_audio", "file")
_SIGNATURE = ("extra_content", "google", "thought_signature")
_NAME = re.compile(r"[^\s<|\\/>]{1,64}")


def read_message(item: Item) -> Message:
    role = item["role"]
    parts: tuple[Part, ...]
    if role == "tool" or role == "function":
        role, parts = "tool", (_read_result(item),)
    else:
        role, parts = role_of(role, _OTHER_ROLES), blocks(item.get("content"), read_block)
        if len(item) == 2 and "content" in item:
            return Message(role, parts)
        if role == "assistant":
            parts = _read_reply(item, parts)
        elif "content" not in item:
            raise InputError("the field 'content' is missing")
    name = string(item["name"]) if "name" in item and role != "tool" else ""
    return Message(role, parts, name=name, hidden=bool(item.get("hidden") or item.get("omit")))


def _read_reply(item: Item, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    if thought := item.get("reasoning_content"):
        parts = (Reasoning(string(thought), "openai"), *parts)
    elif type(thought := item.get("reasoning")) is str:
        parts = (Reasoning(thought), *parts)
    if refusal := item.get("refusal"):
        parts += (Text(string(refusal)),)
    if audio := item.get("audio"):
        parts += (Media("audio", file_id=string(audio.get("id"))),)
    if calls := item.get("tool_calls"):
        parts += tuple([read_call(call) for call in calls])
    if legacy := item.get("function_call"):
        parts += (read_call({"function": legacy}),)
    return parts


def read_call(call: Item) -> ToolCall:
    if "custom" in call:
        return ToolCall(
            string(call.get("id")), string(call["custom"]["name"]), string(call["custom"]["input"])
        )
    function = call if "name" in call and "function" not in call else call["function"]
    signature = string(value_at(call, _SIGNATURE)) if "extra_content" in call else ""
    name = string(function.get("name"))
    return ToolCall(string(call.get("id")), name, arguments(either(function, "arguments", "args")), signature)


def _read_result(item: Item) -> ToolResult:
    id = item.get("tool_call_id") or (item.get("tool_call_ids") or [""])[0]
    content = item.get("content")
    items = (Text(content),) if type(content) is str else _result_content(content)
    return ToolResult(string(id), items, string(item.get("name")), flag(item.get("is_error")))


def _result_content(content: Any) -> tuple[Text | Json | Media | Opaque, ...]:
    """Tools' return values are often stored as they are, not as text or blocks."""
    listed = content if isinstance(content, list) else [content]
    are_typed = all(isinstance(block, dict) and "type" in block for block in listed)
    if content is None or (are_typed and any(map(_is_block, listed))):
        return blocks(content, read_block)
    return (Json(as_json(content)),)


def _is_block(item: Item) -> bool:
    """A tool's own records often have a `type` too."""
    kind = item["type"]
    return (kind in _BLOCKS and kind in item) or (kind == "image" and bool(item.keys() & {"data", "source"}))


def read_block(block: Item) -> Text | Media | Opaque:
    match kind := string(block.get("type", "text")):
        case "text" | "refusal":
            return Text(string(block[kind]))
        case "image_url":
            image = block[kind] if isinstance(block[kind], dict) else {"url": block[kind]}
            return media.from_url("image", string(image["url"]), detail=string(image.get("detail")))
        case "input_audio":
            format = string(block[kind].get("format"))
            return Media("audio", _AUDIO.get(format, f"audio/{format}"), string(block[kind].get("data")))
        case "file" if "file" in block:
            name = string(block[kind].get("filename"))
            if data := string(block[kind].get("file_data")):
                return media.from_file_data(data, name)
            return Media("document", file_id=string(block[kind].get("file_id")), name=name)
    return Opaque("openai", kind, block)


def _is_valid(item: Item) -> bool:
    role, calls = item["role"], item.get("tool_calls")
    content: Any = item.get("content")
    if role in _OTHER_ROLES:
        return False
    if role == "function":
        return bool(item.get("name")) and isinstance(content, str | None)
    if role == "tool":
        is_text = isinstance(content, str) or (_are_blocks(content, role) and any(map(_is_block, content)))
        return bool(item.get("tool_call_id")) and is_text
    if calls is not None and not (role == "assistant" and calls and all(map(_is_valid_call, calls))):
        return False
    if content is None or isinstance(content, str):
        return bool((content or "").strip() or calls or either(item, "function_call", "refusal", "audio"))
    return _are_blocks(content, role)


def _are_blocks(content: Any, role: str) -> bool:
    refused = (None,) if role == "user" else (None, "image_url", "input_audio", "file")
    is_list = isinstance(content, list) and bool(content)
    return is_list and all(
        isinstance(block, dict)
        and block.get("type") not in refused
        and block.get("text") != ""
        and not isinstance(block.get("image_url"), str)
        for block in content
    )


def _is_valid_call(call: Item) -> bool:
    has_body = "custom" in call or isinstance(value_at(call, ("function", "arguments")), str)
    return has_body and "type" in call and isinstance(call.get("id"), str) and bool(call["id"])


def _write_message(message: Message, original: Item) -> list[Item]:
    others = other_fields(original, _WRITTEN) if original else original
    items: list[Item] = []
    moved: list[Item] = []
    content: list[Item] = []
    calls: list[ToolCall] = []
    thoughts: list[str] = []
    for part in message.parts:
        if isinstance(part, ToolResult):
            items.append(others | _write_result(part, moved))
        elif isinstance(part, ToolCall):
            calls.append(part)
        elif isinstance(part, Reasoning):
            thoughts.append(part.text)
        else:
            content.append(_write_block(part))
    if items and not (moved or content):
        return items
    role = "user" if items else "developer" if original.get("role") == "developer" else message.role
    item: Item = {"role": "user" if role == "tool" else role, "content": _plain(moved + content)}
    if message.name and _NAME.fullmatch(message.name):
        item["name"] = message.name
    if thoughts and (thought := "\n".join(thoughts)):
        item["reasoning_content"] = thought
    if len(calls) == 1 and not calls[0].id:
        item["function_call"] = _function(calls[0])
    elif calls:
        item["tool_calls"] = [_write_call(call, bool(original)) for call in calls]
    elif item["content"] is None:
        item["content"] = notes.omitted("an empty message").text
    return [*items, item if items else others | item]


def _write_call(call: ToolCall, is_own: bool) -> Item:
    written: Item = {"id": call.id, "type": "function", "function": _function(call)}
    if is_own and call.signature:
        written["extra_content"] = {"google": {"thought_signature": call.signature}}
    return written


def _function(call: ToolCall) -> Item:
    return {"name": call.name, "arguments": json_arguments(call)}


def _write_result(result: ToolResult, moved: list[Item]) -> Item:
    """A result holds text only, so its attachments go to `moved`, to follow as the user's."""
    kept = result.content
    if Media in map(type, kept) and (attached := list(filter(None, map(_attachment, kept)))):
        moved += (_write_block(notes.moved_media(result)), *attached)
        kept = tuple([item for item in kept if not _attachment(item)])
    text = result_text(kept)
    content = flagged(text or ("(attached below)" if result.content else ""), result)
    if result.call_id:
        return {"role": "tool", "tool_call_id": result.call_id, "content": content}
    return {"role": "function", "name": result.name, "content": content}


def _plain(content: list[Item]) -> str | list[Item] | None:
    if len(content) == 1 and content[0].get("type") == "text":
        return string(content[0]["text"])
    return content or None


def _write_block(part: Text | Media | Opaque) -> Item:
    if isinstance(part, Opaque):
        return dict(part.block)
    if isinstance(part, Media):
        return _attachment(part) or _write_block(notes.media_as_text(part))
    return {"type": "text", "text": part.text}


def _attachment(part: Text | Json | Media | Opaque) -> Item | None:
    if not isinstance(part, Media):
        return None
    if media.is_web_image(part):
        detail = part.detail if part.detail in ("auto", "low", "high") else ""
        return {"type": "image_url", "image_url": present(url=media.to_url(part), detail=detail)}
    if part.data and part.media_type in _AUDIO_FORMATS:
        audio = {"data": part.data, "format": _AUDIO_FORMATS[part.media_type]}
        return {"type": "input_audio", "input_audio": audio}
    if media.is_inline_pdf(part):
        return {
            "type": "file",
            "file": {"filename": part.name or "file.pdf", "file_data": media.to_url(part)},
        }
    if part.kind == "document" and part.file_id.startswith("file-"):
        return {"type": "file", "file": {"file_id": part.file_id}}
    return None


def _finish(items: list[Item], _: Any) -> list[Item]:
    """Attachments moved out of a result must wait until the round's last result has been given."""
    done: list[Item] = []
    waiting: list[Item] = []
    for item in items:
        if item["role"] == "user" and done and done[-1]["role"] == "tool":
            waiting.append(item)
            continue
        if waiting and item["role"] != "tool":
            done += waiting
            waiting = []
        done.append(item)
    return done + waiting


def _write_fields(session: Session) -> Item:
    functions = [
        present(name=tool.name, description=tool.description, parameters=tool.parameters)
        for tool in session.tools
    ]
    return present(tools=[{"type": "function", "function": function} for function in functions])


FORMAT = ListFormat(
    lambda shape: "role" in shape.keys,
    read_message,
    Writer(
        write_message=_write_message,
        is_valid=_is_valid,
        write_fields=_write_fields,
        finish=_finish,
        issuers=("openai",),
        legal_id=re.compile(r".{1,40}"),
        reuses_ids=True,
    ),
)
