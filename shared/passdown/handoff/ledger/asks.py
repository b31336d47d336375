"""The user's own words, and which of them to cut last."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from passdown.handoff import layout
from passdown.handoff.excerpt import Excerpts
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.rules import POINTING_WORDS, reads_like_a_rule, rule_likeness, words
from passdown.handoff.markdown import quotation
from passdown.messages import Message, Origin, Text

WHOLE_TOKENS = 100
"""A message up to this size is quoted whole or left out."""

_NOTED = " (noted)"
_QUOTATION = re.compile(rf"^> ((?:g\d+)?#\d+)({re.escape(_NOTED)})?: ?(.*(?:\n>.*)*)", re.M)
_QUOTE_MARK = re.compile(r"\n> ?")
_SHORT_REPLY = 300
_SHORT_ASK = 500
_RANKED_ON = 4_000
_VITAL = 2


@dataclass(slots=True)
class Ask:
    citation: str
    text: str
    noted: bool = False
    """The agent only acknowledged it. In any language, that is how a rule is taken."""


def find_asks(history: Sequence[Message], earlier: EarlierHandoff | None) -> list[Ask]:
    """Oldest first. Of repeated words the last stands, but the first and last requests always do."""
    asks = [*_carried(earlier)] if earlier else []
    for at, message in enumerate(history):
        if message.role in ("user", "tool") and not message.hidden and (typed := message.typed):
            asks.append(Ask(f"#{at + 1}", typed, _only_acknowledged(typed, history[at + 1 : at + 3])))
    last = {ask.text: ask for ask in asks}
    between = [ask for ask in asks[1:-1] if last[ask.text] is ask and ask.text != asks[0].text]
    return [*asks[:1], *between, *asks[1:][-1:]]


def ask_entries(asks: list[Ask]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """The last and first requests, then rules and corrections, then the rest; each best first."""
    entries = [_entry(ask, at) for at, ask in enumerate(asks)]
    worth = _worth(asks)
    middle = sorted(range(1, len(asks) - 1), key=lambda at: -worth[at])
    return (
        [*entries[-1:], *entries[:-1][:1]],
        [entries[at] for at in middle if worth[at] >= _VITAL],
        [entries[at] for at in middle if worth[at] < _VITAL],
    )


def _worth(asks: list[Ask]) -> list[float]:
    vocabularies = [set(words(ask.text[:_RANKED_ON])) for ask in asks]
    uses = Counter(word for vocabulary in vocabularies for word in vocabulary)
    worth = []
    for at, (ask, vocabulary) in enumerate(zip(asks, vocabularies, strict=True)):
        # Routine requests reuse each other's words, and "yes" says nothing without its question.
        novelty = sum(1 / uses[word] for word in vocabulary) / max(len(vocabulary), 4)
        # Any long text holds some word of a rule, and takes the room of several short ones.
        is_short = len(ask.text) < _SHORT_ASK
        wording = rule_likeness(ask.text[:_RANKED_ON]) * (1.7 if is_short else 0.8)
        # What asks something, or points at the matter in hand, seldom outlives it.
        is_passing = "?" in ask.text or "？" in ask.text or not vocabulary.isdisjoint(POINTING_WORDS)
        standing = 0.8 * (is_short and len(vocabulary) > 4 and not is_passing)
        worth.append(wording + 1.7 * ask.noted + standing + novelty + 0.3 * at / len(asks))
    return worth


def _entry(ask: Ask, position: int) -> Entry:
    excerpts = Excerpts(ask.text, reads_like_a_rule)

    def written(tokens: int) -> str:
        return quotation(ask.citation + _NOTED * ask.noted, excerpts.of_size(tokens))

    return Entry(layout.ASKED, written(WHOLE_TOKENS), position, resize=written)


def _only_acknowledged(typed: str, following: Sequence[Message]) -> bool:
    if not following or following[0].role != "assistant" or following[0].calls:
        return False
    reply = following[0].text.strip()
    turn_ended = len(following) == 1 or (
        following[1].role == "user"
        and not any(isinstance(part, Text) and part.origin is Origin.OUTPUT for part in following[1].parts)
    )
    asks_something = any(mark in text for mark in "?？؟" for text in (typed, reply))
    return turn_ended and 0 < len(reply) <= _SHORT_REPLY and len(typed) > 12 and not asks_something


def _carried(earlier: EarlierHandoff) -> Iterator[Ask]:
    for citation, noted, text in _QUOTATION.findall(earlier.sections.get(layout.ASKED, "")):
        yield Ask(earlier.cite(citation), _QUOTE_MARK.sub("\n", text), bool(noted))
    if earlier.postscript:
        yield Ask(f"#{earlier.number}", earlier.postscript)
