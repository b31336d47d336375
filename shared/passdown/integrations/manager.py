"""Keeping an agent's session inside its context window, without making the agent wait."""

import logging
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias, TypeVar

from passdown import formats
from passdown.errors import BudgetError, SessionChangedError
from passdown.handoff.result import Handoff
from passdown.integrations.emergency import make_room, unread_from
from passdown.integrations.errand import Errand
from passdown.integrations.gauge import Gauge
from passdown.integrations.memory import Memory
from passdown.integrations.policy import Policy
from passdown.integrations.usage import input_tokens
from passdown.jobs.client import Client
from passdown.jobs.models import checked_options
from passdown.tokens import count_text
from passdown.trim.overflow import is_overflow

log = logging.getLogger("passdown")

_Messages = TypeVar("_Messages")
Reason: TypeAlias = Literal["ready", "limit", "overflow", "queue"]

_WHY = {
    "limit": "the limit came before a worker's handoff",
    "overflow": "the model found the request too long",
}


@dataclass(frozen=True)
class Swap:
    handoff: Handoff
    reason: Reason
    """`ready`: a worker delivered it. Otherwise why it was built locally."""
    tokens_before: int
    tokens_after: int


class SessionManager:
    """Looks after one conversation. Before each model call: `messages = manager.prepare(messages)`."""

    def __init__(
        self,
        context_window: int,
        *,
        tools: Sequence[Any] = (),
        start_at: float = 0.7,
        limit_at: float = 0.9,
        budget: int | None = None,
        goal: str | None = None,
        session_id: str | None = None,
        facts_only: bool = False,
        client: Client | None = None,
        on_swap: Callable[[Swap], object] | None = None,
    ) -> None:
        self._policy = Policy(context_window, start_at, limit_at, budget)
        self._policy.check()
        self._options = checked_options({"goal": goal, "session_id": session_id, "facts_only": facts_only})
        self._client = client or Client()
        self._on_swap = on_swap
        self._gauge = Gauge()
        self._memory = Memory(self._client)
        self._lock = threading.RLock()
        self._errand: Errand | None = None
        self._submitted_size = 0
        self._latest: Any = None
        self.set_tools(tools)
        count_text("Loading the tokenizer now keeps that out of the first turn.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, messages: _Messages) -> _Messages:
        """The session to send and to carry on with: `messages` itself, or a new one with a handoff in it."""
        with self._lock:
            size = self._gauge.size(messages) if messages else 0
            if size <= self._submitted_size - self._policy.step:
                self._submitted_size = 0
            if self._errand and self._errand.done.is_set():
                messages, size = self._swap_in_errand(messages, size, "queue")
            if size >= self._policy.marks().start:
                messages = self._relieve(messages, size)
            self._latest = messages
            return messages

    def recover(self, messages: _Messages, error: BaseException) -> _Messages:
        """A smaller session to retry with, if `error` says that the request was too long. Else raises it."""
        if not is_overflow(error):
            raise error
        with self._lock:
            size, policy = self._gauge.size(messages), self._policy
            # The refusal shows that the window is smaller than this request, whatever was configured.
            self._policy = replace(policy, window=min(policy.window, size - 1))
            try:
                messages = self._latest = self._make_fit(messages, size, "overflow")
            except BudgetError as cause:
                self._policy = policy
                error.add_note(f"Passdown could not make room: {cause}")
            else:
                return messages
        raise error

    def record_usage(self, usage: Any) -> None:
        """Correct the count with what the provider reported for the session that was last prepared."""
        with self._lock:
            self._gauge.report(input_tokens(usage))

    def set_tools(self, tools: Sequence[Any]) -> None:
        """The tool definitions that go with each request, unless the session that you pass holds them."""
        self._gauge.count_tools(tools)

    def search(self, query: str, *, limit: int = 5, messages: Any = None) -> str:
        """The answer to a `passdown_search` call made in `messages`, by default those last prepared."""
        return self._memory.search(messages or self._latest, query, limit)

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the handoff under way, if any, was settled within `seconds`. `prepare` then swaps it in."""
        errand = self._errand
        return errand is None or errand.done.wait(seconds)

    def close(self) -> None:
        """Give up the handoff under way, if any."""
        with self._lock:
            if self._errand:
                self._errand = None
                self._abandon()

    def _relieve(self, messages: _Messages, size: int) -> _Messages:
        if self._errand and size <= self._policy.marks().limit:
            return messages
        session = formats.read(messages)
        marks = self._policy.marks(self._gauge.fixed(session))
        # An opening request is best sent whole, if it can be.
        if size > (marks.limit if unread_from(session) else self._policy.window):
            return self._make_fit(messages, size, "limit")
        # A session that is edited every turn must not be submitted every turn.
        has_grown = size >= self._submitted_size + self._policy.step
        if size >= marks.start and has_grown and not self._errand:
            options = self._options.model_copy(update={"budget": marks.budget})
            self._errand, self._submitted_size = Errand(self._client, session, options), size
            self._abandon = weakref.finalize(self, self._errand.abandon)
        return messages

    def _make_fit(self, messages: _Messages, size: int, reason: Reason) -> _Messages:
        if self._errand:
            messages, size = self._swap_in_errand(messages, size, reason)
        session = formats.read(messages)
        fixed = self._gauge.fixed(session)
        marks = self._policy.marks(fixed)
        if size <= marks.limit:
            return messages
        swapped, handoff = make_room(
            messages,
            session,
            limit=self._gauge.uncorrected(marks.limit),
            target=self._gauge.uncorrected(marks.target),
            budget=marks.budget,
            goal=self._options.goal,
        )
        if (after := self._gauge.size(swapped)) < size and after <= self._policy.window:
            self._memory.keep(handoff, session)
            self._announce(Swap(handoff, reason, size, after), _WHY[reason])
            return swapped
        if self._gauge.size(messages) <= self._policy.window:
            return messages
        raise BudgetError(
            f"the system prompt and tools take {fixed:,} of {self._policy.window:,} tokens, "
            "which leaves no room for a handoff"
        )

    def _swap_in_errand(self, messages: _Messages, size: int, reason: Reason) -> tuple[_Messages, int]:
        """Swap in the best that the errand has so far, and end it."""
        errand = self._errand
        assert errand is not None
        delivered, why = errand.delivered, _WHY.get(reason, errand.trouble)
        self.close()
        if (handoff := delivered or errand.standby) is None:
            return messages, size
        try:
            swapped = handoff.apply(messages)
        except SessionChangedError as error:
            log.warning("Passdown discarded a handoff: %s.", error)
            return messages, size
        self._memory.keep(handoff, errand.session)
        after = self._gauge.size(swapped)
        self._announce(Swap(handoff, "ready" if delivered else reason, size, after), why)
        return swapped, after

    def _announce(self, swap: Swap, why: str | None) -> None:
        if swap.reason == "ready":
            log.info(
                "Passdown swapped in job %s: %d tokens are left.", swap.handoff.job_id, swap.tokens_after
            )
        else:
            log.warning("Passdown built a facts-only handoff locally: %s.", why)
        if self._on_swap:
            self._on_swap(swap)
