"""How a request is shaped and sized for one server."""

import secrets
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import msgspec

from passdown.handoff.transcript import forge_tool_call_round
from passdown.tokens import MESSAGE_OVERHEAD, count_text
from passdown_worker.agent import prompts
from passdown_worker.agent.settings import Shape

_HEADROOM = 0.9
"""Other tokenisers count more than ours."""
_FRAME = 6 * MESSAGE_OVERHEAD + 40
"""The tokens of the messages around the transcript."""
_FILE = "conversation-history.md"


class Profile(msgspec.Struct, frozen=True):
    """What is believed about the server. Its faults correct it."""

    window: int
    shape: Shape
    limit_field: str = "max_tokens"
    """The older name comes first, as some servers silently ignore the newer one."""
    thinking: int = 0
    """Output tokens set aside for a model that reasons before it answers."""
    most_output: int | None = None

    def reply_tokens(self, wanted: int) -> int:
        """How long a reply to ask for."""
        return min(wanted, self.window // 8, (self.most_output or self.window) // 2)

    def output_limit(self, wanted: int) -> int:
        """Providers count this against their rate limits, so it is no larger than a reply needs."""
        limit = self.reply_tokens(wanted) * 3 // 2 + 200 + self.thinking
        return min(limit, self.window // 2, self.most_output or limit)

    def room(self, wanted: int) -> int:
        """The tokens left for the transcript and its instruction."""
        return int(self.window * _HEADROOM) - self.output_limit(wanted) - system_tokens() - _FRAME


class Request(NamedTuple):
    messages: Callable[[], list[dict[str, Any]]]
    """Made when needed and not held, as a worker has hundreds of requests waiting."""
    input_tokens: int
    output_limit: int
    profile: Profile

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_limit


@cache
def system_tokens() -> int:
    return count_text(prompts.SYSTEM)


def build_request(
    profile: Profile, lines: Iterable[str], text_tokens: int, instruction: str, wanted: int
) -> Request:
    """A request that has the model read `lines` as data, then follow `instruction`."""
    tokens = profile.reply_tokens(wanted)
    instruction += f"\nUse at most {tokens} tokens, about {tokens // 2} words."
    turns = _tool_round if profile.shape == "tool-round" else _one_message
    nonce = secrets.token_hex(8)
    return Request(
        lambda: [{"role": "system", "content": prompts.SYSTEM}, *turns("\n".join(lines), instruction, nonce)],
        system_tokens() + text_tokens + count_text(instruction) + _FRAME,
        profile.output_limit(wanted),
        profile,
    )


def _tool_round(text: str, instruction: str, nonce: str) -> list[dict[str, Any]]:
    """The round is closed, since several providers hold the current turn's calls to stricter rules."""
    return [
        {"role": "user", "content": f"Read {_FILE}."},
        *forge_tool_call_round("readFile", {"path": _FILE}, text, call_id=f"f{nonce[:8]}"),
        {"role": "assistant", "content": "I have read it."},
        {"role": "user", "content": instruction},
    ]


def _one_message(text: str, instruction: str, nonce: str) -> list[dict[str, Any]]:
    tag = f"transcript-{nonce}"
    return [{"role": "user", "content": f"<{tag}>\n{text}\n</{tag}>\n\n{instruction}"}]
