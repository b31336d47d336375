"""Commands that run and check the service: `worker`, `serve` and `doctor`."""

from typing import Annotated

from typer import Option

from passdown_worker.cli.options import AsJson
from passdown_worker.cli.output import ExitCode, print_json, print_table


def worker(
    concurrency: Annotated[int | None, Option(metavar="N", min=1, help="The most jobs at once.")] = None,
) -> None:
    """Run a worker until it is stopped. Scale by starting more."""
    from passdown_worker.queue import run_worker

    run_worker(concurrency)


def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Serve the HTTP API. Jobs still need a worker."""
    from passdown_worker.api.server import run_server

    run_server(host, port)


def doctor(
    as_json: AsJson = False,
    this_worker: Annotated[
        bool, Option("--this-worker", help="Only check that a worker on this host is alive: a health check.")
    ] = False,
) -> ExitCode:
    """Check the settings, store, workers and model.

    Says how to mend each finding. Sends the model, if one is set, one tiny request.
    """
    from passdown_worker.doctor import examine, examine_this_worker

    findings = examine_this_worker() if this_worker else examine()
    if as_json:
        for finding in findings:
            print_json(finding._asdict())
    else:
        print_table([(finding.level, finding.check, finding.detail) for finding in findings])
    failed = {finding.check for finding in findings if finding.level == "fail"}
    return ExitCode.BAD_INPUT if "settings" in failed else ExitCode.FAILED if failed else ExitCode.OK
