"""A handle on one job."""

from __future__ import annotations

import threading
from contextlib import closing
from typing import TYPE_CHECKING

from passdown.errors import JobCancelledError, JobFailedError, JobTimeoutError
from passdown.jobs import lifecycle
from passdown.jobs.layout import Blob
from passdown.jobs.models import FailureLog, JobStatus, State
from passdown.jobs.record import Record, UnreadableError, unpack, unpack_failure
from passdown.jobs.stores.protocol import Store
from passdown.jobs.transaction import transact
from passdown.jobs.waiting import Sighting, Wait, read_job

if TYPE_CHECKING:
    from passdown.handoff.result import Handoff
    from passdown.jobs.client import Client


class Job:
    def __init__(self, client: Client, job_id: str, record: Record | None = None) -> None:
        self.id = job_id
        self._client = client
        self._seen = Sighting(record)

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    @property
    def _store(self) -> Store:
        return self._client.store

    def status(self) -> JobStatus:
        return read_job(self._store, self.id)[0].status()

    def wait(self, seconds: float | None = None) -> JobStatus:
        """The final status, or the latest after `seconds`. For a superseded job, its successor's."""
        return _sit_out(self._begin_wait(seconds)).record.status()

    def result(self, timeout: float | None = None) -> Handoff:
        """The handoff, which may be `.degraded`. Raises if the job fails, is cancelled or takes too long."""
        return self._handoff(_sit_out(self._begin_wait(timeout, Blob.HANDOFF)), timeout)

    def failure(self) -> FailureLog | None:
        """Why the job failed or degraded, if it did."""
        _, [blob] = read_job(self._store, self.id, Blob.FAILURE)
        return unpack_failure(blob)

    def cancel(self) -> None:
        """Stop a queued or running job. A request that the model already has is not recalled."""
        transact(self._store, lambda tx: lifecycle.cancel(tx, self.id, self._client.settings.retention_days))

    def retry(self) -> None:
        """Run a failed, degraded or cancelled job again, under the same id."""
        self._seen.record = transact(self._store, lambda tx: lifecycle.retry(tx, self.id))

    def delete(self) -> None:
        """Remove the job with its session, handoff and failure log, whatever its state."""
        transact(self._store, lambda tx: tx.remove(tx.get(self.id)))

    def _begin_wait(self, seconds: float | None, *blobs: Blob) -> Wait:
        return Wait(self._store, self.id, self._seen, seconds, blobs)

    def _handoff(self, wait: Wait, timeout: float | None) -> Handoff:
        from passdown.handoff.result import decode_handoff

        record = wait.record
        if record.state is State.FAILED:
            raise JobFailedError(f"job {record.id} failed: {record.error}")
        if record.state is State.CANCELLED:
            raise JobCancelledError(f"job {record.id} was cancelled")
        if not record.state.is_final:
            raise JobTimeoutError(
                f"job {record.id} is still {record.state} after {timeout:g} s{self._why_slow(record)}"
            )
        [blob] = wait.blobs
        if blob is None:
            raise UnreadableError(f"the handoff of job {record.id} is missing from {self._store.address}")
        return decode_handoff(unpack(blob))

    def _why_slow(self, record: Record) -> str:
        if self._seen.failing_since:
            return f", as far as is known: {self._store.address} does not answer"
        if record.state is State.QUEUED and not self._client.fleet().workers:
            return ", and no worker is alive (start one with `passdown worker`)"
        return f": {record.error}" if record.error else ""


def _sit_out(wait: Wait) -> Wait:
    woken = threading.Event()
    with closing(wait):
        while (seconds := wait.look(woken.set)) is not None:
            woken.wait(seconds)
            woken.clear()
    return wait
