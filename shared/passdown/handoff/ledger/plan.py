"""The agent's latest plan or to-do list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from passdown.handoff import layout
from passdown.handoff.excerpt import Excerpts
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.outcomes import Outcome
from passdown.handoff.ledger.steps import Step
from passdown.handoff.markdown import block, one_line
from passdown.messages import Message

TITLE = "- The agent's latest plan"

_TEXT_KEYS = ("content", "step", "subject", "title", "task", "text", "description")
_PLANNING_WORDS = frozenset(("todo", "todos", "plan", "task", "tasks", "checklist"))
_FINISHED = frozenset(("completed", "complete", "done"))
_CHECKBOX = re.compile(r"^ {0,8}(?:[-*]|\d+\.) \[([ xX])\] (.+)", re.M)
_NUMBER = re.compile(r"\d+")


@dataclass(slots=True)
class _Task:
    text: str
    status: str

    def __str__(self) -> str:
        mark = "x" if self.status in _FINISHED else " "
        note = "" if self.status in _FINISHED | {"pending", ""} else f" ({one_line(self.status, 20)})"
        return f"[{mark}] {one_line(self.text, 200)}{note}"


def is_planning(step: Step) -> bool:
    """Whether the call only keeps the agent's own list, rather than changing something for the user."""
    if step.command or step.path or not step.verbs & _PLANNING_WORDS:
        return False
    arguments = step.arguments
    return bool(
        _listed(step) or isinstance(arguments.get("plan"), str) or {"activeForm", "taskId"} & set(arguments)
    )


def plan_entries(
    history: Sequence[Message], steps: list[Step], earlier: EarlierHandoff | None
) -> list[Entry]:
    number, text = max(_from_calls(steps), _from_prose(history), key=lambda found: found[0])
    if not text:
        carried = earlier.items(layout.PLAN) if earlier else []
        return [Entry(layout.PLAN, item, 1e9) for item in carried if item.startswith(TITLE)]

    excerpts = Excerpts(text, matters=lambda line: line.startswith("[ ]"))

    def written(tokens: int) -> str:
        return f"{TITLE} (#{number}):\n{block(excerpts.of_size(tokens))}"

    return [Entry(layout.PLAN, written(100), 1e9, resize=written)]


def _from_calls(steps: list[Step]) -> tuple[int, str]:
    number, prose = 0, ""
    tasks: dict[str, _Task] = {}
    for step in steps:
        if step.outcome is Outcome.FAILED:
            continue
        number, arguments = step.number, step.arguments
        if listed := _listed(step):
            tasks = {**tasks, **listed} if arguments.get("merge") else listed
        elif isinstance(plan := arguments.get("plan"), str):
            tasks, prose = {}, plan
        elif task := tasks.get(str(arguments.get("taskId"))):
            task.status = str(arguments.get("status", task.status))
        elif (text := _text(arguments)) and (given := _NUMBER.search(step.output or "")):
            tasks[given[0]] = _Task(text, "pending")
    return number, "\n".join(map(str, tasks.values())) or prose


def _from_prose(history: Sequence[Message]) -> tuple[int, str]:
    for number in range(len(history), 0, -1):
        message = history[number - 1]
        if message.role == "assistant" and not message.hidden and "] " in (text := message.text):
            tasks = [_Task(task, "done" if mark != " " else "") for mark, task in _CHECKBOX.findall(text)]
            if len(tasks) > 1:
                return number, "\n".join(map(str, tasks))
    return 0, ""


def _listed(step: Step) -> dict[str, _Task]:
    """The tasks of an argument that is a list of objects, each with a text and a status."""
    for value in step.arguments.values():
        if (
            isinstance(value, list)
            and value
            and all(isinstance(v, dict) and "status" in v and _text(v) for v in value)
        ):
            return {
                str(task.get("id", at)): _Task(_text(task), str(task["status"]))
                for at, task in enumerate(value)
            }
    return {}


def _text(fields: dict[str, Any]) -> str:
    return next((text for key in _TEXT_KEYS if isinstance(text := fields.get(key), str)), "")
