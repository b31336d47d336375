"""What the agent did: each call with its result, whether it was a tool call or written in prose."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import msgspec

from passdown.formats.pairing import pair_calls
from passdown.handoff.ledger.outcomes import Outcome, background_id, command_outcome, exit_code, tool_outcome
from passdown.messages import Message, Origin, Text, ToolCall, ToolResult

_COMMAND_KEYS = ("command", "cmd", "command_line", "commandLine", "CommandLine", "script", "keystrokes")
_PATH_KEY = re.compile(
    r"(?:\w*(?:file|notebook|absolute|relative|target)_?)?(?:path|file|filename|file_name)", re.I
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_READS = frozenset(("read", "view", "cat", "open", "get", "fetch", "lookup", "show"))
SEARCHES = frozenset(("list", "ls", "search", "find", "grep", "glob"))
_CHANGES = frozenset(("create", "write", "replace", "update", "add", "delete", "remove", "set", "send"))
_HIDDEN = ToolResult("")
_XML_CALL = re.compile(r'<(?:function=|invoke name=")([\w.-]+)"?>')
_XML_ARGUMENT = re.compile(r'<parameter(?:=| name=")([\w.-]+)"?>')
_JSON_CALL = re.compile(r"<tool_call>|^Action: *([\w.-]+)\s*Action Input:", re.M)
_FENCE = re.compile(r"^```[\w-]*\n|<(?:execute_\w+|command)>", re.M)
_FENCE_END = re.compile(r"\n```|</(?:execute_\w+|command)>")


class Kind(Enum):
    COMMAND = auto()
    LOOKUP = auto()
    """A tool that only reads."""
    ACTION = auto()


@dataclass(slots=True, eq=False)
class Step:
    number: int
    """The message that holds the call."""
    tool: str
    arguments: dict[str, Any]
    kind: Kind
    command: str
    path: str
    agent: str
    output: str | None = None
    """None when the call was never answered."""
    outcome: Outcome = Outcome.UNKNOWN
    exit_code: int | None = None

    @property
    def verbs(self) -> frozenset[str]:
        """The words of the tool's name, or of the sub-command of a file tool that has several."""
        action = self.path and (self.arguments.get("command") or self.arguments.get("action"))
        return _words(action if action and isinstance(action, str) and len(action) < 20 else self.tool)


def find_steps(history: Sequence[Message]) -> list[Step]:
    calls = [
        (
            pair.call_at,
            pair.call,
            _HIDDEN if pair.result_at and history[pair.result_at].hidden else pair.result,
        )
        for pair in pair_calls(history)
    ]
    calls += _prose_calls(history)
    steps = []
    running: dict[str, Step] = {}
    for at, call, result in sorted(calls, key=lambda found: found[0]):
        if history[at].hidden:
            continue
        step = _step(at + 1, call, history[at].agent_id)
        # A poll of a background command tells how that command ended.
        if running and not step.command and (started := _polled(step, running)):
            step.kind, step.command = Kind.COMMAND, started.command
        if result is not None:
            _finish(step, result)
            if step.command and step.outcome is Outcome.UNKNOWN and (handle := background_id(result.text)):
                running[handle] = step
        steps.append(step)
    return steps


def _step(number: int, call: ToolCall, agent: str) -> Step:
    arguments = call.parsed_arguments()
    path = next(
        (value for key, value in arguments.items() if _is_path_key(key) and isinstance(value, str)), ""
    )
    step = Step(number, call.name, arguments, Kind.ACTION, "" if path else _command(arguments), path, agent)
    if step.command:
        step.kind = Kind.COMMAND
    elif (verbs := step.verbs) & (_READS | SEARCHES) and not verbs & _CHANGES:
        step.kind = Kind.LOOKUP
    return step


def _finish(step: Step, result: ToolResult) -> None:
    output = _without_reminder(result.text)
    if step.command:
        step.outcome, step.exit_code = command_outcome(output, result.is_error), exit_code(output)
    else:
        step.outcome = tool_outcome(output, result.is_error, returns_content=step.kind is Kind.LOOKUP)
    step.output = _unwrapped(output)


def _without_reminder(output: str) -> str:
    """A harness appends its own notes to results, where they would pass for the tool's last words."""
    if not output[-40:].rstrip().endswith("</system-reminder>"):
        return output
    return output.rpartition("<system-reminder>")[0].rstrip() or output


def _unwrapped(output: str) -> str:
    """The text inside an envelope such as `{"output": ..., "exit_code": ...}`."""
    if not output.startswith(
        ('{"output"', '{"stdout"', '{"stderr"', '{"exit_code"', '{"returncode"', '{"error"')
    ):
        return output
    fields = ToolCall("", "", output).parsed_arguments()
    texts = [
        text for key in ("output", "stdout", "stderr", "error") if isinstance(text := fields.get(key), str)
    ]
    return "\n".join(texts) or output


def _command(arguments: dict[str, Any]) -> str:
    for key in _COMMAND_KEYS:
        match arguments.get(key):
            case str(line) | [str(), "-c" | "-lc", str(line)]:
                return line.strip()
            case [*words]:
                return shlex.join(map(str, words))
    return ""


def _polled(step: Step, running: dict[str, Step]) -> Step | None:
    handles = (str(value) for key, value in step.arguments.items() if key.lower().endswith("id"))
    stops = step.verbs & {"kill", "stop", "cancel"}
    return None if stops else next((running[handle] for handle in handles if handle in running), None)


@lru_cache(maxsize=1024)
def _is_path_key(key: str) -> bool:
    return len(key) < 40 and _PATH_KEY.fullmatch(key) is not None


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(name))


def _prose_calls(history: Sequence[Message]) -> Iterator[tuple[int, ToolCall, ToolResult | None]]:
    """A code block is a call only in a session whose next message is its output."""
    answered = False
    for at in range(1, len(history)):
        reply = history[at]
        if reply.role != "user" or reply.hidden or history[at - 1].role != "assistant":
            continue
        outputs = tuple(
            part for part in reply.parts if isinstance(part, Text) and part.origin is Origin.OUTPUT
        )
        if outputs and (call := _prose_call(history[at - 1].text)):
            answered = True
            yield at - 1, call, ToolResult("", outputs)
    if answered and history[-1].role == "assistant" and (call := _prose_call(history[-1].text)):
        yield len(history) - 1, call, None


def _prose_call(text: str) -> ToolCall | None:
    if found := _XML_CALL.search(text):
        _, *fields = _XML_ARGUMENT.split(text[found.end() :])
        values = (value.partition("</parameter>")[0] for value in fields[1::2])
        return _call(found[1], dict(zip(fields[::2], values, strict=True)))
    if found := _JSON_CALL.search(text):
        body = ToolCall("", found[1] or "", text[found.end() :].partition("</tool_call>")[0].strip())
        named = body.parsed_arguments()
        return body if body.name else _call(str(named.get("name", "tool")), named.get("arguments", named))
    if starts := list(_FENCE.finditer(text)):
        # Fences come in pairs, and a bare closing one looks like an opening one.
        start = next((start for start in reversed(starts) if start[0] != "```\n"), starts[0])
        return _call("shell", {"command": _FENCE_END.split(text[start.end() :], 1)[0]})
    return None


def _call(name: str, arguments: Any) -> ToolCall:
    return ToolCall("", name, msgspec.json.encode(arguments).decode())
