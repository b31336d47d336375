"""Who is waiting on which key. One thread listens for them all, however many there are."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_LINGER_SECONDS = 5


class Watchers:
    def __init__(self, listen: Callable[[], None]) -> None:
        """`listen` runs in the thread, and returns once `keys` gives None."""
        self._listen = listen
        self._lock = threading.Lock()
        self._wakes: dict[str, list[Callable[[], object]]] = {}
        self._thread: threading.Thread | None = None
        self._needed_until = 0.0

    @contextmanager
    def add(self, key: str, wake: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._wakes.setdefault(key, []).append(wake)
            # The last thread may have failed to start, or ended in an error.
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._listen, name="passdown-watch", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._needed_until = time.monotonic() + _LINGER_SECONDS
                self._wakes[key].remove(wake)
                if not self._wakes[key]:
                    del self._wakes[key]

    def keys(self) -> set[str] | None:
        """The watched keys, or None when the thread is no longer needed."""
        with self._lock:
            if self._wakes or time.monotonic() < self._needed_until:
                return set(self._wakes)
            self._thread = None
            return None

    def wake(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                for wake in self._wakes.get(key, ()):
                    wake()

    def close(self) -> None:
        self._needed_until = 0.0
