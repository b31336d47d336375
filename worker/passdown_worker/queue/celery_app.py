"""The Celery shell. It only delivers ids: no prefetch, acknowledgement, ETA or result backend holds state."""

import gc
import os
import sys
import threading
import warnings
from typing import Any

import structlog
from celery import Celery, signals
from celery.apps.worker import Worker as CeleryWorker
from celery.backends.base import DisabledBackend
from celery.concurrency.base import BasePool
from celery.concurrency.thread import TaskPool
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection, Queue

from passdown.errors import PassdownError
from passdown.jobs import layout
from passdown.jobs.stores.envelope import TASK
from passdown.settings import load
from passdown.tokens import count_text
from passdown_worker.logs import configure_logging
from passdown_worker.queue import transports
from passdown_worker.queue.open_files import allow_many_connections
from passdown_worker.queue.settings import WorkerSettings
from passdown_worker.queue.worker import Worker

_GRACE_SECONDS = 2
"""For jobs to end after SIGTERM. A container's shortest usual grace period is ten."""
_LONGEST_STOP_SECONDS = 8
_RECONNECT_SECONDS = 0.5

log = structlog.get_logger()


class _App(Celery):  # type: ignore[misc]
    worker: Worker

    def connection_for_read(self, *_: Any, **__: Any) -> Connection:
        """From our settings alone, whatever `CELERY_BROKER_URL` another application has set."""
        return transports.connection(self.worker.settings, self.worker.capacity)

    connection = connection_for_write = connection_for_read

    def _get_backend(self) -> DisabledBackend:
        """Likewise, whatever `CELERY_RESULT_BACKEND` says."""
        return DisabledBackend(self)


class _Consumer(Consumer):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        quiet = dict.fromkeys(["without_mingle", "without_gossip", "without_heartbeat"], True)
        super().__init__(*arguments, **options | quiet)

    def ensure_connected(self, conn: Connection) -> Connection:
        """For ever, and without Celery's pauses of up to half a minute."""
        return conn.ensure_connection(
            interval_start=_RECONNECT_SECONDS, interval_step=0, callback=maybe_shutdown
        )


class _Pool(TaskPool):  # type: ignore[misc]
    def on_apply(self, *arguments: Any, **options: Any) -> Any:
        app.worker.capacity.arrive()
        return super().on_apply(*arguments, **options)

    # Stopping must not wait for model calls.
    on_stop = BasePool.on_stop


app = _App("passdown", set_as_current=False, fixups=[])
app.conf.update(
    accept_content=["json"],
    task_queues=[Queue(name, no_ack=True, no_declare=True) for name in layout.QUEUES],
    task_default_queue=layout.NORMAL_QUEUE,
    task_ignore_result=True,
    worker_consumer=_Consumer,
    worker_enable_remote_control=False,
    worker_disable_rate_limits=True,
    worker_detect_quorum_queues=False,
    worker_enable_prefetch_count_reduction=False,
    worker_redirect_stdouts=False,
    broker_channel_error_retry=True,
)


@app.task(name=TASK)  # type: ignore[untyped-decorator]
def run_job(job_id: object = "", *_: object, **__: object) -> None:
    """It takes any arguments, so that even a stranger's message frees its slot."""
    app.worker.run(str(job_id))


class _CeleryWorker(CeleryWorker):  # type: ignore[misc]
    """What both `passdown worker` and `celery -A passdown_worker worker` start."""

    def __init__(self, concurrency: int | None = None, **options: Any) -> None:
        configure_logging()
        # Celery's warning is about pickle, which is refused here.
        warnings.simplefilter("ignore", SecurityWarning)
        allow_many_connections()
        settings = load(WorkerSettings)
        app.worker = Worker(settings.model_copy(update={"concurrency": concurrency or settings.concurrency}))
        count_text("Load the tokenizer now, so that it holds up no job and no renewal of the lease.")
        app.worker.start()
        fixed = {"app": app, "pool": _Pool, "concurrency": app.worker.info.concurrency, "quiet": True}
        super().__init__(**options | fixed)
        signals.worker_shutting_down.connect(_stop_taking_jobs)

    def setup_logging(self, colorize: bool | None = None) -> None:
        """Ours is set up already."""

    def on_consumer_ready(self, consumer: Consumer) -> None:
        # What was imported lives for ever, so the collector need not walk it again.
        gc.freeze()
        log.info(
            "worker ready", store=app.worker.store.address, **app.worker.info.model_dump(exclude={"private"})
        )

    def start(self) -> None:
        super().start()
        app.worker.stop(_GRACE_SECONDS)
        log.info("worker stopped")
        # A normal exit would wait for every thread that is still in a model call.
        os._exit(self.exitcode or 0)


def _for_celerys_command(**options: Any) -> _CeleryWorker:
    """It would show a bad setting or an unreachable store as a traceback."""
    try:
        return _CeleryWorker(**options)
    except PassdownError as error:
        sys.exit(f"passdown: {error}")


app.Worker = _for_celerys_command


def _stop_taking_jobs(**_: object) -> None:
    app.worker.capacity.close()
    # A silent store could hold up the hand-back. The lease then returns the jobs instead.
    threading.Timer(_LONGEST_STOP_SECONDS, os._exit, [1]).start()


def run_worker(concurrency: int | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C, then end the process."""
    _CeleryWorker(concurrency).start()
