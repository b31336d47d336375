"""Making a history obey a provider's rules. What already does is left as the same objects."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from passdown.formats import notes
from passdown.formats.adapter import Writer
from passdown.formats.rounds import complete_rounds, merged
from passdown.messages import Message, Origin, Part, Reasoning, Text

# Their signatures cover all that came before, so an earlier change voids them.
_BOUND_ISSUERS = ("anthropic", "bedrock")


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
    sides = groupby(arranged, lambda message: "user" if message.role == "tool" else message.role)
    return [turn for _, side in sides for turn in _turns(list(side), format, writer)]


def _turns(side: list[Message], format: str, writer: Writer) -> list[Message]:
    """Neighbours of one role. The caller's own stay apart wherever the provider allows it."""
    if len(side) == 1 or side[0].role == "system":
        return side
    if writer.alternates or (writer.call_follows_user and side[-1].calls):
        return [merged(side)]
    runs = groupby(side, lambda message: is_unedited(message, format))
    return [turn for is_own, run in runs for turn in (run if is_own else [merged(list(run))])]


def without_void_reasoning(messages: list[Message], as_read: Sequence[Message]) -> list[Message]:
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
    if system and not rest:
        rest.append(Message("user", (notes.OPENING,)))
    return system + rest
