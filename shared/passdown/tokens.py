"""Token counts: exact o200k for text, an allowance for media."""

import sys
from collections.abc import Iterable

import toktok

from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Session,
    ToolCall,
    ToolResult,
    ToolSpec,
    encode,
)

_ENCODING = "o200k_base"
MESSAGE_OVERHEAD = 4
MEDIA_ALLOWANCE = 1_600


def count_texts(texts: list[str]) -> list[int]:
    return list(map(count_text, texts))


def count_text(text: str) -> int:
    # `truncate` also reports the whole count, without the fixed cost of each call to `batch_count`.
    tokens: int = toktok.truncate(text, sys.maxsize, _ENCODING)[1]
    return tokens


def first_tokens(text: str, limit: int) -> str:
    """The longest start of `text` within `limit` tokens, cut between characters."""
    start: str = toktok.truncate(text, limit, _ENCODING)[0]
    return start


def count_message(message: Message) -> int:
    return count_messages((message,))


def count_messages(messages: Iterable[Message], known: dict[str, int] | None = None) -> int:
    """A caller that counts the same texts again and again can keep their counts in `known`."""
    texts: list[str] = []
    tokens = 0
    for message in messages:
        if not message.hidden:
            tokens += MESSAGE_OVERHEAD + MEDIA_ALLOWANCE * _gather(message.parts, texts)
    if known is None:
        return tokens + sum(count_texts(texts))
    if new := [text for text in texts if text not in known]:
        known.update(zip(new, count_texts(new), strict=True))
    return tokens + sum(map(known.__getitem__, texts))


def count_tools(tools: Iterable[ToolSpec]) -> int:
    """Tool schemas are sent with every request."""
    return sum(count_texts([encode(tool).decode() for tool in tools]))


def count_session(session: Session) -> int:
    """The size of the request: system prompt, messages and tool schemas."""
    return count_messages(session.messages) + count_tools(session.tools)


def _gather(parts: Iterable[Part | Json], texts: list[str]) -> int:
    """Add the parts' texts to `texts`, and return how many attachments they hold."""
    attachments = 0
    for part in parts:
        if isinstance(part, ToolCall):
            texts += (part.name, part.arguments)
        elif isinstance(part, ToolResult):
            attachments += _gather(part.content, texts)
        elif isinstance(part, Media):
            texts += part.texts
            attachments += not part.texts
        else:
            texts.append(encode(part.block).decode() if isinstance(part, Opaque) else part.text)
    return attachments
