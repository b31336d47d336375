"""The transcript that the model reads: prose whole, tool traffic clipped or folded, media named.

Sizes here are in characters, so that no text is tokenised only to be thrown away.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from passdown.handoff.ledger import Ledger
from passdown.handoff.ledger.outcomes import Outcome
from passdown.handoff.ledger.steps import Kind, Step
from passdown.handoff.markdown import one_line
from passdown.handoff.transcript import as_data, attachment_label
from passdown.messages import Media, Message, Opaque, Origin, Part, Text, ToolCall, ToolResult

_SHARE = 0.135
"""Of the session, for prose and traffic together."""
_TRAFFIC_SHARE = 0.035
"""For traffic, where prose leaves less."""
_LEAST_TRAFFIC = 12_000
_MOST_TRAFFIC = 120_000
_USUAL_LINE = 140
"""Traffic is shown for as long as its lines can average this much."""
_NEWEST = 20
_LONGEST_LINE = 3_000
_LONGEST_SYSTEM_PROMPT = 600
_LONGEST_ENVELOPE = 600
_OUTPUT_LABEL = re.compile(r"\n(?:Output:|<output>)\n")


@dataclass(slots=True)
class _Traffic:
    """A call with its result, or other text that no person or agent wrote as prose."""

    number: int
    label: str
    name: str
    call: str
    output: str
    size: int
    weight: float = 1.0
    verdict: str = ""
    width: int = 0
    """The characters that it may take; with none it is only counted."""


def condense(ledger: Ledger) -> list[str]:
    """Entries such as `#12 [user] text`. A call shares its result's entry, so no cut can part them."""
    items = list(_items(ledger))
    traffic = [item for item in items if isinstance(item, _Traffic)]
    prose = sum(len(item) for item in items if isinstance(item, str))
    size = prose + sum(item.size for item in traffic)
    allowance = max(_SHARE * size - prose, _TRAFFIC_SHARE * size, _LEAST_TRAFFIC)
    _share_out(traffic, min(allowance, _MOST_TRAFFIC))

    entries: list[str] = []
    for folded, run in groupby(items, lambda item: isinstance(item, _Traffic) and not item.width):
        if folded:
            entries.append(_folded([item for item in run if isinstance(item, _Traffic)]))
        else:
            entries += [item if isinstance(item, str) else _clipped(item, ledger.root) for item in run]
    return entries


def _items(ledger: Ledger) -> Iterator[str | _Traffic]:
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    for step in reversed(ledger.steps):
        steps[step.number].append(step)
    called: set[str] = set()
    for number, message in enumerate(ledger.session.history, 1):
        for part in () if message.hidden else message.parts:
            if isinstance(part, ToolCall):
                called.add(part.id)
                if steps[number]:
                    yield _round(steps[number].pop(), len(part.arguments))
            elif isinstance(part, ToolResult):
                if part.call_id not in called:
                    yield _aside(number, "output", part.text)
                if part.user_words:
                    yield f"#{number} [user] {as_data(part.user_words)}"
            elif item := _said(ledger, number, message, part):
                yield item


def _said(ledger: Ledger, number: int, message: Message, part: Part) -> str | _Traffic | None:
    if isinstance(part, Media | Opaque):
        texts = part.texts if isinstance(part, Media) else ()
        return _aside(number, "attachment", " ".join([attachment_label(part), *texts]))
    if not isinstance(part, Text) or not part.text or part.text.isspace():
        return None
    if part.origin is Origin.HANDOFF and (earlier := ledger.earlier):
        typed = f"\n#{number} [user] {as_data(earlier.postscript)}" if earlier.postscript else ""
        return f"#{number} [earlier handoff] {as_data(earlier.cite(earlier.document))}{typed}"
    if part.origin is Origin.SUMMARY:
        return f"#{number} [summary] {as_data(part.text)}"
    if message.role == "system":
        # The new session keeps its system prompt, so the model needs only the gist.
        return _aside(number, "system", part.text[:_LONGEST_SYSTEM_PROMPT], weight=4)
    if part.origin is not Origin.AUTHOR or message.role == "tool":
        return _aside(number, "harness" if part.origin is Origin.HARNESS else "output", part.text)
    agent = f" {one_line(message.agent_id, 40)!r}" if message.agent_id and message.role != "user" else ""
    return f"#{number} [{message.role}{agent}] {as_data(part.text)}"


