"""What a job has paid for so far. It outlives a turn, so that nothing is paid for or counted twice."""

import secrets
import threading
from typing import Any

import msgspec

from passdown.jobs.models import Attempt, Report
from passdown_worker.agent.parts import Note
from passdown_worker.agent.request import Profile
from passdown_worker.agent.run import JobRun


class _Entry(msgspec.Struct):
    """What was added since the last save."""

    order: int
    profile: Profile | None
    faults: dict[str, int]
    deferrals: int
    attempts: list[dict[str, Any]]
    note: Note | None


class Journal:
    def __init__(self, run: JobRun) -> None:
        self.run = run
        entries = [msgspec.json.decode(value, type=_Entry) for value in run.saved().values()]
        entries.sort(key=lambda entry: entry.order)
        last = entries[-1] if entries else _Entry(0, None, {}, 0, [], None)
        self.profile = last.profile
        self.faults = last.faults
        """How many passing faults each unfinished request has met."""
        self.deferrals = last.deferrals
        """How often a fault has sent the job back to the queue."""
        self.notes = [entry.note for entry in entries if entry.note]
        self.attempts = [Attempt.model_validate(attempt) for entry in entries for attempt in entry.attempts]
        self.agent_messages: list[dict[str, Any]] = []
        """The latest exchange that went wrong, for the failure log."""
        self._order = last.order
        self._attempts_saved = len(self.attempts)
        self._lock = threading.Lock()

    def save(self, note: Note | None = None) -> None:
        with self._lock:
            attempts = [attempt.model_dump(mode="json") for attempt in self.attempts[self._attempts_saved :]]
            self._attempts_saved += len(attempts)
            self._order += 1
            self.notes += [note] if note else []
            entry = _Entry(self._order, self.profile, dict(self.faults), self.deferrals, attempts, note)
            self.run.save(secrets.token_hex(6), msgspec.json.encode(entry).decode())

    def report(self, model: str | None, dropped_lines: int = 0) -> Report:
        return Report(
            model=model,
            attempts=len(self.attempts),
            failed_attempts=sum(attempt.error is not None for attempt in self.attempts),
            input_tokens=sum(attempt.input_tokens for attempt in self.attempts),
            output_tokens=sum(attempt.output_tokens for attempt in self.attempts),
            dropped_lines=dropped_lines,
        )
