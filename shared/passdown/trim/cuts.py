"""Where a session may be cut. Trimming, the window and the handoff's tail all ask here."""

from collections.abc import Sequence

from passdown.formats.pairing import pair_calls
from passdown.messages import Message, Reasoning, ToolCall, ToolResult


def safe_cuts(messages: Sequence[Message]) -> list[int]:
    """Each index, ascending, before which a cut splits no tool round.

    0 is always one. `len(messages)` is one unless the last calls still wait for their results.
    """
    end = len(messages)
    waiting_from = _last_round_start(messages)
    round_ends = [0] * end
    for pair in pair_calls(messages):
        round_end = pair.result_at or (end if pair.call_at >= waiting_from else 0)
        if round_end > round_ends[pair.call_at]:
            round_ends[pair.call_at] = round_end

    cuts = [0]
    open_until = 0
    for at, round_end in enumerate(round_ends, 1):
        if round_end > open_until:
            open_until = round_end
        if at > open_until and (at == end or not _continues(messages[at - 1], messages[at])):
            cuts.append(at)
    return cuts


def _continues(earlier: Message, later: Message) -> bool:
    """Some formats spread one reply over several entries: its reasoning, its prose, each call."""
    if later.role != "assistant":
        return _holds(later, ToolResult)
    if earlier.role != "assistant":
        return False
    return _holds(later, ToolCall) or (bool(earlier.parts) and isinstance(earlier.parts[-1], Reasoning))


def _last_round_start(messages: Sequence[Message]) -> int:
    """Where the closing run of calls and results begins. An unanswered call before it was abandoned."""
    at = len(messages)
    while at and _holds(messages[at - 1], ToolResult):
        at -= 1
    while at and messages[at - 1].role == "assistant":
        at -= 1
    return at


def _holds(message: Message, kind: type) -> bool:
    return kind in map(type, message.parts)
