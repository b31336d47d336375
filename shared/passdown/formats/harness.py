"""The phrases and tags by which harnesses' own text is known.

They are listed, not guessed at: people type markup too, and a missed rule costs more than a stray line.
"""

import re

from msgspec.structs import replace

from passdown.formats.notes import NOTE
from passdown.messages import Message, Origin, Text

SUMMARY_OPENING = "The conversation history before this point was compacted"

_SUMMARY_OPENINGS = (
    "This session is being continued from a previous conversation",
    "<state_snapshot>",
    "Another language model started to solve this problem",
    "Here is a summary of the conversation to date",
    SUMMARY_OPENING,
)
_HARNESS_OPENINGS = (
    NOTE.pattern,
    r"Caveat: The messages below were generated",
    r"\[Request interrupted by user[^\n]*\]\s*\Z",
    r"Base directory for this skill:",
    r"\w+ hook feedback:",
    r"# AGENTS\.md instructions",
    r"This is the [\w ]{0,20}(?:CLI|Code)\. We are setting up",
    r"System: (?:Please continue|Potential loop detected)",
    r"Please always provide EXACTLY ONE action",
    r"Your output was not formatted correctly",
    r"Warning: apply_patch was requested via",
    r"###STOP###\s*\Z",
)
_TAG = (
    r"system[-_](?:reminder|message|instruction|warning)|[a-z]{1,20}[-_](?:notification|reminder)"
    r"|(?:local-)?command-(?:name|message|args|contents|stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|ide_[a-z_]{1,30}|[a-z-]{1,30}-hook|(?:environment|session|hook|harness)_context|environment_details"
    r"|uploaded_files|attached_document|turn_aborted|user_instructions|user_shell_command|teammate-message|skill"
)
# Editors wrap the prompt in what they know about open files.
_WRAPPERS = ("# Files mentioned by the user", "# Context from my IDE setup")
_REQUEST = re.compile(r"^## My request(?: for \w+)?:[ \t]*$", re.M)

_HARNESS = re.compile("|".join(_HARNESS_OPENINGS))
_OPENING_TAG = re.compile(rf"\s*<({_TAG})(?: [^<>\n]{{0,300}})?>")
_CLOSING_TAG = re.compile(rf"</({_TAG})>\Z")
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_LONGEST_TAG = 50
# Each block costs a search of the whole text.
_MOST_BLOCKS = 200


def with_origin(message: Message, origin: Origin) -> Message:
    """For logs that say outright who wrote a message."""
    parts = [Text(part.text, origin) if isinstance(part, Text) else part for part in message.parts]
    return replace(message, parts=tuple(parts))


def split_harness(whole: Text) -> list[Text]:
    """A text in its pieces by origin. Cuts take the place of a newline where there is one."""
    text = whole.text
    opening = text.lstrip()
    if opening.startswith(_SUMMARY_OPENINGS):
        return [Text(text, Origin.SUMMARY)]
    if _HARNESS.match(opening):
        return [Text(text, Origin.HARNESS)]
    start = _after_leading_blocks(text)
    if opening.startswith(_WRAPPERS) and (request := _REQUEST.search(text)):
        start = request.end()
    end = _before_trailing_blocks(text, start)
    if (start, end) == (0, len(text)):
        return [whole]
    typed = text[start:end]
    if not typed.strip():
        return [Text(text, Origin.HARNESS), *_slash_command(text)]
    typed = typed.removeprefix("\n") if start else typed
    typed = typed.removesuffix("\n") if end < len(text) else typed
    origin = Origin.SUMMARY if typed.lstrip().startswith(_SUMMARY_OPENINGS) else Origin.AUTHOR
    pieces = (Text(text[:start], Origin.HARNESS), Text(typed, origin), Text(text[end:], Origin.HARNESS))
    return [piece for piece in pieces if piece.text]


def _after_leading_blocks(text: str) -> int:
    start = 0
    for _ in range(_MOST_BLOCKS):
        if not (tag := _OPENING_TAG.match(text, start)):
            return start
        closing = f"</{tag[1]}>"
        # A block may quote its own closing tag. To stop there would pass the rest off as typed.
        following = text.find(f"<{tag[1]}", tag.end())
        end = text.rfind(closing, tag.end(), following if following >= 0 else len(text))
        if end < 0 and (end := text.rfind(closing, tag.end())) < 0:
            return start
        start = end + len(closing)
    return len(text)


def _before_trailing_blocks(text: str, start: int) -> int:
    end = len(text)
    while True:
        last = end
        while last > start and text[last - 1].isspace():
            last -= 1
        if not text.endswith(">", start, last):
            return end
        tag = _CLOSING_TAG.search(text, max(start, last - _LONGEST_TAG), last)
        if tag is None or (opening := text.rfind(f"\n<{tag[1]}>", start, last)) < 0:
            return end
        end = opening + 1


def _slash_command(text: str) -> list[Text]:
    """A slash command is a request if it has arguments or stands for a prompt, unlike `/clear`."""
    arguments = text.partition("<command-args>")[2].partition("</command-args>")[0].strip()
    is_request = text.lstrip().startswith("<command-" if arguments else "<command-message>")
    if is_request and (command := _COMMAND.search(text)):
        return [Text(f"{command[1]} {arguments}".rstrip())]
    return []
