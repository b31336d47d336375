"""One wait for a job to end: everything about it but the sleeping, which is sync or async."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from passdown.errors import InputError, StoreError
from passdown.jobs import layout
from passdown.jobs.record import Record, UnreadableError, decode_record, is_job_id
from passdown.jobs.stores.protocol import Store
from passdown.jobs.transaction import unknown_job

OUTAGE_SECONDS = 120
"""How long a waiter bears with a store that it had reached before."""
_RETRY_SECONDS = 0.25
# Only for a connection that died without a word: normally the store wakes the waiter.
_RECHECK_SECONDS = 5


@dataclass
class Sighting:
    """What a handle last saw of its job. It outlives a wait, so that short waits ride out an outage too."""

    record: Record | None = None
    failing_since: float | None = None


def read_job(store: Store, job_id: str, *blobs: layout.Blob) -> tuple[Record, list[bytes | None]]:
    """A record and some of its blobs, as they were at one instant."""
    if is_job_id(job_id):
        now, (value, *found) = store.read(layout.job(job_id), *[blob.of(job_id) for blob in blobs])
        if value and not (record := decode_record(job_id, value)).has_expired(now):
            return record, found
    raise unknown_job(job_id, store)


class Wait:
    """Follows a superseded job to its successor."""

    def __init__(
        self, store: Store, job_id: str, seen: Sighting, seconds: float | None, blobs: tuple[layout.Blob, ...]
    ) -> None:
        if seconds is not None and not seconds >= 0:
            raise InputError(f"cannot wait for {seconds} seconds")
        self._store = store
        self._job_id = job_id
        self._seen = seen
        self._wanted = blobs
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._watched: str | None = None
        self._watches = ExitStack()
        self._over = threading.Event()
        self.blobs: list[bytes | None] = []

    def close(self) -> None:
        self._over.set()
        self._watches.pop_all().close()

    @property
    def record(self) -> Record:
        assert self._seen.record is not None, "the first look either sees the job or raises"
        return self._seen.record

    def look(self, wake: Callable[[], object]) -> float | None:
        """The most seconds to sleep before the next look, or None when the wait is over."""
        # With an unfinished job in hand, watching first saves a read.
        if self._seen.record and not self._seen.record.state.is_final:
            self._watch(wake)
        try:
            self._read()
        except StoreError as error:
            return self._bear_with(error)
        left = self._deadline - time.monotonic()
        if self.record.state.is_final or left <= 0:
            return None
        # Unwatched, the job may end unnoticed, so the next look comes at once.
        return min(left, _RECHECK_SECONDS) if self._watched == self._job_id else 0

    def _watch(self, wake: Callable[[], object]) -> None:
        if self._watched != self._job_id and time.monotonic() < self._deadline:
            self._watched = self._job_id
            self._watches.enter_context(self._store.watch(layout.job(self._job_id), wake))
            # A cancelled task closes its wait while a look may still be running in a thread.
            if self._over.is_set():
                self.close()

    def _read(self) -> None:
        while True:
            record, self.blobs = read_job(self._store, self._job_id, *self._wanted)
            if record.superseded_by is None:
                self._seen.record, self._seen.failing_since = record, None
                return
            self._job_id = record.superseded_by

    def _bear_with(self, error: StoreError) -> float | None:
        now = time.monotonic()
        since = self._seen.failing_since = self._seen.failing_since or now
        if self._seen.record is None or isinstance(error, UnreadableError) or now - since > OUTAGE_SECONDS:
            raise error
        if now < self._deadline:
            return min(self._deadline - now, _RETRY_SECONDS)
        if self.record.state.is_final:
            raise error
        return None
