"""The facts of a session, derived by code and ranked, ready for any budget."""

from propcache.api import cached_property

from passdown.handoff.generations import find_earlier_handoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.asks import Ask, ask_entries, find_asks
from passdown.handoff.ledger.commands import command_entries
from passdown.handoff.ledger.context import briefing_entries, context_entries
from passdown.handoff.ledger.files import file_entries, shared_root
from passdown.handoff.ledger.found import found_entries
from passdown.handoff.ledger.mentions import mentions
from passdown.handoff.ledger.names import name_entries
from passdown.handoff.ledger.pick_up import last_reply_number, pick_up_entries, reply_entries
from passdown.handoff.ledger.plan import plan_entries
from passdown.handoff.ledger.rules import words
from passdown.handoff.ledger.steps import find_steps
from passdown.handoff.ledger.work import Work
from passdown.handoff.redaction import redact
from passdown.messages import Session


class Ledger:
    """Each list of entries runs from the most worth keeping to the least.

    Entries are made when asked for, so a job that waits on the model or is put back holds and wastes none.
    """

    def __init__(self, session: Session, goal: str | None = None) -> None:
        """`session` must be redacted already."""
        self.session = session
        self.earlier = find_earlier_handoff(session)
        self._history = session.history
        self.goal = redact(goal or "")
        self.steps = find_steps(self._history)
        self._work = Work(self.steps)
        self.root = shared_root(touch.path for touch in self._work.touches)
        """The folder that most paths share, if it is worth abbreviating."""

    def asks(self) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """The last and first requests, rules, and the rest of what the user typed."""
        requests, rules, others = ask_entries(self._asks)
        return requests or briefing_entries(self._history, self.earlier), rules, self._steered(others)

    def files(self) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """Those written, those only read, and those only found."""
        written, read = file_entries(self._work.touches, self.earlier)
        return self._steered(written), self._steered(read), self._steered(found_entries(self._work.searches))

    def calls(self) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """Open errors, other actions, and calls that only looked something up."""
        errors, actions = command_entries(self._work.actions, self.earlier)
        failed, answered = command_entries(self._work.lookups, None, only_looked=True)
        lookups = sorted(failed + answered, key=lambda entry: -entry.position)
        return self._steered(errors), self._steered(actions), self._steered(lookups)

    def names(self) -> list[Entry]:
        return self._steered(
            name_entries(mentions(self._history, self.steps, self._work.subjects, self.earlier))
        )

    def plan(self) -> list[Entry]:
        return plan_entries(self._history, self._work.planning, self.earlier)

    def context(self) -> list[Entry]:
        return self._steered(context_entries(self._history, self.earlier, last_reply_number(self._history)))

    def reply(self) -> list[Entry]:
        return reply_entries(self._history, last_reply_number(self._history))

    def pick_up(self) -> list[Entry]:
        return pick_up_entries(self.session, self._asks, self.steps, self.goal)

    @cached_property
    def _asks(self) -> list[Ask]:
        return find_asks(self._history, self.earlier)

    def _steered(self, entries: list[Entry]) -> list[Entry]:
        return _towards(self.goal, entries) if self.goal else entries


def _towards(goal: str, entries: list[Entry]) -> list[Entry]:
    """Move up what mentions the goal's words, the more so the fewer entries share them."""
    texts = [f"{entry.group} {entry.text}".lower() for entry in entries]
    relevance = [0.0] * len(entries)
    for word in {word for word in words(goal) if len(word) > 3 or not word.isascii()}:
        holders = [at for at, text in enumerate(texts) if word in text]
        for at in holders:
            relevance[at] += 1 / len(holders)
    return [entries[at] for at in sorted(range(len(entries)), key=lambda at: -relevance[at])]
