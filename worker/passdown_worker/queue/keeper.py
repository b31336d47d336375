"""A worker's two background threads: one renews its lease, and one sweeps the store."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import replace

from passdown.errors import StoreError
from passdown.jobs import layout, lifecycle
from passdown.jobs.fleet import remove_lease
from passdown.jobs.stores import open_store
from passdown.jobs.transaction import Transaction, transact
from passdown_worker.agent.run import Abandoned
from passdown_worker.pipeline import failure_log
from passdown_worker.queue.sweep import Sweep

if TYPE_CHECKING:
    from passdown_worker.queue.turn import Turn
    from passdown_worker.queue.worker import Worker

_TICK_SECONDS = 1.0
_GAP_SECONDS = 3.0
"""Renewals further apart than this mean that the store was away, or that this worker was."""
_GRACE_SECONDS = 3.5
"""After a gap every lease looks expired, so the other workers get this long to renew theirs."""
_OVERRUN_SECONDS = 60
"""The agent keeps the deadline itself. A job this far past it is hung."""

log = structlog.get_logger()


class Keeper:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        # Its own connections, so that a renewal never queues behind hundreds of jobs.
        self._store = open_store(worker.settings)
        self._sweep = Sweep(self._store, worker.settings.retention_days, worker.output)
        self._stopped = threading.Event()
        self._renewing = threading.Lock()
        self._renewed_at = self._steady_since = 0.0

    def start(self) -> None:
        self._renew()
        for name, action in [("lease", self._renew), ("sweep", self._look_round)]:
            threading.Thread(target=self._repeat, args=(name, action), name=name, daemon=True).start()

    def stop(self) -> None:
        """Hand back every job. Without a store, the lease runs out and another worker does it."""
        self._stopped.set()
        worker_id = self._worker.info.id
        try:
            self._sweep.hand_back(worker_id)
            with self._renewing:
                transact(self._store, lambda tx: remove_lease(tx, worker_id))
        except StoreError as error:
            log.warning("cannot hand jobs back", error=str(error))
        self._store.close()

    def _repeat(self, name: str, action: Callable[[], None]) -> None:
        failing = False
        while not self._stopped.is_set():
            try:
                action()
                if failing:
                    log.info(f"{name} works again")
                failing = False
            except Exception as error:
                if not failing:
                    log.warning(
                        f"{name} failed", error=str(error), exc_info=not isinstance(error, StoreError)
                    )
                failing = True
            self._stopped.wait(_TICK_SECONDS)

    def _renew(self) -> None:
        def step(tx: Transaction) -> float:
            tx.now = tx.store.read()[0]
            self._worker.renew_lease(tx)
            return tx.now

        with self._renewing:
            if not self._stopped.is_set():
                now = transact(self._store, step)
                if abs(now - self._renewed_at) > _GAP_SECONDS:
                    self._steady_since = now
                self._renewed_at = now

    def _look_round(self) -> None:
        worker, sweep = self._worker, self._sweep
        now = self._store.read()[0]
        if now - self._renewed_at < _GAP_SECONDS and self._renewed_at - self._steady_since > _GRACE_SECONDS:
            sweep.recover_from_dead_workers(now)
            self._stop_overruns()
        sweep.send_due(now)
        if not worker.info.private:
            for queue in layout.QUEUES:
                sweep.resend_lost(queue, now)
        # A store that forgot its last writes, or a turn that broke, leaves a job that only seems to run.
        running = {turn.job_id for turn in list(worker.turns.values())}
        sweep.recover(worker.info.id, lambda tx, record: record.turn not in worker.turns, skip=running)
        sweep.remove_expired(now)

    def _stop_overruns(self) -> None:
        """With no time left, a job's next turn asks no model and degrades. If that hangs too, it fails."""
        worker = self._worker
        deadline = worker.settings.job_deadline
        for turn in list(worker.turns.values()):
            if turn.seconds_left() < -_OVERRUN_SECONDS:
                worker.capacity.rest(turn.slot)
                transact(self._store, partial(_start_afresh, turn, deadline))
                with suppress(Abandoned):
                    turn.check()
                    hung = TimeoutError(f"the job hung past its deadline of {deadline:g} s")
                    worker.fail(turn, failure_log(hung, None), lifecycle.NO_SESSION)


def _start_afresh(turn: Turn, deadline: float, tx: Transaction) -> None:
    record = tx.find(turn.job_id)
    if record and record.turn == turn.name and record.seconds_spent < deadline:
        tx.count("requeues")
        lifecycle.enqueue(tx, replace(record, seconds_spent=deadline), first=True)
