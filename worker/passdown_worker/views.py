"""The objects that `--json` prints and the HTTP API returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec import to_builtins
from pydantic import BaseModel, Field

from passdown.jobs.models import JobStatus, State

if TYPE_CHECKING:
    from passdown.handoff.result import Handoff
    from passdown.handoff.search import SearchResults

# Each API has its own name for the conversation.
_CONVERSATION_FIELDS = ("messages", "input", "contents", "items")


class JobView(JobStatus):
    """A job's status and, once there is one, its handoff."""

    document: str | None = Field(default=None, description="The handoff, as Markdown.")
    messages: list[dict[str, Any]] | None = Field(
        default=None, description="The new session, in OpenAI chat format unless another was asked for."
    )
    request: dict[str, Any] | None = Field(
        default=None, description="If a format was asked for: that API's request fields, ready to send."
    )
    facts_only: bool | None = Field(default=None, description="No model wrote any of the document.")
    generation: int | None = Field(default=None, description="1 for a session's first handoff, and so on.")
    tokens: int | None = Field(default=None, description="The new session's size, system prompt aside.")
    covers: int | None = Field(default=None, description="How many messages the handoff replaces.")

    def to_json(self, **more: str) -> dict[str, Any]:
        """Handoff fields are absent, rather than null, until there is a handoff."""
        handoff_fields = JobView.model_fields.keys() - JobStatus.model_fields.keys()
        absent = {name for name in handoff_fields if getattr(self, name) is None}
        return self.model_dump(mode="json", exclude=absent) | more


def job_view(status: JobStatus, handoff: Handoff | None = None, to: str | None = None) -> JobView:
    if handoff is None:
        return JobView(**dict(status))
    # Bedrock's attachments are bytes, which this turns into base64.
    request = to_builtins(handoff.to_request(to or "openai"))
    return JobView(
        **dict(status),
        document=handoff.document,
        messages=next(request[name] for name in _CONVERSATION_FIELDS if name in request),
        request=request if to else None,
        facts_only=handoff.facts_only,
        generation=handoff.generation,
        tokens=handoff.tokens,
        covers=handoff.covers.count,
    )


def why_no_handoff(status: JobStatus) -> str:
    """One line on a job that has no handoff, or not yet."""
    match status.state:
        case State.QUEUED | State.RUNNING:
            reason = f"is still {status.state}"
        case State.SUPERSEDED:
            reason = f"was superseded by {status.superseded_by}"
        case State.CANCELLED:
            reason = "was cancelled"
        case _:
            reason = status.state
    return f"job {status.id} {reason}" + (f": {status.error}" if status.error else "")


class PassageView(BaseModel):
    citation: str = Field(description="The generation and message number, such as `g1#12`.")
    role: str
    text: str


class SearchView(BaseModel):
    passages: list[PassageView] = Field(description="Best first.")
    missing_generations: list[int] = Field(description="Earlier sessions that are no longer stored.")


def search_view(results: SearchResults) -> SearchView:
    return SearchView.model_validate(results, from_attributes=True)
