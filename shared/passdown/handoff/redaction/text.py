"""Redacting one text. A single pass says which patterns occur, and only those are then run."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from passdown.handoff.redaction.assignments import HEADS, assigned_secrets
from passdown.handoff.redaction.shapes import SHAPES
from passdown.handoff.redaction.values import MARK

__all__ = ["MARK", "redact"]


def redact(text: str) -> str:
    """`text` with a mark in place of each secret; the very same string if it has none."""
    data = text.encode(errors="surrogatepass")
    spans = sorted(_secret_spans(data))
    if not spans:
        return text
    kept, at = [], 0
    for start, end in spans:
        if start > at or not kept:
            kept.append(data[at:start])
        at = max(at, end)
    return MARK.encode().join([*kept, data[at:]]).decode(errors="surrogatepass")


def _secret_spans(data: bytes) -> Iterator[tuple[int, int]]:
    which_occur, patterns = _compiled()
    for index in which_occur.Match(data) or ():
        matches = patterns[index].finditer(data)
        if index < len(SHAPES):
            confirms = SHAPES[index].confirms
            yield from (found.span(1) for found in matches if confirms(found[1].decode(errors="replace")))
        else:
            yield from assigned_secrets(data, matches)


@cache
def _compiled() -> tuple[Any, list[Any]]:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    sources = [source.encode() for source in (*(shape.pattern for shape in SHAPES), *HEADS)]
    which_occur = re2.Set.SearchSet(options)
    for source in sources:
        which_occur.Add(source)
    which_occur.Compile()
    return which_occur, [re2.compile(source, options) for source in sources]
