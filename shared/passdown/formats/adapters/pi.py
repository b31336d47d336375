"""pi logs: linear in the first version, a tree in later ones."""

from dataclasses import dataclass

from passdown.formats.adapter import LogFormat
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import arguments, blocks, flag, read_each, seconds, string
from passdown.formats.harness import with_origin
from passdown.messages import (
    Media,
    Message,
    Opaque,
    Origin,
    Part,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
)


@dataclass(slots=True)
class _Entry:
    id: str
    parent: str | None
    """None in a linear log; empty at a tree's root."""
    message: Message | None
    first_kept: int | str | None = None
    """For a compaction: the place or id of the first entry that its summary does not replace."""


def _claims(shape: Shape) -> bool:
    return "session" in shape.types or ("message" in shape.types and "message" in shape.keys)


def _read_log(document: Document) -> Session:
    entries = read_each(document.entries, _read_entry)
    branch = _branch(entries)
    compactions = [at for at in branch if entries[at].first_kept is not None]
    if not compactions:
        return Session(_messages(entries, branch))
    last = compactions[-1]
    first_kept = entries[last].first_kept
    if not isinstance(first_kept, int):
        first_kept = next((at for at in branch if entries[at].id == first_kept), last)
    start = min(first_kept, last)
    kept = [at for at in branch if at >= start and entries[at].first_kept is None]
    replaced = [at for at in branch if at != last and (at < start or entries[at].first_kept is not None)]
    return Session(_messages(entries, [last, *kept]), earlier=_messages(entries, replaced))


def _branch(entries: list[_Entry]) -> list[int]:
    places = {entry.id: at for at, entry in enumerate(entries)}
    branch, at = [], len(entries) - 1
    while at >= 0:
        branch.append(at)
        if (parent := entries[at].parent) == "":
            break
        # File order stands in for a link that is absent, dangles or points forward.
        at = min(places.get(parent, at) if parent else at, at - 1)
    return branch[::-1]


def _messages(entries: list[_Entry], places: list[int]) -> tuple[Message, ...]:
    return tuple(message for at in places if (message := entries[at].message) and message.parts)


def _read_entry(item: Item) -> _Entry:
    entry = _Entry(string(item.get("id")), string(item["parentId"]) if "parentId" in item else None, None)
    match item["type"]:
        case "message":
            entry.message = _read_message(item["message"], seconds(item.get("timestamp")))
        case "custom_message":
            entry.message = _read_message({**item, "role": "custom"}, seconds(item.get("timestamp")))
        case "compaction" | "branch_summary":
            entry.message = Message("user", (Text(string(item["summary"]), Origin.SUMMARY),))
    if item["type"] == "compaction":
        index = item.get("firstKeptEntryIndex")
        entry.first_kept = index if isinstance(index, int) else string(item.get("firstKeptEntryId")) or "?"
    return entry


def _read_message(item: Item, created_at: float | None) -> Message | None:
    match role := item["role"]:
        case "user" | "assistant":
            return Message(role, blocks(item["content"], _read_block), created_at=created_at)
        case "toolResult":
            content, name = blocks(item.get("content"), _read_content), string(item.get("toolName"))
            result = ToolResult(string(item["toolCallId"]), content, name, flag(item.get("isError")))
            return Message("tool", (result,), created_at=created_at)
        case "bashExecution" if not item.get("excludeFromContext"):
            command, output, code = (string(item.get(key)) for key in ("command", "output", "exitCode"))
            ran = f"$ {command}\n{output}\nexit code: {code}"
            text = Text(f"<user_shell_command>\n{ran}\n</user_shell_command>", Origin.HARNESS)
            return Message("user", (text,), created_at=created_at)
        case "bashExecution":
            return None
    message = Message("user", blocks(item.get("content"), _read_content), created_at=created_at)
    return with_origin(message, Origin.HARNESS)


def _read_block(block: Item) -> Part:
    if block["type"] == "toolCall":
        return ToolCall(string(block["id"]), string(block["name"]), arguments(block.get("arguments")))
    if block["type"] == "thinking":
        return Reasoning(string(block.get("thinking")))
    return _read_content(block)


def _read_content(block: Item) -> Text | Media | Opaque:
    if block["type"] == "text":
        return Text(string(block["text"]))
    if block["type"] == "image":
        return Media("image", string(block.get("mimeType")), string(block.get("data")))
    return Opaque("pi", string(block["type"]), block)


FORMAT = LogFormat(_claims, _read_log)
