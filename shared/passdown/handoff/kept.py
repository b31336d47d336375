"""The whole messages that follow the document: pinned ones, then the newest."""

from itertools import pairwise

from passdown.handoff.result import new_session
from passdown.messages import Message, Origin, Text, ToolCall, ToolResult
from passdown.tokens import count_messages
from passdown.trim.cuts import safe_cuts
from passdown.trim.size import count_as_sent


class Kept:
    def __init__(self, conversation: tuple[Message, ...]) -> None:
        self._conversation = conversation
        cuts = sorted({0, *safe_cuts(conversation), len(conversation)})
        self._rounds = [range(start, end) for start, end in pairwise(cuts)]
        self._taken: list[range] = []

    @property
    def messages(self) -> dict[int, Message]:
        positions = sorted(at for taken in self._taken for at in taken)
        return {at: self._conversation[at] for at in positions if not self._conversation[at].hidden}

    @property
    def text(self) -> str:
        pieces = (part for message in self.messages.values() for part in message.parts)
        return "\n".join(
            part.arguments if isinstance(part, ToolCall) else part.text
            for part in pieces
            if isinstance(part, Text | ToolCall | ToolResult)
        )

    def take_pinned(self, tokens: int) -> int:
        """Keep pins, and instructions given in the system role along the way. Returns the tokens spent."""
        pinned = {at for at, message in enumerate(self._conversation) if _stays(message)}
        spent = 0
        for found in self._rounds if pinned else ():
            if not pinned.isdisjoint(found) and spent + (cost := self._cost(found)) <= tokens:
                self._taken.append(found)
                spent += cost
        return spent

    def take_newest(self, tokens: int) -> int:
        """Reach further back while that fits. Returns the tokens spent."""
        spent = 0
        taken = set(self._taken)
        for found in reversed(self._rounds):
            if found in taken:
                continue
            if any(_is_digest(self._conversation[at]) for at in found):
                break
            if spent + (cost := self._cost(found)) > tokens:
                break
            self._taken.append(found)
            spent += cost
        return spent

    def drop_last(self) -> bool:
        return bool(self._taken and self._taken.pop())

    def tokens_with(self, document: str) -> int:
        return count_as_sent(new_session((), document, tuple(self.messages.values())), "openai")

    def _cost(self, found: range) -> int:
        return count_messages(self._conversation[found.start : found.stop])


def _stays(message: Message) -> bool:
    instructs = message.role == "system" and Origin.AUTHOR in message.origins
    return (message.pinned or instructs) and Origin.HANDOFF not in message.origins


def _is_digest(message: Message) -> bool:
    """An earlier handoff or summary, which the new document has taken in."""
    return not message.origins.isdisjoint((Origin.HANDOFF, Origin.SUMMARY))
