"""The symbols, paths, ids and URLs that the agent is likeliest to need next."""

import posixpath
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from passdown.handoff import layout
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.steps import Step
from passdown.handoff.markdown import code
from passdown.messages import Message, Origin, Text

_NAME_BYTES = (string.ascii_letters + string.digits + "_./@-").encode()
_SPACE_OUT = bytes(byte if byte in _NAME_BYTES else 32 for byte in range(256))
_URL = re.compile(r"https?://[\w./%~?=&#+:@-]{4,150}[\w/]", re.ASCII)
# What no sentence holds: an inner separator or capital, or digits among letters.
_CODE_LIKE = re.compile(
    r"[A-Za-z0-9][_/]\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]{2}|\w\w\.[a-z]|^\d{5,}$|^[A-Z]+-\d"
)
_FILE_LIKE = re.compile(r"/|\.[a-z]{1,4}$")
_NOISE = re.compile(
    r"/?dev/null|\d+(?:\.\d+)?[a-zA-Z]{1,3}$|\d{4}-\d\d-\d\dT|.*REDACTED|.*\.\.\.|[a-z]+/[a-z]+$"
)
_DEFINED = re.compile(r"(?:def|class|func|function|fn|type|interface|struct|enum|\)) ([A-Za-z_]\w{4,})[ (:<]")
_CARRIED = re.compile(r"- (.+): `([^`]+)`$")

# How much a mention counts, by who made it.
_IN_CALL, _IN_PROSE, _IN_BODY, _IN_OUTPUT = 4.0, 4.0, 1.0, 1.0
_HALF_LIFE = 8
"""In steps."""
_STEPS_READ = 80
_CHARACTERS_READ = 24_000
_MOST_NAMES = 600


@dataclass(slots=True)
class _Mention:
    age: int
    source: str
    text: str
    weight: float


def name_entries(
    history: Sequence[Message], steps: list[Step], earlier: EarlierHandoff | None
) -> list[Entry]:
    """Best first: a name counts for more the later, the oftener and the more deliberately it was used."""
    scores: dict[str, float] = {}
    sources: dict[str, tuple[float, _Mention]] = {}
    known: dict[bytes, str] = {}
    for mention in _mentions(history, steps, earlier):
        names = _names(mention.text, known)
        # One name among hundreds says less than one among three.
        weight = mention.weight / (1 + mention.age / _HALF_LIFE) ** 1.5 / (1 + len(names) / 40) ** 0.5
        defined = set(_DEFINED.findall(mention.text)) if len(names) > 8 else ()
        for name in names:
            gain = weight * (2.5 if name in defined else 1)
            scores[name] = scores.get(name, 0) + gain
            if name not in sources or gain > sources[name][0]:
                sources[name] = gain, mention
    best = sorted(scores, key=lambda name: -scores[name] * _usefulness(name))[:_MOST_NAMES]
    return [Entry(layout.NAMES, name, -sources[name][1].age, sources[name][1].source) for name in best]


def _usefulness(name: str) -> float:
    """A path can be opened as it stands; a long name takes the room of several."""
    return (2 if _FILE_LIKE.search(name) else 1) / (12 + len(name)) ** 0.5


def _names(text: str, known: dict[bytes, str]) -> list[str]:
    urls = _URL.findall(text) if "://" in text else []
    found = dict.fromkeys((_URL.sub(" ", text) if urls else text).encode().translate(_SPACE_OUT).split())
    for word in found.keys() - known.keys():
        known[word] = (
            _as_name(word.decode()) if len(word) >= 5 and not (word.isalpha() and word.islower()) else ""
        )
    return list(dict.fromkeys([*urls, *filter(None, map(known.__getitem__, found))]))


def _as_name(word: str) -> str:
    name = word.rstrip("./-@").lstrip("-").removeprefix("./")
    return name if 5 <= len(name) <= 160 and _CODE_LIKE.search(name) and not _NOISE.match(name) else ""


def _mentions(
    history: Sequence[Message], steps: list[Step], earlier: EarlierHandoff | None
) -> Iterator[_Mention]:
    recent = steps[: -_STEPS_READ - 1 : -1]
    for age, step in enumerate(recent):
        source, reach = _source(step), _CHARACTERS_READ // (1 + age // 4)
        values = [_flat(value) for value in step.arguments.values()]
        yield _Mention(age, source, " ".join(value for value in values if len(value) <= 400), _IN_CALL)
        yield _Mention(age, source, " ".join(value[:reach] for value in values if len(value) > 400), _IN_BODY)
        yield _Mention(age, source, (step.output or "")[:reach], _IN_OUTPUT)

    age = 0
    for number in range(len(history), max(len(history) - 4 * _STEPS_READ, 0), -1):
        message = history[number - 1]
        while age < len(recent) and recent[age].number > number:
            age += 1
        for part in () if message.hidden or message.role == "system" else message.parts:
            if isinstance(part, Text) and part.origin in (Origin.AUTHOR, Origin.SUMMARY):
                yield _Mention(age, "The conversation", part.text[:_CHARACTERS_READ], _IN_PROSE)
    for item in earlier.items(layout.NAMES) if earlier else ():
        if found := _CARRIED.match(item):
            yield _Mention(len(steps), found[1], found[2], _IN_OUTPUT)


def _source(step: Step) -> str:
    if step.path:
        return code(posixpath.basename(step.path.rstrip("/")) or step.path, 60)
    return "Commands and their output" if step.command else code(step.tool, 60)


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    return " ".join(map(_flat, value)) if isinstance(value, list) else str(value)
