"""Redacting sessions and JSON. Whatever holds no secret is returned as the same object."""

import json
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import re2
from msgspec.structs import replace

from passdown.handoff.redaction.names import Kind, holds_secret, kind_of, lists_secret
from passdown.handoff.redaction.text import BYTEWISE, Spans, redact, secret_spans, with_marks
from passdown.handoff.redaction.values import MARK, is_random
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

_FIELDS: dict[type, tuple[str, ...]] = {
    Session: ("messages", "earlier", "tools", "agent_handoffs"),
    Message: ("parts",),
    Text: ("text",),
    Json: ("text",),
    Reasoning: ("text",),
    Media: ("url", "texts", "name"),
    ToolCall: ("arguments",),
    ToolResult: ("content", "user_words"),
    Opaque: ("block",),
    ToolSpec: ("description", "parameters"),
    AgentHandoff: ("reason",),
}
# A source is the unredacted original, and a signature is void once its text has changed.
_LOST_ON_CHANGE: dict[type, dict[str, Any]] = {
    Session: {"source": None},
    Message: {"source": None},
    Reasoning: {"signature": ""},
}
_HEADERS = ("authorization", "proxy-authorization", "cookie", "set-cookie")
_MOST_FOLLOWED = 500
_FOLLOWED_LENGTHS = range(10, 257)


def redact_session(session: Session) -> Session:
    redacted: Session = redact_value(session)
    return redacted


def redact_value(value: Any) -> Any:
    """Redact strings, dicts and lists to any depth.

    A key, or a flag in a list, speaks for its value. A generated-looking secret that was recognised
    in one place is also removed from the others, where nothing may give it away.
    """
    first = _Walk(secret_spans)
    value = first.value(value)
    followed = [secret for secret in first.found if is_random(secret.decode(errors="replace"))]
    if not followed:
        return value
    longest_first = sorted(followed[:_MOST_FOLLOWED], key=len, reverse=True)
    pattern = re2.compile(b"|".join(map(re2.escape, longest_first)), BYTEWISE)
    return _Walk(lambda data: [found.span() for found in pattern.finditer(data)]).value(value)


def _names_of_items(items: Sequence[Any], name: object) -> Iterator[object]:
    """What speaks for each item: the list's own name, the flag before it, or the first of a pair."""
    before = None
    for item in items:
        if isinstance(name, str) and isinstance(item, str) and lists_secret(name, item):
            yield "secret"
        elif isinstance(before, str) and (
            before[:2] == "--" or (len(items) == 2 and before.lower() in _HEADERS)
        ):
            yield before
        else:
            yield None
        before = item


class _Walk:
    def __init__(self, find: Callable[[bytes], Spans]) -> None:
        self._find = find
        self.found: dict[bytes, None] = {}

    def value(self, value: Any, name: object = None) -> Any:
        if isinstance(value, str):
            return self._named(value, name) if isinstance(name, str) else self._text(value)
        if type(value) in _FIELDS:
            return self._record(value)
        if isinstance(value, dict):
            return self._object(value, name)
        if isinstance(value, list | tuple):
            items = list(map(self.value, value, _names_of_items(value, name)))
            return value if all(map(operator.is_, items, value)) else type(value)(items)
        is_digits = type(value) is int and value >= 1_000 and isinstance(name, str)
        return MARK if is_digits and kind_of(str(name)[-64:]) is Kind.PASSWORD else value

    def _text(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        if not (spans := self._find(data)):
            return text
        for start, end in spans:
            self._note(data[start:end])
        return redact(with_marks(data, spans))

    def _note(self, secret: bytes) -> None:
        if len(secret) in _FOLLOWED_LENGTHS:
            self.found[secret] = None

    def _record(self, record: Any) -> Any:
        kind = type(record)
        visit = self._json if kind in (ToolCall, Json) else self.value
        changes = {}
        for field in _FIELDS[kind]:
            if (old := getattr(record, field)) and (new := visit(old)) is not old:
                changes[field] = new
        return replace(record, **changes, **_LOST_ON_CHANGE.get(kind, {})) if changes else record

    def _object(self, fields: dict[Any, Any], name: object) -> dict[Any, Any]:
        label = fields.get("name") or fields.get("key") or name
        redacted = {}
        for key, value in fields.items():
            redacted[self.value(key)] = self.value(value, label if key == "value" and label else key)
        return fields if redacted == fields else redacted

    def _named(self, value: str, name: str) -> str:
        if holds_secret(name, value):
            self._note(value.encode(errors="surrogatepass"))
            return MARK
        if name.lower() in _HEADERS:
            header = f"{name}: {value}"
            return value if (redacted := self._text(header)) is header else redacted[len(name) + 2 :]
        return self._text(value)

    def _json(self, text: str) -> str:
        """Valid JSON stays valid, since its strings are redacted one by one."""
        try:
            value = json.loads(text)
            redacted = self.value(value)
        except (ValueError, RecursionError):
            return self._text(text)
        if redacted is value:
            return text
        # An escaped half of a surrogate pair must stay escaped, or the result could not be stored.
        return json.dumps(redacted, ensure_ascii=False).encode(errors="backslashreplace").decode()
