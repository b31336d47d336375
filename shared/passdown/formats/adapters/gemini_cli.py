"""Gemini CLI session files: one document, or JSON Lines in which a later record updates an earlier one."""

from collections.abc import Iterable
from typing import NamedTuple

from passdown.formats.adapter import LogFormat
from passdown.formats.adapters import gemini
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import arguments, blocks, read_each, seconds, string
from passdown.messages import Media, Message, Reasoning, Session, Text, ToolCall, ToolResult


def _claims(shape: Shape) -> bool:
    return "gemini" in shape.types or "projectHash" in shape.body or "projectHash" in shape.keys


def _read_log(document: Document) -> Session:
    log = _Log()
    read_each(document.entries, log.add)
    return log.session()


class _Turn(NamedTuple):
    record: Item
    messages: list[Message]


class _Log:
    def __init__(self) -> None:
        self._turns: dict[object, _Turn] = {}
        self._replaced: dict[object, _Turn] = {}
        """What a rewritten history left out, as when it was compressed."""

    def add(self, record: Item) -> None:
        if "$rewindTo" in record:
            while record["$rewindTo"] in self._turns:
                self._turns.popitem()
        elif "$patch" in record:
            self._patch(record["$patch"])
        elif "messages" in (fields := record.get("$set", {})):
            before, self._turns = self._turns, {}
            for message in fields["messages"]:
                self.add(message)
            self._replaced |= {id: turn for id, turn in before.items() if id not in self._turns}
        elif "type" in record:
            self._turns[record.get("id") or object()] = _Turn(record, _read_turn(record))

    def session(self) -> Session:
        messages, earlier = _messages(self._turns.values()), _messages(self._replaced.values())
        # Without a summary in their place, the turns were taken back.
        is_compressed = any("<state_snapshot>" in message.text for message in messages)
        return Session(messages, earlier=earlier if is_compressed else ())

    def _patch(self, patch: Item) -> None:
        for update in (patch, *(patch.get("updates") or ())):
            if turn := self._turns.get(update.get("id")):
                results = {call.get("id"): call for call in update.get("toolCalls") or ()}
                calls = [
                    call | results.get(call.get("id"), {}) for call in turn.record.get("toolCalls") or ()
                ]
                content = update.get("content", turn.record.get("content"))
                self.add(turn.record | {"content": content, "toolCalls": calls})
        for id in patch.get("removeIds") or ():
            if id in self._turns:
                self._replaced[id] = self._turns.pop(id)
        for id in patch.get("orderIds") or ():
            if id in self._turns:
                self._turns[id] = self._turns.pop(id)


def _messages(turns: Iterable[_Turn]) -> tuple[Message, ...]:
    return tuple(_without_repeats([message for turn in turns for message in turn.messages]))


def _read_turn(record: Item) -> list[Message]:
    if record["type"] not in ("user", "gemini"):
        return []
    parts, created_at = blocks(record.get("content"), gemini.read_part), seconds(record.get("timestamp"))
    if record["type"] == "user":
        return [Message("user", parts, created_at=created_at)]
    thoughts = [
        Reasoning(f"{string(thought.get('subject'))}\n{string(thought.get('description'))}".strip())
        for thought in record.get("thoughts") or ()
    ]
    recorded = record.get("toolCalls") or ()
    calls = [
        ToolCall(string(call.get("id")), string(call["name"]), arguments(call.get("args")))
        for call in recorded
    ]
    said = [part for part in parts if not (calls and isinstance(part, ToolCall))]
    results = [Message("tool", (_read_result(call),)) for call in recorded if call.get("result")]
    return [Message("assistant", (*thoughts, *said, *calls), created_at=created_at), *results]


def _read_result(call: Item) -> ToolResult:
    parts = blocks(call["result"], gemini.read_part)
    content = [item for part in parts if isinstance(part, ToolResult) for item in part.content]
    content += [part for part in parts if isinstance(part, Text | Media)]
    failed = call.get("status") in ("error", "cancelled")
    return ToolResult(string(call.get("id")), tuple(content), string(call["name"]), failed)


def _without_repeats(messages: list[Message]) -> list[Message]:
    """Some versions record results twice: on the call, and as the user's next turn."""
    answered = {
        result.call_id for message in messages if message.role == "tool" for result in message.results
    }
    return [
        message
        for message in messages
        if message.role == "tool"
        or any(not isinstance(part, ToolResult) or part.call_id not in answered for part in message.parts)
    ]


FORMAT = LogFormat(_claims, _read_log)
