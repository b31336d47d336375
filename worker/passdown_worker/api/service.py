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
        self._stopping = asyncio.Event()

    async def wait(self, job_id: str, seconds: float, request: Request) -> JobStatus:
        """The job's status when it ends, the time is up, the caller hangs up or the server stops."""
        job = self.client.job(job_id)
        if seconds:
            waiting = asyncio.create_task(job.wait(seconds))
            ends = [waiting, *map(asyncio.create_task, (_hang_up(request), self._stopping.wait()))]
            try:
                await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
                if waiting.done():
                    return waiting.result()
            finally:
                for task in ends:
                    task.cancel()
        return await job.status()

    def end_waits(self) -> None:
        """Answer every held request with its job's present state, so that a shutdown drops none."""
        self._stopping.set()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _current_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_current_service)]
