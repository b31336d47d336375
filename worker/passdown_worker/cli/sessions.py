"""Commands that need no queue: `convert` and `trim`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from passdown.errors import InputError
from passdown.formats.names import TARGETS
from passdown_worker.cli.options import File, From, RequiredTo, To
from passdown_worker.cli.output import print_request, say

if TYPE_CHECKING:
    from passdown.messages import Session


def read_session(file: str, format: str | None) -> Session:
    from passdown.formats import load, parse
    from passdown.formats.limits import MAX_BYTES

    if file != "-":
        return load(file, format)
    if sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        return parse(sys.stdin.buffer.read(MAX_BYTES + 1), format)
    except InputError as error:
        raise InputError(f"standard input: {error}") from error


def convert(file: File, to: RequiredTo, source: From = None) -> None:
    """Rewrite a session as a valid request for another API."""
    from passdown.formats import write

    print_request(write(read_session(file, source), to))


def trim(
    file: File,
    max_tokens: Annotated[int | None, Option(metavar="N", min=1, help="Fit within N tokens.")] = None,
    window: Annotated[int | None, Option(metavar="N", min=0, help="Keep about N recent messages.")] = None,
    pin_first: Annotated[int, Option(metavar="N", min=0, help="Always keep the first N messages.")] = 0,
    to: To = None,
    source: From = None,
) -> None:
    """Shorten a session without breaking the request.

    With no limit given, the window is 40.
    Without --to, a request keeps its format and a log becomes OpenAI chat messages.
    """
    from passdown.formats import write
    from passdown.trim import trim as trim_session

    session = read_session(file, source)
    to = to or (session.format if session.format in TARGETS else "openai")
    trimmed = trim_session(session, max_tokens=max_tokens, window=window, pin_first=pin_first, to=to)
    print_request(write(trimmed.session, to))
    say(str(trimmed.report))
