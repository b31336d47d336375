"""Claude Code logs: a tree of records, of which the agent last had one branch."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from passdown.formats.adapter import LogFormat
from passdown.formats.adapters import anthropic
from passdown.formats.document import Document, Item, Shape
from passdown.formats.fields import blocks, read_each, seconds, string
from passdown.formats.harness import with_origin
from passdown.formats.rounds import merged
from passdown.messages import Message, Origin, Session

_PREVIOUS = "?"
"""A parent that names no record, so that file order stands in."""


@dataclass(slots=True, eq=False)
class _Record:
    kind: str
    """`user`, `assistant`, `summary`, `boundary`, `queued`, a queue operation, or empty."""
    uuid: str
    parent: str
    is_sidechain: bool
    message: Message | None = None
    kept: "_Kept | None" = None


class _Kept(NamedTuple):
    """The records that a compaction left whole. They stay where they were in the file."""

    first: str
    last: str
    anchor: str
    """The record that they now follow."""


def _claims(shape: Shape) -> bool:
    has_turns = "message" in shape.keys and bool(shape.types & {"user", "assistant"})
    return (
        has_turns or bool(shape.keys & {"parentUuid", "leafUuid"}) or "file-history-snapshot" in shape.types
    )


def _read_log(document: Document) -> Session:
    records = _main_thread(read_each(document.entries, _read_record))
    _link_compactions(records)
    live = _live(records)
    resent = _resent(records)
    conversation = _Conversation()
    is_live = True
    shown = []
    for record in records:
        if record.kind in ("user", "assistant", "summary", "boundary"):
            is_live = record in live
        if is_live and record not in resent:
            shown.append(record)
    for record in _with_kept_in_place(shown):
        conversation.add(record)
    return conversation.session()


def _read_record(item: Item) -> _Record:
    kind, message = string(item.get("type")), None
    if kind in ("user", "assistant") and item["message"].get("model") != "<synthetic>":
        message = _read_turn(item)
        kind = "summary" if item.get("isCompactSummary") else kind
    elif kind == "attachment" and item["attachment"].get("type") == "queued_command":
        kind, message = "queued", _prompt(item["attachment"].get("prompt"), item["attachment"])
    elif kind == "queue-operation":
        kind, message = string(item.get("operation")), _prompt(item.get("content"), item)
    else:
        kind = "boundary" if item.get("subtype") == "compact_boundary" else ""
    # Without a parent field, as in the command's streamed output, a record follows the one before.
    parent = string(item.get("parentUuid", _PREVIOUS) or item.get("logicalParentUuid"))
    is_sidechain = bool(item.get("isSidechain") or item.get("parent_tool_use_id"))
    kept = _read_kept(item.get("compactMetadata") or {}) if kind == "boundary" else None
    return _Record(kind, string(item.get("uuid")), parent, is_sidechain, message, kept)


def _read_kept(metadata: Item) -> _Kept | None:
    if span := metadata.get("preservedSegment"):
        return _Kept(*(string(span.get(key)) for key in ("headUuid", "tailUuid", "anchorUuid")))
    listed = metadata.get("preservedMessages") or {}
    if uuids := listed.get("uuids"):
        return _Kept(string(uuids[0]), string(uuids[-1]), string(listed.get("anchorUuid")))
    return None


def _read_turn(item: Item) -> Message:
    turn = item["message"]
    if item["type"] == "user":
        return _prompt(turn["content"], item)
    parts = blocks(turn["content"], anthropic.read_block)
    return Message("assistant", parts, string(turn.get("id")), created_at=seconds(item.get("timestamp")))


def _prompt(content: object, item: Item) -> Message:
    parts = blocks(content, anthropic.read_block)
    message = Message("user", parts, created_at=seconds(item.get("timestamp")))
    if item.get("isCompactSummary"):
        return with_origin(message, Origin.SUMMARY)
    # A subagent's prompt is its parent agent's.
    is_harness = (
        item.get("isMeta") or item.get("isSidechain") or item.get("commandMode") == "task-notification"
    )
    return with_origin(message, Origin.HARNESS) if is_harness else message


def _main_thread(records: list[_Record]) -> list[_Record]:
    """Without subagents, unless the file is one's own, and without the copies that resuming appends."""
    has_main = any(record.kind in ("user", "assistant") and not record.is_sidechain for record in records)
    unique: dict[object, _Record] = {}
    for record in records:
        if not (has_main and record.is_sidechain):
            unique.setdefault(record.uuid or record, record)
    return list(unique.values())


def _link_compactions(records: Sequence[_Record]) -> None:
    """Links around kept records may skip them, or skip the summary. File order passes through both."""
    tail = None
    for record in records:
        if record.kept:
            tail, record.parent = record.kept.last, _PREVIOUS
        elif record.uuid and record.parent == tail:
            tail, record.parent = None, _PREVIOUS


