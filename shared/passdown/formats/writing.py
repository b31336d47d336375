"""From a session to a provider's request, or back to the caller's own container."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from passdown.errors import InputError
from passdown.formats.adapter import ListFormat, Writer, adapter
from passdown.formats.carrying import carried, rejoined
from passdown.formats.document import Document, Item, locate, value_at, with_value
from passdown.formats.names import TARGETS
from passdown.formats.preamble import SYSTEM_FIELD, system_path
from passdown.formats.reading import ObjectSource, Reading, read
from passdown.formats.repair import (
    arrange,
    is_unedited,
    legal_name,
    system_apart,
    with_legal_calls,
    without_void_reasoning,
)
from passdown.messages import Message, Session, Text, system_prompt_length


def write(session: Session, format: str) -> dict[str, Any]:
    """The request fields of one API, valid even if the session was not.

    Entries that needed no change are shared with what was read, not copied.
    """
    found = adapter(format) if format in TARGETS else None
    if not isinstance(found, ListFormat):
        raise InputError(f"cannot write {format!r}: use one of {', '.join(TARGETS)}")
    writer = found.writer
    reading = _reading(session) if session.format == format else None
    document = reading.document if reading else Document((), {})
    if document.path != (writer.list_key,):
        document = Document(document.entries, {}, (writer.list_key,))

    messages = list(session.messages)
    if writer.has_provider or session.format != format:
        messages = _sendable(messages, format, writer)
        messages = _arranged(messages, format, writer, reading, in_use=False)
    body, messages = _place_system(document.body, messages, writer)
    entries = _entries(messages, format, writer, document.entries)
    if not document.body or not writer.has_provider:
        tools = tuple(replace(tool, name=legal_name(tool.name, writer)) for tool in session.tools)
        body = {**body, **writer.write_fields(replace(session, messages=tuple(messages), tools=tools))}
    return _with_entries(body, document, entries)


def write_like(session: Session, original: Any) -> Any:
    """The session in the container and the kind of items that `original` has.

    Unedited messages are the caller's own items. Ids and hidden messages stay, and calls at the very end
    may go on waiting for their results. A log cannot be written, so it gives OpenAI chat messages.
    """
    if isinstance(original, Session):
        return session
    if hasattr(original, "to_session"):
        return type(original).from_session(session)
    reading, format = _reading(session), session.format
    if reading is None or reading.given is not original:
        as_read = read(original)
        reading, format = _reading(as_read), as_read.format
    found = adapter(format)
    if reading is None or not isinstance(found, ListFormat) or not isinstance(original, Mapping | Sequence):
        return write(session, "openai")["messages"]

    writer, given = found.writer, locate(original)
    messages = [
        message
        if is_unedited(message, format) or is_unedited(message, SYSTEM_FIELD)
        else carried(message, writer)
        for message in session.messages
    ]
    if writer.has_provider:
        messages = _arranged(messages, format, writer, reading, in_use=True)
    body, messages = (
        _place_system(given.body, messages, writer, in_use=True) if given.body else ({}, messages)
    )
    entries = _entries(messages, format, writer, reading.document.entries)
    items = _as_given(entries, messages, writer, given)
    if given.path:
        return _with_entries(body, given, items)
    return tuple(items) if isinstance(original, tuple) else items


def _reading(session: Session) -> Reading | None:
    return session.source.item if session.source else None


def _sendable(messages: list[Message], format: str, writer: Writer) -> list[Message]:
    kept = []
    for message in messages:
        if message.hidden:
            continue
        is_own = message.source and is_unedited(message, format) and writer.is_valid(message.source.item)
        if is_own or is_unedited(message, SYSTEM_FIELD) or (message := carried(message, writer)).parts:
            kept.append(message)
    return with_legal_calls(system_apart(kept) if writer.write_system else kept, format, writer)


def _arranged(
    messages: list[Message], format: str, writer: Writer, reading: Reading | None, *, in_use: bool
) -> list[Message]:
    arranged = arrange(messages, format, writer, in_use=in_use)
    valid = without_void_reasoning(arranged, reading.messages if reading else ())
    return arranged if valid is arranged else arrange(valid, format, writer, in_use=in_use)


def _place_system(
    body: Mapping[str, Any], messages: list[Message], writer: Writer, *, in_use: bool = False
) -> tuple[Mapping[str, Any], list[Message]]:
    """The body with its system prompt, and the messages that are left for the list."""
    path, length = system_path(body), system_prompt_length(messages)
    if path:
        is_kept = length > 0 and is_unedited(messages[0], SYSTEM_FIELD)
        is_alone = length == 1 or writer.write_system is None
        if is_kept and (in_use or (is_alone and path[-1] in writer.system_keys)):
            return body, messages[1:]
        body = with_value(body, path, None)
    elif in_use and all(message.source for message in messages[:length]):
        return body, messages
    if writer.write_system is None:
        return body, messages
    parts = [part for message in messages[:length] for part in rejoined(message).parts]
    texts = [part.text for part in parts if isinstance(part, Text) and part.text.strip()]
    return {**body, **writer.write_system(texts)} if texts else body, messages[length:]


def _entries(messages: list[Message], format: str, writer: Writer, as_read: Sequence[Any]) -> list[Item]:
    entries: list[Item] = []
    for message in messages:
        source = message.source
        if source is None or source.format != format:
            entries += writer.write_message(rejoined(message), {})
        elif source.parts is message.parts:
            entries.append(writer.annotate(source.item, message))
        else:
            entries += writer.write_message(
                rejoined(message), source.item if type(source.item) is dict else {}
            )
    return writer.finish(entries, as_read)


def _as_given(entries: list[Item], messages: list[Message], writer: Writer, given: Document) -> list[Any]:
    sample = next((entry for entry in given.entries if not isinstance(entry, dict | str | tuple)), None)
    sample = sample or next(iter(given.entries), None)
    own = {
        id(source.item): source.given if type(source) is ObjectSource else source.item
        for message in messages
        if (source := message.source) is not None
    }
    return [own[id(entry)] if id(entry) in own else writer.revive(entry, sample) for entry in entries]


def _with_entries(body: Mapping[str, Any], document: Document, entries: list[Any]) -> Item:
    lone_prompt = value_at(body, document.path)
    is_unchanged = len(entries) == 1 and entries[0] is lone_prompt
    return with_value(body, document.path, lone_prompt if is_unchanged else entries)
