"""Agent middleware for LangChain. Needs `pip install passdown[langchain]`."""

import asyncio
import threading
import uuid
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, Any, TypeAlias

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from passdown.errors import InputError
from passdown.handoff.search import SEARCH_TOOL
from passdown.integrations.manager import SessionManager
from passdown.jobs.client import Client

_Key: TypeAlias = tuple[object, str | None]
_Result: TypeAlias = ModelResponse[Any] | ExtendedModelResponse[Any]

_MOST_CONVERSATIONS = 512
_QUERY = SEARCH_TOOL.parameters["properties"]["query"]["description"]


class PassdownMiddleware(AgentMiddleware[Any, Any, Any]):
    """Takes the place of `SummarizationMiddleware`. Options are `SessionManager`'s.

    One agent serves many conversations, so each gets a manager of its own.
    """

    def __init__(
        self, context_window: int, *, search_tool: bool = True, client: Client | None = None, **options: Any
    ) -> None:
        if "session_id" in options:
            raise InputError(
                "session_id: one id for every conversation would make their jobs supersede each other"
            )
        self._new_manager = partial(SessionManager, context_window, client=client or Client(), **options)
        self._new_manager()  # Bad options fail here, not in the first turn.
        self._managers: dict[_Key, SessionManager] = {}
        self._lock = threading.Lock()
        self._converted: tuple[list[Any], list[Any]] = ([], [])
        self.tools = [self._search_tool()] if search_tool else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> _Result:
        turn = _Turn(self, request)
        turn.prepare()
        while True:
            try:
                return turn.finish(handler(turn.request))
            except Exception as error:
                turn.recover(error)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> _Result:
        turn = _Turn(self, request)
        await asyncio.to_thread(turn.prepare)
        while True:
            try:
                return turn.finish(await handler(turn.request))
            except Exception as error:
                await asyncio.to_thread(turn.recover, error)

    def manager_of(self, messages: Sequence[AnyMessage]) -> SessionManager:
        key = _key(messages)
        with self._lock:
            manager = self._managers.pop(key) if key in self._managers else self._new_manager()
            self._managers[key] = manager
            if len(self._managers) > _MOST_CONVERSATIONS:
                del self._managers[next(iter(self._managers))]
        return manager

    def follow(self, old: Sequence[AnyMessage], new: Sequence[AnyMessage]) -> None:
        """A swap gives a conversation a new first message, and so a new key."""
        with self._lock:
            if manager := self._managers.pop(_key(old), None):
                self._managers[_key(new)] = manager

    def definitions_of(self, tools: list[BaseTool | dict[str, Any]]) -> list[Any]:
        """Building schemas is slow, and an agent's tools seldom change."""
        known, definitions = self._converted
        if tools != known:
            definitions = [one if isinstance(one, dict) else convert_to_openai_tool(one) for one in tools]
            self._converted = (list(tools), definitions)
        return definitions

    def _search_tool(self) -> BaseTool:
        @tool(SEARCH_TOOL.name, description=SEARCH_TOOL.description)
        def search(query: Annotated[str, _QUERY], runtime: ToolRuntime[Any, Any]) -> str:
            messages = runtime.state["messages"]
            return self.manager_of(messages).search(query, messages=messages)

        return search


class _Turn:
    """One model call: the logic that the sync and the async hook share."""

    def __init__(self, middleware: PassdownMiddleware, request: ModelRequest[Any]) -> None:
        self.request = request
        self._middleware = middleware
        self._original = request.messages
        self._manager = middleware.manager_of(request.messages)
        self._system = [request.system_message] if request.system_message else []

    def prepare(self) -> None:
        self._manager.set_tools(self._middleware.definitions_of(self.request.tools))
        self._change(self._manager.prepare)

    def recover(self, error: Exception) -> None:
        self._change(lambda messages: self._manager.recover(messages, error))

    def finish(self, response: ModelResponse[Any]) -> _Result:
        for message in response.result:
            if isinstance(message, AIMessage):
                self._manager.record_usage(message.usage_metadata)
        if (messages := self.request.messages) is self._original:
            return response
        self._middleware.follow(self._original, messages)
        update = [RemoveMessage(REMOVE_ALL_MESSAGES), *messages, *response.result]
        return ExtendedModelResponse(response, Command(update={"messages": update}))

    def _change(self, change: Callable[[list[AnyMessage]], list[AnyMessage]]) -> None:
        messages = [*self._system, *self.request.messages]
        if (changed := change(messages)) is not messages:
            for message in changed[len(self._system) :]:
                message.id = message.id or str(uuid.uuid4())
            self.request = self.request.override(messages=changed[len(self._system) :])


def _key(messages: Sequence[AnyMessage]) -> _Key:
    thread = get_config().get("configurable", {}).get("thread_id")
    return thread, next((message.id for message in messages if message.type != "system"), None)
