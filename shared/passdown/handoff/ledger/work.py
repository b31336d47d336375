"""Sorting a session's steps by the section that reports them."""

from passdown.handoff.ledger import shell
from passdown.handoff.ledger.files import edited_paths, touches
from passdown.handoff.ledger.outcomes import Outcome
from passdown.handoff.ledger.plan import is_planning
from passdown.handoff.ledger.steps import Kind, Step
from passdown.handoff.ledger.undoing import GIT_ACTIONS, Touch


class Work:
    """Each list is oldest first."""

    def __init__(self, steps: list[Step]) -> None:
        self.touches: list[Touch] = []
        self.subjects: dict[Step, str] = {}
        """The one file that a step read or wrote."""
        self.searches: list[Step] = []
        self.planning: list[Step] = []
        self.lookups: list[Step] = []
        self.actions: list[Step] = []
        edited_later: set[str] = set()
        for step in reversed(steps):
            simples = shell.split(step.command) if step.command else []
            touched = touches(step, simples)
            self.touches += reversed(touched)
            touched = [touch for touch in touched if touch.action not in GIT_ACTIONS]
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
