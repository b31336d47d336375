"""The session manager for asyncio."""

import asyncio
from typing import Any, Self, TypeVar

from passdown.integrations.manager import SessionManager

_Messages = TypeVar("_Messages")


class AsyncSessionManager:
    """`SessionManager` for asyncio, with the same options. Its work stays off the event loop."""

    def __init__(self, context_window: int, **options: Any) -> None:
        self._manager = SessionManager(context_window, **options)
        self.record_usage = self._manager.record_usage
        self.set_tools = self._manager.set_tools

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def prepare(self, messages: _Messages) -> _Messages:
        return await asyncio.to_thread(self._manager.prepare, messages)

    async def recover(self, messages: _Messages, error: BaseException) -> _Messages:
        return await asyncio.to_thread(self._manager.recover, messages, error)

    async def search(self, query: str, *, limit: int = 5, messages: Any = None) -> str:
        return await asyncio.to_thread(self._manager.search, query, limit=limit, messages=messages)

    async def wait(self, seconds: float | None = None) -> bool:
        return await asyncio.to_thread(self._manager.wait, seconds)

    async def close(self) -> None:
        await asyncio.to_thread(self._manager.close)
