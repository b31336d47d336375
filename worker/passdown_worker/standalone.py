"""The migration agent in the caller's own process, with no queue."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from passdown import formats
from passdown.errors import InputError, ModelError, SettingError
from passdown.handoff.budget import DEFAULT_BUDGET
from passdown.handoff.redaction import redact_value
from passdown.handoff.result import Handoff
from passdown.jobs.models import FailureLog, checked_options
from passdown.settings import load
from passdown_worker.agent.run import RateLimits, RetryLater
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.pipeline import Outcome, Pipeline, failure_log

_T = TypeVar("_T")
_DEADLINE_SECONDS = 3_600


class LocalRun:
    """A job with no store behind it and no fleet to share limits with."""

    job_id = None

    def __init__(self, seconds: float = _DEADLINE_SECONDS) -> None:
        self._deadline = time.monotonic() + seconds
        self._paused_until = -math.inf
        self._saved: dict[str, str] = {}

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def check(self) -> None:
        """Nobody can take the job away."""

    def saved(self) -> dict[str, str]:
        return self._saved

    def save(self, key: str, value: str) -> None:
        self._saved[key] = value

    def admit(self, tokens: int, limits: RateLimits, patience: float) -> float:
        return max(self._paused_until - time.monotonic(), 0.0)

    def compute(self, work: Callable[[], _T]) -> _T:
        return work()

    def resume(self) -> None:
        """No other job competes for the processor."""

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)


class MigrationAgent:
    """Has no tools and keeps nothing of any session, so threads may share one."""

    def __init__(self, settings: ModelSettings) -> None:
        self._pipeline = Pipeline(settings)

    def migrate(self, messages: Any, *, budget: int = DEFAULT_BUDGET, goal: str | None = None) -> Handoff:
        """If the model fails for good, this writes a failure log and raises `ModelError`."""
        session, run = formats.read(messages), LocalRun()
        options = checked_options({"budget": budget, "goal": goal})
        outcome: Outcome | None = None
        while outcome is None:
            try:
                outcome = self._pipeline.run(lambda: session, options, run)
            except RetryLater as later:
                time.sleep(later.seconds)
        if failure := outcome.failure:
            try:
                where = f"see {_write(failure)}"
            except OSError as error:
                where = f"its log could not be written: {error}"
            raise ModelError(f"{failure.error}; {where}")
        return outcome.handoff


def create_migration_agent(settings: ModelSettings | None = None) -> MigrationAgent:
    """An agent for the model that `settings`, or else the environment, names."""
    settings = settings or load(ModelSettings)
    if not settings.model:
        raise SettingError("PASSDOWN_MODEL: not set, and a migration agent needs a model")
    return MigrationAgent(settings)


def generate_migration_doc(
    history_messages: Any, *, budget: int = DEFAULT_BUDGET, goal: str | None = None
) -> str:
    """The handoff document of a session in any format. With no model set it is facts-only, and says so."""
    return MigrationAgent(load(ModelSettings)).migrate(history_messages, budget=budget, goal=goal).document


def log_migration_error(
    history_messages: Any,
    error: BaseException,
    migration_agent_messages: Sequence[dict[str, Any]] = (),
    *,
    user_prompt: str | None = None,
) -> Path:
    """Write a redacted failure log that only its owner can read, and return its path."""
    try:
        session, unread = formats.read(history_messages), []
    except InputError as reason:
        # An unreadable history may be the very error that is being logged.
        session, unread = None, [{"unreadable": str(reason), "content": repr(history_messages)}]
    log = failure_log(error, session, (), migration_agent_messages, user_prompt)
    return _write(log if session else log.model_copy(update={"history": redact_value(unread)}))


def _write(log: FailureLog) -> Path:
    home = load().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home / "logs"
    folder.mkdir(mode=0o700, exist_ok=True)
    prefix = f"migration-error-{log.timestamp:%Y-%m-%dT%H-%M-%SZ}-"
    with tempfile.NamedTemporaryFile(dir=folder, prefix=prefix, suffix=".json", delete=False) as file:
        file.write(log.model_dump_json(indent=2).encode())
    return Path(file.name)
