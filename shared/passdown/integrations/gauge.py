"""How full the context window is."""

import json
from collections.abc import Sequence
from typing import Any

from passdown.messages import Session, system_prompt_length
from passdown.tokens import count_messages, count_text, count_tools
from passdown.trim.meter import Meter

# Beyond this, a gap between two counts is something unseen in the request, not a different tokenizer.
_STEEPEST_RATE = 1.5


class Gauge:
    """Passdown's own count, raised to what the provider reports. It is never lowered: some report too few."""

    def __init__(self) -> None:
        self._meter = Meter()
        self._tools = 0
        self._sent = 0
        self._counted = self._reported = 0

    def count_tools(self, tools: Sequence[Any]) -> None:
        self._tools = count_text(json.dumps(tools, ensure_ascii=False, default=str)) if tools else 0

    def size(self, messages: Any) -> int:
        """The request's size. The next report is taken to be about these messages."""
        self._sent = self._meter.count(messages) + self._tools
        return self._corrected(self._sent)

    def report(self, tokens: int) -> None:
        if tokens and self._sent:
            self._counted, self._reported = self._sent, max(tokens, self._sent)

    def fixed(self, session: Session) -> int:
        """The part of the request that no handoff can shrink."""
        system = session.messages[: system_prompt_length(session.messages)]
        return self._corrected(count_messages(system) + count_tools(session.tools) + self._tools)

    def uncorrected(self, size: int) -> int:
        """The count of messages, by Passdown's tokenizer, that would make a request of this size."""
        change = size - self._reported
        return self._counted + int(change / self._rate(change)) - self._tools

    def _corrected(self, count: int) -> int:
        change = count - self._counted
        return self._reported + int(change * self._rate(change))

    def _rate(self, change: int) -> float:
        """Growth is charged at the provider's rate and shrinking credited at par, which errs safely."""
        return min(self._reported / self._counted, _STEEPEST_RATE) if change > 0 and self._counted else 1
