"""What a trim gives back."""

from dataclasses import dataclass, field
from typing import Any

from propcache.api import cached_property

from passdown import formats
from passdown.messages import Session
from passdown.tokens import count_session


@dataclass(frozen=True)
class TrimReport:
    """Places are indexes into the messages of the session as it was, system prompt first."""

    removed: tuple[int, ...]
    shrunk: tuple[int, ...]
    mended: int
    """Calls without a result, and results without a call, that writing the request makes good."""
    tokens: int
    original: Session = field(repr=False, compare=False)

    @cached_property
    def tokens_before(self) -> int:
        """Counted only when asked for: a trim itself does not count what it drops."""
        return count_session(self.original)

    def __str__(self) -> str:
        count = len(self.original.messages)
        if self.removed or self.shrunk:
            line = (
                f"Removed {len(self.removed):,} and shortened {len(self.shrunk):,} of {count:,} messages: "
                f"{self.tokens_before:,} tokens are now {self.tokens:,}."
            )
        else:
            line = f"Nothing to trim: {count:,} message{'s' * (count != 1)}, {self.tokens:,} tokens."
        return f"{line} Unpaired calls or results mended: {self.mended:,}." if self.mended else line


@dataclass(frozen=True)
class TrimResult:
    session: Session
    report: TrimReport
    given: Any = field(repr=False, compare=False)

    @cached_property
    def messages(self) -> Any:
        """The result in the container and format that were given. Unedited entries are the caller's own."""
        return formats.write_like(self.session, self.given)
