"""The embedded default's queues: a folder for each, with one file a message."""

import os
from contextlib import suppress
from pathlib import Path

from passdown.jobs.stores.envelope import envelope
from passdown.jobs.stores.protocol import Delivery


class Mailbox:
    def __init__(self, home: Path, queue: str) -> None:
        self._folder = home / "queues" / queue
        self._listed: list[str] = []

    def put(self, delivery: Delivery) -> None:
        """By rename, so that no reader sees half a message."""
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        name = f"{int(delivery.sent_at * 1e6):020}-{delivery.job_id}"
        draft = self._folder / f"{name}.draft"
        draft.touch(0o600)
        try:
            draft.write_bytes(envelope(delivery))
            draft.rename(self._folder / f"{name}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def take(self) -> bytes | None:
        """The oldest message, which belongs to whoever manages to remove its file."""
        # Listing the folder for each message would make a backlog quadratic.
        self._listed = self._listed or sorted(self._names(), reverse=True)
        while self._listed:
            path = self._folder / self._listed.pop()
            with suppress(OSError):
                message = path.read_bytes()
                path.unlink()
                return message
        return None

    def oldest(self) -> float | None:
        stamps = (name.partition("-")[0] for name in self._names())
        return min((int(stamp) / 1e6 for stamp in stamps if stamp.isdecimal()), default=None)

    def _names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._folder) if name.endswith(".msg")]  # noqa: PTH208
        except FileNotFoundError:
            return []
