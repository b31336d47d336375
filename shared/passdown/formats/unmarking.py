"""No request has a field for a text's origin, so on writing it must show in the text itself."""

from msgspec.structs import replace

from passdown.formats.harness import SUMMARY_OPENING, split_harness
from passdown.messages import Message, Origin, Part, Text


def unmarked(message: Message) -> Message:
    """Texts as they were before reading cut them, and labelled if they could pass for the user's."""
    for part in message.parts:
        if type(part) is Text and part.origin is not Origin.AUTHOR:
            break
    else:
        return message
    runs: list[list[Part]] = []
    for part in message.parts:
        part = _labelled(part) if message.role == "user" and isinstance(part, Text) else part
        if runs and _were_one(runs[-1], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    parts = [run[0] if len(run) == 1 else Text(Message("user", tuple(run)).text) for run in runs]
    return replace(message, parts=tuple(parts))


def _labelled(text: Text) -> Text:
    if text.origin not in (Origin.HARNESS, Origin.SUMMARY):
        return text
    as_read = split_harness(Text(text.text))[0]
    if as_read.origin is not Origin.AUTHOR and as_read.text == text.text:
        return text
    if text.origin is Origin.SUMMARY:
        return Text(f"{SUMMARY_OPENING}. Its summary:\n\n{text.text}", text.origin)
    return Text(f"<harness_context>\n{text.text}\n</harness_context>", text.origin)


def _were_one(run: list[Part], part: Part) -> bool:
    before = run[-1]
    if not isinstance(before, Text) or not isinstance(part, Text):
        return False
    if {before.origin, part.origin} != {Origin.AUTHOR, Origin.HARNESS}:
        return False
    # Only blocks at either end of a text are found again.
    if len(run) > 1 and before.origin is Origin.HARNESS:
        return False
    # Joined without tags, a harness's text would swallow the person's when read again.
    harness = (before if before.origin is Origin.HARNESS else part).text.strip()
    return harness.startswith("<") and harness.endswith(">")
