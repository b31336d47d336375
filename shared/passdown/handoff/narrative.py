"""The part of a handoff that the model writes."""

from typing import TypeAlias

HEADINGS = ("Where things stand", "Done", "Still open", "Decisions and lessons")

Narrative: TypeAlias = dict[str, list[str]]
"""The verified lines of Markdown under each of `HEADINGS`, most important first."""
