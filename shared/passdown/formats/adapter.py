"""What a module in `adapters/` provides: `FORMAT`, one of these."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from passdown.errors import InputError
from passdown.formats.document import Document, Item, Shape
from passdown.formats.names import DETECTION_ORDER, SOURCES
from passdown.messages import Message, Session

PLAIN_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True, kw_only=True)
class Writer:
    list_key: str = "messages"
    write_message: Callable[[Message, Item], list[Item]]
    """Also given the entry that the message was read from, if it was of this format, for its other fields."""
    annotate: Callable[[Item, Message], Item] = lambda item, _: item
    """Brings an unedited message's entry up to date with its pin and the like."""
    is_valid: Callable[[Any], bool] = lambda _: True
    """Whether an entry of this format can be sent as it is."""
    write_fields: Callable[[Session], Item] = lambda _: {}
    """What else the request needs, such as tool definitions."""
    write_system: Callable[[list[str]], Item] | None = None
    """None where the system prompt is an entry of the list."""
    system_keys: tuple[str, ...] = ()
    """The body's fields in which this API takes a system prompt."""
    finish: Callable[[list[Item], Sequence[Any]], list[Item]] = lambda items, _: items
    """For rules that span entries. Also given the entries as they were read."""
    revive: Callable[[Item, Any], Any] = lambda item, _: item
    """Makes a new entry the same kind of object as one of the caller's."""
    issuers: tuple[str, ...]
    """The formats whose reasoning and opaque blocks it can be sent."""

    legal_id: re.Pattern[str] = PLAIN_NAME
    legal_name: re.Pattern[str] = PLAIN_NAME
    reuses_ids: bool = False
    """The provider itself may repeat a call id in a later round."""
    takes_turns: bool = False
    """The user speaks first, and a round's results share one user turn."""
    alternates: bool = False
    call_follows_user: bool = False
    one_call_an_entry: bool = False
    continues: Callable[[Mapping[str, Any]], bool] = lambda _: False
    """Whether a body adds to a history that the server holds, and so may open with results."""
    has_provider: bool = True
    """False for a storage format, which holds its own broken histories as they are."""


@dataclass(frozen=True)
class ListFormat:
    """A format with one message an entry."""

    claims: Callable[[Shape], bool]
    read_message: Callable[[Any], Message]
    writer: Writer
    read_fields: Callable[[Document, Session], Session] = lambda _, session: session


@dataclass(frozen=True)
class LogFormat:
    """A record of events, from which the conversation is rebuilt. It is never written."""

    claims: Callable[[Shape], bool]
    read_log: Callable[[Document], Session]


@cache
def adapter(name: str) -> ListFormat | LogFormat:
    if name not in SOURCES:
        raise InputError(f"unknown format {name!r}: use one of {', '.join(SOURCES)}")
    found: ListFormat | LogFormat = import_module(f"{__package__}.adapters.{name.replace('-', '_')}").FORMAT
    return found


def detect(document: Document) -> str:
    shape = Shape(document)
    for name in DETECTION_ORDER:
        if adapter(name).claims(shape):
            return name
    if document.entries:
        raise InputError("not a session in any known format: no entry is a message with a role")
    return "openai"
