"""The record of what went wrong. All of it is redacted."""

import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from passdown.errors import PassdownError, with_causes
from passdown.handoff.markdown import one_line
from passdown.handoff.redaction import redact, redact_session, redact_value
from passdown.handoff.transcript import format_message_to_text
from passdown.jobs.models import Attempt, FailureLog
from passdown.messages import Session


def failure_log(
    error: BaseException,
    session: Session | None = None,
    attempts: Sequence[Attempt] = (),
    agent_messages: Sequence[dict[str, Any]] = (),
    user_prompt: str | None = None,
) -> FailureLog:
    history = redact_session(session).history if session else ()
    return FailureLog(
        timestamp=datetime.now(UTC),
        error=_described(error),
        causes=[_described(cause) for cause in with_causes(error)[1:]],
        stack=redact("".join(traceback.format_exception(error))),
        attempts=list(attempts),
        agent_messages=redact_value(list(agent_messages)),
        history=[
            {"number": number, "role": message.role, "content": text.removeprefix(f"[{message.role}] ")}
            for number, message in enumerate(history, 1)
            if (text := format_message_to_text(message))
        ],
        user_prompt=user_prompt and redact(user_prompt),
    )


def _described(error: BaseException) -> str:
    text = str(error) if isinstance(error, PassdownError) else f"{type(error).__name__}: {error}"
    return one_line(redact(text))
