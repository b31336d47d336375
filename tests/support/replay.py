"""Playing a recorded OpenAI chat through a SessionManager, turn by turn, and checking every request."""

import time
from dataclasses import dataclass, field

from passdown import SessionManager, formats
from passdown.messages import system_prompt_length
from passdown.tokens import count_session
from tests.support.provider_rules import violations


@dataclass
class Replay:
    holds: list = field(default_factory=list)
    """The seconds for which each turn was held."""
    swaps: list = field(default_factory=list)
    too_long: int = 0
    invalid: int = 0
    lost: int = 0
    """Messages that no handoff covered and that are gone."""
    shortened: int = 0

    def check(self, request, window):
        self.too_long += count_session(formats.read(request)) > window
        self.invalid += bool(violations({"messages": request}, "openai"))


def turns(chat):
    """What was added before each model call, and the reply to that call."""
    start = 0
    for at, message in enumerate(chat):
        if message["role"] == "assistant" and at and chat[at - 1]["role"] != "assistant":
            yield chat[start:at], message
            start = at


def replay(chat, window, think=lambda manager, reply: None, **options):
    """`think` stands for the agent's own model call."""
    result, messages = Replay(), []
    with SessionManager(window, on_swap=result.swaps.append, **options) as manager:
        for added, reply in turns(chat):
            before, swaps = [*messages, *added], len(result.swaps)
            started = time.perf_counter()
            messages = manager.prepare(before)
            result.holds.append(time.perf_counter() - started)
            result.check(messages, window)
            for message in _uncovered(before, result.swaps[swaps:]):
                if not any(message is kept for kept in messages):
                    is_shortened = _outline(message) in map(_outline, messages)
                    result.shortened += is_shortened
                    result.lost += not is_shortened
            think(manager, reply)
    return result


def _uncovered(messages, swaps):
    conversation = messages[system_prompt_length(formats.read(messages).messages) :]
    for swap in swaps:
        head = [None] * (1 + len(swap.handoff.kept))
        conversation = head + conversation[swap.handoff.covers.count :]
    return filter(None, conversation)


def _outline(message):
    calls = [call["id"] for call in message.get("tool_calls") or ()]
    return message["role"], message.get("tool_call_id") or calls or str(message["content"])[:20]
