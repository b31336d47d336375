"""Making room at once, in the agent's own process."""

from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from passdown.errors import BudgetError
from passdown.handoff.local import facts_only_handoff
from passdown.handoff.result import Handoff
from passdown.messages import Session, system_prompt_length
from passdown.trim import Meter, trim
from passdown.trim.cuts import safe_cuts

_Messages = TypeVar("_Messages")

_NOTICE = "the context window filled before a worker could deliver a handoff"


def make_room(
    messages: _Messages, session: Session, *, limit: int, target: int, budget: int, goal: str | None
) -> tuple[_Messages, Handoff]:
    """A facts-only handoff, followed by what the model has yet to read.

    That is left whole if all fits in `limit`, or else shortened to `target`. Where even that cannot
    be done, the handoff covers it too.
    """
    if (unread := unread_from(session)) > system_prompt_length(session.messages):
        older = replace(session, messages=session.messages[:unread])
        handoff = facts_only_handoff(older, budget=budget, goal=goal, notice=_NOTICE)
        swapped = handoff.apply(messages)
        if Meter().count(swapped) <= limit:
            return swapped, handoff
        with suppress(BudgetError):
            return trim(swapped, max_tokens=max(1, target), pin_first=1).messages, handoff
    handoff = facts_only_handoff(session, budget=budget, goal=goal, notice=_NOTICE)
    return handoff.apply(messages), handoff


def unread_from(session: Session) -> int:
    """Where the round of the model's last reply begins."""
    replied = max(
        (at for at, message in enumerate(session.messages) if message.role == "assistant"), default=0
    )
    return max(cut for cut in safe_cuts(session.messages) if cut <= replied)
