"""The list of commands, and how an error becomes one line and an exit code."""

from typing import Annotated

import typer

from passdown.errors import PassdownError
from passdown_worker.cli import handoffs, jobs, service, sessions
from passdown_worker.cli.output import ExitCode, print_text, report, say

app = typer.Typer(
    help="Hand a full agent session over to a fresh one. Start with: passdown migrate SESSION_FILE",
    epilog="Exit codes: 0 success, 2 bad input or usage, 3 a degraded handoff, 1 anything else.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    add_completion=False,
    # Plain help: loading Rich to draw boxes would double the time it takes.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    handoffs.migrate,
    handoffs.submit,
    jobs.status,
    handoffs.result,
    jobs.failure,
    jobs.jobs,
    jobs.cancel,
    jobs.retry,
    jobs.delete,
    jobs.search,
    jobs.show,
    sessions.convert,
    sessions.trim,
    service.worker,
    service.serve,
    service.doctor,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print_text(f"passdown {version('passdown')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """Run one command line. A command returns its exit code, or None for success."""
    try:
        return int(app(arguments or ["--help"], prog_name="passdown", standalone_mode=False) or ExitCode.OK)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        say(f"{error.format_message()} (see `{context.command_path if context else 'passdown'} --help`)")
        return error.exit_code
    except (PassdownError, OSError) as error:
        return report(error)
