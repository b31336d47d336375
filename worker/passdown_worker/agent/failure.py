"""The record of what went wrong. All of it is redacted."""

from datetime import UTC, datetime
from typing import Any

from passdown.handoff.redaction import redact

from passdown.handoff.markdown import one_line
from passdown.jobs.models import Attempt, FailureLog
from passdown.messages import Session


class ModelError(Exception):
    """The model failed for good."""

    attempts: list[Attempt]
    agent_messages: list[dict[str, Any]]


def failure_log(error: BaseException, session: Session | None = None) -> FailureLog:
    return FailureLog(timestamp=datetime.now(UTC), error=one_line(redact(str(error))))
