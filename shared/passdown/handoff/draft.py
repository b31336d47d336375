"""A document in the making: entries are taken while they fit, then laid out."""

import re
from collections import Counter
from collections.abc import Iterable

from passdown.handoff import layout
from passdown.handoff.excerpt import GAP
from passdown.handoff.layout import Entry
from passdown.tokens import count_text

_SECTION_TOKENS = 12
"""A heading, and the line that says how much was left out."""
_MISSES = 8
"""After so many entries that do not fit, the rest are not tried."""


class Draft:
    def __init__(self, opening: str, root: str, tokens: int) -> None:
        self._opening = opening
        # A path keeps at least its own folder, which says what the file is for.
        self._root = re.compile(rf"(?<![\w./]){re.escape(root)}(?=[^\s/`]+/)") if root else None
        self._texts: dict[Entry, str] = {}
        self._costs: dict[Entry, int] = {}
        self._opened: set[tuple[str, str]] = set()
        self.room = tokens - count_text(f"{opening}\n\n{layout.LAST_LINE}")

    def take(self, entries: Iterable[Entry], tokens: int) -> None:
        """Add the entries that fit, in order, until they hold `tokens` between them."""
        misses = 0
        for entry in entries:
            if entry not in self._texts:
                text = self._shortened(entry, entry.text)
                cost = count_text(f" {text}") + (entry.section != layout.NAMES) + self._group_cost(entry)
                section_cost = self._section_cost(entry)
                if cost > tokens or cost + section_cost > self.room:
                    if (misses := misses + 1) == _MISSES:
                        return
                    continue
                self._texts[entry], self._costs[entry] = text, cost
                self._opened |= {(entry.section, ""), (entry.section, entry.group)}
                self.room -= cost + section_cost
            tokens -= self._costs[entry]

    def grow(self, entries: Iterable[Entry], tokens: int) -> None:
        """Spend up to `tokens` more on fuller forms of the entries already taken."""
        for entry in entries:
            extra = min(tokens, self.room)
            if extra < _SECTION_TOKENS or not entry.resize or GAP not in self._texts.get(entry, ""):
                continue
            # Quotation marks and indentation come on top of the excerpt.
            for share in (0.92, 0.7):
                text = self._shortened(entry, entry.resize(int((self._costs[entry] + extra) * share)))
                added = count_text(text) + 1 - self._costs[entry]
                if 0 < added <= extra:
                    self._texts[entry] = text
                    self._costs[entry] += added
                    self.room -= added
                    tokens -= added
                    break

    def drop_last(self) -> bool:
        return bool(self._texts and self._texts.popitem())

    def without_repeats(self, names: list[Entry], elsewhere: str) -> Iterable[Entry]:
        """The names that stand neither in the document, nor `elsewhere`, nor inside a name taken before."""
        shown = "\n".join([elsewhere, *self._texts.values()])
        for entry in names:
            name = self._shortened(entry, entry.text).strip("`")
            if entry in self._texts or name.removeprefix(layout.SHORT_ROOT) not in shown:
                yield entry
                shown += f" {name}" if entry in self._texts else ""

    def render(self, offered: Iterable[Entry]) -> str:
        """`offered` are the entries whose absence the reader should be told of."""
        left_out = Counter(entry.section for entry in offered if entry not in self._texts)
        blocks = [self._opening]
        for section in layout.SECTIONS:
            entries = sorted(
                (e for e in self._texts if e.section == section), key=lambda entry: entry.position
            )
            if entries or left_out[section]:
                body = ("\n\n" if section == layout.ASKED else "\n").join(self._items(entries))
                footer = f"({left_out[section]} left out)" if left_out[section] else ""
                blocks += [f"## {section}", layout.LEADS.get(section, ""), body, footer]
        return "\n\n".join(filter(None, [*blocks, layout.LAST_LINE])) + "\n"

    def _items(self, entries: list[Entry]) -> Iterable[str]:
        items: dict[str | Entry, list[Entry]] = {}
        for entry in entries:
            items.setdefault(entry.group or entry, []).append(entry)
        for group, members in items.items():
            texts = [self._texts[member] for member in members]
            if isinstance(group, Entry):
                yield texts[0]
            elif members[0].section == layout.NAMES:
                yield f"- {group}: `{' '.join(texts)}`"
            else:
                yield f"- {group}: {', '.join(texts)}"

    def _shortened(self, entry: Entry, text: str) -> str:
        is_ours = entry.section in (layout.FILES, layout.COMMANDS, layout.NAMES)
        return self._root.sub(layout.SHORT_ROOT, text) if self._root and is_ours else text

    def _group_cost(self, entry: Entry) -> int:
        is_new = entry.group and (entry.section, entry.group) not in self._opened
        return count_text(f"- {entry.group}: ``\n") if is_new else 0

    def _section_cost(self, entry: Entry) -> int:
        is_new = (entry.section, "") not in self._opened
        return _SECTION_TOKENS + count_text(layout.LEADS.get(entry.section, "")) if is_new else 0
