"""What is known about a job: its options, its state, and what it cost."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from passdown.errors import InputError
from passdown.handoff.budget import DEFAULT_BUDGET, MIN_BUDGET

MAX_GOAL = 2_000


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    DEGRADED = "degraded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"

    @property
    def is_final(self) -> bool:
        return self not in (State.QUEUED, State.RUNNING)

    @property
    def has_handoff(self) -> bool:
        return self in (State.SUCCEEDED, State.DEGRADED)


class JobOptions(_Model):
    # A misspelt `facts_only` that was ignored would send the session to a model.
    model_config = ConfigDict(extra="forbid")

    session_id: str | None = Field(default=None, min_length=1, max_length=256)
    budget: int = Field(default=DEFAULT_BUDGET, ge=MIN_BUDGET, le=1_000_000)
    goal: str | None = Field(default=None, max_length=MAX_GOAL)
    facts_only: bool = False
    urgent: bool = False


def checked_options(options: dict[str, Any]) -> JobOptions:
    try:
        return JobOptions(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        known = f"not an option; use {', '.join(JobOptions.model_fields)}"
        reason = known if problem["type"] == "extra_forbidden" else problem["msg"]
        raise InputError(f"{problem['loc'][0]}: {reason}") from None


class Attempt(_Model):
    """One request to the model."""

    started_at: datetime
    seconds: float
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


class Report(_Model):
    """What a job cost."""

    model: str | None = None
    attempts: int = 0
    failed_attempts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dropped_lines: int = 0
    """Lines of the model's reply whose references were false."""
    seconds: dict[str, float] = Field(default_factory=dict)
    """Time by stage."""


class FailureLog(_Model):
    """Why the model, or the whole job, failed. Redacted like everything else a worker writes."""

    timestamp: datetime
    error: str
    causes: list[str] = Field(default_factory=list)
    stack: str = ""
    attempts: list[Attempt] = Field(default_factory=list)
    agent_messages: list[dict[str, Any]] = Field(default_factory=list)
    history: list[dict[str, Any]] = Field(default_factory=list)
    user_prompt: str | None = None


class JobStatus(_Model):
    id: str
    state: State
    options: JobOptions
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None
    error: str | None = None
    """One line: why it failed or degraded, or what it is waiting to retry."""
    superseded_by: str | None = None
    report: Report | None = None


class WorkerInfo(_Model):
    id: str
    host: str
    pid: int
    model: str | None
    concurrency: int
    private: bool = False
    """It serves one command only, so it counts as nobody's worker."""


class Totals(_Model):
    """Counts since the store was made. They only grow."""

    submitted: int
    repeats: int
    """Submits answered with an existing job."""
    outcomes: dict[State, int]
    model_attempts: int
    failed_model_attempts: int
    input_tokens: int
    output_tokens: int
    requeues: int
    """Times that a job went back to the queue, to wait or because its worker was stopped."""
    recoveries: int
    """Times that a job was taken from a dead worker."""
    latency_buckets: dict[float, int]
    """For each bound in seconds, the handoffs made within it of their submit. The last is infinity."""
    latency_seconds: float
    """The sum of those times."""


class Fleet(_Model):
    workers: list[WorkerInfo]
    """Those alive."""
    queued: int
    running: int
    oldest_queued_seconds: float
    totals: Totals
