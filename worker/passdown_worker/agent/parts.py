"""Planning the requests for a transcript of any length: read it in parts, then merge their notes.

Each note records the characters that it covers, so it stays good when the window turns out smaller.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from passdown.handoff.narrative import Narrative
from passdown.jobs.record import pack, unpack
from passdown.tokens import count_text, count_texts, first_tokens
from passdown_worker.agent import prompts
from passdown_worker.agent.reply import render

_MOST_CHARACTERS_A_TOKEN = 8
_LABEL_TOKENS = 30


class Note(msgspec.Struct, frozen=True):
    """The checked narrative of one stretch of the transcript."""

    start: int
    end: int
    narrative: Narrative
    dropped_lines: int


class Lines:
    """Held compressed, as a worker has hundreds of jobs waiting."""

    def __init__(self, lines: list[str]) -> None:
        # Copied, since the compressor leaves its result in a buffer as large as its input.
        self._packed = bytes(memoryview(pack(msgspec.msgpack.encode(lines))))

    def __iter__(self) -> Iterator[str]:
        return iter(msgspec.msgpack.decode(unpack(self._packed), type=list[str]))


class Task(NamedTuple):
    start: int
    end: int
    lines: Iterable[str]
    tokens: int
    instruction: str
    is_last: bool
    """It covers the whole transcript, so its reply is the handoff's narrative."""


class Transcript:
    def __init__(self, entries: list[str]) -> None:
        self._entries = Lines(entries)
        self._tokens = count_texts(entries)
        self._length = sum(map(len, entries))

    def next_tasks(self, notes: Sequence[Note], room: int) -> list[Task]:
        """What can be asked now, all at once, in requests of at most `room` tokens."""
        tokens = sum(self._tokens) + len(self._tokens)
        if not notes and tokens <= room:
            return [Task(0, self._length, self._entries, tokens, prompts.WHOLE, True)]
        notes = _outermost(notes)
        edges = [0, *(edge for note in notes for edge in (note.start, note.end)), self._length]
        gaps = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
        if gaps:
            pieces = [self._pieces(start, end, room) for start, end in gaps]
            return [self._task(run, prompts.PART) for gap in pieces for run in _packed(gap, room)]
        runs = _packed((_note_piece(note, room // 2 - _LABEL_TOKENS) for note in notes), room)
        return [self._task(run, prompts.MERGE) for run in runs if len(run) > 1 or len(notes) == 1]

    def _task(self, run: list["_Piece"], instruction: str) -> Task:
        start, end = run[0].start, run[-1].end
        lines, tokens = [piece.text for piece in run], sum(piece.tokens + 1 for piece in run)
        return Task(start, end, lines, tokens, instruction, is_last=(start, end) == (0, self._length))

    def _pieces(self, start: int, end: int, room: int) -> Iterator["_Piece"]:
        offset = 0
        for entry, tokens in zip(self._entries, self._tokens, strict=True):
            first, last = max(start - offset, 0), min(end - offset, len(entry))
            if (first, last) == (0, len(entry)) and tokens < room:
                yield _Piece(offset, offset + last, entry, tokens)
            elif first < last:
                yield from _slices(entry, offset, first, last, room - _LABEL_TOKENS)
            offset += len(entry)


class _Piece(NamedTuple):
    start: int
    end: int
    text: str
    tokens: int


def _slices(entry: str, offset: int, at: int, end: int, room: int) -> Iterator[_Piece]:
    """An entry too long for one request, cut between lines, sentences or words, each slice with its label."""
    label = entry[: entry.index("]") + 1]
    while at < end:
        text = first_tokens(entry[at : min(at + room * _MOST_CHARACTERS_A_TOKEN, end)], room)
        if at + len(text) < end:
            cuts = (text.rfind(mark, len(text) // 2) + len(mark) for mark in ("\n", ". ", "。", " "))
            text = text[: next((cut for cut in cuts if cut > 2), len(text))]
        labelled = f"{label} (continued) {text}" if at else text
        yield _Piece(offset + at, offset + at + len(text), labelled, count_text(labelled))
        at += len(text)


def _note_piece(note: Note, room: int) -> _Piece:
    text = f"[handoff of the next stretch]\n{render(note.narrative, room)}"
    return _Piece(note.start, note.end, text, count_text(text))


def _packed(pieces: Iterator[_Piece], room: int) -> list[list[_Piece]]:
    runs: list[list[_Piece]] = []
    left = 0
    for piece in pieces:
        if piece.tokens >= left:
            runs.append([])
            left = room
        runs[-1].append(piece)
        left -= piece.tokens + 1
    return runs


def _outermost(notes: Sequence[Note]) -> list[Note]:
    """In order, without those that were merged into another."""
    kept: list[Note] = []
    for note in sorted(notes, key=lambda note: (note.start, -note.end)):
        if not kept or note.start >= kept[-1].end:
            kept.append(note)
    return kept
