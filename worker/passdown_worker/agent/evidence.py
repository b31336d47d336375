"""What a session holds, for checking a reference against. Each view is built on first use."""

import re
from collections.abc import Iterator
from typing import Any

from propcache.api import cached_property

from passdown.handoff import layout
from passdown.handoff.ledger import Ledger
from passdown.messages import Media, Message, Origin, Text, ToolResult

_UNSEEN = str.maketrans(",", " ", "`*\\'\"’‘“”")
_PATH_TAIL = re.compile(r"[\w./~@+-]*\Z")


class Evidence:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._history = ledger.session.history
        self._goal = ledger.goal

    def message(self, number: int) -> Message | None:
        exists = 1 <= number <= len(self._history) and not self._history[number - 1].hidden
        return self._history[number - 1] if exists else None

    def has_name(self, name: str) -> bool:
        """Whole, so that `auth.py` is not found in `oauth.py`. A hash may be shortened."""
        relative = name.removeprefix(self._ledger.root).removeprefix("~").lstrip("./")
        spellings = dict.fromkeys((name, relative, relative.replace("\\", "/"), relative.replace("/", "\\")))
        return any(self._find(spelling) >= 0 for spelling in spellings if spelling)

    def path_like(self, name: str) -> str | None:
        """A real path with the same file name."""
        file_name = name.rpartition("/")[2]
        if "." not in file_name or (at := self._find(f"/{file_name}")) < 0:
            return None
        folder = _PATH_TAIL.search(self._everything[max(at - 150, 0) : at])
        return f"{folder[0] if folder else ''}/{file_name}"

    def has_words(self, words: str) -> bool:
        return words in self._everything or _folded(words) in self._everything_folded

    def user_typed(self, words: str) -> bool:
        """Whole words, so that "ok" is not found in "look"."""
        return _find_whole(self._typed_folded, _folded(words)) >= 0

    def _find(self, name: str) -> int:
        is_hash = len(name) >= 7 and not name.strip("0123456789abcdef") and not name.isdigit()
        return self._everything.find(name) if is_hash else _find_whole(self._everything, name)

    @cached_property
    def _everything(self) -> str:
        texts = [self._goal]
        if earlier := self._ledger.earlier:
            texts += [earlier.cite(earlier.document), *earlier.items(layout.FILES)]
        for step in self._ledger.steps:
            texts += (step.tool, *_strings(step.arguments))
        for message in self._history:
            for part in () if message.hidden else message.parts:
                if isinstance(part, Text | ToolResult):
                    texts.append(part.text)
                elif isinstance(part, Media):
                    texts += (part.name, part.url, part.file_id, *part.texts)
        return "\n".join(texts)

    @cached_property
    def _everything_folded(self) -> str:
        return _folded(self._everything)

    @cached_property
    def _typed_folded(self) -> str:
        texts = [self._goal, *(message.typed for message in self._history if not message.hidden)]
        if earlier := self._ledger.earlier:
            quoted = (line[1:] for line in earlier.document.splitlines() if line.startswith(">"))
            texts += ["\n".join(quoted), earlier.postscript]
        return "\0".join(map(_folded, texts))


def is_automatic(message: Message) -> bool:
    """It has the user's role, but no person typed it."""
    is_untyped = message.role == "user" and not message.typed
    return is_untyped and not message.origins.isdisjoint((Origin.HARNESS, Origin.OUTPUT))


def _find_whole(text: str, name: str) -> int:
    at = text.find(name)
    while at >= 0:
        end = at + len(name)
        # In JSON that a tool printed, the `n` of a line break comes right before a name.
        starts = not _joins(text[at - 1 : at], name[:1]) or text[at - 2 : at - 1] == "\\"
        if starts and not _joins(name[-1:], text[end : end + 1]):
            break
        at = text.find(name, at + 1)
    return at


def _joins(left: str, right: str) -> bool:
    pair = left + right
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _folded(text: str) -> str:
    """Without the case, spacing and marks that a faithful quotation may change."""
    return " ".join(text.replace("\\n", " ").casefold().translate(_UNSEEN).split())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    else:
        yield str(value)
