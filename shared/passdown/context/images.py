"""An image attached to a message, and the ways to make one."""

from __future__ import annotations

import base64
import binascii
import io
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from passdown.errors import InputError, LimitError
from passdown.formats.limits import MAX_BYTES

_DETAILS = ("auto", "low", "high", "original")
_DATA_URL = re.compile(r"data:[^,]*,")
_IMAGE_TYPE = re.compile(r"image/[\w.+-]+", re.ASCII)
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}


@dataclass(frozen=True, slots=True)
class ImageContent:
    url: str = ""
    """An address, or a `data:` URL."""
    detail: str = "auto"
    type: str = "image"

    def __post_init__(self) -> None:
        if self.detail not in _DETAILS:
            raise InputError(f"an image's detail is one of {', '.join(_DETAILS)}, not {self.detail!r}")

    @classmethod
    def from_url(cls, url: str, detail: str = "auto") -> ImageContent:
        """Refer to an image on the web. Nothing is fetched."""
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(f"not an http(s) URL: {url[:40]!r}")
        return cls(url, detail)

    @classmethod
    def from_data_url(cls, data_url: str, detail: str = "auto") -> ImageContent:
        if not _DATA_URL.match(data_url):
            raise InputError(f"not a data: URL: {data_url[:40]!r}")
        return cls(data_url, detail)

    @classmethod
    def from_base64(cls, data: str, mime_type: str, detail: str = "auto") -> ImageContent:
        try:
            decoded = binascii.a2b_base64("".join(data.split()), strict_mode=True)
        except ValueError as error:
            raise InputError(f"the image is not base64: {error}") from error
        return cls.from_bytes(decoded, mime_type, detail)

    @classmethod
    def from_bytes(
        cls, data: bytes | bytearray | memoryview, mime_type: str, detail: str = "auto"
    ) -> ImageContent:
        if not _IMAGE_TYPE.fullmatch(mime_type):
            raise InputError(f"not an image's MIME type: {mime_type[:40]!r}")
        if not data:
            raise InputError("the image is empty")
        return cls(f"data:{mime_type};base64,{base64.b64encode(data).decode()}", detail)

    @classmethod
    def from_file(cls, path: str | PathLike[str], detail: str = "auto") -> ImageContent:
        """Inline a PNG, JPEG, GIF or WebP file. Its content decides the type, not its name."""
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise LimitError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB a session")
        return cls.from_bytes(data, _mime_type(data, str(path)), detail)

    @classmethod
    def from_frame(
        cls, frame: Any, detail: str = "auto", *, quality: int = 85, max_side: int | None = None
    ) -> ImageContent:
        """Inline a captured frame.

        An encoded one (bytes, or anything with `data` and `mime_type`) is used as it is, unless it must
        fit `max_side` pixels. Raw pixels (a Pillow image, an array, or anything with `data`, `width` and
        `height`) become a JPEG of this `quality`.
        """
        encoded = _encoded(frame)
        if encoded and max_side is None:
            return cls.from_bytes(*encoded, detail)
        return cls.from_bytes(
            _jpeg(encoded[0] if encoded else frame, quality, max_side), "image/jpeg", detail
        )


def _mime_type(data: bytes, place: str) -> str:
    for mime_type, signature in _SIGNATURES.items():
        if signature.match(data):
            return mime_type
    raise InputError(f"{place} is not a PNG, JPEG, GIF or WebP image")


def _field(frame: Any, name: str) -> Any:
    return frame.get(name) if isinstance(frame, dict) else getattr(frame, name, None)


def _encoded(frame: Any) -> tuple[bytes, str] | None:
    """The bytes and type of a frame that is an image file already."""
    data = frame if isinstance(frame, bytes | bytearray | memoryview) else _field(frame, "data")
    if data is None or hasattr(frame, "__array_interface__"):
        return None
    mime_type = _field(frame, "mime_type") or _field(frame, "mimeType")
    if not mime_type and _field(frame, "width"):
        return None
    return bytes(data), mime_type or _mime_type(bytes(data), "the frame")


def _jpeg(frame: Any, quality: int, max_side: int | None) -> bytes:
    try:
        from PIL import Image
    except ImportError as error:
        raise ImportError("encoding a frame needs Pillow: install passdown[images]") from error

    if isinstance(frame, Image.Image):
        image = frame
    elif isinstance(frame, bytes):
        image = Image.open(io.BytesIO(frame))
    elif hasattr(frame, "__array_interface__"):
        image = Image.fromarray(frame)
    else:
        image = Image.frombytes(*_pixels(frame))
    image = image.convert("RGB")
    if max_side is not None:
        image.thumbnail((max_side, max_side))
    output = io.BytesIO()
    image.save(output, "JPEG", quality=quality)
    return output.getvalue()


def _pixels(frame: Any) -> tuple[str, tuple[int, int], bytes]:
    data, width, height = (_field(frame, name) for name in ("data", "width", "height"))
    if data is None or not width or not height:
        raise InputError("a frame needs `data`, with either a `mime_type` or a `width` and a `height`")
    pixels, area = bytes(data), width * height
    mode = {area: "L", 3 * area: "RGB", 4 * area: "RGBA"}.get(len(pixels))
    if mode is None:
        raise InputError(f"{len(pixels)} bytes are not {width}x{height} grey, RGB or RGBA pixels")
    return mode, (width, height), pixels
