"""What a job knows of its session. It is most of a job's memory, so it can be put away during a wait."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from passdown.handoff.ledger import Ledger
from passdown.handoff.redaction import redact_session
from passdown.handoff.result import Coverage, coverage
from passdown.messages import Session
from passdown_worker.agent.evidence import Evidence

# Reading a session again takes milliseconds, so only so many waiting jobs are spared that.
_KEPT_AT_ONCE = 24


class Facts(NamedTuple):
    covers: Coverage
    had_secrets: bool
    ledger: Ledger
    evidence: Evidence


class Dossier:
    _may_keep = threading.Semaphore(_KEPT_AT_ONCE)

    def __init__(self, read: Callable[[], Session], goal: str | None) -> None:
        self._read = read
        self._goal = goal
        self._facts: Facts | None = None

    def open(self) -> Facts:
        if self._facts is None:
            session = self._read()
            ledger = Ledger(redacted := redact_session(session), self._goal)
            self._facts = Facts(coverage(session), redacted is not session, ledger, Evidence(ledger))
        return self._facts

    @contextmanager
    def waiting(self) -> Iterator[None]:
        is_kept = self._may_keep.acquire(blocking=False)
        if not is_kept:
            self._facts = None
        try:
            yield
        finally:
            if is_kept:
                self._may_keep.release()
