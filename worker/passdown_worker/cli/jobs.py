"""Commands that look at stored jobs and manage them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from passdown.errors import InputError
from passdown_worker.cli.options import AsJson, JobId, JobIds, To
from passdown_worker.cli.output import ExitCode, print_json, print_table, print_text, report, say, worst

if TYPE_CHECKING:
    from passdown.jobs.client import Client
    from passdown.jobs.models import FailureLog, JobStatus
    from passdown_worker.views import JobView


def connect() -> Client:
    from passdown.jobs.client import Client

    return Client()


def view_of(client: Client, status: JobStatus, to: str | None = None) -> JobView:
    from passdown_worker.views import job_view

    handoff = client.job(status.id).result(timeout=0) if status.state.has_handoff else None
    return job_view(status, handoff, to)


def status(job_ids: JobIds, as_json: AsJson = False, to: To = None) -> ExitCode:
    """Show the state of jobs."""
    codes = []
    with connect() as client:
        for job_id in job_ids:
            try:
                _print_status(client, client.job(job_id).status(), as_json, to)
            except InputError as error:
                codes.append(report(error))
    return worst(codes)


def jobs(
    state: Annotated[str | None, Option(metavar="STATE", help="Only jobs in this state.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="The most jobs to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    with connect() as client:
        found = client.jobs(state, limit)
        if as_json:
            for job in found:
                print_json(view_of(client, job).to_json())
        elif found:
            print_table([("ID", "STATE", "CREATED", "SESSION", "NOTE"), *map(_row, found)])
        else:
            say(f"no {state} jobs" if state else "no jobs")


def failure(job_id: JobId, as_json: AsJson = False) -> ExitCode:
    """Show why a job failed or degraded.

    With --json, the whole log: also the stack, the model's messages and the history.
    """
    with connect() as client:
        job = client.job(job_id)
        log = job.failure()
        if log is None:
            say(f"job {job_id} has no failure log: its state is {job.status().state}")
            return ExitCode.FAILED
    if as_json:
        print_json(log.model_dump(mode="json"))
    else:
        print_text(_summary(log))
    return ExitCode.OK


def cancel(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a queued or running job."""
    with connect() as client:
        job = client.job(job_id)
        job.cancel()
        _print_status(client, job.status(), as_json)


def retry(job_id: JobId, as_json: AsJson = False) -> None:
    """Run a failed, degraded or cancelled job again."""
    with connect() as client:
        job = client.job(job_id)
        job.retry()
        _print_status(client, job.status(), as_json)


def delete(job_id: JobId) -> None:
    """Remove a job with its session, handoff and failure log."""
    with connect() as client:
        client.job(job_id).delete()
    say(f"deleted job {job_id}")


def search(
    job_id: JobId,
    query: Annotated[list[str], Argument(metavar="QUERY", help="Words, a path or an identifier.")],
    limit: Annotated[int, Option(metavar="N", min=1, help="The most passages to show.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Find passages in a job's old session and those before it."""
    from passdown_worker.views import search_view

    with connect() as client:
        results = client.search(job_id, " ".join(query), limit)
    if as_json:
        print_json(search_view(results).model_dump())
    else:
        print_text(str(results))


def show(
    job_id: JobId,
    message: Annotated[str, Argument(metavar="MESSAGE", help="A message number or citation: 12, g1#12.")],
    as_json: AsJson = False,
) -> None:
    """Print one whole message of a job's old session."""
    with connect() as client:
        text = client.show(job_id, message)
    if as_json:
        print_json({"text": text})
    else:
        print_text(text)


def _print_status(client: Client, job: JobStatus, as_json: bool, to: str | None = None) -> None:
    if as_json:
        print_json(view_of(client, job, to).to_json())
    else:
        print_table([(job.id, job.state, _note(job))])


def _row(job: JobStatus) -> tuple[str, ...]:
    created = f"{job.created_at.astimezone():%Y-%m-%d %H:%M:%S}"
    return job.id, job.state, created, job.options.session_id or "-", _note(job)


def _note(job: JobStatus) -> str:
    if job.superseded_by:
        return f"by {job.superseded_by}"
    expiry = f"expires {job.expires_at.astimezone():%Y-%m-%d}" if job.expires_at else None
    return "; ".join(filter(None, [job.error, expiry]))


def _summary(log: FailureLog) -> str:
    lines = [f"{log.timestamp.astimezone():%Y-%m-%d %H:%M:%S %Z}: {log.error}"]
    lines += [f"  caused by: {cause}" for cause in log.causes]
    lines += [
        f"  attempt {number} ({attempt.seconds:.1f} s): {attempt.error or 'answered'}"
        for number, attempt in enumerate(log.attempts, 1)
    ]
    return "\n".join(lines)
