"""The store on Redis 7+ or Valkey. A read is one script, and so is a change."""

import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from passdown.errors import SettingError, StoreError
from passdown.jobs.stores.envelope import envelope, sent_at
from passdown.jobs.stores.protocol import Change
from passdown.jobs.stores.watchers import Watchers

_MAX_CONNECTIONS = 32
_RECONNECT_SECONDS = 0.5

_READ = """#!lua flags=no-writes
local reply = redis.call('TIME')
for at, key in ipairs(KEYS) do reply[at + 2] = redis.call('GET', key) end
return reply
"""

# ARGV holds each key's expected value ('' for none), then commands, each after its number of words.
_COMMIT = """
for at, key in ipairs(KEYS) do
  if (redis.call('GET', key) or '') ~= ARGV[at] then return 0 end
end
local at = #KEYS + 1
while ARGV[at] do
  local last = at + ARGV[at]
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
return 1
"""


class RedisStore:
    def __init__(self, url: str, prefix: str, timeout: float) -> None:
        parts = urlsplit(url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._prefix = prefix
        self._redis: Any = redis.Redis.from_pool(_pool(url, timeout))
        self._read = self._redis.register_script(_READ)
        # With a shebang line, a full Redis refuses the whole script or none of it.
        self._commit_if_room = self._redis.register_script("#!lua" + _COMMIT)
        self._commit_always = self._redis.register_script("#!lua flags=allow-oom" + _COMMIT)
        self._watchers = Watchers(self._listen)
        self._bell = f"{prefix}bell:{secrets.token_hex(8)}"
        self._probe: threading.Lock | None = None
        """Set while Redis is silent. One call then waits for it, so that no backlog of calls builds up."""

    def read(self, *keys: str) -> tuple[float, list[bytes | None]]:
        with self._errors():
            seconds, microseconds, *values = self._read([self._prefix + key for key in keys])
        return int(seconds) + int(microseconds) / 1e6, values

    def commit(self, change: Change) -> bool:
        arguments: list[Any] = [value or b"" for value in change.expected.values()]
        for command in self._commands(change):
            arguments += [len(command), *command]
        script = self._commit_if_room if change.needs_room else self._commit_always
        with self._errors():
            return bool(script([self._prefix + key for key in change.expected], arguments))

    def lowest(self, index: str, limit: int, up_to: float = math.inf) -> list[tuple[str, float]]:
        return self._range(index, -math.inf, up_to, byscore=True, offset=0, num=limit)

    def highest(self, index: str, limit: int) -> list[tuple[str, float]]:
        return self._range(index, 0, limit - 1, desc=True)

    def size(self, index: str) -> int:
        with self._errors():
            return int(self._redis.zcard(self._index(index)))

    def counters(self) -> dict[str, int]:
        with self._errors():
            found = self._redis.hgetall(self._prefix + "counters")
        return {name.decode(): int(count) for name, count in found.items()}

    def oldest_delivery(self, queue: str) -> float | None:
        with self._errors():
            message = self._redis.lindex(self._prefix + queue, -1)
        return None if message is None else sent_at(message)

    @contextmanager
    def watch(self, key: str, wake: Callable[[], object]) -> Iterator[None]:
        with self._watchers.add(key, wake):
            # Only the listening thread may use its socket, so it is asked to subscribe.
            with suppress(StoreError), self._errors():
                self._redis.publish(self._bell, "")
            yield

    def risks(self) -> list[str]:
        with self._errors():
            info = self._redis.info()
            sync = None
            # Hosted services often disable CONFIG.
            with suppress(redis.ResponseError):
                sync = self._redis.config_get("appendfsync").get("appendfsync")
        risks = []
        # The volatile policies evict only keys with a time to live, and ours have none.
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            risks.append(f"maxmemory-policy is {policy}, so a full Redis drops jobs: set it to noeviction")
        if not info.get("aof_enabled"):
            risks.append("appendonly is off, so a crash of Redis loses recent jobs: set it to yes")
        elif sync not in ("always", None):
            risks.append(f"appendfsync is {sync}, so a crash can lose the newest jobs: set it to always")
        return risks

    def close(self) -> None:
        self._watchers.close()
        self._redis.close()

    def _index(self, name: str) -> str:
        return f"{self._prefix}index:{name}"

    def _range(self, index: str, start: float, end: float, **how: object) -> list[tuple[str, float]]:
        with self._errors():
            found = self._redis.zrange(self._index(index), start, end, withscores=True, **how)
        return [(member.decode(), score) for member, score in found]

    def _commands(self, change: Change) -> Iterator[tuple[object, ...]]:
        prefix = self._prefix
        for key, value in change.values.items():
            yield ("DEL", prefix + key) if value is None else ("SET", prefix + key, value)
        for (index, member), score in change.scores.items():
            name = self._index(index)
            yield ("ZREM", name, member) if score is None else ("ZADD", name, score, member)
        for counter, count in change.counts.items():
            yield "HINCRBY", prefix + "counters", counter, count
        for delivery in change.deliveries:
            yield "LPUSH", prefix + delivery.queue, envelope(delivery)
        for key in change.announced:
            yield "PUBLISH", prefix + key, ""

    def _listen(self) -> None:
        while self._watchers.keys() is not None:
            try:
                with closing(self._redis.pubsub()) as listener:
                    self._relay(listener)
                return
            # Closing the store closes this thread's socket too, which Python reports as a ValueError.
            except (redis.RedisError, OSError, ValueError):
                time.sleep(_RECONNECT_SECONDS)

    def _relay(self, listener: Any) -> None:
        listener.subscribe(self._bell)
        subscribed: set[str] = set()
        while (wanted := self._watchers.keys()) is not None:
            if added := wanted - subscribed:
                listener.subscribe(*[self._prefix + key for key in added])
            if dropped := subscribed - wanted:
                listener.unsubscribe(*[self._prefix + key for key in dropped])
            subscribed = wanted
            # A new subscription wakes its watchers too: the announcement may have come before it.
            message = listener.get_message(timeout=1)
            if message and message["type"] in ("message", "subscribe"):
                self._watchers.wake([message["channel"].decode().removeprefix(self._prefix)])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        if (probe := self._probe) and not probe.acquire(blocking=False):
            raise StoreError(f"cannot reach Redis at {self.address}: it has stopped answering")
        try:
            yield
            self._probe = None
        except redis.OutOfMemoryError:
            raise StoreError(
                f"Redis at {self.address} is full: delete finished jobs, or raise its maxmemory"
            ) from None
        except redis.AuthenticationError:
            raise StoreError(f"Redis at {self.address} refused the user name or password") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            self._probe = (self._probe or threading.Lock()) if isinstance(error, redis.TimeoutError) else None
            raise StoreError(f"cannot reach Redis at {self.address}: {error}") from None
        except redis.RedisError as error:
            raise StoreError(f"Redis at {self.address} refused the request: {error}") from None
        finally:
            if probe:
                probe.release()


def _pool(url: str, timeout: float) -> redis.ConnectionPool:
    try:
        pool = redis.BlockingConnectionPool.from_url(
            url,
            max_connections=_MAX_CONNECTIONS,
            timeout=timeout,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            socket_keepalive=True,
            # An idle connection may have been dropped. Changes are conditional, so repeating one is safe.
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        )
        # Making a connection, without opening it, checks the options in the URL.
        pool.connection_class(**pool.connection_kwargs)
    except (TypeError, ValueError, redis.RedisError) as error:
        raise SettingError(f"PASSDOWN_REDIS_URL: {error}") from None
    return pool
