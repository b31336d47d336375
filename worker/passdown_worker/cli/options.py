"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, BadParameter, Option

from passdown.formats.names import SOURCES, TARGETS
from passdown.handoff.budget import MIN_BUDGET


def _one_of(names: tuple[str, ...]) -> Callable[[str | None], str | None]:
    def check(name: str | None) -> str | None:
        if name is not None and name not in names:
            raise BadParameter(f"{name!r} is not one of {', '.join(names)}.")
        return name

    return check


File = Annotated[
    str, Argument(metavar="FILE", help="A session in any supported format; - is standard input.")
]
Files = Annotated[
    list[str], Argument(metavar="FILE", help="Sessions in any supported format; - is standard input.")
]
JobId = Annotated[str, Argument(metavar="ID", help="A job id.")]
JobIds = Annotated[list[str], Argument(metavar="ID", help="Job ids.")]

From = Annotated[
    str | None,
    Option(
        "--from",
        metavar="FORMAT",
        callback=_one_of(SOURCES),
        help=f"Read the input as this format instead of detecting it: {', '.join(SOURCES)}.",
    ),
]
_TO = Option(
    "--to",
    metavar="FORMAT",
    callback=_one_of(TARGETS),
    help=f"Print the request fields of this API: {', '.join(TARGETS)}.",
)
To = Annotated[str | None, _TO]
RequiredTo = Annotated[str, _TO]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]

Budget = Annotated[
    int, Option(metavar="N", min=MIN_BUDGET, help="The most tokens in the new session, system prompt aside.")
]
Goal = Annotated[
    str | None, Option(metavar="TEXT", help="What the next session is for; steers what is kept.")
]
FactsOnly = Annotated[bool, Option("--facts-only", help="Send nothing to any model.")]
SessionId = Annotated[
    str | None, Option(metavar="NAME", help="Your name for the session; its newer job replaces a queued one.")
]
Urgent = Annotated[bool, Option("--urgent", help="Go ahead of other jobs, because an agent is blocked.")]
