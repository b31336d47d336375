"""From a session to a provider's request, or back to the caller's own container."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from passdown.errors import InputError
from passdown.formats.adapter import ListFormat, Writer, adapter
from passdown.formats.carrying import carried
from passdown.formats.document import Document, Item, locate, value_at, with_value
from passdown.formats.identifiers import legal_name, with_legal_calls
from passdown.formats.names import TARGETS
from passdown.formats.preamble import SYSTEM_FIELD, system_path
from passdown.formats.reading import ObjectSource, Reading, read
from passdown.formats.repair import arrange, is_unedited, system_apart, without_void_reasoning
from passdown.formats.unmarking import unmarked
from passdown.messages import Message, Session, Text, system_prompt_length

_NOTHING_READ = Reading(None, Document((), {}), ())


def write(session: Session, format: str) -> dict[str, Any]:
    """The request fields of one API, valid even if the session was not.

    Entries that needed no change are shared with what was read, not copied.
    """
    if format not in TARGETS:
        raise InputError(f"cannot write {format!r}: use one of {', '.join(TARGETS)}")
    job = _Writing.of(session, format, in_use=False)
    writer, document = job.writer, job.reading.document
    own_body = document.body if document.path == (writer.list_key,) else {}

    messages = list(session.messages)
    if writer.has_provider or session.format != format:
        messages = job.sendable(messages)
    body, messages = job.place_system(own_body, messages)
    if not own_body or not writer.has_provider:
        tools = tuple(replace(tool, name=legal_name(tool.name, writer)) for tool in session.tools)
        body = {**body, **writer.write_fields(replace(session, messages=tuple(messages), tools=tools))}
    return _with_entries(body, (writer.list_key,), job.entries(messages))


def write_like(session: Session, original: Any) -> Any:
    """The session in the container and the kind of items that `original` has.

    Unedited messages are the caller's own items. Ids and hidden messages stay, and calls at the very end
    may go on waiting for their results. A log cannot be written, so it gives OpenAI chat messages.
    """
    if isinstance(original, Session):
        return session
    if hasattr(original, "to_session"):
        return type(original).from_session(session)
    was_read = session.source is not None and session.source.item.given is original
    model = session if was_read else read(original)
    if not isinstance(adapter(model.format), ListFormat):
        return write(session, "openai")["messages"]

    job = _Writing.of(model, model.format, in_use=True)
    given = locate(job.reading.given)
    body, messages = given.body, job.repaired(session.messages)
    if body:
        body, messages = job.place_system(body, messages)
    items = job.as_given(messages, given)
    if given.path:
        return _with_entries(body, given.path, items)
    return tuple(items) if isinstance(original, tuple) else items


@dataclass(slots=True)
class _Writing:
    format: str
    writer: Writer
    reading: Reading
    in_use: bool
    """The list goes back to the agent whose it is, not to a provider."""

    @classmethod
    def of(cls, session: Session, format: str, *, in_use: bool) -> "_Writing":
        found = adapter(format)
        assert isinstance(found, ListFormat)
        reading = session.source.item if session.source and session.format == format else _NOTHING_READ
        return cls(format, found.writer, reading, in_use)

    def repaired(self, messages: Sequence[Message]) -> list[Message]:
        if not self.writer.has_provider:
            return list(messages)
        return self._without_void_reasoning(self._in_order(self._carried(messages)))

    def sendable(self, messages: list[Message]) -> list[Message]:
        kept = self._carried([message for message in messages if not message.hidden])
        if self.writer.write_system:
            kept = system_apart(kept)
        return self._without_void_reasoning(with_legal_calls(self._in_order(kept), self.format, self.writer))

    def place_system(
        self, body: Mapping[str, Any], messages: list[Message]
    ) -> tuple[Mapping[str, Any], list[Message]]:
        """The body with its system prompt, and the messages that are left for the list."""
        path, length, write_system = (
            system_path(body),
            system_prompt_length(messages),
            self.writer.write_system,
        )
        if path:
            is_kept = length > 0 and is_unedited(messages[0], SYSTEM_FIELD)
            is_sendable = (length == 1 or write_system is None) and path[-1] in self.writer.system_keys
            if is_kept and (self.in_use or is_sendable):
                return body, messages[1:]
            body = with_value(body, path, None)
        elif self.in_use and all(message.source for message in messages[:length]):
            return body, messages
        if write_system is None:
            return body, messages
        parts = [part for message in messages[:length] for part in unmarked(message).parts]
        texts = [part.text for part in parts if isinstance(part, Text) and part.text.strip()]
        return {**body, **write_system(texts)} if texts else body, messages[length:]

    def entries(self, messages: list[Message]) -> list[Item]:
        writer = self.writer
        entries: list[Item] = []
        for message in messages:
            source = message.source
            if source is None or source.format != self.format:
                entries += writer.write_message(unmarked(message), {})
            elif source.parts is message.parts:
                entries.append(writer.annotate(source.item, message))
            else:
                original = source.item if type(source.item) is dict else {}
                entries += writer.write_message(unmarked(message), original)
        return writer.finish(entries, self.reading.document.entries)

    def as_given(self, messages: list[Message], given: Document) -> list[Any]:
        objects = (entry for entry in given.entries if not isinstance(entry, dict | str | tuple | list))
        sample = next(objects, None) or next(iter(given.entries), None)
        own = {
            id(source.item): source.given if type(source) is ObjectSource else source.item
            for message in messages
            if (source := message.source) is not None
        }
        revive = self.writer.revive
        return [
            own[id(entry)] if id(entry) in own else revive(entry, sample) for entry in self.entries(messages)
        ]

    def _carried(self, messages: Sequence[Message]) -> list[Message]:
        kept = []
        for message in messages:
            source = message.source
            if source is not None and source.parts is message.parts:
                is_own = source.format == self.format and (self.in_use or self.writer.is_valid(source.item))
                if is_own or source.format == SYSTEM_FIELD:
                    kept.append(message)
                    continue
            fitted = carried(message, self.writer)
            if fitted.parts:
                kept.append(message if self.in_use and fitted.parts == message.parts else fitted)
        return kept

    def _without_void_reasoning(self, messages: list[Message]) -> list[Message]:
        valid = without_void_reasoning(messages, self.reading.messages)
        # A reply that held nothing else is gone, and its neighbours may now have to merge.
        return valid if len(valid) == len(messages) else self._in_order(valid)

    def _in_order(self, messages: list[Message]) -> list[Message]:
        answers = []
        if self.writer.continues(self.reading.document.body):
            answers = list(takewhile(lambda message: message.role in ("system", "tool"), messages))
        return answers + arrange(messages[len(answers) :], self.format, self.writer, in_use=self.in_use)


def _with_entries(body: Mapping[str, Any], path: tuple[str, ...], entries: list[Any]) -> Item:
    lone_prompt = value_at(body, path)
    is_unchanged = len(entries) == 1 and entries[0] is lone_prompt
    return with_value(body, path, lone_prompt if is_unchanged else entries)
