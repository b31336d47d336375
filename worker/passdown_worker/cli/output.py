"""Everything the command line prints: data to stdout, messages to stderr, never a control character."""

import json
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum

from passdown.errors import InputError
from passdown_worker.terminal import printable


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    DEGRADED = 3


def worst(codes: Iterable[ExitCode]) -> ExitCode:
    """The exit code of a command that did several things."""
    gravest_first = [ExitCode.BAD_INPUT, ExitCode.FAILED, ExitCode.DEGRADED, ExitCode.OK]
    return min(codes, key=gravest_first.index, default=ExitCode.OK)


def print_text(text: str) -> None:
    # UTF-8 whatever the locale, as JSON demands and as a session in any script needs.
    sys.stdout.buffer.write(printable(text.removesuffix("\n") + "\n").encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def print_json(value: object, *, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # Some readers, such as Python's splitlines, would end the line at these two.
    print_text(text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029"))


def print_request(request: object) -> None:
    """Indented for a person, one line for a program. Bytes become base64."""
    from msgspec import to_builtins

    print_json(to_builtins(request), indent=2 if sys.stdout.isatty() else None)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print_text("  ".join(map(str.ljust, row, widths)).rstrip())


def one_line(text: str) -> str:
    return printable(" ".join(text.splitlines()))


def say(message: str) -> None:
    print(f"passdown: {one_line(message)}", file=sys.stderr, flush=True)


def report(error: Exception) -> ExitCode:
    say(str(error))
    return ExitCode.BAD_INPUT if isinstance(error, InputError) else ExitCode.FAILED
