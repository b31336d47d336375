"""Bytes to JSON values: one document, or the records of a log."""

import codecs
import contextlib
import itertools
import json
import re
from typing import Any

import msgspec

from passdown.errors import InputError, LimitError
from passdown.formats.document import LIST_PATHS
from passdown.formats.limits import MAX_MESSAGES, TOO_DEEP, check_count, check_size

# The decoder reports a cut literal, number or escape at its start.
_CUT_TOKEN = re.compile(r"[\w\\.+-]{0,12}\s*")
_CONTENT = re.compile(r"\S")
_decode_at = json.JSONDecoder().raw_decode


def decode(data: bytes) -> tuple[list[Any], list[int]]:
    """Each top-level value, and the line on which it starts."""
    check_size(len(data))
    text = _text(data)
    try:
        _count_ahead(text)
        return _values(text)
    except RecursionError:
        raise LimitError(TOO_DEEP) from None


def _text(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        # Not final: a log that is being written can end within a character.
        return codecs.getincrementaldecoder(encoding)("surrogatepass").decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: not {error.encoding.upper()} text") from None


def _values(text: str) -> tuple[list[Any], list[int]]:
    values: list[Any] = []
    lines: list[int] = []
    start, end, line = 0, 0, 1
    while found := _CONTENT.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _decode_at(text, start)
        except json.JSONDecodeError as error:
            if values and _is_torn(text, start, error):
                break
            problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            raise InputError(
                f"line {error.lineno}, column {error.colno}: not valid JSON ({problem})"
            ) from None
        except ValueError:
            raise InputError(f"line {line}: a number has too many digits") from None
        values.append(value)
        lines.append(line)
        check_count(len(values))
    if not values:
        raise InputError("the input is empty")
    return values, lines


def _is_torn(text: str, start: int, error: json.JSONDecodeError) -> bool:
    rest = text[start:].rstrip()
    ran_out = error.msg.startswith("Unterminated") or bool(_CUT_TOKEN.fullmatch(text, error.pos))
    return ran_out and rest.startswith("{") and "\n" not in rest


class _Entry:
    pass


_Body: Any = msgspec.defstruct(
    "_Body", [(path[0], list[_Entry], []) for path in LIST_PATHS if len(path) == 1]
)
_State: Any = msgspec.defstruct(
    "_State", [(path[0], _Body | None, None) for path in LIST_PATHS if len(path) == 2], bases=(_Body,)
)


def _count_ahead(text: str) -> None:
    """Stop at the first message too many: decoding millions of them takes seconds and gigabytes."""
    if text.count(",") < MAX_MESSAGES:
        return
    counter, entry = itertools.count(1), _Entry()

    def count(_type: type, _value: Any) -> _Entry:
        if next(counter) > MAX_MESSAGES:
            raise StopIteration
        return entry

    # Whatever else is wrong is for the real decoder to report.
    with contextlib.suppress(msgspec.DecodeError, UnicodeEncodeError):
        try:
            msgspec.json.decode(text, type=list[_Entry] | _State, dec_hook=count)
        except StopIteration:
            check_count(next(counter))
