"""A sliding window for any agent loop."""

from collections.abc import Mapping
from typing import Any

from passdown.errors import BudgetError, InputError
from passdown.formats.document import locate
from passdown.trim.meter import Meter
from passdown.trim.overflow import is_overflow
from passdown.trim.report import TrimReport, TrimResult
from passdown.trim.trimming import DEFAULT_WINDOW, Trimmer, check_at_least

_DEFAULT_THRESHOLD = 0.7
_DEFAULT_CONTEXT_WINDOW = 200_000
# Going well below the limit lets the next turns share one prefix, which providers cache.
_SHARE_KEPT = 2 / 3


class SlidingWindowConversationManager:
    """Keeps one session within a number of messages, a token budget and the model's context window.

    Every hook takes a list of messages in any format, a request body or a `ChatContext`, and edits it in
    place. It returns a report if it changed anything, and otherwise None.
    """

    name = "passdown:sliding-window-conversation-manager"

    def __init__(
        self,
        window_size: int | None = DEFAULT_WINDOW,
        *,
        max_tokens: int | None = None,
        should_truncate_results: bool = True,
        pin_first: int = 0,
        proactive_compression: bool | float = False,
        context_window: int | None = None,
    ) -> None:
        check_at_least(0, window_size=window_size, pin_first=pin_first)
        check_at_least(1, max_tokens=max_tokens, context_window=context_window)
        self._window_size = window_size
        self._max_tokens = max_tokens
        self._shrink = should_truncate_results
        self._pin_first = pin_first
        self._threshold = _threshold(proactive_compression)
        self._context_window = context_window
        self._meter = Meter()

    def before_model_call(self, session: Any, *, projected_tokens: int | None = None) -> TrimReport | None:
        """Hold the token budget, compress past the threshold, and answer calls that were interrupted.

        `projected_tokens` is the provider's idea of the request's size, cached tokens included.
        """
        size = self._meter.count(session)
        projected = max(size, projected_tokens or 0)
        if self._threshold is not None:
            trigger = self._threshold * (self._context_window or _DEFAULT_CONTEXT_WINDOW)
            if projected >= trigger and (report := self._compress(session, size * trigger / projected)):
                return report
        if self._meter.unanswered_calls or size > (self._max_tokens or size):
            return _apply(self._trimmer(session).trim(self._max_tokens, None))
        return None

    def after_model_error(self, session: Any, error: BaseException) -> TrimReport | None:
        """Make room if the request was too long. A report means that the call is worth retrying."""
        return self.reduce(session) if is_overflow(error) else None

    def after_invocation(self, session: Any) -> TrimReport | None:
        """Apply the window, once the agent has answered. A window of 0 leaves only system prompt and pins."""
        trimmer = self._trimmer(session)
        if self._window_size == 0:
            return _apply(trimmer.clear())
        return _apply(trimmer.trim(self._max_tokens, self._window_size))

    def reduce(self, session: Any) -> TrimReport | None:
        """Give up a third of what can be given up, and whatever is past `context_window`."""
        size = self._meter.count(session)
        return self._compress(session, min(size, self._context_window or size))

    def _compress(self, session: Any, limit: float) -> TrimReport | None:
        trimmer = self._trimmer(session)
        least = trimmer.least_tokens()
        if least >= limit:
            return None
        target = least + int((limit - least) * _SHARE_KEPT)
        try:
            return _apply(trimmer.trim(min(target, self._max_tokens or target), None))
        except BudgetError:
            return None

    def _trimmer(self, session: Any) -> Trimmer:
        return Trimmer(session, pin_first=self._pin_first, shrink=self._shrink)


def _threshold(option: bool | float) -> float | None:
    if isinstance(option, bool):
        return _DEFAULT_THRESHOLD if option else None
    if not isinstance(option, int | float) or not 0 < option <= 1:
        raise InputError(f"proactive_compression must be True, False or a ratio in (0, 1], not {option!r}")
    return option


def _apply(result: TrimResult) -> TrimReport | None:
    entries, report = _entries(result.given), result.report
    if not (report.removed or report.shrunk or report.mended):
        return None
    trimmed = _entries(result.messages)
    # A ChatContext is mended on export, not in place, and must not ask for a retry that changes nothing.
    if trimmed == entries:
        return None
    entries[:] = trimmed
    return report


def _entries(session: Any) -> list[Any]:
    entries = locate(session).entries if isinstance(session, Mapping) else getattr(session, "items", session)
    if not isinstance(entries, list):
        raise InputError(
            f"the window edits a list of messages in place, and cannot edit a {type(entries).__name__}"
        )
    return entries
