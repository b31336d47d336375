"""What was run or called, and how it last ended."""

import re
from itertools import accumulate
from typing import Any

import msgspec

from passdown.handoff import layout
from passdown.handoff.excerpt import GAP
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.files import edited_paths
from passdown.handoff.ledger.outcomes import Outcome, error_lines, last_line
from passdown.handoff.ledger.shell import without_heredocs
from passdown.handoff.ledger.steps import Step
from passdown.handoff.markdown import code, one_line

_CLIPPING = re.compile(r" *\| *(?:head|tail)(?: -n)?(?: -?\d+)?$")
_DECORATION = re.compile(rf"^cd \S+ *(?:&&|;) *| 2>&1|{_CLIPPING.pattern}")
_RETURNED = re.compile(
    r'"((?:\w{0,30}(?:_id|Id|_number|Number)|id|identifier|number|key|status|url))": ?"?'
    r'([\w./:@#?=&%-]{1,120})["\s,}]'
)
_LABELS = re.compile(r"</?tool_use_error>|^\s*OBSERVATION:", re.I)
_CARRIED_CALL = re.compile(r"- \S+ (`+ ?.*? ?`+) ")
_NARRATION = frozenset(("description", "justification", "explanation", "thought", "instruction"))
_MOST_LISTED = 60


def subject(step: Step) -> str:
    """The call in a line. Steps with the same subject are tries at the same thing."""
    if step.command:
        return _DECORATION.sub("", without_heredocs(step.command)[:1_000].replace("\n", "; "))
    if paths := edited_paths(step):
        return " ".join([step.tool, *paths])
    shown = (f"{key}={_brief(value)}" for key, value in step.arguments.items() if key not in _NARRATION)
    return f"{step.tool}({', '.join(shown)})"


def command_entries(
    steps: list[Step], earlier: EarlierHandoff | None, *, only_looked: bool = False
) -> tuple[list[Entry], list[Entry]]:
    """The last try at each thing, newest first: those that ended in an error, then the others."""
    latest: dict[str, Step] = {}
    for step in reversed(steps):
        latest.setdefault(subject(step), step)
    errors: list[Entry] = []
    others: list[Entry] = []
    for rank, (called, step) in enumerate(latest.items()):
        # Older ones cannot fit any usual budget, and a search's last line tells nothing.
        tells = _failed(step) or (rank < _MOST_LISTED and not (only_looked and step.command))
        evidence, is_error = _evidence(step) if tells else ("", False)
        (errors if is_error else others).append(_entry(step, called, evidence))
    _carry(earlier, {code(called, 200) for called in latest}, errors, others)
    return errors, others


def _entry(step: Step, called: str, evidence: str) -> Entry:
    by = f" (agent {code(step.agent, 60)})" if step.agent else ""
    opening = f"- #{step.number} {code(called, 200)} {_ending(step)}"

    def written(tokens: int) -> str:
        return f"{opening}{_returned(step, tokens * 2)}{by}"

    lists_ids = evidence.endswith(f"` {GAP}")
    return Entry(
        layout.COMMANDS, f"{opening}{evidence}{by}", step.number, resize=written if lists_ids else None
    )


def _failed(step: Step) -> bool:
    return step.outcome is Outcome.FAILED


def _ending(step: Step) -> str:
    if step.output is None:
        return "got no result"
    if step.exit_code:
        return f"failed, exit {step.exit_code}"
    # A pipeline ends as its last program does, and the subject leaves that one out.
    if step.outcome is Outcome.SUCCEEDED and _CLIPPING.search(step.command[-40:]):
        return Outcome.UNKNOWN
    return "returned" if step.outcome is Outcome.UNKNOWN and not step.command else step.outcome


def _evidence(step: Step) -> tuple[str, bool]:
    """The little of the output that says how it went, and whether that is an error."""
    output = step.output or ""
    if step.command:
        errors = error_lines(output)
        lines = dict.fromkeys([*errors[:1], *errors[-1:]] or [last_line(output)])
        shown = [code(line, 200 if errors or _failed(step) else 100) for line in lines if line]
        return (f": {' … '.join(shown)}" if shown else ""), bool(errors) or _failed(step)
    output = _LABELS.sub("", output[:4_000]).strip()
    if output and (_failed(step) or len(output) <= 240):
        return f": {code(output, 240)}", _failed(step)
    return _returned(step, 240), _failed(step)


def _returned(step: Step, characters: int) -> str:
    """The ids in a tool's answer, each whole."""
    ids = dict.fromkeys(f"{key}={value}" for key, value in _RETURNED.findall(step.output or "", 0, 20_000))
    ends = accumulate(len(pair) + 2 for pair in ids)
    shown = [pair for pair, end in zip(ids, ends, strict=True) if end <= characters]
    return f": `{', '.join(shown)}`" + f" {GAP}" * (len(shown) < len(ids)) if shown else ""


def _brief(value: Any) -> str:
    if isinstance(value, str):
        return one_line(value, 120 if " " not in value[:120] else 60)
    return one_line(msgspec.json.encode(value).decode().replace('"', ""), 120)


def _carry(earlier: EarlierHandoff | None, rerun: set[str], errors: list[Entry], others: list[Entry]) -> None:
    items = earlier.items(layout.COMMANDS) if earlier else []
    for age, item in enumerate(reversed(items), 1):
        if (found := _CARRIED_CALL.match(item)) and found[1] not in rerun:
            (errors if item.startswith("failed", found.end()) else others).append(
                Entry(layout.COMMANDS, item, -age)
            )
