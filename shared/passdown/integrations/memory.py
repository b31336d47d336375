"""Searching what a manager has swapped out, whether or not the queue ever saw it."""

from typing import Any

from passdown import formats
from passdown.errors import InputError, StoreError
from passdown.handoff.generations import find_earlier_handoff
from passdown.handoff.redaction import redact_session
from passdown.handoff.result import Handoff
from passdown.handoff.search import Archive
from passdown.jobs.client import Client
from passdown.messages import Session

_MOST_UNSTORED = 16


class Memory:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._unstored: dict[int, Session] = {}

    def keep(self, handoff: Handoff, session: Session) -> None:
        """Hold on to a replaced session that no job has stored."""
        unstored = {
            generation: old for generation, old in self._unstored.items() if generation < handoff.generation
        }
        if handoff.job_id is None:
            unstored[handoff.generation] = session
        self._unstored = dict(list(unstored.items())[-_MOST_UNSTORED:])

    def search(self, messages: Any, query: str, limit: int) -> str:
        """Always an answer for the model, since an error would end the agent's turn."""
        session = formats.read(messages) if messages else Session(())
        if (earlier := find_earlier_handoff(session)) is None:
            return "Nothing has been handed off yet: the whole conversation is still in view."
        trouble = ""
        try:
            sessions = Archive.behind(session, self._client.session).sessions
        except StoreError:
            sessions, trouble = {}, "\n\nThe store could not be reached, so a later search may find more."
        sessions |= {generation: redact_session(old) for generation, old in self._unstored.items()}
        behind = {generation: old for generation, old in sessions.items() if generation <= earlier.generation}
        try:
            return f"{Archive(behind, earlier.generation).search(query, limit)}{trouble}"
        except InputError as error:
            return f"Cannot search: {error}."
