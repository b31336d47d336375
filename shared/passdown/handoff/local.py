"""A handoff made on the spot, with no queue and no model."""

from typing import Any

from passdown import formats
from passdown.errors import InputError
from passdown.handoff.budget import DEFAULT_BUDGET
from passdown.handoff.compose import compose
from passdown.handoff.ledger import Ledger
from passdown.handoff.redaction import redact_session
from passdown.handoff.result import Handoff, coverage


def facts_only_handoff(
    messages: Any,
    *,
    budget: int = DEFAULT_BUDGET,
    goal: str | None = None,
    job_id: str | None = None,
    notice: str = "it was built without a worker",
) -> Handoff:
    """`messages` is a session in any supported format. `job_id` names a job that stores it, if any."""
    session = formats.read(messages)
    if not session.history:
        raise InputError("the session has no messages")
    ledger = Ledger(redact_session(session), goal)
    return compose(ledger, budget=budget, covers=coverage(session), job_id=job_id, notice=notice)
