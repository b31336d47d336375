"""Reading entries and their fields, so that whatever is wrong is reported with its place."""

import base64
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from passdown.errors import InputError
from passdown.messages import Role, Text

T = TypeVar("T")

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError)
"""What reading JSON of the wrong shape raises."""

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_KINDS = {dict: "an object", list: "a list", str: "text", type(None): "null", int: "a number"}
_encode = msgspec.json.Encoder(enc_hook=str).encode


class EntryError(InputError):
    def __init__(self, at: int, problem: str) -> None:
        super().__init__(at, problem)
        self.at, self.problem = at, problem

    def __str__(self) -> str:
        return f"message {self.at + 1}: {self.problem}"


def read_each(entries: Iterable[Any], read: Callable[[Any], T]) -> list[T]:
    done: list[T] = []
    entry = None
    try:
        for entry in entries:
            done.append(read(entry))
    except MALFORMED as error:
        problem = describe(error) if isinstance(entry, dict) else f"expected an object, not {kind(entry)}"
        raise EntryError(len(done), problem) from error
    return done


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, KeyError):
        return f"the field {str(error)[:40]} is missing"
    return f"a field has the wrong type ({error})"


def kind(value: Any) -> str:
    return _KINDS.get(type(value), f"a {type(value).__name__}")


def string(value: Any) -> str:
    """A text field, which may be absent."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, str | int | float):
        return str(value)
    raise InputError(f"expected text, not {kind(value)}")


def role_of(name: Any, others: Mapping[str, Role] = {}) -> Role:
    if role := _ROLES.get(name) or others.get(name):
        return role
    raise InputError(f"unknown role {str(name)[:40]!r}")


def either(item: Mapping[str, Any], *keys: str) -> Any:
    """A field that has several spellings."""
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def flag(value: Any) -> bool | None:
    return None if value is None else bool(value)


def blocks(content: Any, read_block: Callable[[Any], T | None]) -> tuple[T | Text, ...]:
    """Content that is a string, a list of blocks and strings, one block, or absent."""
    if type(content) is str:
        return (Text(content),) if content else ()
    if not isinstance(content, list | tuple):
        return blocks([content] if isinstance(content, dict) else string(content), read_block)
    parts = [Text(block) if isinstance(block, str) else read_block(block) for block in content]
    return tuple([part for part in parts if part is not None])


def as_json(value: Any) -> str:
    return _encode(value).decode()


def arguments(value: Any) -> str:
    """A call's arguments, which come as an object or as its text."""
    return value if type(value) is str else "{}" if value is None else as_json(value)


def base64_text(value: Any) -> str:
    """Binary data, which SDKs hold as bytes and JSON as base64."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else string(value)


def seconds(stamp: Any) -> float | None:
    if isinstance(stamp, int | float):
        return float(stamp) if abs(stamp) < 1e18 else None
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None
