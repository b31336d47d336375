"""What the routes of one running server share."""

import asyncio
from typing import Annotated

from fastapi import Depends, Request

from passdown.jobs.async_client import AsyncClient
from passdown.jobs.models import JobStatus

# A decoded session takes several times its size in memory, and more threads would not decode faster.
_DECODED_AT_ONCE = 4


class Service:
    def __init__(self, client: AsyncClient) -> None:
        self.client = client
        self.decoding = asyncio.Semaphore(_DECODED_AT_ONCE)
        self._waits: set[asyncio.Task[JobStatus]] = set()

    async def wait(self, job_id: str, seconds: float) -> JobStatus:
        job = self.client.job(job_id)
        if seconds:
            waiting = asyncio.create_task(job.wait(seconds))
            self._waits.add(waiting)
            try:
                await asyncio.wait([waiting])
            finally:
                self._waits.discard(waiting)
            if not waiting.cancelled():
                return waiting.result()
        return await job.status()

    def end_waits(self) -> None:
        """Answer every held request with its job's present state, so that a shutdown drops none."""
        for waiting in self._waits:
            waiting.cancel()


async def _current_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_current_service)]
