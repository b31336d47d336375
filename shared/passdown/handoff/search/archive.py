"""The redacted sessions of one conversation, by generation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias
from unicodedata import normalize

from passdown.errors import InputError, UnknownJobError
from passdown.handoff.generations import find_earlier_handoff, generation_after
from passdown.handoff.search.pieces import Piece, pieces_of, unescaped
from passdown.handoff.search.ranking import best_passages
from passdown.handoff.search.results import Passage, SearchResults
from passdown.messages import Session

Load: TypeAlias = Callable[[str], Session | None]
"""A job's redacted session, or None if it is not stored."""

MAX_QUERY_CHARACTERS = 1_000
_CITED_CHARACTERS = 6_000
_CITATION = re.compile(r"(?:g([0-9]{1,9})#|#?)([0-9]{1,9})")


@dataclass(frozen=True)
class Archive:
    sessions: dict[int, Session]
    newest: int
    """The generation that a bare `#12` refers to."""

    @classmethod
    def of_job(cls, job_id: str, load: Load) -> Self:
        session = load(job_id)
        if session is None:
            raise UnknownJobError(f"the session of job {job_id} is not stored")
        return cls.behind(session, load)

    @classmethod
    def behind(cls, session: Session, load: Load) -> Self:
        """`session`, and every stored one that its chain of handoffs leads to."""
        earlier = find_earlier_handoff(session)
        newest = generation = generation_after(earlier)
        sessions = {newest: session}
        while earlier and earlier.stored and earlier.stored[0] < generation:
            generation, job_id = earlier.stored
            if (found := load(job_id)) is None:
                break
            sessions[generation] = found
            earlier = find_earlier_handoff(found)
        return cls(sessions, newest)

    def search(self, query: str, limit: int = 5) -> SearchResults:
        query = query.strip()
        if not 0 < len(query) <= MAX_QUERY_CHARACTERS:
            raise InputError(
                f"a query must have 1 to {MAX_QUERY_CHARACTERS:,} characters, not {len(query):,}"
            )
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        pieces = [
            piece
            for generation, session in sorted(self.sessions.items())
            for number, message in enumerate(session.history, 1)
            for piece in pieces_of(message, f"g{generation}#{number}")
        ]
        passages = self._cited_by(query, pieces) or best_passages(pieces, _as_spelled(query, pieces), limit)
        missing = [generation for generation in range(1, self.newest + 1) if generation not in self.sessions]
        return SearchResults(passages[:limit], missing)

    def show(self, citation: str) -> str:
        if not (found := _CITATION.fullmatch(citation.strip())):
            raise InputError(f"{citation[:40]!r} is not a message number such as 12 or g1#12")
        generation, number = int(found[1] or self.newest), int(found[2])
        if not 1 <= generation <= self.newest:
            raise InputError(f"there is no generation {generation}: this session is generation {self.newest}")
        if generation not in self.sessions:
            raise UnknownJobError(f"generation {generation} is no longer stored")
        history = self.sessions[generation].history
        if not 1 <= number <= len(history):
            raise InputError(f"generation {generation} has messages 1 to {len(history)}, not {number}")
        message, name = history[number - 1], f"g{generation}#{number}"
        pieces = list(pieces_of(message, name)) or [Piece(name, message.role, "")]
        return "\n\n".join(str(piece.passage()) for piece in pieces)

    def _cited_by(self, query: str, pieces: list[Piece]) -> list[Passage]:
        """An agent reads a citation by searching for it."""
        if "#" not in query or not (found := _CITATION.fullmatch(query)):
            return []
        citation = f"g{int(found[1] or self.newest)}#{int(found[2])}"
        cited = [piece for piece in pieces if piece.citation == citation]
        return [piece.passage(0, _CITED_CHARACTERS // len(cited)) for piece in cited]


def _as_spelled(query: str, pieces: list[Piece]) -> str:
    """The session may hold the same letters unescaped, or with their accents apart, as in a Mac's paths."""
    spellings = dict.fromkeys((query, normalize("NFC", unescaped(query)), normalize("NFD", query)))
    if len(spellings) == 1:
        return query
    return next((one for one in spellings if any(one in piece.text for piece in pieces)), query)
