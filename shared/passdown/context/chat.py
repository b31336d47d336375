"""ChatContext: ordered messages, and the handoffs between the agents that wrote them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import msgspec

from passdown import formats
from passdown.context.images import ImageContent
from passdown.context.items import AgentHandoff, ChatContent, ChatMessage, ChatRole, FunctionCall, new_id
from passdown.errors import InputError
from passdown.formats.preamble import read_system
from passdown.messages import Session
from passdown.tokens import count_session
from passdown.trim.trimming import check_at_least, trim

Entry = dict[str, Any]
Content = str | Sequence[str | ChatContent | ImageContent]


class ChatContext:
    def __init__(self, messages: Iterable[ChatMessage] = (), handoffs: Iterable[AgentHandoff] = ()) -> None:
        self.items = list(messages)
        """The messages themselves; `messages()` gives a copy of the list."""
        self._handoffs = list(handoffs)
        if not all(isinstance(message, ChatMessage) for message in self.items):
            raise InputError("a ChatContext holds ChatMessages: for others, use ChatContext.from_session")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChatContext) and (self.items, self._handoffs) == (
            other.items,
            other._handoffs,
        )

    def __repr__(self) -> str:
        return f"<ChatContext of {len(self.items)} messages and {len(self._handoffs)} handoffs>"

    @classmethod
    def empty(cls) -> ChatContext:
        return cls()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> ChatContext:
        """The reverse of `to_dict`. Fields may be in camelCase too."""
        return cls.from_session(formats.read(data, "context"))

    @classmethod
    def from_context_messages(cls, messages: Iterable[Mapping[str, Any]]) -> ChatContext:
        return cls.from_dict({"items": list(messages)})

    @classmethod
    def from_session(cls, session: Any) -> ChatContext:
        """From a session in any format."""
        written = formats.write(formats.read(session), "context")
        items = [
            {key: value for key, value in item.items() if value is not None} for item in written["items"]
        ]
        try:
            return cls(
                msgspec.convert(items, list[ChatMessage]),
                msgspec.convert(written["handoffs"], list[AgentHandoff]),
            )
        except msgspec.ValidationError as error:
            raise InputError(f"not a chat context: {error}") from error

    def messages(self) -> list[ChatMessage]:
        return list(self.items)

    def turn_count(self) -> int:
        """How many messages are the user's."""
        return sum(message.role == ChatRole.USER for message in self.items)

    def estimated_tokens(self) -> int:
        """Exact o200k for text and arguments, and an allowance for each image."""
        return count_session(self.to_session())

    def add_message(
        self,
        role: ChatRole | str,
        content: Content,
        message_id: str = "",
        images: Iterable[ImageContent] = (),
        created_at: float | None = None,
        replace: bool = False,
        *,
        pinned: bool = False,
    ) -> ChatMessage:
        """Append a message. With `replace`, a system message takes the place of the existing one."""
        text, inline_images = _text_and_images(content)
        message = ChatMessage(
            _role(role),
            text,
            message_id or new_id("msg"),
            images=[*inline_images, *images],
            created_at=created_at,
            pinned=pinned,
        )
        if replace and message.role is ChatRole.SYSTEM:
            at = next((at for at, item in enumerate(self.items) if item.role == ChatRole.SYSTEM), None)
            self.items[slice(0, 0) if at is None else slice(at, at + 1)] = [message]
        else:
            self.items.append(message)
        return message

    def add_attributed_message(
        self,
        role: ChatRole | str,
        content: Content,
        agent_id: str,
        message_id: str = "",
        images: Iterable[ImageContent] = (),
    ) -> ChatMessage:
        message = self.add_message(role, content, message_id, images)
        message.agent_id = agent_id
        return message

    def add_function_call(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        call_id: str = "",
        message_id: str = "",
        agent_id: str = "",
    ) -> ChatMessage:
        """Record a call. Without a `call_id` it is given one: see the message's `tool_calls`."""
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(dict(arguments)).decode()
        message = self.add_attributed_message(ChatRole.ASSISTANT, "", agent_id, message_id)
        message.tool_calls.append(FunctionCall(name, text, call_id or new_id("call")))
        return message

    def add_function_output(
        self,
        name: str,
        output: str,
        call_id: str,
        is_error: bool = False,
        message_id: str = "",
        agent_id: str = "",
    ) -> ChatMessage:
        message = self.add_attributed_message(ChatRole.TOOL, output, agent_id, message_id)
        message.name, message.tool_call_id, message.is_error = name, call_id, is_error
        return message

    def add_handoff(self, to_agent: str, from_agent: str = "", reason: str = "") -> AgentHandoff:
        self._handoffs.append(AgentHandoff(from_agent=from_agent, to_agent=to_agent, reason=reason))
        return self._handoffs[-1]

    def handoffs(self) -> list[AgentHandoff]:
        return list(self._handoffs)

    def last_handoff(self) -> AgentHandoff | None:
        return self._handoffs[-1] if self._handoffs else None

    def copy(
        self, *, exclude_system_messages: bool = False, exclude_empty_messages: bool = False
    ) -> ChatContext:
        """A deep copy. A tool's empty output is not an empty message: its call needs it."""
        kept = [
            message
            for message in self.items
            if not (exclude_system_messages and message.role == ChatRole.SYSTEM)
            and not (exclude_empty_messages and _is_empty(message))
        ]
        return type(self)(deepcopy(kept), deepcopy(self._handoffs))

    def truncate(self, *, max_items: int | None = None, max_tokens: int | None = None) -> ChatContext:
        """A new context within these limits, system messages included, by the rules of `trim`."""
        if max_items is None and max_tokens is None:
            return self.copy()
        check_at_least(0, max_items=max_items)
        if max_items is not None:
            max_items = max(0, max_items - sum(message.role == ChatRole.SYSTEM for message in self.items))
        trimmed: ChatContext = trim(self, window=max_items, max_tokens=max_tokens).messages
        return trimmed

    def merge(self, other: ChatContext | Iterable[ChatMessage]) -> ChatContext:
        """Append copies of the messages and handoffs whose ids are new here. Returns this context."""
        other = other if isinstance(other, ChatContext) else ChatContext(other)
        ids = {message.message_id for message in self.items}
        for message in other.messages():
            if not message.message_id or message.message_id not in ids:
                ids.add(message.message_id)
                self.items.append(deepcopy(message))
        known = {handoff.id for handoff in self._handoffs}
        self._handoffs += deepcopy([handoff for handoff in other._handoffs if handoff.id not in known])
        return self

    def to_openai_messages(self, *, reasoning_model: bool = False) -> list[Entry]:
        """Chat Completions messages. A reasoning model takes its system prompt as the `developer`'s."""
        messages: list[Entry] = formats.write(self.to_session(), "openai")["messages"]
        if reasoning_model:
            return [
                {**entry, "role": "developer"} if entry["role"] == "system" else entry for entry in messages
            ]
        return messages

    def to_anthropic_messages(self) -> Entry:
        """`messages`, and `system`: its text, or None."""
        request = formats.write(self.to_session(), "anthropic")
        return {"messages": request["messages"], "system": _system_text(request)}

    def to_google_contents(self) -> Entry:
        """`contents`, and `system_instruction`: its text, or None."""
        request = formats.write(self.to_session(), "gemini")
        return {"contents": request["contents"], "system_instruction": _system_text(request)}

    def to_dict(self) -> Entry:
        """Messages and handoffs, ready for JSON."""
        return {"items": self.to_context_messages(), "handoffs": msgspec.to_builtins(self._handoffs)}

    def to_context_messages(self) -> list[Entry]:
        entries: list[Entry] = msgspec.to_builtins(self.items)
        return entries

    def to_session(self) -> Session:
        """In Passdown's own message model, which is how the rest of the library takes it."""
        return formats.read(self.to_dict(), "context")


def _role(name: ChatRole | str) -> ChatRole:
    try:
        return ChatRole(name)
    except ValueError:
        raise InputError(f"a role is one of {', '.join(ChatRole)}, not {name!r}") from None


def _text_and_images(content: Content) -> tuple[str, list[ImageContent]]:
    texts, images = [], []
    for piece in content if isinstance(content, list | tuple) else [content]:
        if isinstance(piece, ImageContent):
            images.append(piece)
        elif isinstance(piece, str | ChatContent):
            texts.append(piece if isinstance(piece, str) else piece.text)
        else:
            raise InputError(f"a message's content is text and images, not {type(piece).__name__}")
    return "\n".join(texts), images


def _is_empty(message: ChatMessage) -> bool:
    return not (
        message.content.strip() or message.tool_calls or message.images or message.role == ChatRole.TOOL
    )


def _system_text(request: Entry) -> str | None:
    return next((message.text for message in read_system(request)), None)
