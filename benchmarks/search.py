"""How often one search finds a name that the handoff left out, and how fast search and redaction are."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.corpus import whole_histories
from benchmarks.report import Figure, best_seconds, main
from passdown.handoff.local import facts_only_handoff
from passdown.handoff.redaction import redact_session
from passdown.handoff.search import Archive
from passdown.messages import Session
from passdown.tokens import count_messages

_NAME = re.compile(r"[\w@-]+(?:[./_][\w@-]+)+|\b[a-z]+[A-Z]\w+", re.ASCII)
_LONGEST_ARGUMENT = 300
_NAMES_A_SESSION = 100


def measure(sessions: Path | None) -> list[Figure]:
    """Search each session for the paths and identifiers in its calls that its handoff does not hold."""
    histories = whole_histories(sessions)
    found, seconds = [], []
    for session in histories:
        document = facts_only_handoff(session).document
        archive = Archive({1: redact_session(session)}, 1)
        left_out = sorted({name for name in _names(archive.sessions[1]) if name not in document})
        for name in left_out[:: 1 + len(left_out) // _NAMES_A_SESSION]:
            started = time.perf_counter()
            passages = archive.search(name).passages
            seconds.append(time.perf_counter() - started)
            found.append(any(name in passage.text for passage in passages))
    if not found:
        raise SystemExit("the handoffs of these sessions leave out no name")
    millions = sum(count_messages(session.messages) for session in histories) / 1e6
    redacting = best_seconds(lambda: [redact_session(session) for session in histories], repeats=3)
    share = 100 * sum(found) / len(found)
    return [
        Figure(
            "Left-out names that one search finds", share, unit="%", target="≥ 99%", higher_is_better=True
        ),
        Figure("One search, median", 1000 * median(seconds), unit="ms"),
        Figure("Redacting a million tokens", 1000 * redacting / millions, unit="ms"),
    ]


def _names(session: Session) -> Iterator[str]:
    for message in session.messages:
        for call in message.calls:
            for value in call.parsed_arguments().values():
                if isinstance(value, str) and len(value) <= _LONGEST_ARGUMENT:
                    yield from _NAME.findall(value)


if __name__ == "__main__":
    main(measure)
