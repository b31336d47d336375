"""Commands that turn sessions into handoffs: `migrate`, `submit` and `result`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from passdown.errors import InputError, PassdownError, StoreError
from passdown.handoff.budget import DEFAULT_BUDGET
from passdown_worker.cli import options as opt
from passdown_worker.cli.jobs import connect, view_of
from passdown_worker.cli.output import ExitCode, print_json, print_request, print_text, report, say, worst
from passdown_worker.cli.sessions import read_session
from passdown_worker.cli.stand_in import StandIn
from passdown_worker.cli.waiting import wait_for

if TYPE_CHECKING:
    from passdown.jobs.client import Client
    from passdown.jobs.job import Job
    from passdown.jobs.models import JobOptions, JobStatus

_NO_WORKER = "no worker is alive (start one with `passdown worker`)"


def migrate(
    files: opt.Files,
    budget: opt.Budget = DEFAULT_BUDGET,
    goal: opt.Goal = None,
    facts_only: opt.FactsOnly = False,
    to: opt.To = None,
    as_json: opt.AsJson = False,
    source: opt.From = None,
    session_id: opt.SessionId = None,
    urgent: opt.Urgent = False,
) -> ExitCode:
    """Submit sessions, wait, and print each handoff.

    If no worker is alive, a private one runs for as long as the command does.
    """
    batch = _Batch(files, source, _options(budget, goal, facts_only, session_id, urgent))
    with _unwinding_on_sigterm(), connect() as client, closing(StandIn(client)) as stand_in:
        submitted = list(batch.submit(stand_in.served_client()))
        job_ids = [job.id for _, job in submitted]
        for number, (file, job) in enumerate(submitted, 1):
            label = f"{file} ({number} of {len(submitted)})" if batch.several else file
            try:
                status = wait_for(job, label, each_tick=lambda: stand_in.take_over_if_alone(job_ids))
                if batch.several and not as_json:
                    say(f"{file}: job {status.id}")
                batch.codes.append(_print_outcome(client, status, to, as_json, batch.tag(file)))
            except InputError as error:
                batch.codes.append(report(error))
            except (KeyboardInterrupt, SystemExit):
                say(f"interrupted, but nothing is lost: run this again, or `passdown cancel {job.id}`")
                raise
    return worst(batch.codes)


def submit(
    files: opt.Files,
    budget: opt.Budget = DEFAULT_BUDGET,
    goal: opt.Goal = None,
    facts_only: opt.FactsOnly = False,
    to: opt.To = None,
    as_json: opt.AsJson = False,
    source: opt.From = None,
    session_id: opt.SessionId = None,
    urgent: opt.Urgent = False,
) -> ExitCode:
    """Queue sessions and print one job id a line."""
    batch = _Batch(files, source, _options(budget, goal, facts_only, session_id, urgent))
    with connect() as client:
        for file, job in batch.submit(client):
            if as_json:
                print_json(view_of(client, job.status(), to).to_json(**batch.tag(file)))
            else:
                print_text(job.id)
        if ExitCode.OK in batch.codes and not client.fleet().workers:
            say(f"queued, but {_NO_WORKER}")
    return worst(batch.codes)


def result(
    job_id: opt.JobId,
    wait: Annotated[float, Option(metavar="SECONDS", min=0, help="Wait this long for the job to end.")] = 0,
    to: opt.To = None,
    as_json: opt.AsJson = False,
) -> ExitCode:
    """Print a job's handoff."""
    with connect() as client:
        status = wait_for(client.job(job_id), f"job {job_id}", wait)
        return _print_outcome(client, status, to, as_json, {})


class _Batch:
    """The files of one command. A bad one is reported, and the rest carry on."""

    def __init__(self, files: list[str], source: str | None, options: JobOptions) -> None:
        self.several = len(files) > 1
        if self.several and options.session_id:
            raise InputError(
                "--session-id names one session: with several files, each would replace the last"
            )
        self.files = files
        self.source = source
        self.options = options
        self.codes: list[ExitCode] = []

    def submit(self, client: Client) -> Iterator[tuple[str, Job]]:
        for file in self.files:
            try:
                job = client.submit(read_session(file, self.source), **dict(self.options))
            except StoreError as error:
                # The store would refuse the rest as well, and perhaps slowly.
                unsent = f"; nothing was submitted from {file} on" if self.several else ""
                self.codes.append(report(StoreError(f"{error}{unsent}")))
                return
            except PassdownError as error:
                self.codes.append(report(error))
            else:
                self.codes.append(ExitCode.OK)
                yield file, job

    def tag(self, file: str) -> dict[str, str]:
        """A bad file has no line, so among several each line says whose it is."""
        return {"file": file} if self.several else {}


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that a private worker hands its jobs back, and they are not suspected of killing it."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _options(
    budget: int, goal: str | None, facts_only: bool, session_id: str | None, urgent: bool
) -> JobOptions:
    from pydantic import ValidationError

    from passdown.jobs.models import JobOptions

    try:
        return JobOptions(
            budget=budget, goal=goal, facts_only=facts_only, session_id=session_id, urgent=urgent
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}") from None


def _print_outcome(
    client: Client, status: JobStatus, to: str | None, as_json: bool, tag: dict[str, str]
) -> ExitCode:
    from passdown.jobs.models import State
    from passdown_worker.views import why_no_handoff

    view = view_of(client, status, to)
    if as_json:
        print_json(view.to_json(**tag))
    elif view.request is not None:
        print_request(view.request)
    elif view.document is not None:
        print_text(view.document)

    details = f"see `passdown failure {status.id}`"
    match status.state:
        case State.SUCCEEDED:
            return ExitCode.OK
        case State.DEGRADED:
            say(f"job {status.id} is degraded, so its handoff has facts only: {status.error} ({details})")
            return ExitCode.DEGRADED
        case State.FAILED:
            say(f"{why_no_handoff(status)} ({details})")
        case State.QUEUED if not client.fleet().workers:
            say(f"{why_no_handoff(status)}, and {_NO_WORKER}")
        case _:
            say(why_no_handoff(status))
    return ExitCode.FAILED
