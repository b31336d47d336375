"""A worker inside one command. It takes only that command's jobs, and counts as nobody else's worker."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, cast

from passdown.errors import StoreError
from passdown.jobs import layout
from passdown.jobs.client import Client
from passdown.jobs.job import Job
from passdown.jobs.stores.protocol import Change, Store
from passdown.jobs.transaction import Transaction
from passdown.settings import load
from passdown_worker.logs import configure_logging
from passdown_worker.queue.capacity import Slot
from passdown_worker.queue.open_files import allow_many_connections
from passdown_worker.queue.settings import WorkerSettings
from passdown_worker.queue.worker import Worker

_POLL_SECONDS = 0.2


@contextmanager
def private_worker(client: Client, *job_ids: str) -> Iterator[Client]:
    """A client whose jobs, and `job_ids`, run in this process. Any unfinished at the end stay queued."""
    configure_logging(logging.ERROR)
    allow_many_connections()
    settings = load(WorkerSettings).model_copy(update=dict(client.settings))
    with _ServedClient(Worker(settings, private=True), job_ids) as served:
        yield served


class _ServedClient(Client):
    def __init__(self, worker: Worker, job_ids: Iterable[str]) -> None:
        super().__init__(worker.settings)
        self._store = cast(Store, _WithoutMessages(self.store))
        self._worker = worker
        self._unfinished = dict.fromkeys(job_ids)
        self._submitted = threading.Event()
        worker.start()
        threading.Thread(target=self._serve, name="private-worker", daemon=True).start()

    def submit(self, messages: Any, **options: Any) -> Job:
        job = super().submit(messages, **options)
        self._unfinished[job.id] = None
        self._submitted.set()
        # A repeat of a finished job never runs, but its files are wanted all the same.
        if self._worker.settings.output_dir and job.status().state.is_final:
            self._worker.output.copy_from(self.store, job.id)
        return job

    def close(self) -> None:
        self._worker.stop(grace_seconds=0)
        self._worker.store.close()
        super().close()

    def _serve(self) -> None:
        capacity = self._worker.capacity
        while not capacity.closed.is_set():
            self._submitted.wait(_POLL_SECONDS)
            self._submitted.clear()
            with suppress(StoreError):
                for job_id in self._waiting():
                    if not capacity.wait_for_room(_POLL_SECONDS):
                        self._submitted.set()
                        break
                    self._start(job_id)

    def _start(self, job_id: str) -> None:
        self._worker.capacity.arrive()
        try:
            threading.Thread(target=self._worker.run, args=(job_id,), daemon=True).start()
        except RuntimeError:
            # The system has no thread to spare. The job is still queued, so the next round tries again.
            self._worker.capacity.leave(Slot())

    def _waiting(self) -> Iterator[str]:
        job_ids = list(self._unfinished)
        tx = Transaction(self.store)
        tx.read(*map(layout.job, job_ids))
        for job_id in job_ids:
            record = tx.find(job_id)
            if record is None or record.state.is_final:
                del self._unfinished[job_id]
                if record and record.superseded_by:
                    self._unfinished[record.superseded_by] = None
            elif record.queue:
                yield job_id


class _WithoutMessages:
    """With no worker to read them, messages would pile up. A later worker treats them as lost."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def commit(self, change: Change) -> bool:
        return self._store.commit(replace(change, deliveries=[]))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)
