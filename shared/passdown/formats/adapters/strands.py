"""Strands Agents, TypeScript and Python: Bedrock's messages, with fields that Bedrock itself refuses."""

from dataclasses import replace

from passdown.formats.adapter import ListFormat
from passdown.formats.adapters import bedrock
from passdown.formats.document import Item, Shape, value_at, with_value
from passdown.messages import Message

_KEYS = {"metadata", "tracking_id", "trackingId"}
_BLOCKS = {"reasoning", "citations", "summary", "injected", "offloaded"}


def _claims(shape: Shape) -> bool:
    return bedrock.FORMAT.claims(shape) and bool(shape.keys & _KEYS or shape.block_keys & _BLOCKS)


def _with_pin(item: Item, message: Message) -> Item:
    is_current = message.pinned == (value_at(item, bedrock.PIN) is True)
    return item if is_current else with_value(item, bedrock.PIN, message.pinned)


def _write_message(message: Message, original: Item) -> list[Item]:
    return [_with_pin(item, message) for item in bedrock.FORMAT.writer.write_message(message, original)]


FORMAT = ListFormat(
    _claims,
    bedrock.FORMAT.read_message,
    replace(bedrock.FORMAT.writer, write_message=_write_message, annotate=_with_pin),
)
