"""Making one message smaller. Every function takes `keep`: the characters kept at each end of a text."""

import re
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Origin,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    encode,
)
from passdown.tokens import MEDIA_ALLOWANCE, count_texts

PRESERVED_CHARS = 200
"""What an old result keeps at each end."""

_LEAST_GAIN = 50
# A gap this long is certain to hold more tokens than its marker.
_SURE_GAIN_CHARS = 2_500
_SURE_GAIN_WORDS = 16
_MARKER = re.compile(r'\n<truncated chars="(\d{1,12})"/>\n')
# An attachment goes where a text of as many tokens would be cut.
_MEDIA_KEEP = 2 * MEDIA_ALLOWANCE
_MOST_ARGUMENTS = 20
_MACHINE_MADE = (Origin.OUTPUT, Origin.SUMMARY)

_Item = Text | Json | Media | Opaque
_Structured = TypeVar("_Structured", Json, Opaque)


def shrink(message: Message, keep: int, *, prose: bool = False, is_request: bool = False) -> Message:
    """Shorten results, arguments and other tools' summaries; with `prose`, all but a request's own words.

    A message with nothing to shorten is returned itself.
    """
    parts = tuple(
        [
            _shrink_part(part, keep, prose and not (is_request and _is_authored(part)))
            for part in message.parts
        ]
    )
    if parts == message.parts:
        return message
    # A provider's own call and its result are refused apart, so if one became text, all do.
    if list(map(type, parts)).count(Opaque) < list(map(type, message.parts)).count(Opaque):
        parts = tuple(
            [_as_text(part.kind, _serialised(part), keep) if type(part) is Opaque else part for part in parts]
        )
    return replace(message, parts=parts)


def clip(text: str, keep: int) -> str:
    """Both ends of `text` around a marker, unless that would save nothing."""
    gap = len(text) - 2 * keep
    if gap <= _LEAST_GAIN:
        return text
    start, end = keep, len(text) - keep
    # An earlier cut's marker goes whole, and the new one counts what both removed.
    earlier = _MARKER.search(text, max(0, len(text) // 2 - _LEAST_GAIN), len(text) // 2 + _LEAST_GAIN)
    if earlier and start <= earlier.start() and earlier.end() <= end:
        gap += int(earlier[1]) - len(earlier[0])
    clipped = f'{text[:start]}\n<truncated chars="{gap}"/>\n{text[end:]}'
    if end - start > _SURE_GAIN_CHARS or len(text[start:end].split()) > _SURE_GAIN_WORDS:
        return clipped
    before, after = count_texts([text, clipped])
    return clipped if after < before else text


def _is_authored(part: Part) -> bool:
    return not isinstance(part, Text) or part.origin is Origin.AUTHOR


def _shrink_part(part: Part, keep: int, prose: bool) -> Part:
    if isinstance(part, ToolResult):
        return _shrink_result(part, keep)
    if isinstance(part, ToolCall):
        return replace(part, arguments=_shrink_arguments(part.arguments, keep))
    if isinstance(part, Reasoning):
        is_sealed = part.signature or part.encrypted or part.id
        return part if is_sealed else replace(part, text=clip(part.text, keep))
    if prose or (isinstance(part, Text) and part.origin in _MACHINE_MADE):
        return _shrink_content(part, keep)
    return part


def _shrink_result(result: ToolResult, keep: int) -> ToolResult:
    # What a person typed on rejecting a call is a request, not output.
    content = [
        item
        if result.user_words and isinstance(item, Text) and result.user_words in item.text
        else _shrink_item(item, keep)
        for item in result.content
    ]
    return replace(result, content=tuple(content))


def _shrink_item(item: _Item, keep: int) -> _Item:
    if isinstance(item, Json):
        return _labelled(item, "json", item.text, keep)
    return _shrink_content(item, keep)


def _shrink_content(item: Text | Media | Opaque, keep: int) -> Text | Media | Opaque:
    if isinstance(item, Text):
        return Text(clip(item.text, keep), item.origin)
    if isinstance(item, Opaque):
        return _labelled(item, item.kind, _serialised(item), keep)
    if item.texts:
        return replace(item, texts=tuple([clip(text, keep) for text in item.texts]))
    return item if keep >= _MEDIA_KEEP else Text(_placeholder(item), Origin.HARNESS)


def _labelled(item: _Structured, label: str, serialised: str, keep: int) -> _Structured | Text:
    """A structure cut in the middle is no longer one, so it becomes text that says what it was."""
    text = _as_text(label, serialised, keep)
    return item if text.text.endswith(serialised) else text


def _as_text(label: str, serialised: str, keep: int) -> Text:
    return Text(f"[{label}: {len(serialised)} chars]\n{clip(serialised, keep)}", Origin.HARNESS)


def _serialised(item: Opaque) -> str:
    return encode(item.block).decode()


def _placeholder(media: Media) -> str:
    if media.data:
        source = f"bytes, {len(media.data.rstrip('=')) * 3 // 4} bytes"
    else:
        source = "s3" if media.url.startswith("s3:") else "url" if media.url else "file"
    facts = (media.name, media.media_type.rpartition("/")[2], f"source: {source}")
    return f"[{media.kind}: {', '.join(filter(None, facts))}]"


def _shrink_arguments(arguments: str, keep: int) -> str:
    """An object stays an object, with its short values (paths, flags) whole."""
    if len(arguments) <= 2 * keep + _LEAST_GAIN:
        return arguments
    try:
        values = _decode_object(arguments)
    except (msgspec.DecodeError, RecursionError):
        return clip(arguments, keep)
    if len(values) > _MOST_ARGUMENTS:
        values = {"input": arguments}
    shorter = {name: _shrink_value(value, keep) for name, value in values.items()}
    # Writing it afresh also undoes the \u escapes that make other scripts several times as long.
    written = encode(shorter).decode()
    return written if len(written) < len(arguments) - _LEAST_GAIN else arguments


def _shrink_value(value: object, keep: int) -> object:
    text = value if isinstance(value, str) else encode(value).decode()
    clipped = clip(text, keep)
    return value if clipped is text else clipped


_decode_object = msgspec.json.Decoder(dict[str, object]).decode
