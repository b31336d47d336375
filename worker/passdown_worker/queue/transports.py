"""Kombu's Redis and filesystem transports, made to take a message only when a job can start."""

import json
from queue import Empty
from typing import Any

import redis
import structlog
from kombu import Connection
from kombu.transport import filesystem
from kombu.transport import redis as kombu_redis

from passdown.jobs.stores.mailbox import Mailbox
from passdown.settings import Settings
from passdown_worker.queue.capacity import Capacity

_POLL_SECONDS = 0.02
# Celery looks for a stop signal only between two waits.
_WAIT_SECONDS = 0.5

log = structlog.get_logger()


def connection(settings: Settings, capacity: Capacity) -> Connection:
    if not settings.redis_url:
        options = {"capacity": capacity, "home": settings.home, "polling_interval": _POLL_SECONDS}
        return Connection(transport=_FileTransport, transport_options=options)
    # Parsed as the store parses it, and kept out of the address that Celery prints.
    parameters = redis.connection.parse_url(settings.redis_url.get_secret_value())  # type: ignore[no-untyped-call]
    return Connection(
        hostname=parameters["host"],
        port=parameters.get("port"),
        transport=_RedisTransport,
        transport_options={
            "capacity": capacity,
            "parameters": parameters,
            "global_keyprefix": settings.redis_prefix,
            "queue_order_strategy": "priority",
            "priority_steps": [0],
            "ack_emulation": False,
            "socket_timeout": settings.store_timeout,
            "socket_connect_timeout": settings.store_timeout,
            "socket_keepalive": True,
            "health_check_interval": settings.store_timeout,
        },
    )


class _OnDemand:
    client: Any

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        if not self.client.transport_options["capacity"].wait_for_room(_WAIT_SECONDS):
            raise TimeoutError
        try:
            super().drain_events(connection, _WAIT_SECONDS)  # type: ignore[misc]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("discarded an unreadable message", error=type(error).__name__)


class _RedisChannel(kombu_redis.Channel):  # type: ignore[misc]
    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        parameters = dict(self.connection.client.transport_options["parameters"])
        self.connection_class = parameters.pop("connection_class", redis.Connection)
        return {**super()._connparams(asynchronous), **parameters}


class _RedisTransport(_OnDemand, kombu_redis.Transport):  # type: ignore[misc]
    Channel = _RedisChannel
    # Celery's event loop would not notice a thread freeing a slot; its blocking loop does.
    implements = kombu_redis.Transport.implements.extend(asynchronous=False)


class _FileChannel(filesystem.Channel):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._mailboxes: dict[str, Mailbox] = {}

    def _get_many(self, queues: list[str], timeout: float | None = None) -> None:
        """In the order given, where Kombu would take turns."""
        for queue in queues:
            if queue not in self._mailboxes:
                self._mailboxes[queue] = Mailbox(self.transport_options["home"], queue)
            if (message := self._mailboxes[queue].take()) is not None:
                self.connection._deliver(json.loads(message), queue)
                return
        raise Empty


class _FileTransport(_OnDemand, filesystem.Transport):  # type: ignore[misc]
    Channel = _FileChannel
