"""Conversation managers for Strands Agents. Needs `pip install passdown[strands]`."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from strands import Agent, tool
from strands.agent.conversation_manager import ConversationManager
from strands.hooks import AfterModelCallEvent, AgentInitializedEvent, BeforeModelCallEvent, HookRegistry
from strands.types.content import Message

from passdown.errors import BudgetError
from passdown.handoff.search import SEARCH_TOOL
from passdown.integrations.manager import SessionManager
from passdown.trim import SlidingWindowConversationManager

_Request: TypeAlias = dict[str, Any]


class _Adapter(ConversationManager):
    """Edits an agent's messages so that Strands can still save and restore them.

    Strands restores a session as some messages of the manager's own, and then its log from an offset.
    """

    def __init__(self) -> None:
        super().__init__()
        self._head: list[Message] = []

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        super().register_hooks(registry, **kwargs)
        registry.add_callback(BeforeModelCallEvent, self._before_model_call)

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), "head": self._head}

    def restore_from_session(self, state: dict[str, Any]) -> list[Message]:
        # The session may have been saved under the manager that this one replaces.
        self.removed_message_count = state["removed_message_count"]
        summary = state.get("summary_message")
        self._head = [summary] if summary else state.get("head", [])
        return list(self._head)

    @abstractmethod
    async def _before_model_call(self, event: BeforeModelCallEvent) -> None: ...

    def _edit(self, agent: Agent, change: Callable[[_Request], object]) -> object:
        """`change` replaces or edits the request's messages; its result is passed on."""
        if not (old := agent.messages):
            return None
        request = _request(agent)
        result = change(request)
        new, logged = request["messages"], old[len(self._head) :]
        if new != old:
            pairs = list(zip(reversed(logged), reversed(new), strict=False))
            untouched = next((n for n, (was, now) in enumerate(pairs) if was != now), len(pairs))
            self.removed_message_count += len(logged) - untouched
            self._head = new[: len(new) - untouched]
            old[:] = new
        return result


class PassdownConversationManager(_Adapter):
    """Hands off in the background, and gives the agent `passdown_search`. Options are `SessionManager`'s."""

    def __init__(self, context_window: int, *, search_tool: bool = True, **options: Any) -> None:
        super().__init__()
        self.manager = SessionManager(context_window, **options)
        self._has_search_tool = search_tool

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        super().register_hooks(registry, **kwargs)
        registry.add_callback(AfterModelCallEvent, self._after_model_call)
        if self._has_search_tool:
            registry.add_callback(AgentInitializedEvent, self._offer_search)

    def apply_management(self, agent: Agent, **kwargs: Any) -> None:
        """Lets a handoff be prepared while the user thinks."""
        # Strands calls this while an error is on its way out too; the next model call reports ours.
        with suppress(BudgetError):
            self._prepare(agent)

    def reduce_context(self, agent: Agent, e: Exception | None = None, **kwargs: Any) -> None:
        if e is None:
            self._prepare(agent)
        else:
            self._edit(agent, lambda request: request.update(self.manager.recover(request, e)))

    async def _before_model_call(self, event: BeforeModelCallEvent) -> None:
        await asyncio.to_thread(self._prepare, event.agent)

    def _after_model_call(self, event: AfterModelCallEvent) -> None:
        if event.stop_response:
            self.manager.record_usage(event.stop_response.message.get("metadata", {}).get("usage"))

    def _prepare(self, agent: Agent) -> None:
        self._edit(agent, lambda request: request.update(self.manager.prepare(request)))

    def _offer_search(self, event: AgentInitializedEvent) -> None:
        schema = {"json": SEARCH_TOOL.parameters}

        @tool(name=SEARCH_TOOL.name, description=SEARCH_TOOL.description, inputSchema=schema)
        def search(query: str) -> str:
            return self.manager.search(query)

        event.agent.tool_registry.process_tools([search])


class PassdownSlidingWindow(_Adapter):
    """Trims instead of handing off. Options are those of Passdown's `SlidingWindowConversationManager`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__()
        self.window = SlidingWindowConversationManager(*arguments, **options)

    def apply_management(self, agent: Agent, **kwargs: Any) -> None:
        self._edit(agent, self.window.after_invocation)

    def reduce_context(self, agent: Agent, e: Exception | None = None, **kwargs: Any) -> None:
        if not self._edit(agent, self.window.reduce) and e is not None:
            raise e

    async def _before_model_call(self, event: BeforeModelCallEvent) -> None:
        tokens = event.projected_input_tokens
        self._edit(
            event.agent, lambda request: self.window.before_model_call(request, projected_tokens=tokens)
        )


def _request(agent: Agent) -> _Request:
    """What the model is about to be sent, in the shape of a Bedrock request."""
    request: _Request = {"messages": list(agent.messages)}
    if agent.system_prompt:
        request["system"] = [{"text": agent.system_prompt}]
    if specs := agent.tool_registry.get_all_tool_specs():
        request["toolConfig"] = {"tools": [{"toolSpec": spec} for spec in specs]}
    return request
