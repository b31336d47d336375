"""The recent texts that names are drawn from, each with its source and how much it counts."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from passdown.handoff import layout
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.ledger.outcomes import without_envelope
from passdown.handoff.ledger.steps import Step
from passdown.handoff.markdown import code
from passdown.messages import Message, Origin, Text

_CARRIED = re.compile(r"- (.+): `([^`]+)`$")

# How much a mention counts, by who made it.
_IN_CALL, _IN_PROSE, _IN_BODY, _IN_OUTPUT = 4.0, 4.0, 1.0, 1.0
_STEPS_READ = 60
_CHARACTERS_READ = 16_000
_LONGEST_ARGUMENT = 400


@dataclass(slots=True)
class Mention:
    age: int
    """In steps."""
    source: str
    text: str
    weight: float


def mentions(
    history: Sequence[Message],
    steps: list[Step],
    subjects: Mapping[Step, str],
    earlier: EarlierHandoff | None,
) -> Iterator[Mention]:
    """`subjects` are the files that steps read or wrote."""
    recent = steps[: -_STEPS_READ - 1 : -1]
    for age, step in enumerate(recent):
        source, reach = _source(step, subjects.get(step)), _reach(age)
        values = [_flat(value) for value in step.arguments.values()]
        yield Mention(age, source, " ".join(v for v in values if len(v) <= _LONGEST_ARGUMENT), _IN_CALL)
        yield Mention(
            age, source, " ".join(_ends(v, reach) for v in values if len(v) > _LONGEST_ARGUMENT), _IN_BODY
        )
        output = without_envelope(_ends(step.output or "", reach))
        yield Mention(age, source, output, _IN_OUTPUT)

    age = 0
    for number in range(len(history), max(len(history) - 4 * _STEPS_READ, 0), -1):
        message = history[number - 1]
        while age < len(recent) and recent[age].number > number:
            age += 1
        for part in () if message.hidden or message.role == "system" else message.parts:
            if isinstance(part, Text) and part.origin in (Origin.AUTHOR, Origin.SUMMARY):
                yield Mention(age, "The conversation", _ends(part.text, _reach(age)), _IN_PROSE)
    for item in earlier.items(layout.NAMES) if earlier else ():
        if found := _CARRIED.match(item):
            yield Mention(len(steps), found[1], found[2], _IN_OUTPUT)


def _source(step: Step, path: str | None) -> str:
    if path:
        return code(posixpath.basename(path.rstrip("/")) or path, 60)
    return "Commands and their output" if step.command else code(step.tool, 60)


def _reach(age: int) -> int:
    """Less of an older text is read, which bounds the work however long the session."""
    return _CHARACTERS_READ // (1 + age // 4)


def _ends(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    head, tail = text[: characters * 3 // 4], text[-characters // 4 :]
    # A name cut in two would be a name that never existed.
    return f"{head.rpartition(' ')[0]} {tail.partition(' ')[2]}"


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    return " ".join(map(_flat, value)) if isinstance(value, list) else str(value)
