"""The store with no server: one SQLite file, readable by its owner alone."""

import json
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from passdown.errors import StoreError
from passdown.jobs.stores.mailbox import Mailbox
from passdown.jobs.stores.protocol import Change
from passdown.jobs.stores.watchers import Watchers

DATABASE = "jobs.sqlite"
_POLL_SECONDS = 0.02
_EMPTYING_MILLISECONDS = 100

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE scores (name TEXT, member TEXT, score REAL NOT NULL, PRIMARY KEY (name, member)) WITHOUT ROWID;
CREATE INDEX by_score ON scores (name, score);
CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
"""

# A commit reaches the disk before it returns, and a replaced session is overwritten with zeros.
_PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608;"


class EmbeddedStore:
    def __init__(self, home: Path, timeout: float) -> None:
        self.address = str(home)
        self._home = home
        self._path = home / DATABASE
        self._timeout = timeout
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._watchers = Watchers(self._listen)
        with _forking:
            _stores.add(self)

    def read(self, *keys: str) -> tuple[float, list[bytes | None]]:
        with self._database() as database:
            return time.time(), _values(database, list(keys))

    def commit(self, change: Change) -> bool:
        with self._database() as database:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if _values(database, list(change.expected)) != list(change.expected.values()):
                    return False
                _write(database, change)
            if change.erases:
                self._empty_log(database)
        for delivery in change.deliveries:
            # The job is stored, and workers send again any message that never arrived.
            with suppress(OSError):
                Mailbox(self._home, delivery.queue).put(delivery)
        self._watchers.wake(change.announced)
        return True

    def lowest(self, index: str, limit: int, up_to: float = math.inf) -> list[tuple[str, float]]:
        query = "SELECT member, score FROM scores WHERE name = ? AND score <= ? ORDER BY score LIMIT ?"
        return self._rows(query, index, up_to, limit)

    def highest(self, index: str, limit: int) -> list[tuple[str, float]]:
        return self._rows(
            "SELECT member, score FROM scores WHERE name = ? ORDER BY score DESC LIMIT ?", index, limit
        )

    def size(self, index: str) -> int:
        return int(self._rows("SELECT count(*) FROM scores WHERE name = ?", index)[0][0])

    def counters(self) -> dict[str, int]:
        return dict(self._rows("SELECT name, count FROM counters"))

    def oldest_delivery(self, queue: str) -> float | None:
        with self._errors():
            return Mailbox(self._home, queue).oldest()

    def watch(self, key: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        return self._watchers.add(key, wake)

    def risks(self) -> list[str]:
        return []

    def close(self) -> None:
        self._watchers.close()
        with self._lock:
            self._disconnect()

    def _empty_log(self, database: sqlite3.Connection) -> None:
        """It holds old values. Emptying it blocks every writer, so a slow reader is not waited for."""
        database.execute(f"PRAGMA busy_timeout = {_EMPTYING_MILLISECONDS}")
        with suppress(sqlite3.Error):
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        database.execute(f"PRAGMA busy_timeout = {int(self._timeout * 1_000)}")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _listen(self) -> None:
        """SQLite cannot notify another process, so one query looks at every watched key."""
        seen: dict[str, bytes | None] = {}
        while (keys := self._watchers.keys()) is not None:
            with suppress(StoreError):
                found = dict(zip(keys, self.read(*keys)[1], strict=True)) if keys else {}
                self._watchers.wake(key for key, _ in found.items() - seen.items())
                seen = found
            time.sleep(_POLL_SECONDS)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._database() as database:
            return database.execute(query, parameters).fetchall()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        if not self._lock.acquire(timeout=self._timeout):
            raise StoreError(f"the store in {self._home} is busy")
        try:
            with self._errors():
                yield self._connected()
        finally:
            self._lock.release()

    def _connected(self) -> sqlite3.Connection:
        """To the file that has the name now. Nobody else would see what is written to a deleted one."""
        try:
            inode = self._path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            _create(self._path)
            inode = self._path.stat().st_ino
        if self._connection is None or inode != self._inode:
            self._disconnect()
            database = sqlite3.connect(
                self._path, self._timeout, isolation_level=None, check_same_thread=False
            )
            database.executescript(_PRAGMAS)
            self._connection, self._inode = database, inode
        return self._connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"cannot use the store in {self._home}: {error}") from None


_stores: WeakSet[EmbeddedStore] = WeakSet()
_held_for_fork: list[EmbeddedStore] = []
_forking = threading.Lock()


def _before_fork() -> None:
    """A child that inherits an open database believes that it holds its parent's locks, and corrupts it."""
    _forking.acquire()
    for store in list(_stores):
        store._lock.acquire()
        _held_for_fork.append(store)
        store._disconnect()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop()._lock.release()
    _forking.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


def _create(path: Path) -> None:
    """Built aside and linked into place, since SQLite fails processes that race to switch on WAL."""
    import tempfile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, DATABASE)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(_SCHEMA)
        with suppress(FileExistsError):
            path.hardlink_to(draft)


def _values(database: sqlite3.Connection, keys: list[str]) -> list[bytes | None]:
    query = "SELECT key, value FROM entries WHERE key IN (SELECT value FROM json_each(?))"
    found = dict(database.execute(query, [json.dumps(keys)]).fetchall())
    return [found.get(key) for key in keys]


def _write(database: sqlite3.Connection, change: Change) -> None:
    for key, value in change.values.items():
        if value is None:
            database.execute("DELETE FROM entries WHERE key = ?", [key])
        else:
            database.execute("REPLACE INTO entries VALUES (?, ?)", [key, value])
    for place, score in change.scores.items():
        if score is None:
            database.execute("DELETE FROM scores WHERE name = ? AND member = ?", place)
        else:
            database.execute("REPLACE INTO scores VALUES (?, ?, ?)", [*place, score])
    database.executemany(
        "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET count = count + excluded.count",
        change.counts.items(),
    )
