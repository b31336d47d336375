"""Call ids and tool names that a provider accepts, the same on a call and on its result."""

import hashlib
import re
from collections.abc import Container, Sequence

from msgspec.structs import replace

from passdown.formats.adapter import Writer
from passdown.formats.pairing import Pair, pair_calls
from passdown.formats.repair import is_unedited
from passdown.messages import Message, Part, ToolCall

_ILLEGAL_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")


def legal_name(name: str, writer: Writer) -> str:
    return name if writer.legal_name.fullmatch(name) else _ILLEGAL_IN_NAME.sub("_", name)[:64] or "unknown"


def with_legal_calls(messages: Sequence[Message], format: str, writer: Writer) -> list[Message]:
    # By message, and within it by the old part's identity, since equal parts may need different ids.
    changes: dict[int, dict[int, Part]] = {}
    used: dict[str, int] = {}
    for number, pair in enumerate(pair_calls(messages)):
        is_own = is_unedited(messages[pair.call_at], format)
        is_taken = pair.call.id in used and not (
            is_own and writer.reuses_ids and _is_later_round(messages, used[pair.call.id], pair)
        )
        call = replace(pair.call, name=legal_name(pair.call.name, writer))
        # The formats in which a call may lack an id pair it by name, which holds only while both are as read.
        is_legal = writer.legal_id.fullmatch(call.id) or (not call.id and _is_as_read(messages, pair, format))
        if (call.id and is_taken) or not is_legal:
            call = replace(call, id=_new_id(call, number, used))
        used[call.id] = pair.call_at
        if call != pair.call:
            changes.setdefault(pair.call_at, {})[id(pair.call)] = call
        if pair.result is None or pair.result_at is None:
            continue
        fits = call == pair.call and call.id in ("", pair.result.call_id)
        if not (fits and is_unedited(messages[pair.result_at], format)):
            result = replace(pair.result, call_id=call.id, name=call.name)
            changes.setdefault(pair.result_at, {})[id(pair.result)] = result

    changed = list(messages)
    for at, new in changes.items():
        changed[at] = replace(changed[at], parts=tuple(new.get(id(part), part) for part in changed[at].parts))
    return changed


def _is_later_round(messages: Sequence[Message], earlier: int, pair: Pair) -> bool:
    return any(messages[at].results for at in range(earlier, pair.call_at))


def _is_as_read(messages: Sequence[Message], pair: Pair, format: str) -> bool:
    return all(at is not None and is_unedited(messages[at], format) for at in (pair.call_at, pair.result_at))


def _new_id(call: ToolCall, number: int, used: Container[str]) -> str:
    """Nine letters and digits suit every provider. The same history always gets the same ids."""
    new = f"{number}:{call.id}"
    while (new := "c" + hashlib.sha256(new.encode()).hexdigest()[:8]) in used:
        pass
    return new
