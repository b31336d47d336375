"""Every change of a job's state, as steps of a transaction.

queued → running → succeeded | degraded | failed | cancelled
   ↑────────┘
queued → superseded | cancelled
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from passdown.errors import JobStateError
from passdown.jobs import layout
from passdown.jobs.layout import Blob
from passdown.jobs.models import MAX_GOAL, State
from passdown.jobs.record import Record, UnreadableError, pack, unpack_session
from passdown.jobs.transaction import Transaction
from passdown.messages import Session, encode

if TYPE_CHECKING:
    from passdown.handoff.result import Coverage

_DAY_SECONDS = 86_400
_NOWHERE: dict[str, Any] = dict.fromkeys(["queue", "sent_at", "due_at", "worker", "turn"]) | {"alone": False}


class Remains(NamedTuple):
    """What a finished job keeps of its session."""

    blobs: dict[Blob, bytes | None]
    """Empty if the stored session has nothing to redact."""
    covers: tuple[int, str] | None = None


NO_SESSION = Remains({Blob.SESSION: None})


def remains(redacted: Session | None, covers: Coverage) -> Remains:
    """`redacted` is None if the stored session can stay as it is."""
    blobs: dict[Blob, bytes | None] = {} if redacted is None else {Blob.SESSION: pack(encode(redacted))}
    return Remains(blobs, (covers.count, covers.digest))


def redact_remains(session: Session | None) -> Remains:
    """For a job that ends without a handoff. A session that cannot be redacted is not kept."""
    from passdown.handoff.redaction import redact_session
    from passdown.handoff.result import coverage

    if session is not None:
        with suppress(Exception):
            redacted = redact_session(session)
            return remains(None if redacted is session else redacted, coverage(session))
    return NO_SESSION


def enqueue(tx: Transaction, record: Record, *, delay: float = 0, first: bool = False) -> Record:
    """Send the job's id now, or leave it for a worker's sweep to send after `delay`."""
    waiting = replace(record, state=State.QUEUED, **_NOWHERE)
    if delay > 0:
        return tx.save(replace(waiting, due_at=tx.now + delay))
    queue = layout.URGENT_QUEUE if first or record.options.get("urgent") else layout.NORMAL_QUEUE
    return tx.save(replace(waiting, queue=queue, sent_at=tx.now))


def start(tx: Transaction, record: Record, worker_id: str, turn: str) -> Record:
    running = replace(record, state=State.RUNNING, started_at=record.started_at or tx.now, **_NOWHERE)
    return tx.save(replace(running, worker=worker_id, turn=turn, error=None))


def end(tx: Transaction, record: Record, state: State, kept: Remains, retention_days: float) -> Record:
    """The one way into a final state. The submitted session gives way to its redacted copy."""
    from passdown.handoff.redaction import redact

    blobs = kept.blobs | {Blob.PROGRESS: None}
    tx.change.values.update({blob.of(record.id): value for blob, value in blobs.items()})
    renew(tx, record.ancestors, retention_days)
    goal = record.options.get("goal")
    # A mark can be longer than the secret that it replaces.
    redacted_goal = goal and redact(goal)[:MAX_GOAL]
    tx.change.erases |= Blob.SESSION in blobs or redacted_goal != goal
    return tx.save(
        replace(
            record,
            state=state,
            options=record.options | {"goal": redacted_goal} if goal else record.options,
            covers=record.covers or kept.covers,
            finished_at=tx.now,
            expires_at=tx.now + retention_days * _DAY_SECONDS,
            **_NOWHERE,
        )
    )


def end_unrun(tx: Transaction, record: Record, state: State, retention_days: float) -> Record:
    """End a job from outside its worker."""
    session = None
    with suppress(UnreadableError):
        session = unpack_session(*tx.store.read(Blob.SESSION.of(record.id))[1])
    return end(tx, replace(record, error=None), state, redact_remains(session), retention_days)


def renew(tx: Transaction, job_ids: tuple[str, ...], retention_days: float) -> None:
    """Keep these finished jobs for a whole retention period from now."""
    tx.read(*map(layout.job, job_ids))
    expires_at = tx.now + retention_days * _DAY_SECONDS
    for job_id in job_ids:
        with suppress(UnreadableError):
            record = tx.find(job_id)
            if record and record.expires_at and record.expires_at < expires_at:
                tx.save(replace(record, expires_at=expires_at))


def cancel(tx: Transaction, job_id: str, retention_days: float) -> Record:
    record = tx.get(job_id)
    if record.state is State.CANCELLED:
        return record
    if record.state.is_final:
        raise JobStateError(f"job {job_id} cannot be cancelled: it has already ended as {record.state}")
    return end_unrun(tx, record, State.CANCELLED, retention_days)


def retry(tx: Transaction, job_id: str) -> Record:
    record = tx.get(job_id)
    if not record.state.is_final:
        return record
    if record.state not in (State.FAILED, State.DEGRADED, State.CANCELLED):
        raise JobStateError(f"job {job_id} cannot be retried: it ended as {record.state}")
    if tx.store.read(Blob.SESSION.of(job_id))[1] == [None]:
        raise JobStateError(f"job {job_id} cannot be retried: its session was not kept, so submit it again")
    tx.change.values.update({Blob.HANDOFF.of(job_id): None, Blob.FAILURE.of(job_id): None})
    lasting = ("version", "id", "state", "options", "digest", "size", "created_at", "ancestors", "covers")
    return enqueue(tx, Record(**{name: getattr(record, name) for name in lasting}))
