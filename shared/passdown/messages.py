"""The one message model. Every format is read into it and written from it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, Literal, TypeAlias

import msgspec

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]

HANDOFF_TITLE = "# Passdown handoff"
"""How every handoff document begins."""


class Origin(StrEnum):
    """Who wrote a text. Harnesses put much in the user role that no person typed."""

    AUTHOR = "author"
    """The role's own speaker: in the user role, a person."""
    HARNESS = "harness"
    """Reminders, notifications and context that the agent's harness injected."""
    OUTPUT = "output"
    """A command's output, for agents that write their commands in prose."""
    SUMMARY = "summary"
    """Another tool's summary of earlier history."""
    HANDOFF = "handoff"
    """An earlier Passdown document, at the head of the session."""


class _Record(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True, gc=False):
    """Frozen records form no cycles, so the garbage collector need not visit them."""


class Text(_Record, frozen=True, tag="text"):
    text: str
    origin: Origin = Origin.AUTHOR


class Json(_Record, frozen=True, tag="json"):
    """A structured tool result. Cutting it in the middle would leave invalid JSON."""

    text: str


class Media(_Record, frozen=True, tag="media"):
    """An attachment, held as one of `data`, `url`, `file_id` or `texts`."""

    kind: Literal["image", "audio", "video", "document"]
    media_type: str = ""
    data: str = ""
    """Bare base64."""
    url: str = ""
    """An http(s), s3 or gs address; never a `data:` URL."""
    file_id: str = ""
    texts: tuple[str, ...] = ()
    """The body of a plain-text document."""
    name: str = ""
    detail: str = ""


class Reasoning(_Record, frozen=True, tag="reasoning"):
    text: str = ""
    issuer: str = ""
    """The format whose provider made `signature` or `encrypted`; no other may be sent them."""
    signature: str = ""
    encrypted: str = ""
    id: str = ""


class ToolCall(_Record, frozen=True, tag="call"):
    id: str
    name: str
    arguments: str = "{}"
    """Usually a JSON object, but models also write broken JSON and free text."""
    signature: str = ""
    """Gemini's thought signature."""

    def parsed_arguments(self) -> dict[str, Any]:
        """The arguments as an object; anything else is wrapped as `{"input": ...}`."""
        try:
            return _OBJECT_DECODER.decode(self.arguments or "{}")
        except (msgspec.DecodeError, RecursionError):
            return {"input": self.arguments}


class Opaque(_Record, frozen=True, tag="opaque"):
    """A block that only its own format understands."""

    format: str
    kind: str
    block: Any = None


class ToolResult(_Record, frozen=True, tag="result"):
    call_id: str
    content: tuple[Text | Json | Media | Opaque, ...] = ()
    name: str = ""
    is_error: bool | None = None
    """None where the format did not say."""
    user_words: str = ""
    """What a person typed on rejecting the call. It also stands in `content`."""

    @property
    def text(self) -> str:
        return "\n".join([item.text for item in self.content if isinstance(item, Text | Json)])


Part: TypeAlias = Text | Media | Reasoning | ToolCall | ToolResult | Opaque


class Source:
    """What a message or session was read from, so that its own format gets it back unchanged.

    It lives in memory only: it is neither stored nor hashed.
    """

    __slots__ = ("format", "item", "parts")

    def __init__(self, format: str, item: Any, parts: tuple[Part, ...] = ()) -> None:
        self.format = format
        self.item = item
        # A message is unedited for as long as its `parts` is this very tuple.
        self.parts = parts


class Message(_Record, frozen=True):
    """One entry of the caller's list. Results sit in the `tool` or the `user` role, as they came."""

    role: Role
    parts: tuple[Part, ...] = ()
    id: str = ""
    name: str = ""
    agent_id: str = ""
    created_at: float | None = None
    """Seconds since the epoch."""
    pinned: bool = False
    """Trimming keeps it."""
    hidden: bool = False
    """No model is shown it."""
    source: Source | None = None

    @property
    def text(self) -> str:
        return "\n".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    @property
    def origins(self) -> set[Origin]:
        return {part.origin for part in self.parts if isinstance(part, Text)}

    @property
    def typed(self) -> str:
        """What a person typed in this message, if anything."""
        words = []
        for part in self.parts:
            if isinstance(part, ToolResult):
                words.append(part.user_words)
            elif self.role == "user" and isinstance(part, Text) and part.origin is Origin.AUTHOR:
                words.append(part.text)
        return "\n".join(filter(None, words)).strip()


class ToolSpec(_Record, frozen=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}


class AgentHandoff(_Record, frozen=True):
    """A transfer of control between two agents within one session."""

    id: str
    from_agent: str = ""
    to_agent: str = ""
    reason: str = ""


class Session(_Record, frozen=True):
    messages: tuple[Message, ...]
    """The conversation as the agent last had it, system prompt first."""
    format: str = "openai"
    tools: tuple[ToolSpec, ...] = ()
    earlier: tuple[Message, ...] = ()
    """What a log's compactions replaced. The handoff's facts and search still use it."""
    agent_handoffs: tuple[AgentHandoff, ...] = ()
    source: Source | None = None

    @property
    def history(self) -> tuple[Message, ...]:
        """Everything, oldest first. A citation `#n` means `history[n - 1]`."""
        return self.earlier + self.messages


def system_prompt_length(messages: Sequence[Message]) -> int:
    """How many messages at the head are the system prompt."""
    return next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))


def fingerprint(messages: Iterable[Message]) -> str:
    """A hash of what the messages say, whatever ids, pins or cache marks they carry."""
    return hashlib.sha256(encode([(message.role, message.parts) for message in messages])).hexdigest()


def _leave_out_source(value: object) -> None:
    if not isinstance(value, Source):
        raise NotImplementedError(f"cannot store a {type(value).__name__}")


encode = msgspec.json.Encoder(enc_hook=_leave_out_source).encode
"""Any record of this module, or a container of them, as JSON."""

decode_session = msgspec.json.Decoder(Session).decode

_OBJECT_DECODER = msgspec.json.Decoder(dict[str, Any])
