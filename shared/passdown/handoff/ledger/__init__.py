"""The facts of a session, derived by code and ranked, ready for any budget."""

from dataclasses import dataclass

from passdown.handoff.generations import EarlierHandoff, find_earlier_handoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger import shell
from passdown.handoff.ledger.asks import ask_entries, find_asks
from passdown.handoff.ledger.commands import command_entries
from passdown.handoff.ledger.context import briefing_entries, context_entries
from passdown.handoff.ledger.files import Touch, edited_paths, file_entries, shared_root, touches
from passdown.handoff.ledger.found import found_entries
from passdown.handoff.ledger.mentions import mentions
from passdown.handoff.ledger.names import name_entries
from passdown.handoff.ledger.outcomes import Outcome
from passdown.handoff.ledger.pick_up import last_reply_number, pick_up_entries, reply_entries
from passdown.handoff.ledger.plan import is_planning, plan_entries
from passdown.handoff.ledger.rules import words
from passdown.handoff.ledger.steps import Kind, Step, find_steps
from passdown.handoff.redaction import redact
from passdown.messages import Session


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """Each list of entries runs from the most worth keeping to the least."""

    session: Session
    earlier: EarlierHandoff | None
    steps: list[Step]
    root: str
    """The folder that most paths share, if it is worth abbreviating."""
    requests: list[Entry]
    rules: list[Entry]
    other_asks: list[Entry]
    context: list[Entry]
    plan: list[Entry]
    written: list[Entry]
    read: list[Entry]
    found: list[Entry]
    errors: list[Entry]
    commands: list[Entry]
    lookups: list[Entry]
    names: list[Entry]
    pick_up: list[Entry]
    reply: list[Entry]


def build_ledger(session: Session, goal: str | None = None) -> Ledger:
    """`session` must be redacted already."""
    history = session.history
    goal = goal and redact(goal)
    earlier = find_earlier_handoff(session)
    steps = find_steps(history)
    work = _Work(steps)
    asks = find_asks(history, earlier)
    requests, rules, other_asks = ask_entries(asks)
    written, read = file_entries(work.touches, earlier)
    errors, commands = command_entries(work.actions, earlier)
    failed_lookups, lookups = command_entries(work.lookups, None, only_looked=True)
    reply_number = last_reply_number(history)
    ranked = {
        "other_asks": other_asks,
        "context": context_entries(history, earlier, before=reply_number),
        "written": written,
        "read": read,
        "errors": errors,
        "commands": commands,
        "lookups": sorted(lookups + failed_lookups, key=lambda entry: -entry.position),
        "names": name_entries(mentions(history, steps, work.subjects, earlier)),
        "found": found_entries(work.searches),
    }
    return Ledger(
        session=session,
        earlier=earlier,
        steps=steps,
        root=shared_root(touch.path for touch in work.touches),
        requests=requests or briefing_entries(history, earlier),
        rules=rules,
        plan=plan_entries(history, work.planning, earlier),
        pick_up=pick_up_entries(session, asks, steps, goal),
        reply=reply_entries(history, reply_number),
        **{name: _towards(goal, entries) if goal else entries for name, entries in ranked.items()},
    )


class _Work:
    """The steps, sorted by the section that reports them."""

    def __init__(self, steps: list[Step]) -> None:
        self.touches: list[Touch] = []
        self.subjects: dict[Step, str] = {}
        self.searches: list[Step] = []
        self.planning: list[Step] = []
        self.lookups: list[Step] = []
        self.actions: list[Step] = []
        edited_later: set[str] = set()
        for step in reversed(steps):
            simples = shell.split(step.command) if step.command else []
            touched = touches(step, simples)
            self.touches += reversed(touched)
            if len({touch.path for touch in touched}) == 1:
                self.subjects[step] = touched[0].path
            if shell.searches(simples) or (step.kind is Kind.LOOKUP and not touched):
                self.searches.append(step)
            if is_planning(step):
                self.planning.append(step)
            elif touched and not step.command:
                edited_later.update(edited_paths(step))
            elif step.kind is Kind.LOOKUP or (step.command and shell.only_looks(simples)):
                self.lookups += [] if touched else [step]
            elif not (_is_mended(step, edited_later) or _only_thinks(step)):
                self.actions.append(step)
        for found in (self.touches, self.searches, self.planning, self.lookups, self.actions):
            found.reverse()


def _is_mended(step: Step, edited_later: set[str]) -> bool:
    """A failed edit is no open error once its files were edited after all."""
    paths = edited_paths(step) if step.outcome is Outcome.FAILED else []
    return bool(paths) and edited_later.issuperset(paths)


def _only_thinks(step: Step) -> bool:
    return step.arguments.keys() == {"thought"}


def _towards(goal: str, entries: list[Entry]) -> list[Entry]:
    """Move up what mentions the goal's words, the more so the fewer entries share them."""
    texts = [f"{entry.group} {entry.text}".lower() for entry in entries]
    relevance = [0.0] * len(entries)
    for word in {word for word in words(goal) if len(word) > 3 or not word.isascii()}:
        holders = [at for at, text in enumerate(texts) if word in text]
        for at in holders:
            relevance[at] += 1 / len(holders)
    return [entries[at] for at in sorted(range(len(entries)), key=lambda at: -relevance[at])]
