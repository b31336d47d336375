"""The Agent Trajectory Interchange Format: each step holds a reply, its calls and their results."""

from itertools import pairwise

from msgspec.structs import replace

from passdown.formats.adapter import LogFormat
from passdown.formats.document import Document, Item, Shape, value_at
from passdown.formats.fields import arguments, blocks, flag, read_each, role_of, seconds, string
from passdown.messages import Media, Message, Origin, Part, Reasoning, Session, Text, ToolCall, ToolResult


def _claims(shape: Shape) -> bool:
    return shape.list_key == "steps" or {"step_id", "source"} <= shape.keys


def _read_log(document: Document) -> Session:
    steps = read_each(document.entries, _read_step)
    messages = [message for step in steps for message in step]
    return Session(tuple(message for message in _without_repeated_reasoning(messages) if message.parts))


def _read_step(step: Item) -> list[Message]:
    if value_at(step, ("extra", "is_sidechain")):
        return []
    role = role_of(step["source"], {"agent": "assistant"})
    thought = string(step.get("reasoning_content"))
    calls = [
        ToolCall(
            string(call["tool_call_id"]), string(call["function_name"]), arguments(call.get("arguments"))
        )
        for call in step.get("tool_calls") or ()
    ]
    parts: list[Part] = [
        *[Reasoning(thought)] * bool(thought),
        *blocks(step.get("message"), _read_block),
        *calls,
    ]
    # One exporter fills the message of a step that only makes a call.
    if calls and step.get("message") == f"Executed {calls[0].name} {calls[0].id}":
        parts = [part for part in parts if not isinstance(part, Text)]
    failed = flag(value_at(step, ("extra", "tool_result_is_error")))
    results = [
        _read_result(result, bool(calls), failed)
        for result in value_at(step, ("observation", "results")) or ()
    ]
    return [Message(role, tuple(parts), created_at=seconds(step.get("timestamp"))), *results]


def _read_result(result: Item, has_calls: bool, failed: bool | None) -> Message:
    content = blocks(result.get("content"), _read_block)
    if has_calls:
        return Message("tool", (ToolResult(string(result.get("source_call_id")), content, is_error=failed),))
    return Message(
        "user", tuple(Text(part.text, Origin.OUTPUT) if isinstance(part, Text) else part for part in content)
    )


def _read_block(block: Item) -> Text | Media:
    if block["type"] == "text":
        return Text(string(block["text"]))
    source = block["source"]
    return Media("image", string(source.get("media_type")), name=string(source.get("path")))


def _without_repeated_reasoning(messages: list[Message]) -> list[Message]:
    """A reply that is recorded as several steps carries its reasoning in each."""
    replies = [at for at, message in enumerate(messages) if message.role == "assistant" and message.parts]
    kept = list(messages)
    for before, at in pairwise(replies):
        first, *rest = messages[at].parts
        if isinstance(first, Reasoning) and first == messages[before].parts[0]:
            kept[at] = replace(messages[at], parts=tuple(rest))
    return kept


FORMAT = LogFormat(_claims, _read_log)
