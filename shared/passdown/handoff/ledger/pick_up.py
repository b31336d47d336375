"""Where the session stopped, and what it was waiting for."""

import re

from passdown.handoff import layout
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.asks import Ask
from passdown.handoff.ledger.commands import subject
from passdown.handoff.ledger.context import prose_entry, speaker
from passdown.handoff.ledger.steps import Step
from passdown.handoff.markdown import code
from passdown.messages import Message, Session

_REPEATED_UP_TO = 160
_LISTED = 5
_QUESTION = re.compile(r"\?(?![\w=.])|[？؟]")


def last_reply_number(history: tuple[Message, ...]) -> int:
    """The agent's last message with words in it, or 0."""
    numbers = range(len(history), 0, -1)
    return next((n for n in numbers if _is_agents(history[n - 1]) and history[n - 1].text.strip()), 0)


def reply_entries(history: tuple[Message, ...], number: int) -> list[Entry]:
    if not number:
        return []
    message = history[number - 1]
    return [
        prose_entry(layout.PICK_UP, f"{speaker(message)} last said (#{number})", message.text, 2, tokens=60)
    ]


def pick_up_entries(session: Session, asks: list[Ask], steps: list[Step], goal: str | None) -> list[Entry]:
    history = session.history
    last = next((n for n in range(len(history), 0, -1) if _is_agents(history[n - 1])), 0)
    waiting = [
        step for step in steps[-_LISTED:] if step.output is None and not _moved_on(history, step.number)
    ]
    lines: list[tuple[float, str]] = [(3, _state(history, last, steps)), (1, _request(asks))]
    if goal:
        lines.append((0, f"The goal given for this handoff: {code(goal, 600)}"))
    for step in waiting:
        lines.append(
            (4, f"#{step.number} {code(subject(step), 120)} has no result: it may or may not have run.")
        )
    for transfer in session.agent_handoffs[: -_LISTED - 1 : -1]:
        giver = f" from {code(transfer.from_agent, 60)}" if transfer.from_agent else ""
        reason = f": {code(transfer.reason, 200)}" if transfer.reason else "."
        lines.append(
            (6 - len(lines) / 100, f"Control passed{giver} to {code(transfer.to_agent, 60)}{reason}")
        )
    return [Entry(layout.PICK_UP, f"- {line}", position) for position, line in lines]


def _request(asks: list[Ask]) -> str:
    if not asks:
        return "No message of this session was typed by a person."
    ask = asks[-1]
    words = (
        f": “{ask.text}”"
        if len(ask.text) <= _REPEATED_UP_TO and ask.text.isprintable()
        else ", quoted above."
    )
    return f"The last request is {ask.citation}{words}"


def _state(history: tuple[Message, ...], last: int, steps: list[Step]) -> str:
    """`last` is the number of the agent's last message."""
    if any(message.typed and not message.hidden for message in history[last:]):
        return "The agent has not answered it yet."
    if not last:
        return "The agent has not replied in this session."
    if steps and steps[-1].number == last:
        return "The agent was in the middle of its work. Carry on from there."
    if _QUESTION.search(history[last - 1].text[-300:]):
        return "The agent asked a question that the user has not answered. Take nothing as approved."
    return "The agent had replied, and the user has said nothing since."


def _moved_on(history: tuple[Message, ...], number: int) -> bool:
    """Whether the agent spoke again after the calls around message `number` were due."""
    later = history[number:]
    first_other = next((at for at, message in enumerate(later) if message.role != "assistant"), len(later))
    return any(message.role == "assistant" for message in later[first_other:])


def _is_agents(message: Message) -> bool:
    return message.role == "assistant" and not message.hidden
