"""Workers' leases, and the figures of the whole fleet."""

import math
from itertools import accumulate
from typing import Any

import msgspec

from passdown.jobs import layout
from passdown.jobs.models import Fleet, Report, State, Totals, WorkerInfo
from passdown.jobs.stores.protocol import Store
from passdown.jobs.transaction import Transaction

LEASE_SECONDS = 5.0
MAX_WORKERS = 10_000
_LATENCY_BOUNDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1_800, 3_600, math.inf)


class _Lease(msgspec.Struct):
    ends_at: float
    worker: dict[str, Any]


_decode_lease = msgspec.json.Decoder(_Lease).decode


def renew_lease(tx: Transaction, worker: WorkerInfo, extra_seconds: float = 0) -> None:
    lease = _Lease(tx.now + LEASE_SECONDS + extra_seconds, worker.model_dump())
    tx.change.values[layout.worker(worker.id)] = msgspec.json.encode(lease)
    tx.change.scores[layout.LEASES, worker.id] = lease.ends_at


def lease_has_ended(tx: Transaction, worker_id: str, now: float) -> bool:
    """A renewal before the commit starts the transaction again."""
    [value] = tx.read(layout.worker(worker_id))
    return value is None or _decode_lease(value).ends_at <= now


def remove_lease(tx: Transaction, worker_id: str, now: float = math.inf) -> None:
    """Only once the worker owns no job: the lease is how a sweep finds those."""
    if lease_has_ended(tx, worker_id, now) and not tx.store.size(layout.owned_by(worker_id)):
        tx.change.values[layout.worker(worker_id)] = None
        tx.change.scores[layout.LEASES, worker_id] = None


def count_handoff(tx: Transaction, report: Report, seconds: float) -> None:
    tx.count("model_attempts", report.attempts)
    tx.count("failed_model_attempts", report.failed_attempts)
    tx.count("input_tokens", report.input_tokens)
    tx.count("output_tokens", report.output_tokens)
    tx.count(f"latency:{next(bound for bound in _LATENCY_BOUNDS if seconds <= bound)}")
    tx.count("latency_milliseconds", max(0, round(seconds * 1000)))


def read_fleet(store: Store) -> Fleet:
    keys = [layout.worker(worker_id) for worker_id, _ in store.highest(layout.LEASES, MAX_WORKERS)]
    oldest = store.lowest(layout.in_state(State.QUEUED), 1)
    now, values = store.read(*keys)
    leases = [_decode_lease(value) for value in values if value]
    alive = [WorkerInfo(**lease.worker) for lease in leases if lease.ends_at > now]
    return Fleet(
        workers=sorted((worker for worker in alive if not worker.private), key=lambda worker: worker.id),
        queued=store.size(layout.in_state(State.QUEUED)),
        running=store.size(layout.in_state(State.RUNNING)),
        oldest_queued_seconds=now - oldest[0][1] if oldest else 0,
        totals=_totals(store.counters()),
    )


def _totals(counters: dict[str, int]) -> Totals:
    plain = (name for name, field in Totals.model_fields.items() if field.annotation is int)
    within = accumulate(counters.get(f"latency:{bound}", 0) for bound in _LATENCY_BOUNDS)
    return Totals(
        **{name: counters.get(name, 0) for name in plain},
        outcomes={state: counters.get(f"outcome:{state}", 0) for state in State if state.is_final},
        latency_buckets=dict(zip(_LATENCY_BOUNDS, within, strict=True)),
        latency_seconds=counters.get("latency_milliseconds", 0) / 1000,
    )