def _aside(number: int, label: str, text: str, weight: float = 1.0) -> _Traffic:
    return _Traffic(number, label, label, "", text, len(text), weight)


def _round(step: Step, arguments_size: int) -> _Traffic:
    output = step.output or ""
    weight, verdict = 0.6 if step.kind is Kind.LOOKUP else 1.0, ""
    if step.output is None:
        verdict = "NO RESULT"
    elif step.outcome is Outcome.FAILED:
        weight, verdict = 2.0, "FAILED"
    if step.exit_code is not None:
        verdict = verdict or "OK"
        # What a harness writes above the output repeats the command and its exit code.
        if label := _OUTPUT_LABEL.search(output, 0, _LONGEST_ENVELOPE):
            output = output[label.end() :]
    call = step.command or _arguments(step.arguments, step.path)
    return _Traffic(
        step.number, "tool", step.tool, call, output, arguments_size + len(output), weight, verdict
    )


def _arguments(arguments: dict[str, Any], path: str) -> str:
    """The text that an edit replaced comes last, as what it wrote matters more."""
    keys = sorted(arguments, key=lambda key: key.startswith("old"))
    others = (f"{key}={str(arguments[key])[:_LONGEST_LINE]}" for key in keys if arguments[key] is not path)
    return " ".join([path, *others])


def _share_out(traffic: list[_Traffic], allowance: float) -> None:
    """The newest lines get most room, then failures, actions and lookups. Of repeats, the newest is shown."""
    newest_first = traffic[::-1]
    older = sorted(newest_first[_NEWEST:], key=lambda item: -item.weight)
    shown: dict[tuple[str, str, str], _Traffic] = {}
    for item in newest_first[:_NEWEST] + older:
        if len(shown) * _USUAL_LINE >= allowance:
            break
        shown.setdefault((item.name, item.call, item.output), item)
    weights = [item.weight * (1 + 20 / (age + 2)) for age, item in enumerate(shown.values())]
    unit = allowance / (sum(weights) or 1)
    for item, weight in zip(shown.values(), weights, strict=True):
        item.width = min(int(unit * weight), _LONGEST_LINE)


def _clipped(item: _Traffic, root: str) -> str:
    if item.label != "tool":
        return f"#{item.number} [{item.label}] {_ends(item.output, item.width, root)}"
    call = one_line(_relative(item.call[: 2 * item.width], root), max(item.width // 2, 50))
    output = _ends(item.output, item.width - len(call), root)
    words = (f"#{item.number} [tool]", one_line(item.name, 60), call, "→", item.verdict, output)
    return " ".join(filter(None, words))


def _ends(text: str, width: int, root: str) -> str:
    """Both ends on one line: a result's verdict is usually at its start or its finish."""
    if width < 30:
        return text if len(text) <= 30 and text.isprintable() else "…"
    if len(text) <= width:
        return " ".join(_relative(text, root).split())
    head = _relative(text[: width // 2], root).split()
    tail = _relative(text[-width // 2 :], root).split()
    # The word at each cut is likely half a name, which the model would copy.
    return " ".join([*(head[:-1] or head), "…", *(tail[1:] or tail)])


def _relative(text: str, root: str) -> str:
    return text.replace(f"{root.rstrip('/')}/", "") if root else text


def _folded(items: list[_Traffic]) -> str:
    counts = Counter(f"{item.name} {item.verdict}" for item in items)
    names = [
        one_line(name, 60) + (f" ×{count}" if count > 1 else "") for name, count in counts.most_common(6)
    ]
    return f"#{items[0].number} [not shown] {', '.join(names)}{', …' if len(counts) > 6 else ''}"
