"""Prose that stands in where no model writes a narrative: earlier summaries and the agent's own reports."""

from collections.abc import Sequence

from passdown.handoff import layout
from passdown.handoff.excerpt import Excerpts
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger import plan
from passdown.handoff.markdown import block, code
from passdown.handoff.narrative import HEADINGS
from passdown.messages import Message, Origin, Text

_REPORTS = 8
_TELLS_SOMETHING = 120


def prose_entry(section: str, label: str, text: str, position: float, tokens: int = 80) -> Entry:
    excerpts = Excerpts(text)

    def written(tokens: int) -> str:
        return f"- {label}:\n{block(excerpts.of_size(tokens))}"

    return Entry(section, written(tokens), position, resize=written)


def context_entries(history: Sequence[Message], earlier: EarlierHandoff | None, before: int) -> list[Entry]:
    """Best first, from the messages before number `before`."""
    summaries, reports = [], []
    for number, message in enumerate(history, 1):
        if message.hidden:
            continue
        for part in message.parts:
            if isinstance(part, Text) and part.origin is Origin.SUMMARY:
                summaries.append((number, part.text))
        ends_turn = message.role == "assistant" and number < before and history[number].role == "user"
        if (
            ends_turn
            and not message.calls
            and history[number].typed
            and len(message.text) >= _TELLS_SOMETHING
        ):
            reports.append((number, message))
    return [
        *(
            prose_entry(layout.CONTEXT, f"Another tool's summary (#{n})", text, n, 200)
            for n, text in summaries[-1:]
        ),
        *(_carried(earlier) if earlier else ()),
        *(
            prose_entry(layout.CONTEXT, f"{speaker(message)} reported (#{number})", message.text, number)
            for number, message in reports[: -_REPORTS - 1 : -1]
        ),
    ]


def briefing_entries(history: Sequence[Message], earlier: EarlierHandoff | None) -> list[Entry]:
    """What set the agent to work where no person did: a parent agent's prompt, or a harness's."""
    number = next((at for at, message in enumerate(history) if message.role == "assistant"), len(history))
    parts = history[number - 1].parts if number and not earlier and not history[number - 1].hidden else ()
    text = "\n".join(part.text for part in parts if isinstance(part, Text) and part.origin is Origin.HARNESS)
    label = f"The task, as a program or another agent gave it (#{number})"
    return [prose_entry(layout.CONTEXT, label, text, -1e9, 200)] if text else []


def speaker(message: Message) -> str:
    return f"Agent {code(message.agent_id, 60)}" if message.agent_id else "The agent"


def _carried(earlier: EarlierHandoff) -> list[Entry]:
    """The last model-written sections, lessons first, since those age least."""
    items = [
        f"- {heading}, in generation {earlier.generation}: {item[2:]}"
        for heading in reversed(HEADINGS)
        for item in earlier.items(heading)
        if not item.startswith(plan.TITLE)
    ]
    items += [item for item in earlier.items(layout.CONTEXT) if " reported (g" not in item.partition("\n")[0]]
    return [Entry(layout.CONTEXT, item, at - len(items)) for at, item in enumerate(items)]
