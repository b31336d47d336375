"""One job, from session to handoff: read, ledger, condense, model, verify, compose."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from passdown.errors import ModelError
from passdown.handoff.budget import narrative_share
from passdown.handoff.compose import compose
from passdown.handoff.narrative import Narrative
from passdown.handoff.redaction import redact
from passdown.handoff.result import Handoff
from passdown.jobs.models import FailureLog, JobOptions, Report
from passdown.messages import Session
from passdown_worker.agent.condense import condense
from passdown_worker.agent.dossier import Dossier, Facts
from passdown_worker.agent.failure import failure_log
from passdown_worker.agent.journal import Journal
from passdown_worker.agent.model import Model
from passdown_worker.agent.narrator import Narrator
from passdown_worker.agent.parts import Transcript
from passdown_worker.agent.run import JobRun
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.agent.verify import Verdict, verify

__all__ = ["Outcome", "Pipeline", "failure_log"]


class Outcome(NamedTuple):
    handoff: Handoff
    redacted_session: Session | None
    """None if there was nothing to redact."""
    report: Report
    failure: FailureLog | None = None
    """Why the handoff is degraded."""


class _Told(NamedTuple):
    """A narrative, or the reason for having none."""

    narrative: Narrative | None = None
    notice: str | None = None
    failure: FailureLog | None = None
    report: Report = Report()


class Pipeline:
    """One for each process, shared by its threads. It keeps nothing of any session."""

    def __init__(self, settings: ModelSettings) -> None:
        self._model = Model(settings) if settings.model else None

    def run(self, read: Callable[[], Session], options: JobOptions, run: JobRun) -> Outcome:
        """`read` gives the session as submitted, and may be called again after a wait."""
        seconds: dict[str, float] = {}
        dossier = Dossier(read, options.goal)
        with _timed(seconds, "ledger"):
            run.compute(dossier.open)
        if options.facts_only:
            told = _Told(notice="no model was asked, as requested")
        elif self._model is None:
            told = _Told(notice="no model is set (PASSDOWN_MODEL)")
        else:
            with _timed(seconds, "condense"):
                transcript = run.compute(lambda: Transcript(condense(dossier.open().ledger)))
            with _timed(seconds, "model"), dossier.waiting():
                told = _narrate(self._model, transcript, dossier, options, Journal(run))
        with _timed(seconds, "compose"):
            handoff = run.compute(lambda: _compose(dossier.open(), told, options.budget, run.job_id))
        facts = dossier.open()
        redacted = facts.ledger.session if facts.had_secrets else None
        return Outcome(handoff, redacted, told.report.model_copy(update={"seconds": seconds}), told.failure)


def _narrate(
    model: Model, transcript: Transcript, dossier: Dossier, options: JobOptions, journal: Journal
) -> _Told:
    """Ask the model and verify each reply. If it fails for good, the handoff is degraded."""

    def check(reply: str, tokens: int) -> Verdict:
        return journal.run.compute(lambda: verify(dossier.open().evidence, reply, tokens))

    narrator = Narrator(model, journal, check, narrative_share(options.budget), redact(options.goal or ""))
    try:
        note = narrator.narrate(transcript)
    except ModelError as error:
        failure = failure_log(error, dossier.open().ledger.session, journal.attempts, journal.agent_messages)
        # The cause quotes the server or the model, whose words have no place in a user message.
        return _Told(None, "the model failed; the failure log says why", failure, journal.report(model.name))
    return _Told(note.narrative, report=journal.report(model.name, note.dropped_lines))


def _compose(facts: Facts, told: _Told, budget: int, job_id: str | None) -> Handoff:
    return compose(
        facts.ledger,
        budget=budget,
        covers=facts.covers,
        job_id=job_id,
        narrative=told.narrative,
        notice=told.notice,
        degraded=told.failure is not None,
    )


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - started, 4)
