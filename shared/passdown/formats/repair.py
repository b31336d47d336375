"""Making a history obey a provider's rules. What already does is left as the same objects."""

import hashlib
import re
from collections.abc import Sequence

from msgspec.structs import replace

from passdown.formats import notes
from passdown.formats.adapter import Writer
from passdown.formats.pairing import pair_calls
from passdown.formats.rounds import complete_rounds, merged
from passdown.messages import Message, Origin, Part, Reasoning, Text, ToolCall, ToolResult

# Their signatures cover all that came before, so an earlier change voids them.
_BOUND_ISSUERS = ("anthropic", "bedrock")
_ILLEGAL_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")


def is_unedited(message: Message, format: str) -> bool:
    source = message.source
    return source is not None and source.parts is message.parts and source.format == format


def arrange(messages: Sequence[Message], format: str, writer: Writer, *, in_use: bool) -> list[Message]:
    """Put calls, results and turns in order. A history `in_use` may be awaiting its last results."""
    arranged = complete_rounds(messages, writer, may_end_open=in_use)
    if not writer.takes_turns:
        return arranged
    first = next((at for at, message in enumerate(arranged) if message.role != "system"), None)
    if first is not None and arranged[first].role == "assistant":
        arranged.insert(first, Message("user", (notes.OPENING,)))
    turns: list[list[Message]] = []
    for message in arranged:
        if turns and _shares_turn(turns[-1][-1], message, format, writer):
            turns[-1].append(message)
        else:
            turns.append([message])
    return [merged(turn) for turn in turns]


def _shares_turn(before: Message, message: Message, format: str, writer: Writer) -> bool:
    if (before.role == "assistant") != (message.role == "assistant") or "system" in (
        before.role,
        message.role,
    ):
        return False
    if writer.alternates or (writer.call_follows_user and message.calls):
        return True
    return not is_unedited(before, format) and not is_unedited(message, format)


def without_void_reasoning(messages: list[Message], as_read: Sequence[Message]) -> list[Message]:
    """The same list if there is none."""
    intact = 0
    for message, original in zip(messages, as_read, strict=False):
        if message.parts is not original.parts:
            break
        intact += 1
    if not any(_is_bound(part) for message in messages[intact:] for part in message.parts):
        return messages
    kept = messages[:intact]
    for message in messages[intact:]:
        parts = tuple([part for part in message.parts if not _is_bound(part)])
        if len(parts) == len(message.parts):
            kept.append(message)
        elif parts:
            kept.append(replace(message, parts=parts))
    return kept


def _is_bound(part: Part) -> bool:
    return type(part) is Reasoning and part.issuer in _BOUND_ISSUERS


def system_apart(messages: Sequence[Message]) -> list[Message]:
    """For APIs with one system prompt: later instructions join it, and a harness's remarks stay in place."""
    system: list[Message] = []
    rest: list[Message] = []
    for message in messages:
        if message.role != "system":
            rest.append(message)
        elif rest and all(isinstance(part, Text) and part.origin is Origin.HARNESS for part in message.parts):
            rest.append(replace(message, role="user", source=None))
        else:
            system.append(message)
    return [*system, *(rest or [Message("user", (notes.OPENING,))])]


def legal_name(name: str, writer: Writer) -> str:
    return name if writer.legal_name.fullmatch(name) else _ILLEGAL_IN_NAME.sub("_", name)[:64] or "unknown"


def with_legal_calls(messages: Sequence[Message], format: str, writer: Writer) -> list[Message]:
    """Legal, unique ids and legal names, the same on a call and on its result."""
    calls: dict[int, list[ToolCall]] = {}
    results: dict[tuple[int | None, int], list[ToolResult]] = {}
    used: dict[str, int] = {}
    for number, pair in enumerate(pair_calls(messages)):
        call, own = pair.call, is_unedited(messages[pair.call_at], format)
        repeated = call.id in used and not (own and writer.reuses_ids and used[call.id] < pair.call_at - 1)
        if (call.id or not own) and (repeated or not writer.legal_id.fullmatch(call.id)):
            call = replace(call, id=_new_id(call.id, number))
        call = replace(call, name=legal_name(call.name, writer))
        used[call.id] = pair.call_at
        calls.setdefault(pair.call_at, []).append(call)
        if (result := pair.result) is not None and pair.result_at is not None:
            answers_as_is = is_unedited(messages[pair.result_at], format) and call == pair.call
            if not answers_as_is or (call.id and result.call_id != call.id):
                result = replace(result, call_id=call.id, name=call.name)
            results.setdefault((pair.result_at, id(pair.result)), []).append(result)

    def renamed(at: int, message: Message) -> Message:
        new_calls = iter(calls.get(at, ()))
        parts = tuple(
            next(new_calls, part)
            if isinstance(part, ToolCall)
            else (results.get((at, id(part))) or [part]).pop(0)
            for part in message.parts
        )
        return message if parts == message.parts else replace(message, parts=parts)

    return [renamed(at, message) for at, message in enumerate(messages)]


def _new_id(old: str, number: int) -> str:
    """Nine letters and digits suit every provider. The same history always gets the same ids."""
    return "c" + hashlib.sha256(f"{number}:{old}".encode()).hexdigest()[:3] + f"{number:05x}"
