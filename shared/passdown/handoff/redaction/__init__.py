"""Replacing secrets with a mark, and leaving everything else as it was."""

from passdown.handoff.redaction.structures import redact_session, redact_value
from passdown.handoff.redaction.text import redact
from passdown.handoff.redaction.values import MARK

__all__ = ["MARK", "redact", "redact_session", "redact_value"]
