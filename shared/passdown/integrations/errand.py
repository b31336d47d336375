"""Fetching one handoff in the background. All of a manager's dealings with the queue happen here."""

import threading
import time
from contextlib import suppress

from passdown.errors import PassdownError, StoreError
from passdown.handoff.local import facts_only_handoff
from passdown.handoff.result import Handoff
from passdown.jobs.client import Client
from passdown.jobs.job import Job
from passdown.jobs.models import JobOptions
from passdown.messages import Session

_PATIENCE_SECONDS = 900
_WAIT_SECONDS = 1


class Errand:
    """Submits a session and waits for its handoff, with a facts-only one standing by in case that is late."""

    def __init__(self, client: Client, session: Session, options: JobOptions) -> None:
        self.session = session
        self.delivered: Handoff | None = None
        self.standby: Handoff | None = None
        self.trouble: str | None = None
        """Why nothing will be delivered."""
        self.done = threading.Event()
        self._client = client
        self._options = options
        self._abandoned = threading.Event()
        threading.Thread(target=self._run, name="passdown-handoff", daemon=True).start()

    def abandon(self) -> None:
        """Returns at once; an unfinished job is cancelled soon after."""
        self._abandoned.set()

    def _run(self) -> None:
        try:
            self._fetch()
        except PassdownError as error:
            self.trouble = str(error)
        finally:
            self.done.set()

    def _fetch(self) -> None:
        try:
            job = self._client.submit(self.session, **self._options.model_dump())
        except StoreError:
            self._stand_by(None, "the queue could not be reached")
            raise
        self._stand_by(job.id, "no worker had delivered a handoff in time")
        if self._has_ended(job):
            self.delivered = job.result(timeout=0)
            return
        self.trouble = f"job {job.id} did not finish in {_PATIENCE_SECONDS} s"
        with suppress(PassdownError):
            job.cancel()

    def _has_ended(self, job: Job) -> bool:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._abandoned.is_set() and time.monotonic() < deadline:
            if job.wait(_WAIT_SECONDS).state.is_final:
                return True
        return False

    def _stand_by(self, job_id: str | None, notice: str) -> None:
        if not self._abandoned.is_set():
            # With the job's id, the document leads to the stored session even if the job never runs.
            self.standby = facts_only_handoff(
                self.session,
                budget=self._options.budget,
                goal=self._options.goal,
                job_id=job_id,
                notice=notice,
            )
