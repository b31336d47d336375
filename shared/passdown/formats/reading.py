"""From a file, bytes or the caller's own objects to a session."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from passdown.errors import InputError
from passdown.formats.adapter import ListFormat, LogFormat, adapter, detect
from passdown.formats.decoding import decode
from passdown.formats.document import LIST_PATHS, Document, locate, value_at
from passdown.formats.fields import MALFORMED, EntryError, describe, read_each
from passdown.formats.limits import MAX_BYTES, check_count
from passdown.formats.origins import mark_origins
from passdown.formats.plain import as_plain
from passdown.formats.preamble import read_system, read_tools
from passdown.messages import Message, Session, Source


@dataclass(slots=True)
class Reading:
    """The `Source.item` of a session."""

    given: Any
    document: Document
    messages: tuple[Message, ...]


class ObjectSource(Source):
    """The source of a message that had to be made plain before it could be read."""

    __slots__ = ("given",)
    given: Any


def load(path: str | os.PathLike[str], format: str | None = None) -> Session:
    """Read a file. Every error names it."""
    try:
        with Path(path).open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), format)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def parse(data: bytes, format: str | None = None) -> Session:
    """Read JSON or JSON Lines."""
    values, lines = decode(data)
    is_document = len(values) == 1 and not _is_record(values[0])
    if len(values) > 1 and all(isinstance(value, list) or _holds_list(value) for value in values):
        raise InputError(f"line {lines[1]}: a second session starts here; give each a file of its own")
    try:
        session = read(values[0] if is_document else values, format)
    except EntryError as error:
        place = f"message {error.at + 1}" if is_document else f"line {lines[error.at]}"
        raise InputError(f"{place}: {error.problem}") from error
    if not session.messages:
        raise InputError("the session has no messages")
    return session


def read(source: Any, format: str | None = None) -> Session:
    """Read a list of messages or a request body, as dictionaries or as an SDK's own objects."""
    if isinstance(source, Session):
        return source
    if hasattr(source, "to_session"):
        return read(source.to_session())
    if isinstance(source, os.PathLike):
        return load(source, format)
    given = locate(source)
    check_count(len(given.entries))
    plain = as_plain(source)
    document = given if plain is source else locate(plain)
    name = format or detect(document)
    found = adapter(name)
    try:
        if isinstance(found, LogFormat):
            session = _read_log(found, document)
        else:
            session = _read_list(found, name, document, given)
        tools = read_tools(document.body) if document.body else ()
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"outside the messages: {describe(error)}") from error
    reading = Reading(source, document, session.messages)
    return replace(session, format=name, tools=tools, source=Source(name, reading))


def _read_log(format: LogFormat, document: Document) -> Session:
    session = format.read_log(document)
    check_count(len(session.history))
    history, cut = tuple(mark_origins(session.history)), len(session.earlier)
    return Session(history[cut:], earlier=history[:cut])


def _read_list(format: ListFormat, name: str, document: Document, given: Document) -> Session:
    marked = mark_origins(read_each(document.entries, format.read_message))
    messages = [
        replace(message, source=Source(name, entry, message.parts))
        if entry is own
        else replace(message, source=_object_source(name, entry, message, own))
        for message, entry, own in zip(marked, document.entries, given.entries, strict=True)
    ]
    system = read_system(document.body) if document.body else ()
    return format.read_fields(document, Session((*system, *messages)))


def _object_source(name: str, entry: Any, message: Message, given: Any) -> Source:
    source = ObjectSource(name, entry, message.parts)
    source.given = given
    return source


def _holds_list(value: Any) -> bool:
    return any(isinstance(value_at(value, path), list) for path in LIST_PATHS)


def _is_record(value: Any) -> bool:
    """A file of one line may be a log that has only begun."""
    return isinstance(value, dict) and ("role" in value or "type" in value) and not _holds_list(value)
