"""The symbols, paths, ids and URLs that the agent is likeliest to need next."""

import re
import string
from collections.abc import Callable, Iterable
from itertools import filterfalse

from passdown.handoff import layout
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.mentions import Mention

_NAME_BYTES = (string.ascii_letters + string.digits + "_./@-~").encode()
_SPACE_OUT = bytes(byte if byte in _NAME_BYTES else 32 for byte in range(256))
_URL = re.compile(r"https?://[\w./%~?=&#+:@-]{4,150}[\w/]", re.ASCII)
_PREFIX = re.compile(r"[a-z]\.(?=[A-Za-z_]\w{3})|[ab]/|-+|(?:\.\.?/)+")
# What no sentence holds: an inner separator or capital, or digits among letters.
_CODE_LIKE = re.compile(
    r"[A-Za-z0-9][_/]\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]{2}|\w\w\.[a-z]|^\d{5,}$|^[A-Z]+-\d"
)
# Quantities, file modes, times, and what redaction or clipping has broken.
_NOISE = re.compile(
    r"/?dev/null|\d+(?:\.\d+)?[a-zA-Z]{1,3}$|\d+000$|100644$|\d{4}-\d\d-\d\dT|.*(?:REDACTED|\.\.\.)"
)
_FILE_LIKE = re.compile(r"/.*\.\w{1,5}$|\.[a-z]{1,4}$")
_URLS_A_MENTION = _NUMBERS_A_MENTION = 12
_MOST_NAMES = 500


def name_entries(mentions: Iterable[Mention]) -> list[Entry]:
    """Best first: a name counts for more the later, the oftener and the more deliberately it was used."""
    scores: dict[str, float] = {}
    sources: dict[str, Mention] = {}
    as_name = _Verdicts().__getitem__
    for mention in mentions:
        weight = mention.weight * (8 + mention.age) ** -1.5
        for name in _names(mention.text, as_name):
            scores[name] = scores.get(name, 0) + weight
            sources.setdefault(name, mention)
    likeliest = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_NAMES]
    best = sorted(likeliest, key=lambda name: -scores[name] * _usefulness(name))
    return [Entry(layout.NAMES, name, -sources[name].age, sources[name].source) for name in best]


def _usefulness(name: str) -> float:
    """A path can be opened as it stands; a long name takes the room of several."""
    return (2 if _FILE_LIKE.search(name) else 1) / (12 + len(name))


def _names(text: str, as_name: Callable[[bytes], str]) -> Iterable[str]:
    urls = _URL.findall(text)[:_URLS_A_MENTION] if "://" in text else []
    rest = (_URL.sub(" ", text) if urls else text).encode().replace(b"\\n", b" ").replace(b"\\t", b" ")
    names = dict.fromkeys([*urls, *filter(None, map(as_name, rest.translate(_SPACE_OUT).split()))])
    # A few numbers are ids; many are data or line numbers.
    is_numeric = sum(map(str.isdigit, names)) > _NUMBERS_A_MENTION
    return filterfalse(str.isdigit, names) if is_numeric else names


class _Verdicts(dict[bytes, str]):
    """The name in each word, if any. A session repeats its words, so each is judged once."""

    def __missing__(self, word: bytes) -> str:
        is_plain = len(word) < 5 or (word.isalpha() and word[1:].islower())
        name = self[word] = "" if is_plain else _as_name(word.decode())
        return name


def _as_name(word: str) -> str:
    name = word[found.end() if (found := _PREFIX.match(word)) else 0 :].rstrip("./-@~")
    return name if 5 <= len(name) <= 160 and _CODE_LIKE.search(name) and not _NOISE.match(name) else ""
