"""What the caller handed over: a list of entries, perhaps inside a request body."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from passdown.errors import InputError

Item: TypeAlias = dict[str, Any]
Path: TypeAlias = tuple[str, ...]

LIST_PATHS: tuple[Path, ...] = (
    ("messages",),
    ("contents",),
    ("input",),
    ("items",),
    ("steps",),
    ("history",),
    ("values", "messages"),
    ("channel_values", "messages"),
    ("data", "messages"),
)
_PAIR_ROLES = ("system", "user", "human", "assistant", "ai")


@dataclass(slots=True)
class Document:
    entries: Sequence[Any]
    body: Mapping[str, Any]
    """Empty for a bare list."""
    path: Path = ()


def locate(source: Any) -> Document:
    if isinstance(source, list | tuple):
        return Document(source, {})
    if not isinstance(source, Mapping):
        raise InputError(f"expected a list of messages or a request body, not {type(source).__name__}")
    for path in LIST_PATHS:
        found = value_at(source, path)
        if isinstance(found, list | tuple):
            return Document(found, source, path)
        # Two APIs take a lone prompt in place of the list.
        if isinstance(found, str | dict) and path in (("input",), ("contents",)):
            return Document([found], source, path)
    raise InputError("not a session in any known format: there is no list of messages")


def value_at(body: Any, path: Path) -> Any:
    for key in path:
        body = body.get(key) if isinstance(body, Mapping) else None
    return body


def with_value(body: Mapping[str, Any], path: Path, value: Any) -> Item:
    """A copy of `body` with `value` at `path`, or with nothing there if it is None."""
    key = path[0]
    if len(path) > 1:
        value = with_value(inner if isinstance(inner := body.get(key), Mapping) else {}, path[1:], value)
    return {name: old for name, old in body.items() if name != key} if value is None else {**body, key: value}


class Shape:
    """The names that occur in a document, gathered once for every format to recognise itself by."""

    def __init__(self, document: Document) -> None:
        entries = [entry for entry in document.entries if type(entry) is dict]
        self.body = document.body
        self.has_pairs = len(entries) < len(document.entries) and any(map(_is_pair, document.entries))
        """Whether there are entries such as `("user", "hello")`."""
        self.list_key = document.path[-1] if document.path else ""
        self.keys: set[str] = set().union(*entries)
        self.types = {str(entry.get("type")) for entry in entries} if "type" in self.keys else set()
        self.block_types: set[str] = set()
        self.block_keys: set[str] = set()
        """The keys of content blocks that have no type."""
        for entry in entries:
            if type(content := entry.get("content")) is list:
                for block in content:
                    self._add(block)

    def _add(self, block: Any) -> None:
        if isinstance(block, dict) and "type" in block:
            self.block_types.add(str(block["type"]))
        elif isinstance(block, dict):
            self.block_keys.update(block)


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and entry[0] in _PAIR_ROLES
