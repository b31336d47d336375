"""Shortening a session without breaking the request."""

from passdown.trim.meter import Meter
from passdown.trim.report import TrimReport, TrimResult
from passdown.trim.trimming import trim
from passdown.trim.window import SlidingWindowConversationManager

__all__ = ["Meter", "SlidingWindowConversationManager", "TrimReport", "TrimResult", "trim"]
