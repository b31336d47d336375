"""The caller's objects as plain dictionaries, lists and well-formed text, within the limits."""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

from passdown.errors import LimitError
from passdown.formats.limits import CONTAINERS, MAX_DEPTH, TOO_DEEP, check_size, is_too_deep, levels

_pack = msgspec.msgpack.Encoder().encode
# JSON, unlike MessagePack, has room for an integer of any size.
_encode_anything = msgspec.json.Encoder(enc_hook=lambda _: None).encode


def as_plain(value: Any) -> Any:
    """`value` itself where it is plain already."""
    if (size := _packed_size(value)) is not None:
        check_size(size)
        if _is_built_in(value):
            return value
    value = _converted(value, MAX_DEPTH)
    check_size(_packed_size(value) or len(_encode_anything(value)))
    if is_too_deep(value):
        raise LimitError(TOO_DEEP)
    return value


def _is_built_in(value: Any) -> bool:
    """Dataclasses, enums and subclasses of `dict` can be packed, but not read."""
    for depth, level in enumerate(levels(value)):
        if depth == MAX_DEPTH:
            raise LimitError(TOO_DEEP)
        if not CONTAINERS.issuperset(map(type, level)):
            return False
    return True


def _packed_size(value: Any) -> int | None:
    """Packing finds any object or broken text at nearly the speed of a copy."""
    try:
        return len(_pack(value))
    except RecursionError:
        raise LimitError(TOO_DEEP) from None
    except (TypeError, UnicodeEncodeError, OverflowError):
        return None


def _converted(value: Any, room: int) -> Any:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return _well_formed(value)
    if value is None or isinstance(value, int | float | bytes):
        return value
    if not room:
        raise LimitError(TOO_DEEP)
    if isinstance(value, list | tuple):
        return [_converted(item, room - 1) for item in value]
    if hasattr(value, "model_dump"):
        value = value.model_dump(by_alias=True, exclude_none=True, warnings=False)
        if _packed_size(value) and _is_built_in(value):
            return value
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_well_formed(str(key)): _converted(item, room - 1) for key, item in value.items()}
    return value


def _well_formed(text: str) -> str:
    """Half a surrogate pair, as left by a cut in JavaScript, cannot be encoded, counted or sent."""
    if type(text) is str and text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
