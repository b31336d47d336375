"""A real HTTP server that speaks OpenAI's chat API, cheap enough to hold thousands of requests.

    with ModelServer(delay=0.1, script=[error(503), reply("Sorry.")]) as model:
        ...  # OPENAI_BASE_URL=model.url
        model.requests  # every chat request's body

Each chat request takes the next entry of `script`, then `default`. An entry is a `Reply`, a text, or a
function from the request's body to either (or to None, for the valid narrative).

As a process of its own, it prints its URL and serves `GET {url}/stats`:

    python -m tests.support.model_server [--delay S] [--window N] [--tokens-per-minute N] [--fault-rate P]

`ModelProcess(delay=...)` starts and stops one.
"""

import argparse
import asyncio
import itertools
import json
import random
import resource
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from passdown.tokens import count_texts

NARRATIVE = """\
## Where things stand
- The work is under way and the latest request is being handled.

## Done
- The groundwork was looked over.

## Still open
- Finish the latest request and check the result.

## Decisions and lessons
- Small steps were preferred, since they are easier to check.
"""

_call_numbers = itertools.count(1)


@dataclass
class Reply:
    """A completion of `message`, or else `body` (bytes, or anything JSON) as it is."""

    message: dict | None = None
    finish_reason: str = "stop"
    usage: dict | None = None
    """Overrides the counted usage, field by field."""
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    delay: float | None = None
    """Instead of the server's."""
    hang_up: bool = False
    drip: bool = False
    """Its body is a space now and then, for ever."""


def reply(text=NARRATIVE, *, finish_reason="stop", usage=None, delay=None, **message):
    return Reply({"role": "assistant", "content": text, **message}, finish_reason, usage, delay=delay)


def tool_call(name, arguments=None, *, text=None, **more):
    function = {"name": name, "arguments": json.dumps(arguments or {})}
    call = {"id": f"call_{next(_call_numbers):04}", "type": "function", "function": function}
    return reply(text, finish_reason="tool_calls", tool_calls=[call], **more)


def error(status, message="Something went wrong.", *, headers=None, **fields):
    return Reply(status=status, body={"error": {"message": message, **fields}}, headers=headers or {})


def hang_up():
    return Reply(hang_up=True)


PASSING_FAULTS = (
    error(500),
    error(529, "Overloaded"),
    error(429, "Rate limit reached.", code="rate_limit_exceeded", headers={"retry-after-ms": "20"}),
    Reply(body=b"<html>Bad gateway</html>", headers={"content-type": "text/html"}),
    reply(""),
    hang_up(),
)


def texts_of(request):
    """Every text that a request shows the model."""
    texts = []
    for message in request["messages"]:
        content = message.get("content") or ""
        texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        texts += [call["function"]["arguments"] for call in message.get("tool_calls") or ()]
    return texts


