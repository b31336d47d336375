"""Redacting sessions and JSON. Whatever holds no secret is returned as the same object."""

import json
import operator
from typing import Any, TypeVar

from msgspec.structs import replace

from passdown.handoff.redaction.assignments import names_a_secret
from passdown.handoff.redaction.text import MARK, redact
from passdown.messages import (
    AgentHandoff,
    Json,
    Media,
    Message,
    Opaque,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
)

_Record = TypeVar("_Record")

_PLAIN_FIELDS: dict[type, tuple[str, ...]] = {
    Session: ("messages", "earlier", "tools", "agent_handoffs"),
    Message: ("parts",),
    Text: ("text",),
    Reasoning: ("text",),
    Media: ("url", "texts", "name"),
    ToolResult: ("content", "user_words"),
    Opaque: ("block",),
    ToolSpec: ("description", "parameters"),
    AgentHandoff: ("reason",),
}
_JSON_FIELDS: dict[type, str] = {ToolCall: "arguments", Json: "text"}
# A source is the unredacted original, and a signature is void once its text has changed.
_LOST_ON_CHANGE: dict[type, dict[str, Any]] = {
    Session: {"source": None},
    Message: {"source": None},
    Reasoning: {"signature": ""},
}


def redact_session(session: Session) -> Session:
    return _redact_record(session)


def redact_value(value: Any) -> Any:
    """Redact strings, dicts and lists to any depth. A key, or a flag in a list, speaks for its value."""
    if isinstance(value, str):
        return value and redact(value)
    if isinstance(value, dict):
        return _redact_object(value)
    if isinstance(value, list | tuple):
        flags = (item if isinstance(item, str) and item.startswith("--") else None for item in (None, *value))
        items = list(map(_redact_named, flags, value))
        return value if all(map(operator.is_, items, value)) else type(value)(items)
    if type(value) in _PLAIN_FIELDS or type(value) in _JSON_FIELDS:
        return _redact_record(value)
    return value


def _redact_object(fields: dict[Any, Any]) -> dict[Any, Any]:
    label = fields.get("name") or fields.get("key")
    redacted = {
        redact_value(key): _redact_named(label if key == "value" else key, value)
        for key, value in fields.items()
    }
    return fields if redacted == fields else redacted


def _redact_named(name: object, value: Any) -> Any:
    if not (isinstance(name, str) and isinstance(value, str)):
        return redact_value(value)
    if names_a_secret(name, value):
        return MARK
    if name.lower().endswith(("authorization", "cookie")):
        header = f"{name}: {value}"
        return value if (redacted := redact(header)) is header else redacted.partition(": ")[2]
    return redact(value)


def _redact_json(text: str) -> str:
    """Valid JSON stays valid, since its strings are redacted one by one."""
    try:
        value = json.loads(text)
        redacted = redact_value(value)
    except (ValueError, RecursionError):
        return redact(text)
    if redacted is value:
        return text
    # An escaped half of a surrogate pair must stay escaped, or the result could not be stored.
    return json.dumps(redacted, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _redact_record(record: _Record) -> _Record:
    kind = type(record)
    fields, redactor = (
        ((_JSON_FIELDS[kind],), _redact_json) if kind in _JSON_FIELDS else (_PLAIN_FIELDS[kind], redact_value)
    )
    changes = {}
    for field in fields:
        if (old := getattr(record, field)) and (new := redactor(old)) is not old:
            changes[field] = new
    return replace(record, **changes, **_LOST_ON_CHANGE.get(kind, {})) if changes else record  # type: ignore[type-var]
