"""Ranking passages by the rare terms that stand close together in them.

Terms match as substrings. That needs no index and no word breaks, so part of a path or an
identifier is found, and so is Chinese or Japanese.
"""

import heapq
import math
import re
from collections.abc import Iterator
from itertools import islice

from passdown.handoff.search.pieces import Piece
from passdown.handoff.search.results import Passage

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_FRAGMENT = re.compile(rf"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z{_UNSPACED}]+")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ed|es|s)$")
_PUNCTUATION = "\"'`“”‘’「」()[]{}<>,.;:!?，。？！"

# Rare in a log of code, so rarity alone would take them for the point of a question.
_FILLER = re.compile(
    r"a|an|the|of|to|in|on|for|and|or|is|was|were|are|do|does|did|i|we|you|it|that|about"
    r"|what|which|who|why|when|where|how"
)

_MOST_TERMS = 48
_REACH = 240
"""Characters on each side of a match."""
_CANDIDATES_A_RESULT = 12
_ANCHOR_TERMS = 3
_ANCHORS_A_TERM = 12
# Digests and prompts repeat what is better read at its source.
_ROLE_WEIGHTS = {
    "user": 1.15,
    "assistant": 1.05,
    "system": 0.8,
    "harness": 0.8,
    "summary": 0.8,
    "handoff": 0.7,
}


def best_passages(pieces: list[Piece], query: str, limit: int) -> list[Passage]:
    folded = [_fold(piece.text) for piece in pieces]
    weights: dict[str, float] = {}
    promise = [0.0] * len(pieces)
    for term, share in islice(_terms(query).items(), _MOST_TERMS):
        holders = [at for at, text in enumerate(folded) if term in text]
        if holders:
            weights[term] = share * math.log(1 + len(pieces) / len(holders))
        for at in holders:
            promise[at] += weights[term]
    is_verbatim = any(query in piece.text for piece in pieces)
    scorer = _Scorer(query if is_verbatim else query.strip(_PUNCTUATION) or query, weights)
    candidates = heapq.nlargest(
        limit * _CANDIDATES_A_RESULT,
        (at for at, score in enumerate(promise) if score),
        key=lambda at: (scorer.is_in(pieces[at].text), promise[at] * _role_weight(pieces[at]), at),
    )
    ranked = []
    for at in candidates:
        exact, score, start, end = scorer.best_window(pieces[at].text, folded[at])
        ranked.append((exact, score * _role_weight(pieces[at]), at, pieces[at].passage(start, end)))
    distinct: dict[str, Passage] = {}
    for *_, passage in sorted(ranked, reverse=True):
        distinct.setdefault(passage.text, passage)
    return list(distinct.values())[:limit]


class _Scorer:
    def __init__(self, phrase: str, weights: dict[str, float]) -> None:
        self._phrase = phrase
        self._weights = dict(sorted(weights.items(), key=lambda item: -item[1]))
        self._whole = {term: re.compile(rf"(?<![a-z0-9_]){re.escape(term)}(?![a-z0-9_])") for term in weights}
        # For a plain word, case is an accident of its place in the sentence.
        self._is_name = not re.fullmatch(r"[A-Z]?[a-z]+", phrase)

    def is_in(self, text: str) -> bool:
        """Whether the query stands there letter for letter, which outranks all else."""
        return self._is_name and self._phrase in text

    def best_window(self, text: str, folded: str) -> tuple[bool, float, int, int]:
        windows = (_window(text, start, end) for start, end in self._anchors(text, folded))
        return max(
            (
                (self.is_in(text[start:end]), self._score(folded[start:end]), start, end)
                for start, end in windows
            ),
            key=lambda scored: scored[:2],
        )

    def _anchors(self, text: str, folded: str) -> Iterator[tuple[int, int]]:
        yield from _occurrences(self._phrase, text)
        for term in islice((term for term in self._weights if term in folded), _ANCHOR_TERMS):
            yield from _occurrences(term, folded)

    def _score(self, window: str) -> float:
        return sum(
            weight * (1.5 if self._whole[term].search(window) else 1)
            for term, weight in self._weights.items()
            if term in window
        )


def _terms(query: str) -> dict[str, float]:
    """The query, its words and their fragments, each with its share of a full weight."""
    words = [word.strip(_PUNCTUATION) or word for word in query.split()]
    whole = " ".join(words)
    words = [word for word in words if not _FILLER.fullmatch(word.lower())]
    terms = dict.fromkeys(map(_fold, [whole, *words]), 1.0)
    for word in words:
        steps = word.replace("\\", "/").split("/")
        pairs = [
            run[at : at + 2] for run in _UNSPACED_RUN.findall(word) for at in range(max(1, len(run) - 1))
        ]
        fragments = [_ENDING.sub("", _fold(part)) for part in _FRAGMENT.findall(word) if len(part) > 2]
        for term in ("/".join(steps[-2:]), steps[-1], *pairs, *fragments):
            terms.setdefault(_fold(term), 0.4)
    terms.pop("", None)
    return terms


def _fold(text: str) -> str:
    """Lower case of the same length, so that positions hold: İ alone would grow."""
    return text.replace("İ", "i").lower()


def _occurrences(term: str, text: str) -> Iterator[tuple[int, int]]:
    at = -len(term)
    for _ in range(_ANCHORS_A_TERM):
        if (at := text.find(term, at + len(term))) < 0:
            return
        yield at, at + len(term)


def _window(text: str, start: int, end: int) -> tuple[int, int]:
    """The text around a match, in whole lines, or else whole words."""
    left, right = max(0, start - _REACH), min(len(text), end + _REACH)
    if left:
        left = text.find("\n", left, start - _REACH // 3) + 1 or text.find(" ", left, start) + 1 or left
    if right < len(text):
        ends = (text.rfind("\n", end + _REACH // 3, right), text.rfind(" ", end, right), right)
        right = next(at for at in ends if at >= 0)
    return left, right


def _role_weight(piece: Piece) -> float:
    return _ROLE_WEIGHTS.get(piece.role, 1)
