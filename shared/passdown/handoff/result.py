"""The finished handoff, and the new session that it makes."""

from typing import Any

import msgspec
from msgspec.structs import replace

from passdown import formats
from passdown.errors import SessionChangedError
from passdown.messages import Message, Origin, Session, Text, fingerprint, system_prompt_length
from passdown.trim.cuts import safe_cuts


class Coverage(msgspec.Struct, frozen=True):
    """Which messages a handoff stands for. The system prompt is not among them, so it may change."""

    count: int
    digest: str


def coverage(session: Session) -> Coverage:
    conversation = session.messages[system_prompt_length(session.messages) :]
    return Coverage(len(conversation), fingerprint(conversation))


class Handoff(msgspec.Struct, frozen=True, kw_only=True):
    document: str
    """Markdown: the new session's first user message."""
    covers: Coverage
    tokens: int
    """The size of the new session, system prompt aside."""
    generation: int = 1
    job_id: str | None = None
    facts_only: bool = True
    """No model wrote any of it."""
    degraded: bool = False
    """It is facts-only because the model failed."""
    system: tuple[Message, ...] = ()
    kept: dict[int, Message] = {}
    """Redacted copies of the messages that follow the document, by position after the system prompt."""

    def to_request(self, format: str) -> dict[str, Any]:
        """The new session as the request fields of one API. Its text is redacted."""
        return formats.write(new_session(self.system, self.document, tuple(self.kept.values())), format)

    def to_openai(self) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = self.to_request("openai")["messages"]
        return messages

    def apply(self, messages: Any) -> Any:
        """Swap the handoff into the caller's own session, and answer in its format.

        The system prompt, the kept messages and all that was added since are the caller's, unredacted.
        """
        session = formats.read(messages)
        start = system_prompt_length(session.messages)
        conversation = session.messages[start:]
        self._check_covers(conversation)
        # A result that came later needs its call, even one that the budget had no room for.
        added_from = max(cut for cut in [0, *safe_cuts(conversation)] if cut <= self.covers.count)
        kept = [conversation[at] for at in self.kept if at < added_from]
        swapped = new_session(session.messages[:start], self.document, (*kept, *conversation[added_from:]))
        return formats.write_like(replace(session, messages=swapped.messages, earlier=()), messages)

    def _check_covers(self, conversation: tuple[Message, ...]) -> None:
        count = self.covers.count
        if len(conversation) < count:
            raise SessionChangedError(
                f"this handoff covers {count} messages, but the session has only {len(conversation)}"
            )
        if fingerprint(conversation[:count]) != self.covers.digest:
            raise SessionChangedError(f"the {count} messages that this handoff covers have changed since")


def new_session(system: tuple[Message, ...], document: str, kept: tuple[Message, ...]) -> Session:
    return Session((*system, Message("user", (Text(document, Origin.HANDOFF),)), *kept))


decode_handoff = msgspec.json.Decoder(Handoff).decode
