"""Gemini CLI session files: one document, or JSON Lines in which a later record updates an earlier one."""

from passdown.formats.adapter import LogFormat
from passdown.formats.adapters import gemini
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import arguments, blocks, read_each, seconds, string
from passdown.messages import Media, Message, Reasoning, Session, Text, ToolCall, ToolResult


def _claims(shape: Shape) -> bool:
    return "gemini" in shape.types or "projectHash" in shape.body or "projectHash" in shape.keys


def _read_log(document: Document) -> Session:
    turns: dict[object, list[Message]] = {}

    def add(record: Item) -> None:
        if "$rewindTo" in record:
            while record["$rewindTo"] in turns:
                turns.popitem()
        elif "messages" in (fields := record.get("$set", {})):
            turns.clear()
            for message in fields["messages"]:
                add(message)
        elif "type" in record:
            turns[record.get("id") or object()] = _read_turn(record)

    read_each(document.entries, add)
    return Session(tuple(_without_repeats([message for turn in turns.values() for message in turn])))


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
