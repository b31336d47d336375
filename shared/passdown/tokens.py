"""Token counts: exact o200k for text, an allowance for media."""

from collections.abc import Iterable, Iterator

import toktok

from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    encode,
)

_ENCODING = "o200k_base"
MESSAGE_OVERHEAD = 4
MEDIA_ALLOWANCE = 1_600


def count_texts(texts: list[str]) -> list[int]:
    counts: list[int] = toktok.batch_count(texts, _ENCODING, threads=1)
    return counts


def count_text(text: str) -> int:
    return count_texts([text])[0]


def first_tokens(text: str, limit: int) -> str:
    """The longest start of `text` within `limit` tokens, cut between characters."""
    start: str = toktok.truncate(text, limit, _ENCODING)[0]
    return start


def count_message(message: Message) -> int:
    if message.hidden:
        return 0
    pieces = [piece for part in message.parts for piece in _pieces(part)]
    texts = [piece for piece in pieces if isinstance(piece, str)]
    return MESSAGE_OVERHEAD + sum(count_texts(texts)) + MEDIA_ALLOWANCE * (len(pieces) - len(texts))


def count_messages(messages: Iterable[Message]) -> int:
    return sum(map(count_message, messages))


def count_tools(tools: Iterable[ToolSpec]) -> int:
    """Tool schemas are sent with every request."""
    return sum(count_texts([encode(tool).decode() for tool in tools]))


def count_session(session: Session) -> int:
    """The size of the request: system prompt, messages and tool schemas."""
    return count_messages(session.messages) + count_tools(session.tools)


def _pieces(part: Part | Json) -> Iterator[str | Media]:
    match part:
        case Text() | Json() | Reasoning():
            yield part.text
        case ToolCall():
            yield from (part.name, part.arguments)
        case ToolResult():
            for item in part.content:
                yield from _pieces(item)
        case Media():
            yield from part.texts or (part,)
        case Opaque():
            yield encode(part.block).decode()
