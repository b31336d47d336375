"""Commands that run and check the service: `worker`, `serve` and `doctor`."""

from typing import Annotated

from typer import Option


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
