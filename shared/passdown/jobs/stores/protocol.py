"""What the lifecycle needs from a store."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


class Delivery(NamedTuple):
    """A job's id, on its way to a worker."""

    queue: str
    job_id: str
    sent_at: float


@dataclass
class Change:
    """Writes that happen together, and only if every key in `expected` still has that value."""

    expected: dict[str, bytes | None] = field(default_factory=dict)
    values: dict[str, bytes | None] = field(default_factory=dict)
    """None deletes the key."""
    scores: dict[tuple[str, str], float | None] = field(default_factory=dict)
    """By index and member. None removes the member."""
    counts: dict[str, int] = field(default_factory=dict)
    """Added to the counters."""
    deliveries: list[Delivery] = field(default_factory=list)
    announced: list[str] = field(default_factory=list)
    """Keys whose watchers must be woken."""
    needs_room: bool = False
    """It brings new work, which a full store refuses so that it can still finish the old."""
    erases: bool = False
    """It replaces or deletes a value that may hold secrets, of which no copy should linger."""


class Store(Protocol):
    """It serves one process. Every method is thread-safe, and raises `StoreError` for any fault."""

    address: str
    """Safe to print."""

    def read(self, *keys: str) -> tuple[float, list[bytes | None]]:
        """The store's clock, and the values at one instant."""

    def commit(self, change: Change) -> bool:
        """False, with nothing written, if an expected value has changed."""

    def lowest(self, index: str, limit: int, up_to: float = math.inf) -> list[tuple[str, float]]:
        """Members and their scores, ascending."""

    def highest(self, index: str, limit: int) -> list[tuple[str, float]]:
        """Members and their scores, descending."""

    def size(self, index: str) -> int: ...

    def counters(self) -> dict[str, int]: ...

    def oldest_delivery(self, queue: str) -> float | None:
        """When the message at the head of this queue was sent."""

    def watch(self, key: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        """Call `wake`, from another thread, whenever the key may have been announced."""

    def risks(self) -> list[str]:
        """The store's own settings that could lose a job, one line each."""

    def close(self) -> None: ...
