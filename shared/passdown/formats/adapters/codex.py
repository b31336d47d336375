"""Codex logs: Responses items, among events that mirror them for the screen."""

from msgspec.structs import replace

from passdown.formats.adapter import LogFormat
from passdown.formats.adapters import responses
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import either, read_each, seconds, string
from passdown.formats.harness import with_origin
from passdown.formats.origins import mark_origins
from passdown.messages import Message, Origin, Part, Reasoning, Session, Text

_NOT_FOR_THE_MODEL = ("ghost_snapshot",)


def _claims(shape: Shape) -> bool:
    return {"type", "payload"} <= shape.keys or "record_type" in shape.keys


def _read_log(document: Document) -> Session:
    log = _Log()
    read_each(document.entries, log.add)
    return log.session()


class _Log:
    def __init__(self) -> None:
        self._instructions = ""
        self._compacted: list[tuple[list[Message], int]] = []
        """For each compaction: the history before it, and how many messages took its place."""
        self._messages: list[Message] = []
        self._prompts: set[str] = set()

    def add(self, record: Item) -> None:
        kind, payload = record.get("type"), record.get("payload")
        if payload is None:
            # The first versions wrote bare items.
            self._messages += _read_items([record] if kind else [], None)
        elif kind == "response_item":
            self._messages += _read_items([payload], seconds(record.get("timestamp")))
        elif kind == "session_meta":
            given = either(payload, "base_instructions", "instructions")
            self._instructions = (
                string(given.get("text") if isinstance(given, dict) else given) or self._instructions
            )
        elif kind == "compacted":
            self._compact(payload)
        elif kind == "event_msg" and payload.get("type") == "user_message":
            self._prompts.add(string(payload.get("message")).strip())
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            self._roll_back(payload["num_turns"])

    def session(self) -> Session:
        system = (
            [Message("system", (Text(self._instructions),))] if self._instructions and self._messages else []
        )
        messages = (*system, *map(self._checked, self._messages))
        earlier = [self._checked(message) for before, _ in self._compacted for message in before]
        return Session(messages, earlier=tuple(earlier))

    def _compact(self, payload: Item) -> None:
        before = self._messages
        self._messages = _read_items(payload.get("replacement_history") or [], None)
        summary = string(payload.get("message"))
        if summary and not any(summary in message.text for message in self._messages):
            self._messages.append(Message("user", (Text(summary, Origin.SUMMARY),)))
        self._compacted.append((before, len(self._messages)))

    def _roll_back(self, turns: int) -> None:
        while turns > 0 and (self._messages or self._compacted):
            # A compaction is undone along with the turn in which it happened.
            if self._compacted and len(self._messages) == self._compacted[-1][1]:
                self._messages = self._compacted.pop()[0]
                continue
            message = self._checked(self._messages.pop())
            turns -= any(marked.typed for marked in mark_origins([message]))

    def _checked(self, message: Message) -> Message:
        """Codex adds new tags often. Tagged text that no event reports as a prompt is its own."""
        if message.role != "user" or not self._prompts or message.text.strip() in self._prompts:
            return message
        return replace(message, parts=tuple(map(self._checked_part, message.parts)))

    def _checked_part(self, part: Part) -> Part:
        if not isinstance(part, Text) or (text := part.text.strip()) in self._prompts:
            return part
        return Text(part.text, Origin.HARNESS) if text.startswith("<") and text.endswith(">") else part


def _read_items(items: list[Item], created_at: float | None) -> list[Message]:
    messages = [responses.read_message(item) for item in items if item.get("type") not in _NOT_FOR_THE_MODEL]
    return [
        replace(
            with_origin(message, Origin.HARNESS) if message.role == "system" else message,
            created_at=created_at,
        )
        for message in messages
        if any(not isinstance(part, Reasoning) or part.text for part in message.parts)
    ]


FORMAT = LogFormat(_claims, _read_log)
