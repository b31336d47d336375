"""Every refusal is `{"error": "one line"}` with a fitting status code."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from passdown.errors import (
    InputError,
    JobCancelledError,
    JobFailedError,
    JobStateError,
    JobTimeoutError,
    LimitError,
    PassdownError,
    StoreError,
    UnknownJobError,
)
from passdown_worker.api.responses import json_response

# The first match wins, so a class stands before its base.
_STATUS_CODES: list[tuple[type[PassdownError], int]] = [
    (UnknownJobError, 404),
    (LimitError, 413),
    (JobStateError, 409),
    (InputError, 422),
    (StoreError, 503),
    (JobFailedError, 409),
    (JobCancelledError, 409),
    (JobTimeoutError, 409),
]

_MEANINGS = {
    400: "The body is not JSON.",
    401: "The bearer token is missing or wrong.",
    404: "There is no such job, or it has no such part.",
    409: "The job's state does not allow it.",
    413: "The session is past a limit.",
    422: "The session or an option cannot be used.",
    503: "The store is unreachable or full. Try again.",
}


class Error(BaseModel):
    error: str


def refusal(status_code: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"error": message}, status_code, headers)


def documented(*status_codes: int) -> dict[int | str, dict[str, Any]]:
    """These refusals, as a route's `responses`."""
    content = {"application/json": {"schema": Error.model_json_schema()}}
    return {code: {"description": _MEANINGS[code], "content": content} for code in status_codes}


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(PassdownError)
    async def _ours(_: Request, error: PassdownError) -> Response:
        code = next((code for kind, code in _STATUS_CODES if isinstance(error, kind)), 500)
        return refusal(code, str(error), {"Retry-After": "1"} if code == 503 else None)

    @app.exception_handler(HTTPException)
    async def _http(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(405)
    async def _wrong_method(request: Request, _: HTTPException) -> Response:
        # The router would name only the methods of the first route with this path.
        methods = app.openapi()["paths"].get(getattr(request.scope.get("route"), "path", None), ["get"])
        allowed = ", ".join(methods).upper()
        return refusal(405, f"this path takes only {allowed}", {"Allow": allowed})

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, _describe(error.errors()))

    @app.exception_handler(ClientDisconnect)
    async def _gone(_: Request, __: ClientDisconnect) -> Response:
        return refusal(400, "the connection closed before the body ended")


def _describe(problems: Sequence[Any]) -> str:
    """Places and causes, without the values: those may be a whole session."""
    return "; ".join(f"{'.'.join(map(str, one['loc'])) or 'body'}: {one['msg']}" for one in problems[:5])