class ModelServer:
    """Serves from a thread of this process. Its settings may be changed while it runs.

    `window` is enforced on input plus `max_tokens`. `listing` adds fields to the model's entry in
    `GET /models`, and `pages` maps other paths to their JSON. With `exact=False` tokens are estimated
    from the request's bytes, which is far cheaper. Clearing `gate` holds every reply until it is set.
    """

    def __init__(
        self,
        *,
        script=(),
        default=None,
        delay=0.0,
        window=None,
        tokens_per_minute=None,
        fault_rate=0.0,
        seed=0,
        listing=None,
        pages=None,
        record=True,
        exact=True,
        port=0,
    ):
        self.script, self.default, self.delay = deque(script), default, delay
        self.window, self.tokens_per_minute, self.fault_rate = window, tokens_per_minute, fault_rate
        self.listing, self.pages, self.record, self.exact = listing or {}, pages or {}, record, exact
        self.requests, self.headers, self.arrivals = [], [], []
        self.calls = self.answered = self.input_tokens = self.waiting = self.most_waiting = 0
        self.gate = threading.Event()
        self.gate.set()
        self._random = random.Random(seed)
        self._full_at = 0.0
        self._socket = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"

    @property
    def environment(self):
        return {"PASSDOWN_MODEL": "test-model", "OPENAI_BASE_URL": self.url}

    def stats(self):
        names = ("calls", "answered", "input_tokens", "waiting", "most_waiting")
        return {name: getattr(self, name) for name in names}

    def __enter__(self):
        self._stop = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    async def _serve(self):
        server = await asyncio.start_server(self._connection, sock=self._socket, backlog=4096, limit=2**20)
        while not self._stop.is_set():
            await asyncio.sleep(0.02)
        server.close()

    async def _connection(self, reader, writer):
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
                while response := await self._exchange(reader, writer):
                    writer.write(response)
                    await writer.drain()
        finally:
            writer.close()

    async def _exchange(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        data = await reader.readexactly(int(headers.get("content-length", 0)))
        path = first.split()[1].partition("?")[0]
        if not path.endswith("/chat/completions"):
            return _response(self._page(path))

        request = msgspec.json.decode(data)
        tokens = len(data) // 4
        if self.exact:
            tokens = sum(count_texts(texts_of(request))) + 4 * len(request["messages"])
        if self.record:
            self.requests.append(request)
            self.headers.append(headers)
            self.arrivals.append(time.monotonic())
        self.calls += 1
        answer = self._refusal(request, tokens) or self._next_reply(request)
        await self._hold(answer)
        if answer.drip:
            await _drip(writer, answer.status)
        if answer.message is None:
            return None if answer.hang_up else _response(answer)
        self.answered += 1
        self.input_tokens += tokens
        return _response(_completion(answer, request, tokens))

    async def _hold(self, answer):
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)
        if delay := (self.delay if answer.message else 0) if answer.delay is None else answer.delay:
            await asyncio.sleep(delay)
        while not self.gate.is_set():
            await asyncio.sleep(0.05)
        self.waiting -= 1

    def _page(self, path):
        models = {"object": "list", "data": [{"id": "test-model", "object": "model", **self.listing}]}
        page = {"/v1/models": models, "/v1/stats": self.stats(), **self.pages}.get(path)
        return page if isinstance(page, Reply) else Reply(body=page) if page else error(404, "Not found")

    def _refusal(self, request, tokens):
        asked = tokens + (request.get("max_tokens") or request.get("max_completion_tokens") or 0)
        if self.window and asked > self.window:
            text = f"This model's maximum context length is {self.window} tokens. You requested {asked}."
            return error(400, text, code="context_length_exceeded")
        if not (limit := self.tokens_per_minute):
            return None
        amounts = f"on tokens per min (TPM): Limit {limit}, Requested {asked}."
        if asked > limit:
            return error(429, f"Request too large for test-model {amounts}", code="rate_limit_exceeded")
        # A bucket that holds a minute's tokens and refills steadily.
        now = time.monotonic()
        full_at = max(self._full_at, now) + 60 * asked / limit
        if (wait := full_at - now - 60) > 0:
            headers = {"retry-after-ms": str(int(wait * 1000) + 1)}
            return error(429, f"Rate limit reached {amounts}", code="rate_limit_exceeded", headers=headers)
        self._full_at = full_at
        return None

    def _next_reply(self, request):
        if not self.script and self._random.random() < self.fault_rate:
            return self._random.choice(PASSING_FAULTS)
        entry = self.script.popleft() if self.script else self.default
        entry = entry(request) if callable(entry) else entry
        return entry if isinstance(entry, Reply) else reply(NARRATIVE if entry is None else entry)


async def _drip(writer, status):
    writer.write(f"HTTP/1.1 {status} Status\r\n\r\n".encode())
    while True:
        writer.write(b" ")
        await writer.drain()
        await asyncio.sleep(0.01)


def _completion(answer, request, tokens):
    written = len(answer.message.get("content") or "") // 4
    usage = {"prompt_tokens": tokens, "completion_tokens": written, "total_tokens": tokens + written}
    usage |= answer.usage or {}
    head = {"id": "chatcmpl-test", "created": 0, "model": request.get("model")}
    if not request.get("stream"):
        choice = {"index": 0, "message": answer.message, "finish_reason": answer.finish_reason}
        body = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        return Reply(body=body, headers=answer.headers)

    delta = dict(answer.message)
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": at, **call} for at, call in enumerate(calls)]
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": answer.finish_reason}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    stream = "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))
    return Reply(body=stream.encode(), headers={"content-type": "text/event-stream"})


def _response(answer):
    body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
    headers = {"content-type": "application/json", **answer.headers, "content-length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {answer.status} Status\r\n{head}\r\n".encode() + body


class ModelProcess:
    """The same server in its own process, so that it takes no CPU from the one being measured."""

    environment = ModelServer.environment

    def __init__(self, **options):
        self._flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]

    def __enter__(self):
        command = [sys.executable, "-m", "tests.support.model_server", *self._flags]
        self.process = subprocess.Popen(
            command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def stats(self):
        with urllib.request.urlopen(f"{self.url}/stats") as response:
            return json.load(response)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0.0)
    parser.add_argument("--window", type=int)
    parser.add_argument("--tokens-per-minute", type=int)
    parser.add_argument("--fault-rate", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 10_000), most_files))
    exact = bool(options.window or options.tokens_per_minute)
    with ModelServer(**vars(options), record=False, exact=exact) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
