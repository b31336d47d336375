"""A manager's options, and the sizes at which it acts."""

from dataclasses import dataclass
from typing import NamedTuple

from passdown.errors import InputError
from passdown.handoff.budget import DEFAULT_BUDGET, MIN_BUDGET

MIN_WINDOW = 2_000


class Marks(NamedTuple):
    start: int
    """Submit a job from here."""
    limit: int
    """Never send more than this."""
    target: int
    """Shorten an oversized round to this."""
    budget: int


@dataclass(frozen=True)
class Policy:
    window: int
    start_at: float
    limit_at: float
    budget: int | None

    def check(self) -> None:
        if type(self.window) is not int or self.window < MIN_WINDOW:
            raise InputError(f"context_window must be at least {MIN_WINDOW:,} tokens, not {self.window!r}")
        if not 0 < self.start_at < self.limit_at <= 1:
            raise InputError(
                f"0 < start_at < limit_at <= 1 must hold, not {self.start_at} and {self.limit_at}"
            )
        if self.budget is not None and (type(self.budget) is not int or self.budget < MIN_BUDGET):
            raise InputError(f"budget must be at least {MIN_BUDGET} tokens, not {self.budget!r}")

    @property
    def step(self) -> int:
        """How much a session must change before it is submitted again."""
        return self.window // 10

    def marks(self, fixed: int = 0) -> Marks:
        """The marks move up when `fixed` tokens of prompt and tools leave a handoff too little to free."""
        limit = max(int(self.window * self.limit_at), min(self.window, (self.window + fixed) // 2))
        room = limit - fixed
        budget = max(MIN_BUDGET, min(self.budget or DEFAULT_BUDGET, room // 4))
        start = max(int(self.window * self.start_at), fixed + 3 * budget)
        return Marks(min(start, limit), limit, fixed + room * 2 // 3, budget)
