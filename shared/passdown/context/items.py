"""What a `ChatContext` holds. The fields are those of the `context` format."""

import uuid
from dataclasses import dataclass, field
from enum import StrEnum

from passdown.context.images import ImageContent


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class ChatRole(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"

    @classmethod
    def _missing_(cls, value: object) -> "ChatRole | None":
        return cls.__members__.get(str(value).upper())


@dataclass(frozen=True, slots=True)
class ChatContent:
    """A piece of text."""

    text: str = ""
    type: str = "text"


@dataclass(slots=True)
class FunctionCall:
    name: str = ""
    arguments: str = ""
    """JSON."""
    call_id: str = ""


@dataclass(slots=True)
class FunctionCallOutput:
    name: str = ""
    output: str = ""
    call_id: str = ""
    is_error: bool = False


@dataclass(slots=True)
class ChatMessage:
    role: ChatRole = ChatRole.USER
    content: str = ""
    message_id: str = ""
    tool_calls: list[FunctionCall] = field(default_factory=list)
    tool_call_id: str = ""
    images: list[ImageContent] = field(default_factory=list)
    agent_id: str = ""
    created_at: float | None = None
    """Seconds since the epoch."""
    name: str = ""
    """The speaker's name or, in a tool's message, the tool's."""
    is_error: bool = False
    pinned: bool = False
    """Truncating keeps it."""
    hidden: bool = False
    """No model is shown it."""

    @property
    def output(self) -> FunctionCallOutput | None:
        """What a tool's message reports."""
        if self.role != ChatRole.TOOL:
            return None
        return FunctionCallOutput(self.name, self.content, self.tool_call_id, self.is_error)


@dataclass(slots=True, kw_only=True)
class AgentHandoff:
    """A transfer of control from one agent to another."""

    id: str = field(default_factory=lambda: new_id("handoff"))
    from_agent: str = ""
    to_agent: str = ""
    reason: str = ""
