"""Finding the secrets in one text. A single pass says which patterns occur, and only those are then run."""

from functools import cache
from typing import Any, TypeAlias

import re2

from passdown.handoff.redaction.assignments import HEADS, assigned_secrets
from passdown.handoff.redaction.shapes import SHAPES
from passdown.handoff.redaction.values import MARK

Spans: TypeAlias = list[tuple[int, int]]

BYTEWISE = re2.Options()
BYTEWISE.encoding = re2.Options.Encoding.LATIN1
BYTEWISE.max_mem = 32 << 20


def redact(text: str) -> str:
    """`text` with a mark in place of each secret; the very same string if it has none."""
    data = text.encode(errors="surrogatepass")
    spans = secret_spans(data)
    # A mark can bring two things together that then read as a secret.
    return redact(with_marks(data, spans)) if spans else text


def secret_spans(data: bytes) -> Spans:
    which_occur, patterns = _compiled()
    spans: Spans = []
    for index in which_occur.Match(data) or ():
        matches = patterns[index].finditer(data)
        if index < len(SHAPES):
            confirms = SHAPES[index].confirms
            spans += [found.span(1) for found in matches if confirms(found[1].decode(errors="replace"))]
        else:
            spans += assigned_secrets(data, matches)
    return spans


def with_marks(data: bytes, spans: Spans) -> str:
    """One mark for each span, or for each run of spans that overlap."""
    kept: list[bytes] = []
    at = 0
    for start, end in sorted(spans):
        if start > at or not kept:
            kept.append(data[at:start])
        at = max(at, end)
    return MARK.encode().join([*kept, data[at:]]).decode(errors="surrogatepass")


@cache
def _compiled() -> tuple[Any, list[Any]]:
    sources = [source.encode() for source in (*(shape.pattern for shape in SHAPES), *HEADS)]
    which_occur = re2.Set.SearchSet(BYTEWISE)
    for source in sources:
        which_occur.Add(source)
    which_occur.Compile()
    return which_occur, [re2.compile(source, BYTEWISE) for source in sources]
