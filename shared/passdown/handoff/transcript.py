"""A session as plain text, its size in characters, and the forged tool round that carries it."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from passdown import formats
from passdown.messages import Json, Media, Message, Opaque, Origin, Part, Text, ToolCall, ToolResult

_LIKE_A_LABEL = re.compile(
    r"([\n\r\v\f\x1c-\x1e\x85\u2028\u2029][ \t\xa0\u200b-\u200f\ufeff]*+)(?=\[[^\W\d]|#\d)"
)
_LONGEST_ADDRESS = 200


def as_data(text: str) -> str:
    """`text` with a backslash before each line that could pass for the start of another message."""
    return _LIKE_A_LABEL.sub(r"\1\\", text)


def attachment_label(part: Media | Opaque) -> str:
    if isinstance(part, Opaque):
        return f"[{' '.join(part.kind.split())}]"
    address = " ".join((part.name or part.url or part.file_id or part.media_type)[:_LONGEST_ADDRESS].split())
    return f"[{part.kind}: {address}]" if address else f"[{part.kind}]"


def format_message_to_text(message: Message | Mapping[str, Any]) -> str | None:
    """One message as `[role] text`, with its calls and their ids. None if it is hidden."""
    if not isinstance(message, Message):
        return format_history_to_text([message]) or None
    if message.hidden:
        return None
    pieces = [piece for part in message.parts for piece in _pieces(part)]
    return f"[{message.role}] " + ("\n  ".join(pieces) or "(empty)")


def format_history_to_text(messages: Any) -> str:
    """A session in any format as plain text. Only a message's own label can start a line."""
    return "\n".join(filter(None, map(format_message_to_text, _messages(messages))))


def calc_total_chars(messages: Any) -> int:
    """The length of the messages as compact JSON, in UTF-16 code units as JavaScript counts it."""
    text = json.dumps(messages, ensure_ascii=False, separators=(",", ":"), default=_as_json)
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def should_migrate(messages: Any, max_context_chars: int | None) -> bool:
    """Whether the messages that a model is shown exceed the limit. None, or 0 or less, means never."""
    if max_context_chars is None or max_context_chars <= 0:
        return False
    if isinstance(messages, list | tuple):
        messages = [message for message in messages if not _is_hidden(message)]
    return calc_total_chars(messages) > max_context_chars


def forge_tool_call_round(
    tool_name: str, tool_args: Mapping[str, Any], tool_result: str, call_id: str | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """An assistant's call and its result, as OpenAI messages.

    A model takes a tool's result for data to study, where it would take a user's text for its orders.
    """
    # Nine letters and digits is the one kind of id that every provider accepts.
    call_id = call_id or f"f{secrets.token_hex(4)}"
    arguments = json.dumps(dict(tool_args), ensure_ascii=False, separators=(",", ":"))
    call = {"id": call_id, "type": "function", "function": {"name": tool_name, "arguments": arguments}}
    return (
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": tool_result},
    )


def _messages(source: Any) -> tuple[Message, ...]:
    if isinstance(source, list | tuple) and all(isinstance(item, Message) for item in source):
        return tuple(source)
    return formats.read(source).history


def _pieces(part: Part | Json) -> Iterator[str]:
    match part:
        case Text(origin=origin) if origin is not Origin.AUTHOR:
            yield f"[{origin}] {as_data(part.text)}"
        case Text() | Json() if part.text:
            yield as_data(f"\n{part.text}")[1:]
        case Media():
            yield as_data("\n".join([attachment_label(part), *part.texts]))
        case Opaque():
            yield attachment_label(part)
        case ToolCall():
            yield as_data(f"[tool_call] {_named(part.name or 'unknown', part.id)}: {part.arguments or '{}'}")
        case ToolResult():
            label = f"[{'error from' if part.is_error else 'result of'} {_named(part.name, part.call_id)}]"
            body = "\n  ".join(piece for item in part.content for piece in _pieces(item))
            yield f"{as_data(label)} {body}".rstrip(" ")


def _named(name: str, id: str) -> str:
    return f"{name} ({id})" if name and id else name or id


def _is_hidden(message: Any) -> bool:
    if isinstance(message, Mapping):
        return bool(message.get("hidden") or message.get("omit"))
    return isinstance(message, Message) and message.hidden


def _as_json(value: Any) -> Any:
    if isinstance(value, Message):
        return msgspec.to_builtins(msgspec.structs.replace(value, source=None))
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    return msgspec.to_builtins(value) if isinstance(value, bytes) else formats.read(value).messages