def _with_kept_in_place(records: list[_Record]) -> list[_Record]:
    """Move what the last compaction kept to where the agent then had it."""
    boundary = max((at for at, record in enumerate(records) if record.kind == "boundary"), default=None)
    if boundary is None or not (kept := records[boundary].kept):
        return records
    places = {record.uuid: at for at, record in enumerate(records) if record.uuid}
    start, end = places.get(kept.first, boundary), min(places.get(kept.last, boundary) + 1, boundary)
    after = max(places.get(kept.anchor, boundary), boundary) + 1
    if start >= end:
        return records
    return records[:start] + records[end:after] + records[start:end] + records[after:]


def _live(records: Sequence[_Record]) -> set[_Record]:
    """The last turn's ancestors, and the parts of their tool rounds that hang off to the side."""
    live = _ancestors([record for record in records if record.uuid or record.kind in ("user", "assistant")])
    turns = [(record, record.message) for record in records if record.message]
    replies = {message.id for record, message in turns if record in live and message.id}
    answered = {result.call_id for record, message in turns if record in live for result in message.results}
    calls: set[str] = set()
    recovered: set[str] = set()
    for record, message in turns:
        is_answer = any(
            result.call_id in calls and result.call_id not in answered for result in message.results
        )
        is_aside = (
            record.kind == "user" and record.parent in recovered and not (message.results or message.typed)
        )
        if record not in live and (message.id in replies or is_answer or is_aside):
            live.add(record)
            recovered.add(record.uuid)
            answered.update(result.call_id for result in message.results)
        if record in live:
            calls.update(call.id for call in message.calls)
    return live


def _ancestors(nodes: list[_Record]) -> set[_Record]:
    places = {record.uuid: at for at, record in enumerate(nodes)}
    at = max(
        (at for at, record in enumerate(nodes) if record.kind in ("user", "assistant", "summary")), default=-1
    )
    found: set[_Record] = set()
    while at >= 0:
        record = nodes[at]
        found.add(record)
        if not record.parent and record.kind not in ("boundary", "summary"):
            break
        parent = places.get(record.parent) if record.parent else None
        # Links dangle, above all across a compaction. Then file order is all there is.
        if parent is None or nodes[parent] in found:
            parent = at - 1
            while parent >= 0 and nodes[parent] in found:
                parent -= 1
        at = parent
    return found


def _resent(records: Sequence[_Record]) -> set[_Record]:
    """Queued prompts that were taken back, or that the log records again on delivery."""
    resent: set[_Record] = set()
    waiting: deque[_Record] = deque()
    by_text: dict[str, _Record] = {}
    removed: set[_Record] = set()
    for record in records:
        text = record.message.text.strip() if record.message and record.kind != "assistant" else ""
        if record.kind == "enqueue":
            waiting.append(record)
            by_text[text] = record
        elif record.kind == "popAll":
            resent.update(waiting)
            waiting.clear()
        elif record.kind == "dequeue" and waiting:
            waiting.popleft()
        elif record.kind == "remove" and waiting:
            # A removed prompt went to the agent in mid-turn, and comes again only as an attachment.
            removed.add(waiting.popleft())
        elif record.kind in ("user", "queued") and by_text:
            for piece in {text, *text.split("\n")} & by_text.keys():
                if record.kind == "queued" or by_text[piece] not in removed:
                    resent.add(by_text.pop(piece))
    return resent


class _Conversation:
    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._queued: list[Message] = []
        self._compacted = 0
        self._awaits_summary = False
        self._reply: list[Message] = []
        self._reply_at = 0

    def add(self, record: _Record) -> None:
        message = record.message
        if record.kind in ("boundary", "summary"):
            self._end_round()
            # What stands between a boundary and its summary was kept.
            if record.kind == "boundary" or not self._awaits_summary:
                self._compacted = len(self._messages)
            self._awaits_summary = record.kind == "boundary"
        if message is None or not message.parts:
            return
        if record.kind in ("enqueue", "queued"):
            self._queued.append(message)
        elif record.kind == "assistant":
            self._add_reply(message)
        elif record.kind in ("user", "summary"):
            if message.typed and not message.results:
                self._end_round()
            self._messages.append(message)

    def session(self) -> Session:
        self._end_round()
        messages = tuple(self._messages)
        return Session(messages[self._compacted :], earlier=messages[: self._compacted])

    def _add_reply(self, message: Message) -> None:
        """One reply is streamed as several records, between which results may already arrive."""
        if not (self._reply and message.id and message.id == self._reply[0].id):
            self._end_round()
            self._reply_at = len(self._messages)
            self._messages.append(message)
        self._reply.append(message)

    def _end_round(self) -> None:
        if self._reply:
            self._messages[self._reply_at] = merged(self._reply)
        self._messages += self._queued
        self._reply, self._queued = [], []


FORMAT = LogFormat(_claims, _read_log)
