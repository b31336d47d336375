"""The producer's way in: submit sessions, and look at jobs."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from passdown.errors import InputError, UnknownJobError
from passdown.jobs import layout
from passdown.jobs.fleet import read_fleet
from passdown.jobs.job import Job
from passdown.jobs.models import Fleet, JobStatus, State
from passdown.jobs.record import UnreadableError, unpack_session
from passdown.jobs.stores import open_store
from passdown.jobs.stores.protocol import Store
from passdown.jobs.transaction import Transaction, transact
from passdown.jobs.waiting import read_job
from passdown.messages import Session
from passdown.settings import Settings, load

if TYPE_CHECKING:
    from passdown.handoff.search import SearchResults


class Client:
    """Thread-safe, and cheap to make: it connects on first use."""

    def __init__(self, settings: Settings | None = None, *, timeout: float | None = None) -> None:
        """`timeout` replaces `PASSDOWN_STORE_TIMEOUT`: the seconds to wait for a connection or a reply."""
        self.settings = settings or load(Settings)
        if timeout is not None:
            self.settings = self.settings.model_copy(update={"store_timeout": timeout})
        self._store, self._opened_by = open_store(self.settings), os.getpid()

    @property
    def store(self) -> Store:
        """A forked child opens its own: the parent's threads are gone, and the locks they held stay held."""
        if self._opened_by != os.getpid():
            self._store, self._opened_by = open_store(self.settings), os.getpid()
        return self._store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def submit(self, messages: Any, **options: Any) -> Job:
        """Queue a session in any supported format. Once this returns, the job is stored.

        The options are `session_id`, `budget`, `goal`, `facts_only` and `urgent`.
        The same session with the same options gives the same job.
        """
        from passdown.jobs.submission import Submission

        submission = Submission(messages, options)
        record = transact(self.store, lambda tx: submission.accept(tx, self.settings.retention_days))
        return Job(self, record.id, record)

    def job(self, job_id: str) -> Job:
        """A handle. Whether the job exists shows when the handle is used."""
        return Job(self, job_id)

    def jobs(self, state: State | str | None = None, limit: int = 50) -> list[JobStatus]:
        """The newest jobs first."""
        if state is not None and state not in list(State):
            raise InputError(f"state: {state!r} is not one of {', '.join(State)}")
        if limit < 1:
            raise InputError(f"limit: must be at least 1, not {limit}")
        index = layout.in_state(state) if state else layout.ALL_JOBS
        job_ids = [job_id for job_id, _ in self.store.highest(index, min(limit, 2**31))]
        tx = Transaction(self.store)
        tx.read(*map(layout.job, job_ids))
        found = []
        for job_id in job_ids:
            with suppress(UnreadableError):
                if (record := tx.find(job_id)) and state in (None, record.state):
                    found.append(record.status())
        return found

    def fleet(self) -> Fleet:
        """Live workers, the backlog, and running totals."""
        return read_fleet(self.store)

    def search(self, job_id: str, query: str, limit: int = 5) -> SearchResults:
        """Ranked, redacted passages of the job's old session and of those before it."""
        from passdown.handoff.search import search

        read_job(self.store, job_id)
        return search(job_id, query, self.session, limit)

    def show(self, job_id: str, citation: str) -> str:
        """One whole, redacted message: `12`, or `g1#12` for one of an earlier generation."""
        from passdown.handoff.search import show

        read_job(self.store, job_id)
        return show(job_id, citation, self.session)

    def session(self, job_id: str) -> Session | None:
        """The job's session, redacted whatever its state, or None if it is not stored."""
        from passdown.handoff.redaction import redact_session

        try:
            record, [blob] = read_job(self.store, job_id, layout.Blob.SESSION)
        except UnknownJobError:
            return None
        if blob is None:
            return None
        session = unpack_session(blob)
        return session if record.state.is_final else redact_session(session)
