"""Waiting for a job, with progress on a terminal."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from passdown_worker.cli.output import one_line

if TYPE_CHECKING:
    from passdown.jobs.job import Job
    from passdown.jobs.models import JobStatus

_TICK_SECONDS = 1.0


def wait_for(
    job: Job, label: str, seconds: float = math.inf, each_tick: Callable[[], None] = lambda: None
) -> JobStatus:
    """The job's final status, or its latest once `seconds` have passed."""
    deadline = time.monotonic() + seconds
    status = job.wait(min(_TICK_SECONDS, seconds))
    if status.state.is_final or time.monotonic() >= deadline:
        return status
    with _spinner() as show:
        while not status.state.is_final and (left := deadline - time.monotonic()) > 0:
            each_tick()
            show(f"{label}: {status.state}" + (f" ({status.error})" if status.error else ""))
            status = job.wait(min(_TICK_SECONDS, left))
    return status


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    progress = Progress(
        SpinnerColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    task = progress.add_task("")
    with progress:
        yield lambda text: progress.update(task, description=one_line(text))
