"""The body of `POST /v1/jobs`."""

from typing import Any

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict, Field, ValidationError

from passdown import formats
from passdown.errors import InputError, LimitError
from passdown.formats.decoding import decode
from passdown.formats.limits import MAX_BYTES
from passdown.formats.names import SOURCES
from passdown.jobs.models import JobOptions
from passdown.messages import Session

_EXAMPLE: dict[str, Any] = {
    "messages": [
        {"role": "user", "content": "Move the retry logic out of src/client.py. Never edit the tests."},
        {"role": "assistant", "content": "It is now in src/retry.py."},
    ],
    "session_id": "chat-42",
}


class Submission(JobOptions):
    """A session and the options of its job."""

    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [_EXAMPLE]})

    messages: list[Any] | dict[str, Any] | str = Field(
        description="A list of messages, a whole request body, or the text of a session file, in any format."
    )
    system: list[Any] | str | None = Field(
        default=None, description="The system prompt, for APIs that keep it beside a list of `messages`."
    )
    tools: list[Any] | None = Field(
        default=None, description="Tool definitions, beside a list of `messages`."
    )
    format: str | None = Field(
        default=None,
        description="The format of `messages`, if it should not be detected.",
        json_schema_extra={"enum": [*SOURCES, None]},
    )

    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in JobOptions.model_fields}

    def session(self) -> Session:
        beside = {name: value for name, value in [("system", self.system), ("tools", self.tools)] if value}
        if beside:
            if not isinstance(self.messages, list):
                raise InputError(f"{' and '.join(beside)} can only be given beside a list of messages")
            return formats.read({"messages": self.messages, **beside}, self.format)
        if isinstance(self.messages, str):
            try:
                return formats.parse(self.messages.encode(errors="replace"), self.format)
            except InputError as error:
                raise type(error)(f"messages, read as the text of a session file: {error}") from None
        return formats.read(self.messages, self.format)


async def read_body(request: Request) -> bytes:
    """The body, refused on its declared length, or else as soon as it has run past the limit."""
    too_large = LimitError(f"the request body is over the limit of {MAX_BYTES >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_BYTES:
            raise too_large
    return b"".join(chunks)


def decode_submission(body: bytes) -> tuple[Session, dict[str, Any]]:
    try:
        (fields, *more), _ = decode(body)
    except LimitError:
        raise
    except InputError as error:
        raise HTTPException(400, f"the request body: {error}") from None
    if more or not isinstance(fields, dict):
        raise InputError('the request body must be one object: {"messages": ...}')
    try:
        submission = Submission.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    return submission.session(), submission.options()
