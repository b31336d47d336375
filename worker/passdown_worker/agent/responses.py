"""Reading what a server sent back: a completion worth checking, or a fault."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import msgspec

from passdown.handoff.markdown import one_line
from passdown.handoff.redaction import redact
from passdown_worker.agent.faults import Fault, Remedy, classify
from passdown_worker.agent.request import Request, system_tokens

_ECHOES = ("input", "failed_generation", "flagged_input")
"""Fields that repeat our request, whose words must not be taken for the server's."""
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|h|m|s|$)")
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3_600}
_RETRY_HINT = re.compile(r"(?:retry|try again) in ([\d.hms]+)", re.I)
_THINKING = re.compile(
    # A chat template may have opened it. Names that a narrative could mention must open the reply.
    r".*?(?<!`)(?:</(?:\w+:)?think(?:ing)?>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>)"
    r"|\s*<(thoughts?|reasoning|analysis|scratchpad)>.*?</\1>"
    r"|\s*(?:<(?:think(?:ing)?|thoughts?|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>analysis).*",
    re.S,
)
_CALL_MARKUP = re.compile(r"\s*(?:<[^>\n]{0,20}(?:tool.?call|function)|\[TOOL_CALLS\])")


class _Details(msgspec.Struct):
    cached_tokens: int | None = None


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None

    @property
    def read(self) -> int:
        """The input tokens. Some gateways leave the cached ones out of `prompt_tokens`."""
        cached = (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        if self.prompt_tokens_details:
            cached = max(cached, self.prompt_tokens_details.cached_tokens or 0)
        prompt = self.prompt_tokens or 0
        return prompt + cached if cached > prompt else prompt


class _Chunk(msgspec.Struct):
    type: Any = "text"
    text: Any = None


class _Message(msgspec.Struct):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None
    tool_calls: Any = None
    function_call: Any = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    error: Any = None

    @property
    def choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()


def parse_completion(body: bytes) -> Completion:
    try:
        completion = msgspec.convert(_json(body), Completion, strict=False)
    except (ValueError, RecursionError):
        raise Fault(Remedy.WAIT, f"the reply is not a chat completion: {_error_text(body)}") from None
    if error := completion.error or completion.choice.error:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        raise http_fault(
            int(code) if re.fullmatch(r"[45]\d\d", code) else 502, msgspec.json.encode(error), {}
        )
    if not completion.choices:
        raise Fault(Remedy.WAIT, "the reply was empty: it has no choices")
    return completion


def http_fault(status: int, body: bytes, headers: Mapping[str, str]) -> Fault:
    text = _error_text(body)
    return classify(status, text, _asked_wait(headers, text))


def answer(completion: Completion, request: Request) -> tuple[str, bool]:
    """The model's text without its reasoning, and whether it was cut off."""
    choice = completion.choice
    message, usage = choice.message or _Message(), completion.usage or Usage()
    if message.refusal or choice.finish_reason == "content_filter":
        raise Fault(Remedy.STOP, f"the model refused: {_shown(message.refusal or 'content_filter')}")

    content = message.content or ""
    if isinstance(content, list):
        said = (chunk.text for chunk in content if chunk.type in ("text", "output_text"))
        content = "".join(text for text in said if isinstance(text, str))
    thinking = _THINKING.match(content)
    text = content[thinking.end() if thinking else 0 :].strip()
    if message.tool_calls or message.function_call or _CALL_MARKUP.match(text):
        raise Fault(Remedy.FLATTEN, "the model answered with a tool call")

    cut_off = choice.finish_reason in ("length", "max_tokens", "model_length")
    if (
        cut_off
        and not content
        and usage.completion_tokens == 0
        and request.input_tokens > request.output_limit
    ):
        raise Fault(Remedy.SHRINK, "the reply was cut off before its first token: the window is full")
    # So few characters cannot have used up the limit, so reasoning did.
    if cut_off and len(text) < request.output_limit:
        raise Fault(
            Remedy.RAISE_OUTPUT, f"the reply was cut off at {request.output_limit} tokens, unfinished"
        )
    if not text or choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
        raise Fault(Remedy.WAIT, "the server broke off the reply" if text else "the reply was empty")
    _check_all_was_read(usage.read, request)
    return text, cut_off


def _check_all_was_read(read: int, request: Request) -> None:
    sent = request.input_tokens
    stops_at_a_window = read < 0.95 * sent and -read % 1_024 <= 4
    if not read or (read >= 0.6 * sent and not stops_at_a_window):
        return
    message = f"the server silently truncated the request: it read {read} of about {sent} tokens"
    if request.profile.shape == "tool-round":
        raise Fault(Remedy.FLATTEN, message)
    # A model that saw less than this could not know the headings, which are checked: the count is wrong.
    if read > system_tokens() // 2:
        raise Fault(Remedy.SHRINK, message, limit=read)


def _json(body: bytes) -> Any:
    """A model can stop within a character, which leaves half a surrogate pair."""
    text = json.dumps(json.loads(body.decode(errors="replace")), ensure_ascii=False)
    return json.loads(text.encode(errors="replace"))


def _error_text(body: bytes) -> str:
    try:
        return _shown("; ".join(dict.fromkeys(_strings(_json(body)))))
    except (ValueError, RecursionError):
        return _shown(body.decode(errors="replace"))


def _shown(text: str) -> str:
    return one_line(redact(text), 1_500) or "(no text)"


def _strings(value: Any) -> Iterator[str]:
    """Errors come as an object, a list or a string, and gateways nest one in another."""
    if isinstance(value, dict):
        if "n_ctx" in value:
            yield f"n_ctx {value['n_ctx']}"
        value = [item for key, item in value.items() if key not in _ECHOES]
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str) and value:
        yield value


def _asked_wait(headers: Mapping[str, str], text: str) -> float:
    if milliseconds := _duration(headers.get("retry-after-ms", "")):
        return milliseconds / 1_000
    if after := headers.get("retry-after"):
        date = parsedate_tz(after)
        return max(mktime_tz(date) - time.time(), 0.0) if date and date[0] <= 9_999 else _duration(after)
    if hint := _RETRY_HINT.search(text):
        return _duration(hint[1].rstrip("."))
    spent = [kind for kind in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{kind}") == "0"]
    return max((_duration(headers.get(f"x-ratelimit-reset-{kind}", "")) for kind in spent), default=0.0)


def _duration(text: str) -> float:
    """The seconds in `20ms`, `6m0s` or `1.5`."""
    if text.startswith("-"):
        return 0.0
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION.findall(text[:40]))
