"""The model as one worker knows it: requests that ride out passing faults, and what they taught."""

import random
import threading
import time
from datetime import UTC, datetime
from functools import partial

from tenacity import RetryCallState, Retrying, retry_if_exception

from passdown.errors import ModelError
from passdown.jobs.models import Attempt
from passdown_worker.agent.faults import Fault, Remedy
from passdown_worker.agent.journal import Journal
from passdown_worker.agent.request import Profile, Request
from passdown_worker.agent.responses import Usage, answer
from passdown_worker.agent.run import RetryLater
from passdown_worker.agent.settings import ModelSettings

ASSUMED_WINDOW = 128_000
_PATIENCE = 5.0
"""The longest wait that holds a thread."""
_LONGEST_BACKOFF = 30.0
_LONGEST_PAUSE = 60.0
_MEMORY_SECONDS = 3_600
"""What was learned is forgotten, since servers get upgraded."""
_BUSY_SECONDS = 120
"""A 429 this soon after a success means a queue, not an outage, and uses up no attempt."""


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        # Imported here, so that a worker with no model never loads the SDK.
        from passdown_worker.agent.provider import Provider

        self.name = settings.model
        self._settings = settings
        self._provider = Provider(settings)
        self._lock = threading.Lock()
        self._profile: Profile | None = None
        self._forget_at = self._busy_until = 0.0

    def profile(self) -> Profile:
        """The window comes from the settings, else the server's listing, and then from its faults."""
        with self._lock:
            if self._profile is None or time.monotonic() > self._forget_at:
                settings = self._settings
                window = settings.model_window or self._provider.stated_window() or ASSUMED_WINDOW
                self._profile = Profile(
                    min(window, settings.tokens_per_minute or window), settings.model_shape
                )
                self._forget_at = time.monotonic() + _MEMORY_SECONDS
            return self._profile

    def remember(self, profile: Profile) -> None:
        """Start later jobs from a profile that has proved to work."""
        self._profile = profile

    def ask(self, request: Request, name: str, journal: Journal) -> tuple[str, bool]:
        """The reply's text and whether it was cut off. `name` identifies the request across turns."""
        wait = partial(self._wait_after_fault, name, journal)
        reply = Retrying(retry=retry_if_exception(_is_passing), wait=wait)(self._ask_once, request, journal)
        journal.faults.pop(name, None)
        return reply

    def _ask_once(self, request: Request, journal: Journal) -> tuple[str, bool]:
        self._await_turn(request, journal)
        timeout = min(self._settings.model_timeout, max(journal.run.seconds_left(), 1.0))
        started_at, started = datetime.now(UTC), time.monotonic()
        usage, error = Usage(), None
        try:
            completion = self._provider.complete(request, timeout)
            usage = completion.usage or usage
            reply = answer(completion, request)
        except Fault as fault:
            error, journal.agent_messages = str(fault), request.messages()
            raise
        finally:
            journal.attempts.append(
                Attempt(
                    started_at=started_at,
                    seconds=round(time.monotonic() - started, 3),
                    error=error,
                    input_tokens=usage.read or (0 if error else request.input_tokens),
                    output_tokens=usage.completion_tokens or 0,
                )
            )
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        return reply

    def _await_turn(self, request: Request, journal: Journal) -> None:
        run = journal.run
        run.check()
        if run.seconds_left() <= 0:
            last = next((f": {tried.error}" for tried in reversed(journal.attempts) if tried.error), "")
            raise ModelError(f"the job's deadline passed before the model had answered{last}")
        wait = run.admit(request.tokens, self._settings.limits, _PATIENCE)
        if wait > _PATIENCE:
            raise RetryLater(wait, "waiting for the model's rate limit")
        if wait > 0:
            time.sleep(wait)
            run.check()

    def _wait_after_fault(self, name: str, journal: Journal, state: RetryCallState) -> float:
        """How long to hold this thread. Raises when it is better to requeue, or to give up."""
        fault = state.outcome and state.outcome.exception()
        assert isinstance(fault, Fault)
        throttled = fault.remedy is Remedy.THROTTLE
        if not (throttled and time.monotonic() < self._busy_until):
            journal.faults[name] = journal.faults.get(name, 0) + 1
        faults = journal.faults.get(name, 0)
        if throttled:
            journal.run.pause(min(fault.wait or self._settings.model_backoff, _LONGEST_PAUSE))
        if faults >= self._settings.model_attempts:
            raise ModelError(f"{fault} (gave up after {faults} attempts)") from fault

        doublings = min(max(faults, state.attempt_number + journal.deferrals) - 1, 20)
        backoff = min(self._settings.model_backoff * 2.0**doublings, _LONGEST_BACKOFF)
        wait = max(fault.wait, backoff * random.uniform(0.5, 1))
        if wait >= journal.run.seconds_left():
            raise ModelError(f"{fault} (the next attempt would be past the job's deadline)") from fault
        if wait > _PATIENCE:
            journal.deferrals += 1
            raise RetryLater(wait, str(fault)) from fault
        return wait


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.remedy in (Remedy.WAIT, Remedy.THROTTLE)
