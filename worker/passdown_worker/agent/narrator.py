"""One job's dealings with the model: ask, verify, repair once, and split and merge what is too long."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from passdown.errors import ModelError
from passdown.tokens import count_text, first_tokens
from passdown_worker.agent import prompts
from passdown_worker.agent.faults import Fault, corrected
from passdown_worker.agent.journal import Journal
from passdown_worker.agent.model import Model
from passdown_worker.agent.parts import Note, Task, Transcript
from passdown_worker.agent.reply import render
from passdown_worker.agent.request import Profile, build_request
from passdown_worker.agent.run import RetryLater
from passdown_worker.agent.verify import Verdict

_PARTS_AT_ONCE = 8
_INSTRUCTION_TOKENS = 150
_LEAST_ROOM = 250
_PROBLEMS_SHOWN = 20


class _Corrected(Exception):
    """The request cannot work as it was, but may with this profile."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile


class Narrator:
    def __init__(
        self, model: Model, journal: Journal, verify: Callable[[str, int], Verdict], tokens: int, goal: str
    ) -> None:
        self._model, self._journal, self._verify, self._tokens = model, journal, verify, tokens
        self._goal = goal

    def narrate(self, transcript: Transcript) -> Note:
        """The narrative of the whole transcript. Raises `ModelError` if the model fails for good."""
        journal = self._journal
        known = self._model.profile()
        while True:
            profile = journal.profile or known
            room = profile.room(self._tokens) - _INSTRUCTION_TOKENS - count_text(self._steering(profile))
            if room < _LEAST_ROOM:
                raise ModelError(f"a window of {profile.window} tokens leaves no room for the transcript")
            tasks = transcript.next_tasks(journal.notes, room)
            try:
                if tasks[0].is_last:
                    note = self._write(tasks[0], profile)
                    break
                _in_parallel([partial(self._write_part, task, profile) for task in tasks])
            except _Corrected as correction:
                journal.profile = correction.profile
            except RetryLater:
                journal.save()
                raise
        if profile != known:
            self._model.remember(profile)
        dropped = note.dropped_lines + sum(part.dropped_lines for part in journal.notes)
        return replace(note, dropped_lines=dropped)

    def _write_part(self, task: Task, profile: Profile) -> None:
        self._journal.save(self._write(task, profile))

    def _write(self, task: Task, profile: Profile) -> Note:
        verdict = self._ask(task, profile)
        if not verdict.narrative:
            first = first_tokens(verdict.problems[0], 50)
            again = prompts.AGAIN.format(problems=first)
            # The tool round may be what confused the model, or may never have reached it.
            plainest = replace(profile, shape="single-message")
            verdict = self._ask(task._replace(instruction=f"{task.instruction}\n{again}"), plainest)
            if not verdict.narrative:
                raise ModelError(f"the model's reply was unusable twice: {first}; then {verdict.problems[0]}")
        elif verdict.problems and task.is_last:
            verdict = self._repaired(verdict, task, profile)
        return Note(task.start, task.end, verdict.narrative, verdict.dropped_lines)

    def _repaired(self, verdict: Verdict, task: Task, profile: Profile) -> Verdict:
        """The model sees its draft and not the transcript, so a repair costs few tokens."""
        size = profile.reply_tokens(self._tokens)
        problems = "\n".join(f"- {problem}" for problem in verdict.problems[-_PROBLEMS_SHOWN:])
        instruction = prompts.REPAIR.format(problems=first_tokens(problems, size))
        draft = render(verdict.draft, 2 * size)
        # The lines that passed are a good narrative already, whatever becomes of the repair.
        with suppress(ModelError, RetryLater, _Corrected):
            second = self._ask(
                task._replace(lines=[draft], tokens=count_text(draft), instruction=instruction), profile
            )
            if second.narrative:
                return second
        return verdict

    def _ask(self, task: Task, profile: Profile) -> Verdict:
        instruction = task.instruction + self._steering(profile)
        request = build_request(profile, task.lines, task.tokens, instruction, self._tokens)
        try:
            name = f"{task.start}-{task.end}-{len(task.instruction)}"
            text, cut_off = self._model.ask(request, name, self._journal)
        except Fault as fault:
            if better := corrected(request, fault):
                raise _Corrected(better) from fault
            raise
        if task.is_last:
            self._journal.run.resume()
        if cut_off:
            verdict = Verdict({}, [f"it was cut off at {request.output_limit} tokens"])
        else:
            verdict = self._verify(text, profile.reply_tokens(self._tokens))
        if not verdict.narrative:
            self._journal.agent_messages = [*request.messages(), {"role": "assistant", "content": text}]
        return verdict

    def _steering(self, profile: Profile) -> str:
        if not self._goal:
            return ""
        goal = msgspec.json.encode(first_tokens(self._goal, profile.window // 16)).decode()
        return f"\nFavour what matters for the next session's goal: {goal}"


def _in_parallel(actions: list[partial[None]]) -> None:
    """After a failure no more are started, but those under way finish, since they are paid for."""
    errors: list[Exception] = []

    def attempt(action: partial[None]) -> None:
        try:
            if not errors:
                action()
        except Exception as error:
            errors.append(error)

    with ThreadPoolExecutor(_PARTS_AT_ONCE) as pool:
        pool.map(attempt, actions)
    if errors:
        # One that ends the job outranks one that only delays it.
        raise min(errors, key=lambda error: isinstance(error, _Corrected | RetryLater))
