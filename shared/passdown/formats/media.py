"""Attachments, as URLs and media types spell them."""

import base64
import mimetypes
from typing import Literal, TypeAlias
from urllib.parse import unquote_to_bytes

from passdown.messages import Media

Kind: TypeAlias = Literal["image", "audio", "video", "document"]

PDF = "application/pdf"
WEB_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")

_KINDS: dict[str, Kind] = {"image": "image", "audio": "audio", "video": "video"}


def kind_of(media_type: str) -> Kind:
    return _KINDS.get(media_type.partition("/")[0], "document")


def from_url(kind: Kind, url: str, *, name: str = "", detail: str = "") -> Media:
    if not url.startswith("data:"):
        return Media(kind, url=url, name=name, detail=detail)
    header, _, data = url.removeprefix("data:").partition(",")
    if not header.endswith(";base64"):
        data = base64.b64encode(unquote_to_bytes(data)).decode()
    media_type = header.partition(";")[0].replace("image/jpg", "image/jpeg")
    return Media(kind, media_type, data, name=name, detail=detail)


def from_file_data(data: str, name: str) -> Media:
    """OpenAI's `file_data`: a `data:` URL, or the bare base64 of a PDF."""
    if data.startswith("data:"):
        return from_url("document", data, name=name)
    return Media("document", PDF, data, name=name)


def to_url(media: Media) -> str:
    return f"data:{media.media_type};base64,{media.data}" if media.data else media.url


def is_on_web(media: Media) -> bool:
    return media.url.startswith(("https://", "http://"))


def is_web_image(media: Media) -> bool:
    """An image that every API taking URLs can take."""
    return media.kind == "image" and (media.media_type in WEB_IMAGES if media.data else is_on_web(media))


def is_inline_pdf(media: Media) -> bool:
    return bool(media.data) and media.media_type == PDF


def type_of(media: Media) -> str:
    """The media type, which an address only suggests."""
    return media.media_type or mimetypes.guess_type(media.url.partition("?")[0])[0] or ""
