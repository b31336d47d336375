"""One job, from session to handoff."""

from typing import NamedTuple

from passdown.handoff.redaction import redact_session

from passdown.handoff.compose import compose
from passdown.handoff.ledger import build_ledger
from passdown.handoff.result import Handoff, coverage
from passdown.jobs.models import FailureLog, JobOptions, Report
from passdown.messages import Session
from passdown_worker.agent.failure import failure_log
from passdown_worker.agent.run import JobRun
from passdown_worker.agent.settings import ModelSettings

__all__ = ["Outcome", "Pipeline", "failure_log"]


class Outcome(NamedTuple):
    handoff: Handoff
    redacted_session: Session
    report: Report
    failure: FailureLog | None = None
    """Why the handoff is degraded."""


class Pipeline:
    """One for each process, shared by its threads."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def run(self, session: Session, options: JobOptions, run: JobRun) -> Outcome:
        redacted = redact_session(session)
        ledger = build_ledger(redacted, options.goal)
        notice = "as requested" if options.facts_only else "no model is set (PASSDOWN_MODEL)"
        handoff = compose(
            ledger, budget=options.budget, covers=coverage(session), job_id=run.job_id, notice=notice
        )
        return Outcome(handoff, redacted, Report())
