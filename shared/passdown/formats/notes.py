"""What Passdown itself writes into a request, in place of what is missing or cannot be carried."""

import re

from passdown.messages import Media, Opaque, Origin, Text, ToolCall, ToolResult

NO_OUTPUT = "(no output)"
INTERRUPTED = "Error: this call was interrupted and has no result. It may or may not have taken effect."
OPENING = Text("[omitted: the start of the conversation]", Origin.HARNESS)
ATTACHED = Text("[omitted: no text came with this attachment]", Origin.HARNESS)

NOTE = re.compile(r"\[omitted: [^\n]*\]\Z|\[tool (?:output|call), not from the user: ")
"""Finds these notes in a request that is read again, so that none is taken for the user's words."""

_UNSAFE = re.compile(r"[\s\[\]]+")


def omitted(*words: str) -> Text:
    return Text(f"[omitted: {_label(*words)}]", Origin.OUTPUT)


def omitted_block(block: Opaque) -> Text:
    return omitted(f"{block.format} {block.kind} block")


def omitted_media(media: Media) -> Text:
    return omitted(media.kind, media.name, media.media_type, media.url or media.file_id)


def media_as_text(media: Media) -> Text:
    """For a target that cannot take it as an attachment."""
    if media.texts:
        return Text("\n".join([f"<attached_document>\n{media.name}", *media.texts, "</attached_document>"]))
    return omitted_media(media)


def stray_result(result: ToolResult) -> Text:
    label = _label(result.name, result.call_id, "failed" if result.is_error else "", "its call is missing")
    return Text(f"[tool output, not from the user: {label}]\n{result.text}", Origin.OUTPUT)


def stray_call(call: ToolCall) -> Text:
    return Text(f"[tool call, not from the user: {_label(call.name)}]\n{call.arguments}", Origin.OUTPUT)


def moved_media(result: ToolResult) -> Text:
    return Text(f"[tool output, not from the user: attached by {_label(result.call_id)}]", Origin.OUTPUT)


def _label(*words: str) -> str:
    return ", ".join(_UNSAFE.sub(" ", word[:200]) for word in words if word)
