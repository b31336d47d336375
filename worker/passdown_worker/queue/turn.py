"""One worker's turn at one job: from its claim until it ends the job or gives it back.

Every write is conditional on the job still being this turn's, so a worker that froze harms nothing.
"""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.structs import replace

from passdown.errors import StoreError
from passdown.jobs import lifecycle
from passdown.jobs.fleet import count_handoff
from passdown.jobs.layout import Blob
from passdown.jobs.models import FailureLog, State
from passdown.jobs.record import Record, UnreadableError, pack, pack_failure, unpack, unpack_session
from passdown.jobs.transaction import Transaction, transact
from passdown.messages import Session
from passdown_worker.agent.run import Abandoned, RateLimits, RetryLater
from passdown_worker.queue import throttle
from passdown_worker.queue.capacity import Slot

if TYPE_CHECKING:
    from passdown_worker.pipeline import Outcome
    from passdown_worker.queue.worker import Worker

_T = TypeVar("_T")
_RETRY_SECONDS = 0.5


class Turn:
    """Also the agent's `JobRun`."""

    def __init__(self, worker: Worker, job_id: str) -> None:
        self.job_id = job_id
        self.name = secrets.token_hex(8)
        self.slot = Slot()
        self.size = 0
        self._worker = worker
        self._urgent = False
        self._session: bytes | None = None
        self._spent_before = 0.0
        self._began: float | None = None
        self._progress: dict[str, str] = {}
        self._saving = threading.Lock()
        self._held_back = False

    def claim(self) -> Record | None:
        """None if the job is not waiting for a worker, as after a duplicate delivery."""

        def step(tx: Transaction) -> Record | None:
            record = tx.find(self.job_id)
            if record is None or record.queue is None:
                # If only the reply to our own claim was lost, the job is ours.
                return record if record and record.turn == self.name else None
            if self._worker.capacity.closed.is_set():
                lifecycle.enqueue(tx, record, first=True)
                return None
            self.size = record.size
            # Sweeps find jobs through leases, and ours may have been removed while we were frozen.
            self._worker.renew_lease(tx)
            return lifecycle.start(tx, record, self._worker.info.id, self.name)

        return self._persist(step)

    def begin(self, record: Record, alone: bool) -> None:
        """Start the clock, and fetch the stored session."""
        if alone:
            self._as_owner(lambda tx, owned: tx.save(replace(owned, alone=True)))
        keys = [blob.of(self.job_id) for blob in (Blob.SESSION, Blob.PROGRESS)]
        self._session, progress = self._persist(lambda tx: tx.store.read(*keys)[1])
        self._progress = msgspec.json.decode(unpack(progress)) if progress else {}
        self._urgent, self._spent_before = record.options["urgent"], record.seconds_spent
        self._began = time.monotonic()

    def session(self) -> Session:
        """From the store again after the first time, so that a waiting job need not hold it."""
        blob, self._session = self._session, None
        if blob is None:
            [blob] = self._persist(lambda tx: tx.store.read(Blob.SESSION.of(self.job_id))[1])
        return unpack_session(blob)

    def seconds_left(self) -> float:
        return self._worker.settings.job_deadline - self._seconds_spent()

    def check(self) -> None:
        self._as_owner(lambda tx, owned: None)

    def saved(self) -> dict[str, str]:
        return dict(self._progress)

    def save(self, key: str, value: str) -> None:
        with self._saving:
            self._progress[key] = value
            blobs = {Blob.PROGRESS.of(self.job_id): pack(msgspec.json.encode(self._progress))}
            self._as_owner(lambda tx, owned: tx.change.values.update(blobs))

    def admit(self, tokens: int, limits: RateLimits, patience: float) -> float:
        wait = self._persist(lambda tx: throttle.admit(tx, tokens, limits, patience, self._urgent))
        self._held_back = wait > patience
        self._worker.capacity.rest(self.slot)
        return wait

    def compute(self, work: Callable[[], _T]) -> _T:
        return self._worker.capacity.compute(self.slot, work)

    def resume(self) -> None:
        self._worker.capacity.resume(self.slot)

    def pause(self, seconds: float) -> None:
        self._persist(lambda tx: throttle.pause(tx, seconds))

    def postpone(self, later: RetryLater) -> None:
        # Waiting behind other jobs is no reason to give up on this one.
        spent = self._seconds_spent() + (0 if self._held_back else later.seconds)

        def step(tx: Transaction, owned: Record) -> None:
            tx.count("requeues")
            lifecycle.enqueue(
                tx, replace(owned, seconds_spent=spent, error=later.reason), delay=later.seconds
            )

        self._as_owner(step)

    def finish(self, outcome: Outcome, blobs: dict[Blob, bytes | None], kept: lifecycle.Remains) -> Record:
        def step(tx: Transaction, owned: Record) -> Record:
            count_handoff(tx, outcome.report, tx.now - owned.created_at)
            done = replace(
                owned,
                error=outcome.failure.error if outcome.failure else None,
                facts_only=outcome.handoff.facts_only,
                report=outcome.report.model_dump(),
            )
            state = State.DEGRADED if outcome.handoff.degraded else State.SUCCEEDED
            return self._end(tx, done, state, kept._replace(blobs=kept.blobs | blobs))

        return self._as_owner(step)

    def fail(self, log: FailureLog, kept: lifecycle.Remains) -> Record:
        kept = kept._replace(blobs=kept.blobs | {Blob.FAILURE: pack_failure(log)})
        return self._as_owner(
            lambda tx, owned: self._end(tx, replace(owned, error=log.error), State.FAILED, kept)
        )

    def _end(self, tx: Transaction, record: Record, state: State, kept: lifecycle.Remains) -> Record:
        # In a burst of replies, the keeper's thread may not get its turn in time.
        self._worker.renew_lease(tx)
        return lifecycle.end(tx, record, state, kept, self._worker.settings.retention_days)

    def _seconds_spent(self) -> float:
        return self._spent_before + (0 if self._began is None else time.monotonic() - self._began)

    def _as_owner(self, step: Callable[[Transaction, Record], _T]) -> _T:
        def checked(tx: Transaction) -> _T:
            record = tx.find(self.job_id)
            if record is None or record.turn != self.name:
                raise Abandoned
            return step(tx, record)

        return self._persist(checked)

    def _persist(self, step: Callable[[Transaction], _T]) -> _T:
        """Through any outage, since a model's reply is dear. Only stopping the worker ends it."""
        while True:
            try:
                return transact(self._worker.store, step)
            except UnreadableError:
                raise
            except StoreError:
                if self._worker.capacity.closed.wait(_RETRY_SECONDS):
                    raise Abandoned from None
