"""A job as it is stored: a small record, beside compressed blobs."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec
import zstandard

from passdown.errors import StoreError
from passdown.jobs import layout
from passdown.jobs.models import FailureLog, JobOptions, JobStatus, Report, State
from passdown.messages import Session, decode_session

FORMAT_VERSION = 1
"""Of a record and its blobs. Raise it for any change that an older reader would get wrong."""

is_job_id = re.compile(r"[0-9a-f]{16}").fullmatch


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Times are seconds since the epoch, on the store's clock."""

    version: int
    id: str
    state: State
    options: dict[str, Any]
    digest: str
    size: int
    """Of the session as JSON, in bytes."""
    created_at: float
    ancestors: tuple[str, ...] = ()
    """The jobs of earlier generations, newest first."""

    # While queued: either a message is on `queue` since `sent_at`, or one will be sent at `due_at`.
    queue: str | None = None
    sent_at: float | None = None
    due_at: float | None = None

    # While running.
    worker: str | None = None
    turn: str | None = None
    """Names one claim, so that a worker cannot mistake a later claim of its own for it."""
    alone: bool = False

    started_at: float | None = None
    seconds_spent: float = 0
    """In earlier turns, towards the deadline."""
    crashes: int = 0
    crashes_alone: int = 0
    error: str | None = None

    finished_at: float | None = None
    expires_at: float | None = None
    superseded_by: str | None = None
    facts_only: bool = False
    """No model wrote any of its handoff."""
    report: dict[str, Any] | None = None
    covers: tuple[int, str] | None = None
    """The coverage of the session as submitted, which a retry cannot work out from the redacted one."""

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def scores(self) -> dict[str, float]:
        """Every index that lists this job, and its score there."""
        scores = {
            layout.ALL_JOBS: self.created_at,
            layout.in_state(self.state): self.created_at,
            layout.DUE: self.due_at,
            layout.EXPIRY: self.expires_at,
        }
        if self.queue:
            scores[layout.sent_to(self.queue)] = self.sent_at
        if self.worker:
            scores[layout.owned_by(self.worker)] = self.created_at
        return {index: score for index, score in scores.items() if score is not None}

    def pointers(self) -> list[str]:
        """The keys by which a later submit finds this job."""
        session_id = self.options.get("session_id")
        return [layout.same_content(self.digest), *([layout.same_session(session_id)] if session_id else [])]

    def status(self) -> JobStatus:
        return JobStatus(
            id=self.id,
            state=self.state,
            options=JobOptions(**self.options),
            created_at=datetime.fromtimestamp(self.created_at, UTC),
            started_at=_moment(self.started_at),
            finished_at=_moment(self.finished_at),
            expires_at=_moment(self.expires_at),
            error=self.error,
            superseded_by=self.superseded_by,
            report=None if self.report is None else Report(**self.report),
        )


class UnreadableError(StoreError):
    """One job's data cannot be read, though the store itself works."""


class _Versioned(msgspec.Struct):
    version: int


def decode_record(job_id: str, stored: bytes) -> Record:
    try:
        version = msgspec.json.decode(stored, type=_Versioned).version
        if version > FORMAT_VERSION:
            raise UnreadableError(f"job {job_id} is stored in format {version}: upgrade Passdown to read it")
        return msgspec.json.decode(stored, type=Record)
    except msgspec.DecodeError as error:
        raise UnreadableError(f"the record of job {job_id} is damaged: {error}") from None


def pack(json: bytes) -> bytes:
    # Level 1 is nearly twice as fast as the default, and the producer waits for it.
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(json)


def unpack(blob: bytes) -> bytes:
    try:
        return zstandard.decompress(blob)
    except zstandard.ZstdError as error:
        raise UnreadableError(f"the job's stored data is damaged: {error}") from None


def unpack_session(blob: bytes | None) -> Session:
    if blob is None:
        raise UnreadableError("the job's session is missing from the store")
    return decode_session(unpack(blob))


def pack_failure(failure: FailureLog) -> bytes:
    return pack(failure.model_dump_json().encode())


def unpack_failure(blob: bytes | None) -> FailureLog | None:
    return None if blob is None else FailureLog.model_validate_json(unpack(blob))


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
