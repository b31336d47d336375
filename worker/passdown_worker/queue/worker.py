"""A worker: it runs the jobs that it is given, while its keeper holds the lease and sweeps the store."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from msgspec.structs import replace

from passdown.errors import StoreError
from passdown.handoff.result import Coverage
from passdown.jobs import lifecycle
from passdown.jobs.fleet import renew_lease
from passdown.jobs.layout import Blob
from passdown.jobs.models import FailureLog, JobOptions, WorkerInfo
from passdown.jobs.record import Record, UnreadableError, pack, pack_failure
from passdown.jobs.stores import open_store
from passdown.jobs.transaction import Transaction
from passdown.messages import encode
from passdown.settings import load
from passdown_worker.agent.run import Abandoned, RetryLater
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.pipeline import Outcome, Pipeline, failure_log
from passdown_worker.queue import suspects
from passdown_worker.queue.capacity import Capacity
from passdown_worker.queue.keeper import Keeper
from passdown_worker.queue.output import OutputFolder
from passdown_worker.queue.settings import WorkerSettings
from passdown_worker.queue.turn import Turn

_BYTES_A_SECOND_OF_SLACK = 4 * 1024 * 1024

log = structlog.get_logger()


class Worker:
    def __init__(self, settings: WorkerSettings, *, private: bool = False) -> None:
        model = load(ModelSettings)
        self.settings = settings
        self.info = WorkerInfo(
            id=secrets.token_hex(6),
            host=socket.gethostname(),
            pid=os.getpid(),
            model=model.model,
            concurrency=settings.concurrency,
            private=private,
        )
        self.store = open_store(settings)
        self.capacity = Capacity(settings.concurrency, settings.in_flight_mib << 20)
        self.output = OutputFolder(settings.output_dir)
        self.turns: dict[str, Turn] = {}
        self._pipeline = Pipeline(model)
        self._keeper = Keeper(self)

    def start(self) -> None:
        """Raises if the store cannot be reached. Later outages are ridden out."""
        self._keeper.start()

    def stop(self, grace_seconds: float) -> None:
        """Give jobs a moment to end, and hand back the rest."""
        self.capacity.close()
        self.capacity.wait_until_idle(grace_seconds)
        self._keeper.stop()

    def run(self, job_id: str) -> None:
        """Take a turn at a job that `capacity.arrive` has counted."""
        turn = Turn(self, job_id)
        self.turns[turn.name] = turn
        try:
            with structlog.contextvars.bound_contextvars(job=job_id):
                if record := turn.claim():
                    self._take(turn, record)
        except Abandoned:
            log.info("job is no longer ours", job=job_id)
        except UnreadableError as error:
            log.error("cannot read job", job=job_id, error=str(error))
        finally:
            del self.turns[turn.name]
            self.capacity.leave(turn.slot)

    def renew_lease(self, tx: Transaction) -> None:
        """Decoding a huge session holds the interpreter, and with it the next renewal, so it earns slack."""
        largest = max((turn.size for turn in list(self.turns.values())), default=0)
        renew_lease(tx, self.info, largest / _BYTES_A_SECOND_OF_SLACK)

    def fail(self, turn: Turn, failure: FailureLog, kept: lifecycle.Remains) -> None:
        with self._files(turn, None, failure):
            ended = turn.fail(failure, kept)
        _log_ending(ended)

    def _take(self, turn: Turn, record: Record) -> None:
        self.capacity.reserve(turn.slot, suspects.weight(record, self.capacity.size))
        log.info("job started", bytes=record.size, crashes=record.crashes)
        try:
            turn.begin(record, suspects.runs_alone(record))
            self._publish(turn, record, self._pipeline.run(turn.session, JobOptions(**record.options), turn))
        except RetryLater as later:
            turn.postpone(later)
            log.info("job postponed", seconds=round(later.seconds, 1))
        except Abandoned:
            raise
        except Exception as error:
            session = None
            with suppress(Exception):
                session = turn.session()
            self.fail(turn, failure_log(error, session), lifecycle.redact_remains(session))

    def _publish(self, turn: Turn, record: Record, outcome: Outcome) -> None:
        handoff, failure = outcome.handoff, outcome.failure
        if record.covers:
            handoff = replace(handoff, covers=Coverage(*record.covers))
        blobs: dict[Blob, bytes | None] = {Blob.HANDOFF: pack(encode(handoff))}
        if failure:
            blobs[Blob.FAILURE] = pack_failure(failure)
        kept = lifecycle.remains(outcome.redacted_session, handoff.covers)
        with self._files(turn, handoff.document, failure):
            ended = turn.finish(outcome, blobs, kept)
        _log_ending(ended)

    @contextmanager
    def _files(self, turn: Turn, document: str | None, failure: FailureLog | None) -> Iterator[None]:
        """Files are written first, so that a finished job has them, and put right if the job was lost."""
        if self.settings.output_dir:
            turn.check()
        self.output.write(turn.job_id, document, failure)
        try:
            yield
        except Abandoned:
            with suppress(StoreError):
                self.output.copy_from(self.store, turn.job_id)
            raise


def _log_ending(record: Record) -> None:
    facts = {"job": record.id, "state": record.state, **(record.report or {})}
    if record.error:
        # The cause may quote the session, so it stays in the failure log.
        log.warning("job ended", **facts, see=f"passdown failure {record.id}")
    else:
        log.info("job ended", **facts)
