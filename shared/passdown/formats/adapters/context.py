"""The dictionaries of `ChatContext`: written in snake_case, read in camelCase too."""

import re
from dataclasses import is_dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from passdown.formats import media
from passdown.formats.adapter import ListFormat, Writer
from passdown.formats.carrying import other_fields, present, result_text
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import arguments, either, flag, role_of, seconds, string
from passdown.messages import (
    AgentHandoff,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Session,
    Text,
    ToolCall,
    ToolResult,
)

_CAMEL_CASE = ("messageId", "toolCalls", "toolCallId", "agentId", "createdAt", "isError")
_WRITTEN = (*_CAMEL_CASE, "is_error", "name", "pinned", "hidden")
_ANYTHING = re.compile(r".+", re.S)


def _claims(shape: Shape) -> bool:
    has_ids = bool(shape.keys & {"message_id", "messageId"}) and bool(
        shape.keys & {"images", "agent_id", "agentId"}
    )
    return shape.list_key == "items" or has_ids or {"toolCalls", "toolCallId"} <= shape.keys


def _read_message(item: Item) -> Message:
    role = role_of(string(item["role"]).lower(), {"tool": "tool"})
    text = string(item.get("content"))
    images = [
        media.from_url("image", string(image["url"]), detail=string(image.get("detail")))
        for image in item.get("images") or ()
    ]
    content: tuple[Text | Media, ...] = (Text(text), *images) if text else tuple(images)
    parts: tuple[Part, ...] = (*content, *map(_read_call, either(item, "tool_calls", "toolCalls") or ()))
    name = string(item.get("name"))
    if role == "tool":
        id, failed = either(item, "tool_call_id", "toolCallId"), either(item, "is_error", "isError")
        parts, name = (ToolResult(string(id), content, name, flag(failed)),), ""
    return Message(
        role,
        parts,
        id=string(either(item, "message_id", "messageId")),
        name=name,
        agent_id=string(either(item, "agent_id", "agentId")),
        created_at=seconds(either(item, "created_at", "createdAt")),
        pinned=bool(item.get("pinned")),
        hidden=bool(item.get("hidden")),
    )


def _read_call(call: Item) -> ToolCall:
    id = string(either(call, "call_id", "callId"))
    return ToolCall(id, string(call["name"]), arguments(call.get("arguments")))


def _read_fields(document: Document, session: Session) -> Session:
    handoffs = [
        AgentHandoff(
            string(handoff.get("id")),
            string(either(handoff, "from_agent", "fromAgent")),
            string(either(handoff, "to_agent", "toAgent")),
            string(handoff.get("reason")),
        )
        for handoff in document.body.get("handoffs") or ()
    ]
    return replace(session, agent_handoffs=tuple(handoffs))


def _write_message(message: Message, original: Item) -> list[Item]:
    items = [
        _item(message, "tool", result.content)
        | {"tool_call_id": result.call_id}
        | present(name=result.name)
        | ({} if result.is_error is None else {"is_error": result.is_error})
        for result in message.results
    ]
    content = [part for part in message.parts if isinstance(part, Text | Media | Opaque)]
    if content or not items:
        calls = [
            {"name": call.name, "arguments": call.arguments, "call_id": call.id} for call in message.calls
        ]
        role = "user" if items else message.role
        items.append(_item(message, role, content) | {"tool_calls": calls} | present(name=message.name))
    # Merging two contexts drops all but the first message with an id.
    for number, item in enumerate(items[1:] if message.id else (), 2):
        item["message_id"] = f"{message.id}-{number}"
    return [{**other_fields(original, _WRITTEN), **item} for item in items]


def _item(message: Message, role: str, content: Any) -> Item:
    images = [part for part in content if _is_image(part)]
    return {
        "role": role,
        "content": result_text([part for part in content if not _is_image(part)]),
        "message_id": message.id,
        "tool_calls": [],
        "tool_call_id": "",
        "images": [
            {"type": "image", "url": media.to_url(image), "detail": image.detail or "auto"}
            for image in images
        ],
        "agent_id": message.agent_id,
        "created_at": message.created_at,
        **present(pinned=message.pinned, hidden=message.hidden),
    }


def _is_image(part: Text | Json | Media | Opaque) -> bool:
    return isinstance(part, Media) and part.kind == "image" and bool(part.data or part.url)


def _annotate(item: Item, message: Message) -> Item:
    """The entry itself, unless it is in camelCase or the message's id, pin or the like has changed."""
    is_current = replace(_read_message(item), parts=()) == replace(message, parts=(), source=None)
    return item if is_current and item.keys().isdisjoint(_CAMEL_CASE) else _write_message(message, item)[0]


def _revive(item: Item, sample: Any) -> Any:
    return msgspec.convert(item, type(sample)) if is_dataclass(sample) else item


def _write_fields(session: Session) -> Item:
    return {"handoffs": [asdict(handoff) for handoff in session.agent_handoffs]}


FORMAT = ListFormat(
    _claims,
    _read_message,
    Writer(
        list_key="items",
        write_message=_write_message,
        annotate=_annotate,
        revive=_revive,
        write_fields=_write_fields,
        issuers=(),
        legal_id=_ANYTHING,
        legal_name=_ANYTHING,
        has_provider=False,
    ),
    _read_fields,
)
