"""The connection to an OpenAI-compatible server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import msgspec
import openai

from passdown.handoff.redaction import MARK
from passdown_worker.agent.faults import Fault, Remedy
from passdown_worker.agent.request import Request
from passdown_worker.agent.responses import Completion, http_fault, parse_completion
from passdown_worker.agent.settings import MIN_WINDOW, OPENAI_URL, ModelSettings

_CONNECT_SECONDS = 10
_LISTING_SECONDS = 3
_MOST_IDLE = 256
_WINDOW_FIELDS = (
    "loaded_context_length",
    "n_ctx",
    "max_model_len",
    "context_length",
    "context_window",
    "max_input_tokens",
    "input_token_limit",
    "max_context_length",
)
_OWN_LISTINGS = ("/api/ps", "/api/v0/models")
"""Where Ollama and LM Studio give the window that a model was loaded with."""


def _set_deadline(request: httpx2.Request) -> None:
    request.extensions["deadline"] = time.monotonic() + request.extensions["timeout"]["read"]


class _TimelyBody(httpx2.SyncByteStream):
    """A timeout starts again with every byte, and gateways send spaces to keep a connection open."""

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self._body, self._deadline = response.stream, response.request.extensions["deadline"]
        response.stream = self

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._body:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply began, but did not end in time")
            yield chunk

    def close(self) -> None:
        self._body.close()


_HOOKS: dict[str, list[Any]] = {"request": [_set_deadline], "response": [_TimelyBody]}


class Provider:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._key = settings.api_key.get_secret_value() if settings.api_key else ""
        self._url = httpx2.URL(settings.base_url)
        self._tls = httpx2.create_ssl_context()
        self._idle: list[openai.OpenAI] = []

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        """A client to oneself. A shared one scans all its connections on every request, under one lock."""
        try:
            client = self._idle.pop()
        except IndexError:
            # A redirect would send the transcript somewhere that nobody chose.
            http = openai.DefaultHttpxClient(verify=self._tls, follow_redirects=False, event_hooks=_HOOKS)
            client = openai.OpenAI(
                base_url=self._url, api_key=self._key or "none", max_retries=0, http_client=http
            )
        try:
            yield client
        finally:
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(client)
            else:
                client.close()

    def complete(self, request: Request, timeout: float) -> Completion:
        """Send one request, once. Bytes go in and out, as the SDK's typed layer costs more than the call."""
        body, length = self._body(request)
        limits = httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        try:
            with self._client() as client:
                response = client.post(
                    "/chat/completions",
                    cast_to=httpx2.Response,
                    content=body,
                    options={"timeout": limits, "headers": {"Content-Length": str(length)}},
                )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            cause = f"{type(error.__cause__).__name__}: {error.__cause__}"
            raise Fault(Remedy.WAIT, f"no answer from {self._url.netloc.decode()} ({cause})") from error
        # Servers quote the key that they reject, and it need not look like a secret.
        content = response.content
        if len(self._key) >= 8:
            content = content.replace(self._key.encode(), MARK.encode())
        if not response.is_success:
            raise http_fault(response.status_code, content, response.headers)
        return parse_completion(content)

    def _body(self, request: Request) -> tuple[Iterator[bytes], int]:
        """As an iterator, which lets go of the bytes once they are sent."""
        limit = {request.profile.limit_field: request.output_limit}
        body = msgspec.json.encode({"model": self._settings.model, "messages": request.messages(), **limit})
        return iter([body]), len(body)

    def stated_window(self) -> int | None:
        """The model's window, if the server lists it."""
        urls = ["/models"]
        if self._url.path.rstrip("/") == "/v1" and self._settings.base_url != OPENAI_URL:
            urls += [str(self._url.copy_with(path=path)) for path in _OWN_LISTINGS]
        return next((max(window, MIN_WINDOW) for url in urls for window in self._listed_windows(url)), None)

    def _listed_windows(self, url: str) -> Iterator[int]:
        try:
            with self._client() as client:
                response = client.get(url, cast_to=httpx2.Response, options={"timeout": _LISTING_SECONDS})
            listing = msgspec.json.decode(response.content, type=_Listing)
        except (openai.APIError, msgspec.DecodeError, UnicodeDecodeError):
            return
        names = (self._settings.model, f"{self._settings.model}:latest")
        for entry in listing.data or listing.models:
            # llama.cpp serves its one model under any name.
            meta = entry["meta"] if isinstance(entry.get("meta"), dict) else {}
            if entry.get("id", entry.get("name")) in names or (meta and len(listing.data) == 1):
                windows = map((entry | meta).get, _WINDOW_FIELDS)
                yield from (window for window in windows if isinstance(window, int) and window > 0)


class _Listing(msgspec.Struct):
    data: list[dict[str, Any]] = []
    models: list[dict[str, Any]] = []
