"""Every way that a request can fail, and what to do about each: wait, shrink, reshape or stop."""

import re
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from passdown.errors import ModelError
from passdown_worker.agent.request import Profile, Request
from passdown_worker.agent.settings import MIN_WINDOW


class Remedy(Enum):
    WAIT = auto()
    THROTTLE = auto()
    """Wait, and make the whole fleet wait too."""
    SHRINK = auto()
    FLATTEN = auto()
    """Pass the transcript in one user message, not in a tool round."""
    RENAME_LIMIT = auto()
    RAISE_OUTPUT = auto()
    LOWER_OUTPUT = auto()
    STOP = auto()


class Fault(ModelError):
    """One failed request."""

    def __init__(self, remedy: Remedy, message: str, *, limit: int | None = None, wait: float = 0.0) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.limit = limit
        """The number of tokens that the server says it takes."""
        self.wait = wait
        """The seconds that the server asks for."""


class _Rule(NamedTuple):
    remedy: Remedy
    words: str = ""
    statuses: Collection[int] = ()


# The first rule whose words or status match decides. Words come first, as gateways change the status.
_RULES = (
    _Rule(Remedy.STOP, r"\blimit: 0\b"),
    _Rule(Remedy.THROTTLE, r"too many tokens, please wait|throttlingexception|please retry in \d"),
    _Rule(Remedy.STOP, r"insufficient_quota|credit.balance|spend_limit|api.key.not.valid|invalid_api_key"),
    _Rule(Remedy.STOP, r"content_filter|responsibleaipolicyviolation", (401, 402)),
    _Rule(Remedy.RENAME_LIMIT, r"use .?max_completion_tokens"),
    _Rule(
        Remedy.SHRINK,
        r"context.(?:length|size|window|limit)|request.too.large|(?:prompt|input) is too long|n_ctx"
        r"|exceed the configured limit|maximum number of tokens allowed|maximum prompt length"
        r"|reduce the length of the messages",
        (413,),
    ),
    _Rule(Remedy.LOWER_OUTPUT, r"max_(?:completion_)?tokens.{0,30}(?:too large|less than or equal| > \d)"),
    _Rule(
        Remedy.FLATTEN, r"roles must alternate|toolconfig|thought_signature|reasoning_content|tool_use_failed"
    ),
    _Rule(Remedy.THROTTLE, r"rate.limit|slow_down", (429,)),
    _Rule(Remedy.WAIT, statuses=(408, 409, 425, *range(500, 600))),
    _Rule(Remedy.FLATTEN, statuses=(400, 422)),
)

_LIMIT = re.compile(
    r"(?:(?:context|prompt) (?:length|size|window)(?: is| of(?: only)?)?|configured limit of|tokens allowed"
    r"|model with|n_ctx|\): limit|\d(?: tokens)? >|at most(?= \d+ completion)|equal to)"
    r"[ (:`]{1,3}(\d[\d,]{2,11})"
)
_FIRST_THINKING = 8_000
_MOST_THINKING = 32_000


def classify(status: int, text: str, wait: float = 0.0) -> Fault:
    """What an error with this HTTP status and text calls for."""
    lowered = text.lower()
    matching = (r for r in _RULES if status in r.statuses or (r.words and re.search(r.words, lowered)))
    remedy = next((rule.remedy for rule in matching), Remedy.STOP)
    limit = int(found[1].replace(",", "")) if (found := _LIMIT.search(lowered)) else None
    return Fault(remedy, f"HTTP {status}: {text}", limit=limit, wait=wait)


def corrected(request: Request, fault: Fault) -> Profile | None:
    """The profile to try after this fault, or None if nothing is left to change.

    Each change goes one way only, so a run of them ends.
    """
    profile = request.profile
    match fault.remedy:
        case Remedy.FLATTEN if profile.shape == "tool-round":
            return replace(profile, shape="single-message")
        case Remedy.RENAME_LIMIT if profile.limit_field == "max_tokens":
            return replace(profile, limit_field="max_completion_tokens")
        case Remedy.SHRINK if profile.window > MIN_WINDOW:
            return replace(profile, window=max(_smaller_window(request, fault.limit), MIN_WINDOW))
        case Remedy.LOWER_OUTPUT if fault.limit and fault.limit < request.output_limit:
            return replace(profile, most_output=fault.limit)
        case Remedy.RAISE_OUTPUT if profile.thinking < _MOST_THINKING:
            can_grow = request.output_limit < min(profile.window // 2, profile.most_output or profile.window)
            return replace(profile, thinking=4 * profile.thinking or _FIRST_THINKING) if can_grow else None
    return None


def _smaller_window(request: Request, stated: int | None) -> int:
    size = min(request.tokens, request.profile.window)
    if stated is None:
        return size // 2
    # A limit that we were within, by our count, means that the server's tokeniser counts more.
    return stated if stated < size else size * 4 // 5
