"""Accepting a session: as a new job, or as a repeat of one that will do."""

import hashlib
import secrets
from contextlib import suppress
from typing import Any

from msgspec.structs import replace
from propcache.api import cached_property

from passdown import formats
from passdown.errors import InputError
from passdown.formats.limits import check_count, check_size
from passdown.handoff.generations import find_earlier_handoff
from passdown.jobs import layout, lifecycle
from passdown.jobs.models import State, checked_options
from passdown.jobs.record import FORMAT_VERSION, Record, UnreadableError, pack
from passdown.jobs.transaction import Transaction
from passdown.messages import encode

_MAX_ANCESTORS = 200


class Submission:
    def __init__(self, messages: Any, options: dict[str, Any]) -> None:
        self._options = checked_options(options)
        session = formats.read(messages)
        if not session.history:
            raise InputError("the session has no messages")
        check_count(len(session.history))
        self._json = encode(session)
        check_size(len(self._json))
        earlier = find_earlier_handoff(session)
        self._parent = earlier.stored[1] if earlier and earlier.stored else None
        # Urgency is no part of what a job is: an urgent repeat hurries the job that it repeats.
        digest = hashlib.sha256(self._options.model_dump_json(exclude={"urgent"}).encode())
        digest.update(self._json)
        self._record = Record(
            version=FORMAT_VERSION,
            id=secrets.token_hex(8),
            state=State.QUEUED,
            options=self._options.model_dump(),
            digest=digest.hexdigest()[:32],
            size=len(self._json),
            created_at=0,
        )

    def accept(self, tx: Transaction, retention_days: float) -> Record:
        same_content, *same_session = (
            _readable(tx, job_id.decode()) if job_id else None for job_id in tx.read(*self._record.pointers())
        )
        if same_content and self._is_answered_by(same_content):
            return self._repeat(tx, same_content, retention_days)

        record = replace(self._record, created_at=tx.now)
        for older in same_session:
            if older and older.state is State.QUEUED:
                superseded = replace(older, superseded_by=record.id)
                lifecycle.end_unrun(tx, superseded, State.SUPERSEDED, retention_days)
                # Whoever was blocked on the older job is now blocked on this one.
                record = _urgent(record) if older.options["urgent"] else record
        if parent := self._parent and _readable(tx, self._parent):
            record = replace(record, ancestors=(parent.id, *parent.ancestors)[:_MAX_ANCESTORS])
            lifecycle.renew(tx, record.ancestors, retention_days)

        tx.change.needs_room = True
        tx.change.values[layout.Blob.SESSION.of(record.id)] = self._packed
        tx.change.values.update(dict.fromkeys(record.pointers(), record.id.encode()))
        tx.count("submitted")
        return lifecycle.enqueue(tx, record)

    @cached_property
    def _packed(self) -> bytes:
        return pack(self._json)

    def _is_answered_by(self, job: Record) -> bool:
        if job.state is State.SUCCEEDED:
            return self._options.facts_only or not job.facts_only
        return not job.state.is_final

    def _repeat(self, tx: Transaction, job: Record, retention_days: float) -> Record:
        tx.count("repeats")
        if job.state.is_final:
            lifecycle.renew(tx, (job.id, *job.ancestors), retention_days)
        elif self._options.urgent and not job.options["urgent"]:
            # A job that is running, or waiting to retry, has no message to move.
            return lifecycle.enqueue(tx, _urgent(job)) if job.queue else tx.save(_urgent(job))
        return job


def _readable(tx: Transaction, job_id: str) -> Record | None:
    """An older job that cannot be read must not stand in a new one's way."""
    with suppress(UnreadableError):
        return tx.find(job_id)
    return None


def _urgent(record: Record) -> Record:
    return replace(record, options=record.options | {"urgent": True})
