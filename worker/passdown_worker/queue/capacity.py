"""How much one worker takes on. It takes a message off the queue only when it could start the job."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from passdown_worker.agent.run import Abandoned

# Jobs that are not waiting on the model. More would only hold memory, and take work that an idle
# worker could do.
_ACTIVE_AT_ONCE = 3
_LARGE_BYTES = 2 << 20

_T = TypeVar("_T")


@dataclass(eq=False)
class Slot:
    size: int = 0
    active: bool = True
    finishing: bool = False


class Capacity:
    def __init__(self, jobs: int, size: int) -> None:
        self.size = size
        self.closed = threading.Event()
        self._free_jobs = self._jobs = jobs
        self._free_size = size
        self._active = 0
        self._finishing = threading.Semaphore(_ACTIVE_AT_ONCE)
        self._for_usual, self._for_large = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._line: deque[Slot] = deque()
        self._changed = threading.Condition()

    def wait_for_room(self, seconds: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._has_room() or self.closed.is_set(), seconds)
            return self._has_room() and not self.closed.is_set()

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._free_jobs == self._jobs, seconds)

    def arrive(self) -> None:
        """Count a job from the moment that it is delivered, before any thread has it."""
        with self._changed:
            self._free_jobs -= 1
            self._active += 1

    def reserve(self, slot: Slot, size: int) -> None:
        """Wait for memory, first come first served. Whoever asks for all of it runs alone."""
        size = min(size, self.size)
        with self._changed:
            self._line.append(slot)
            self._changed.wait_for(
                lambda: self.closed.is_set() or (self._line[0] is slot and size <= self._free_size)
            )
            self._line.remove(slot)
            self._changed.notify_all()
            if self.closed.is_set():
                raise Abandoned
            self._free_size -= size
            slot.size = size

    def resume(self, slot: Slot) -> None:
        """Wait for a share of the processor, since hundreds of replies can come at once."""
        if not slot.finishing:
            with self._changed:
                self._active += not slot.active
                slot.active = True
            self._finishing.acquire()
            slot.finishing = True

    def compute(self, slot: Slot, work: Callable[[], _T]) -> _T:
        """On one thread, with another for large sessions so that they hold up no usual one.

        On the jobs' own threads it would contend for the interpreter, and each would keep scratch buffers.
        """
        return (self._for_large if slot.size > _LARGE_BYTES else self._for_usual).submit(work).result()

    def rest(self, slot: Slot) -> None:
        """From here the job only waits."""
        with self._changed:
            if slot.finishing:
                self._finishing.release()
            self._active -= slot.active
            slot.active = slot.finishing = False
            self._changed.notify_all()

    def leave(self, slot: Slot) -> None:
        with self._changed:
            self._free_jobs += 1
            self._free_size += slot.size
            self.rest(slot)

    def close(self) -> None:
        with self._changed:
            self.closed.set()
            self._changed.notify_all()

    def _has_room(self) -> bool:
        is_full = self._free_jobs <= 0 or self._free_size <= 0
        return not is_full and not self._line and self._active < _ACTIVE_AT_ONCE
