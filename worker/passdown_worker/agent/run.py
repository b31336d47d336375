"""What the agent needs from whoever runs a job. The queue implements it over the store."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

_T = TypeVar("_T")


class RateLimits(NamedTuple):
    """What the whole fleet may send in a minute. None is no limit."""

    requests: int | None = None
    tokens: int | None = None


class JobRun(Protocol):
    """One worker's turn at one job. The parts of a split job call it from several threads."""

    @property
    def job_id(self) -> str | None: ...

    def seconds_left(self) -> float:
        """Until the job's deadline. Past it the model is not asked, and the handoff is degraded."""

    def check(self) -> None:
        """Raise `Abandoned` if the job is no longer this worker's. Called before each request."""

    def saved(self) -> dict[str, str]:
        """All that `save` stored for this job, in this turn or an earlier one."""

    def save(self, key: str, value: str) -> None:
        """Keep progress until the job ends. A job that needs one request and gets it saves nothing."""

    def admit(self, tokens: int, limits: RateLimits, patience: float) -> float:
        """The seconds until a request of this size may go, given the fleet's limits and any `pause`.

        If that is at most `patience`, the request is counted as sent then; otherwise nothing is counted.
        A request larger than a whole minute's tokens is counted as exactly that.
        """

    def compute(self, work: Callable[[], _T]) -> _T:
        """Do work that needs the processor and waits for no model."""

    def resume(self) -> None:
        """Wait for a share of the processor. Called when the last reply has come, before it is verified."""

    def pause(self, seconds: float) -> None:
        """Hold back every worker's requests for at least this long."""


class RetryLater(Exception):
    """The wait is too long to hold a thread for: queue the job again, due in `seconds`."""

    def __init__(self, seconds: float, reason: str) -> None:
        super().__init__(reason)
        self.seconds = seconds
        self.reason = reason


class Abandoned(Exception):
    """The job was cancelled, deleted or taken over, so its result is not wanted."""
