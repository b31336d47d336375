"""Sees that `migrate` always has a worker."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from passdown.errors import StoreError

if TYPE_CHECKING:
    from passdown.jobs.client import Client


class StandIn:
    """A private worker, started the first time that no other is found alive."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._private: Client | None = None
        self._running = ExitStack()

    def served_client(self) -> Client:
        """A client whose new jobs some worker will take."""
        self._start_if_alone([])
        return self._private or self._client

    def take_over_if_alone(self, job_ids: list[str]) -> None:
        # The wait itself decides how long to bear with an outage.
        with suppress(StoreError):
            self._start_if_alone(job_ids)

    def close(self) -> None:
        self._running.close()

    def _start_if_alone(self, job_ids: list[str]) -> None:
        if self._private is None and not self._client.fleet().workers:
            from passdown_worker.queue import private_worker

            self._private = self._running.enter_context(private_worker(self._client, *job_ids))
