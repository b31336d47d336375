"""Which result answers which call."""

from collections import deque
from collections.abc import Sequence

import msgspec

from passdown.messages import Message, ToolCall, ToolResult


class Pair(msgspec.Struct):
    call: ToolCall
    call_at: int
    result: ToolResult | None = None
    result_at: int | None = None


def pair_calls(messages: Sequence[Message]) -> list[Pair]:
    """Every call in order, with its result. A result in no pair is an orphan.

    Ids are reused, so an id means its latest open call. Where either side has no id, a result
    answers the first open call of its name in the latest round.
    """
    pairs: list[Pair] = []
    by_id: dict[str, Pair] = {}
    round_start, opened_at, round_at = 0, 0, -1
    in_order: _InOrder | None = None
    for at, message in enumerate(messages):
        if message.role == "assistant":
            if round_at != at - 1:
                round_start, opened_at = len(pairs), at
            round_at, in_order = at, None
            for part in message.parts:
                if type(part) is ToolCall:
                    pairs.append(Pair(part, at))
                    twin = by_id.get(part.id)
                    if part.id and (twin is None or twin.call_at < opened_at):
                        by_id[part.id] = pairs[-1]
            continue
        for part in message.parts:
            if type(part) is ToolResult:
                pair = by_id.pop(part.call_id, None)
                if pair is None or pair.result is not None:
                    in_order = in_order or _InOrder(pairs[round_start:])
                    pair = in_order.take(part)
                if pair is not None:
                    pair.result, pair.result_at = part, at
    return pairs


class _InOrder:
    """One round's calls, for results that no id of their own leads to."""

    def __init__(self, pairs: list[Pair]) -> None:
        # Keyed by (id, name), where None stands for any.
        self._queues: dict[tuple[str | None, str | None], deque[Pair]] = {}
        for pair in pairs:
            id, name = pair.call.id, pair.call.name
            for key in ((id, name), (id, None), (None, name), (None, None)):
                self._queues.setdefault(key, deque()).append(pair)

    def take(self, result: ToolResult) -> Pair | None:
        if not result.call_id:
            return self._first_open(None, result.name or None)
        return self._first_open(result.call_id, None) or self._first_open("", result.name or None)

    def _first_open(self, id: str | None, name: str | None) -> Pair | None:
        queue = self._queues.get((id, name))
        while queue:
            if (pair := queue.popleft()).result is None:
                return pair
        return None
