"""The client for asyncio. Store calls run in threads, and a wait holds none."""

from __future__ import annotations

import asyncio
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Self

from passdown.jobs.client import Client
from passdown.jobs.job import Job
from passdown.jobs.layout import Blob
from passdown.jobs.models import FailureLog, Fleet, JobStatus, State
from passdown.jobs.waiting import Wait
from passdown.messages import Session
from passdown.settings import Settings

if TYPE_CHECKING:
    from passdown.handoff.result import Handoff
    from passdown.handoff.search import SearchResults


class AsyncJob:
    """As `Job`."""

    def __init__(self, job: Job) -> None:
        self.id = job.id
        self._job = job

    def __repr__(self) -> str:
        return f"AsyncJob({self.id!r})"

    async def status(self) -> JobStatus:
        return await asyncio.to_thread(self._job.status)

    async def wait(self, seconds: float | None = None) -> JobStatus:
        return (await _sit_out(self._job._begin_wait(seconds))).record.status()

    async def result(self, timeout: float | None = None) -> Handoff:
        wait = await _sit_out(self._job._begin_wait(timeout, Blob.HANDOFF))
        return await asyncio.to_thread(self._job._handoff, wait, timeout)

    async def failure(self) -> FailureLog | None:
        return await asyncio.to_thread(self._job.failure)

    async def cancel(self) -> None:
        await asyncio.to_thread(self._job.cancel)

    async def retry(self) -> None:
        await asyncio.to_thread(self._job.retry)

    async def delete(self) -> None:
        await asyncio.to_thread(self._job.delete)


class AsyncClient:
    """As `Client`. It is tied to no event loop."""

    def __init__(self, settings: Settings | None = None, *, timeout: float | None = None) -> None:
        self.sync = Client(settings, timeout=timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await asyncio.to_thread(self.sync.close)

    async def submit(self, messages: Any, **options: Any) -> AsyncJob:
        return AsyncJob(await asyncio.to_thread(self.sync.submit, messages, **options))

    def job(self, job_id: str) -> AsyncJob:
        return AsyncJob(self.sync.job(job_id))

    async def jobs(self, state: State | str | None = None, limit: int = 50) -> list[JobStatus]:
        return await asyncio.to_thread(self.sync.jobs, state, limit)

    async def fleet(self) -> Fleet:
        return await asyncio.to_thread(self.sync.fleet)

    async def session(self, job_id: str) -> Session | None:
        return await asyncio.to_thread(self.sync.session, job_id)

    async def search(self, job_id: str, query: str, limit: int = 5) -> SearchResults:
        return await asyncio.to_thread(self.sync.search, job_id, query, limit)

    async def show(self, job_id: str, citation: str) -> str:
        return await asyncio.to_thread(self.sync.show, job_id, citation)


async def _sit_out(wait: Wait) -> Wait:
    loop = asyncio.get_running_loop()
    woken = asyncio.Event()

    def wake() -> None:
        # The loop may have been closed with this wait still in it.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(woken.set)

    with closing(wait):
        while (seconds := await asyncio.to_thread(wait.look, wake)) is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await woken.wait()
            woken.clear()
    return wait
