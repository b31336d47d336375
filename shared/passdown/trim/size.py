"""A request's size as a provider gets it."""

from passdown import formats
from passdown.messages import Session
from passdown.tokens import count_messages, count_tools


def count_as_sent(session: Session, format: str, known: dict[str, int] | None = None) -> int:
    """Writing can add results and placeholders, so the larger of the two counts is the one that holds."""
    written = formats.read(formats.write(session, format), format)
    return max(count_messages(each.messages, known) + count_tools(each.tools) for each in (session, written))
