"""How much one worker takes on. It takes a message off the queue only when it could start the job."""

import threading
from collections import deque
from dataclasses import dataclass

from passdown_worker.agent.run import Abandoned

# Of jobs being prepared, and again of jobs being finished. More would only contend for the
# interpreter, take work that an idle worker could do, and starve the thread that renews the lease.
_COMPUTING_AT_ONCE = 3


@dataclass(eq=False)
class Slot:
    size: int = 0
    preparing: bool = True
    finishing: bool = False


class Capacity:
    def __init__(self, jobs: int, size: int) -> None:
        self.size = size
        self.closed = threading.Event()
        self._free_jobs = self._jobs = jobs
        self._free_size = size
        self._preparing = 0
        self._finishing = threading.Semaphore(_COMPUTING_AT_ONCE)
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
            self._preparing += 1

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
            self._finishing.acquire()
            slot.finishing = True

    def rest(self, slot: Slot) -> None:
        """From here the job only waits."""
        with self._changed:
            if slot.finishing:
                self._finishing.release()
            self._preparing -= slot.preparing
            slot.preparing = slot.finishing = False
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
        return not is_full and not self._line and self._preparing < _COMPUTING_AT_ONCE
