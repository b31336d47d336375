"""Telling what a person typed from all else that arrives in the user role.

A message's marks depend only on the messages before it, so they hold as the session grows.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from passdown.formats.harness import split_harness
from passdown.messages import HANDOFF_TITLE, Message, Origin, Part, Text, ToolResult

_TAGGED_OUTPUT = re.compile(
    r"\s*(?:<(?:returncode|tool_response|tool_result|function_results)>|EXECUTION RESULT of \["
    r"|exitcode: -?\d+ \(|\[\w+(?: for [^\n]{1,300})?\] Result:)"
)
_LABELLED_OUTPUT = re.compile(r"\s*(?:observation|<observation>|exit code|output)[:\n]", re.I)
_COMMAND_END = re.compile(
    r"(?:```|</(?:function|function_calls|invoke|tool_call|command|execute_\w+)>|^Action(?: Input)?:.*)\s*\Z",
    re.M,
)
_INTERJECTION = re.compile(r"Interrupted by user|The user added a new task|Command not executed\. The user")
_STREAK = 2
# Gemini CLI follows a prompt with this, and then with each file that the prompt names.
_QUOTED_FILES = "--- Content from referenced files ---"

_REJECTION = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied)[^\n]{0,300}?"
    r"(?:the user said|reason for the rejection):\s*+(?!The user wants to clarify)(.+)",
    re.S,
)
_ANSWERED = ("User has answered your question", "Your questions have been answered")
_ANSWER = re.compile(
    r'"="(.+?)(?:"(?=, "[^\n]{1,500}?"="|\. You can| user notes| selected preview|\.?\Z)|\Z)', re.S
)


def mark_origins(messages: Sequence[Message]) -> list[Message]:
    marker = _Marker()
    marked = list(messages)
    for at, message in enumerate(messages):
        if message.role == "assistant":
            marker.reply = marker.last_reply = message
            continue
        parts = marker.mark(message)
        if parts != message.parts:
            marked[at] = replace(message, parts=parts)
        marker.reply = None
    return marked


class _Marker:
    def __init__(self) -> None:
        self.last_reply: Message | None = None
        self.reply: Message | None = None
        """The assistant message directly before, if it was one."""
        self._at_head = True
        self._outputs_in_a_row = 0

    def mark(self, message: Message) -> tuple[Part, ...]:
        parts: list[Part] = []
        is_output = message.role == "user" and self._is_output(message)
        expands_command = quotes_files = False
        for part in message.parts:
            if type(part) is ToolResult:
                self._at_head = False
                parts.append(self._with_user_words(part))
            elif type(part) is not Text or part.origin is not Origin.AUTHOR:
                parts.append(part)
            elif quotes_files := quotes_files or part.text.strip() == _QUOTED_FILES:
                parts.append(Text(part.text, Origin.HARNESS))
            elif is_output or expands_command:
                parts.append(Text(part.text, Origin.OUTPUT if is_output else Origin.HARNESS))
                expands_command = False
            else:
                parts += self._split(part, message)
                # Claude Code follows a slash command with the prompt that it stands for.
                expands_command = part.text.startswith("<command-message>")
        return tuple(parts)

    def _split(self, text: Text, message: Message) -> list[Text]:
        if not (self._at_head and self.last_reply is None and message.role == "user"):
            return split_harness(text)
        pieces = [text] if _is_handoff(text) else split_harness(text)
        for at, piece in enumerate(pieces):
            if _is_handoff(piece):
                pieces[at], self._at_head = Text(piece.text, Origin.HANDOFF), False
        return pieces

    def _is_output(self, message: Message) -> bool:
        """Agents without a tool role write commands in prose, and get the output back as the user."""
        if self.reply is None or not message.parts or type(first := message.parts[0]) is not Text:
            return False
        if _TAGGED_OUTPUT.match(first.text):
            found = True
        elif _LABELLED_OUTPUT.match(first.text):
            found = self._outputs_in_a_row > 0 or _ends_in_command(self.reply)
        else:
            in_loop = self._outputs_in_a_row >= _STREAK and not _INTERJECTION.match(first.text)
            found = in_loop and _ends_in_command(self.reply)
        self._outputs_in_a_row = self._outputs_in_a_row + 1 if found else 0
        return found

    def _with_user_words(self, result: ToolResult) -> ToolResult:
        """Any tool can print these phrases, so the error flag or the tool's name must bear them out."""
        if not result.content or type(first := result.content[0]) is not Text:
            return result
        if result.is_error and (rejection := _REJECTION.match(first.text)):
            return replace(result, user_words=_typed(rejection[1]))
        if first.text.startswith(_ANSWERED) and self._asked_user(result):
            return replace(result, user_words="\n".join(_ANSWER.findall(_typed(first.text))))
        return result

    def _asked_user(self, result: ToolResult) -> bool:
        calls = self.last_reply.calls if self.last_reply else ()
        return any(call.id == result.call_id and call.name == "AskUserQuestion" for call in calls)


def _typed(text: str) -> str:
    return Message("user", tuple(split_harness(Text(text)))).typed


def _is_handoff(text: Text) -> bool:
    return text.origin is Origin.AUTHOR and text.text.lstrip("\ufeff \r\n").startswith(HANDOFF_TITLE)


def _ends_in_command(reply: Message) -> bool:
    return _COMMAND_END.search(reply.text.rstrip()[-500:]) is not None
