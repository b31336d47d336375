"""What any worker does for the whole fleet: find each job that is not moving, and move it."""

import math
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial

import structlog
from msgspec.structs import replace

from passdown.errors import PassdownError
from passdown.jobs import layout, lifecycle
from passdown.jobs.fleet import MAX_WORKERS, lease_has_ended, remove_lease
from passdown.jobs.models import State
from passdown.jobs.record import Record, UnreadableError, pack_failure
from passdown.jobs.stores.protocol import Store
from passdown.jobs.transaction import Transaction, transact
from passdown_worker.pipeline import failure_log
from passdown_worker.queue import suspects
from passdown_worker.queue.output import OutputFolder

_LOST_SECONDS = 4
"""Time enough for a worker that took a message to claim its job."""
_JOBS_A_SWEEP = 10_000
_JOBS_A_COMMIT = 50

Step = Callable[[Transaction, Record], Record | None]
"""Gives the record if it acted. The index that named the job may be stale, so it must check."""

log = structlog.get_logger()


class Sweep:
    def __init__(self, store: Store, retention_days: float, output: OutputFolder) -> None:
        self._store = store
        self._retention_days = retention_days
        self._output = output

    def recover_from_dead_workers(self, now: float) -> None:
        for worker_id, _ in self._store.lowest(layout.LEASES, MAX_WORKERS, now):
            self.recover(worker_id, partial(_is_dead, worker_id, now))
            transact(self._store, partial(remove_lease, worker_id=worker_id, now=now))

    def recover(
        self, worker_id: str, is_orphan: Callable[[Transaction, Record], bool], skip: Container[str] = ()
    ) -> None:
        """Take back those of a worker's jobs that nothing is running. It counts against them."""

        def step(tx: Transaction, record: Record) -> Record | None:
            return self._crashed(tx, record) if record.worker == worker_id and is_orphan(tx, record) else None

        for record in self._each(layout.owned_by(worker_id), step, skip=skip):
            log.warning("job recovered", job=record.id, worker=worker_id, state=record.state)
            if record.state is State.FAILED:
                self._output.copy_from(self._store, record.id)

    def send_due(self, now: float) -> None:
        def step(tx: Transaction, record: Record) -> Record | None:
            return lifecycle.enqueue(tx, record) if record.due_at and record.due_at <= now else None

        self._each(layout.DUE, step, now)

    def resend_lost(self, queue: str, now: float) -> None:
        """A queue keeps its order, so a job sent before the message at its head has lost its own.

        That tells a lost message from a long backlog, even while every worker is busy.
        """
        index = layout.sent_to(queue)
        if not self._store.lowest(index, 1, now - _LOST_SECONDS):
            return
        head = self._store.oldest_delivery(queue)
        before = min(now, math.inf if head is None else head) - _LOST_SECONDS

        def step(tx: Transaction, record: Record) -> Record | None:
            is_lost = record.sent_at and record.sent_at <= before
            return lifecycle.enqueue(tx, record, first=True) if is_lost else None

        for record in self._each(index, step, before):
            log.info("job sent again", job=record.id)

    def hand_back(self, worker_id: str) -> None:
        """Queue all of a worker's jobs again, through no fault of theirs."""

        def step(tx: Transaction, record: Record) -> Record | None:
            if record.worker != worker_id:
                return None
            tx.count("requeues")
            return lifecycle.enqueue(tx, record, first=True)

        for record in self._each(layout.owned_by(worker_id), step):
            log.info("job handed back", job=record.id)

    def remove_expired(self, now: float) -> None:
        self._each(
            layout.EXPIRY, lambda tx, record: tx.remove(record) if record.has_expired(now) else None, now
        )

    def _crashed(self, tx: Transaction, record: Record) -> Record:
        tx.count("recoveries")
        record = replace(
            record, crashes=record.crashes + 1, crashes_alone=record.crashes_alone + record.alone
        )
        if not suspects.is_guilty(record):
            return lifecycle.enqueue(tx, record, first=True)
        reason = f"its worker died {record.crashes} times, {record.crashes_alone} of them with no other job"
        failure = failure_log(PassdownError(reason), None)
        tx.change.values[layout.Blob.FAILURE.of(record.id)] = pack_failure(failure)
        # Opening the session to redact it could kill this worker too.
        failed = replace(record, error=reason)
        return lifecycle.end(tx, failed, State.FAILED, lifecycle.NO_SESSION, self._retention_days)

    def _each(
        self, index: str, step: Step, up_to: float = math.inf, skip: Container[str] = ()
    ) -> list[Record]:
        job_ids = [
            job_id for job_id, _ in self._store.lowest(index, _JOBS_A_SWEEP, up_to) if job_id not in skip
        ]
        changed = []
        for at in range(0, len(job_ids), _JOBS_A_COMMIT):
            changed += transact(self._store, partial(_apply, step, index, job_ids[at : at + _JOBS_A_COMMIT]))
        return changed


def _is_dead(worker_id: str, now: float, tx: Transaction, _: Record) -> bool:
    return lease_has_ended(tx, worker_id, now)


def _apply(step: Step, index: str, job_ids: list[str], tx: Transaction) -> list[Record]:
    tx.read(*map(layout.job, job_ids))
    changed = []
    for job_id in job_ids:
        # A newer Passdown may have written it, and then its workers see to it.
        with suppress(UnreadableError):
            record = tx.stored(job_id)
            if record is None:
                tx.change.scores[index, job_id] = None
            elif result := step(tx, record):
                changed.append(result)
    return changed
