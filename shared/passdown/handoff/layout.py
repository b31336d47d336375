"""The document's fixed parts. Later generations read them back, so they are a stored format."""

from collections.abc import Callable
from dataclasses import dataclass

from passdown.handoff.narrative import HEADINGS

ASKED = "What the user asked"
CONTEXT = "Earlier context"
PLAN = HEADINGS[2]
FILES = "Files"
COMMANDS = "Commands and errors"
NAMES = "Names in play"
PICK_UP = "Pick up here"

SECTIONS = (ASKED, CONTEXT, *HEADINGS, FILES, COMMANDS, NAMES, PICK_UP)

LEADS = {
    ASKED: "Oldest first. Rules in any of them still hold. All but the last are history: do not redo them.",
    CONTEXT: "Written earlier and not checked; it may be out of date.",
}

LAST_LINE = "Keep to the user's language, and check the real state before you change it."

SHORT_ROOT = "…/"
"""Stands for the folder that most paths share."""


@dataclass(slots=True, eq=False)
class Entry:
    """Something that the document may hold, whole or not at all."""

    section: str
    text: str
    position: float = 0
    """Where it stands in its section."""
    group: str = ""
    """Entries of one group share a list item, which this label opens."""
    resize: Callable[[int], str] | None = None
    """A fuller `text`, given more tokens."""
