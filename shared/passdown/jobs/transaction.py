"""Read, decide, write: and start again if anything that was read has changed meanwhile."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from passdown.errors import UnknownJobError
from passdown.jobs import layout
from passdown.jobs.record import Record, decode_record, is_job_id
from passdown.jobs.stores.protocol import Change, Delivery, Store

_T = TypeVar("_T")


class Transaction:
    now: float
    """The store's clock at the latest read."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.change = Change()

    def read(self, *keys: str) -> list[bytes | None]:
        """Each key is fetched once, and the commit is conditional on it."""
        expected = self.change.expected
        if unread := [key for key in keys if key not in expected]:
            self.now, values = self.store.read(*unread)
            expected.update(zip(unread, values, strict=True))
        return [expected[key] for key in keys]

    def stored(self, job_id: str) -> Record | None:
        """The record, even if it has expired."""
        [value] = self.read(layout.job(job_id))
        return None if value is None else decode_record(job_id, value)

    def find(self, job_id: str) -> Record | None:
        record = self.stored(job_id) if is_job_id(job_id) else None
        return None if record is None or record.has_expired(self.now) else record

    def get(self, job_id: str) -> Record:
        if record := self.find(job_id):
            return record
        raise unknown_job(job_id, self.store)

    def save(self, record: Record) -> Record:
        """Write a record, with the index entries, message and announcement that follow from it."""
        before = self._previous(record.id)
        self._write(record.id, before, record)
        if record.queue and record.sent_at and not (before and before.sent_at == record.sent_at):
            self.change.deliveries.append(Delivery(record.queue, record.id, record.sent_at))
        if record.state.is_final and not (before and before.state.is_final):
            self.change.announced.append(layout.job(record.id))
            self.count(f"outcome:{record.state}")
        return record

    def remove(self, record: Record) -> None:
        self._write(record.id, record, None)
        self.change.erases = True
        self.change.values.update({blob.of(record.id): None for blob in layout.Blob})
        for pointer, target in zip(record.pointers(), self.read(*record.pointers()), strict=True):
            if target == record.id.encode():
                self.change.values[pointer] = None
        self.change.announced.append(layout.job(record.id))

    def count(self, counter: str, amount: int = 1) -> None:
        if amount:
            self.change.counts[counter] = self.change.counts.get(counter, 0) + amount

    def _previous(self, job_id: str) -> Record | None:
        key = layout.job(job_id)
        value = self.change.values.get(key) or self.change.expected.get(key)
        return None if value is None else decode_record(job_id, value)

    def _write(self, job_id: str, before: Record | None, after: Record | None) -> None:
        self.change.values[layout.job(job_id)] = msgspec.json.encode(after) if after else None
        old, new = (record.scores() if record else {} for record in (before, after))
        for index in old | new:
            if old.get(index) != new.get(index):
                self.change.scores[index, job_id] = new.get(index)


def transact(store: Store, step: Callable[[Transaction], _T]) -> _T:
    """Run `step` until its writes, if it makes any, are committed."""
    while True:
        transaction = Transaction(store)
        result = step(transaction)
        change = transaction.change
        if not (change.values or change.scores or change.counts) or store.commit(change):
            return result


def unknown_job(job_id: str, store: Store) -> UnknownJobError:
    if not is_job_id(job_id):
        return UnknownJobError(f"no job {job_id[:40]!r}: a job id is 16 hexadecimal digits")
    return UnknownJobError(f"no job {job_id} in {store.address}: it may have expired or been deleted")
