"""The fleet's pace of requests to the model, kept under one key.

Requests are spaced evenly rather than sent in bursts: providers also enforce a minute's limit over seconds.
"""

import random

import msgspec
from msgspec.structs import replace

from passdown.jobs import layout
from passdown.jobs.transaction import Transaction
from passdown_worker.agent.run import RateLimits

_LONGEST_LINE_SECONDS = 600


class _Pace(msgspec.Struct, frozen=True):
    next_request_at: float = 0
    paused_until: float = 0
    line_ends_at: float = 0
    """When the jobs that were sent back to the queue will all have had their turn."""


def admit(tx: Transaction, tokens: int, limits: RateLimits, patience: float, urgent: bool) -> float:
    """The seconds to wait. Within `patience`, the request is counted as sent then."""
    pace = _read(tx)
    goes_at = max(tx.now, pace.next_request_at, pace.paused_until)
    wait = goes_at - tx.now
    share = max(1 / limits.requests if limits.requests else 0, tokens / limits.tokens if limits.tokens else 0)
    spacing = 60 * min(share, 1)
    if not spacing or (urgent and wait > patience):
        return wait
    if wait <= patience:
        _write(tx, replace(pace, next_request_at=goes_at + spacing))
        return wait

    # Told the same time, a backlog would come back all at once, and be prepared again and again.
    returns_at = max(goes_at, pace.line_ends_at)
    if returns_at - goes_at > _LONGEST_LINE_SECONDS:
        return wait + _LONGEST_LINE_SECONDS * random.uniform(0.5, 1)
    _write(tx, replace(pace, line_ends_at=returns_at + spacing))
    return returns_at - tx.now


def pause(tx: Transaction, seconds: float) -> None:
    pace = _read(tx)
    if tx.now + seconds > pace.paused_until:
        _write(tx, replace(pace, paused_until=tx.now + seconds))


def _read(tx: Transaction) -> _Pace:
    [value] = tx.read(layout.THROTTLE)
    return msgspec.json.decode(value, type=_Pace) if value else _Pace()


def _write(tx: Transaction, pace: _Pace) -> None:
    tx.change.values[layout.THROTTLE] = msgspec.json.encode(pace)
