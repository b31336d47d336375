"""A handoff made on the spot, with no queue and no model."""

from passdown.handoff.budget import DEFAULT_BUDGET
from passdown.handoff.compose import compose
from passdown.handoff.ledger import build_ledger
from passdown.handoff.redaction import redact_session
from passdown.handoff.result import Handoff, coverage
from passdown.messages import Session


def facts_only_handoff(
    session: Session,
    *,
    budget: int = DEFAULT_BUDGET,
    goal: str | None = None,
    notice: str = "it was built without a worker",
) -> Handoff:
    ledger = build_ledger(redact_session(session), goal)
    return compose(ledger, budget=budget, covers=coverage(session), notice=notice)
