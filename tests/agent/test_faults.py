"""Each way that servers are known to fail, sent by a real HTTP server."""

import json
import time
from email.utils import formatdate

import pytest

from passdown.tokens import count_text
from passdown_worker.agent.run import RetryLater
from tests.support.model_server import NARRATIVE, Reply, error, hang_up, reply, tool_call
from tests.support.narrating import (
    WRITTEN,
    has_tool_round,
    long_talk,
    narrate,
    pipeline_for,
    run_job,
    sent,
)


def table(**rows):
    return pytest.mark.parametrize("fault", rows.values(), ids=rows)


def inside_a_200(code, message):
    return Reply(body={"error": {"code": code, "message": message}})


def is_written(outcome):
    return outcome.failure is None and not outcome.handoff.facts_only and WRITTEN in outcome.handoff.document


@table(
    rate_limit=error(429, "Rate limit reached for requests", code="rate_limit_exceeded"),
    slow_down=error(429, "Too fast.", code="slow_down"),
    gemini_quota=Reply(
        status=429, body=[{"error": {"message": "You exceeded your current quota. Please retry in 0.01s."}}]
    ),
    bedrock_throttling=error(400, "Too many tokens, please wait before trying again"),
    request_timeout=error(408),
    conflict=error(409),
    internal=error(500),
    html_gateway=Reply(status=502, body=b"<html>Bad gateway</html>"),
    overloaded=error(529, "Overloaded"),
    inner_error=inside_a_200(502, "Upstream is down"),
    inner_rate_limit=inside_a_200(429, "Busy"),
    finished_in_error=reply(finish_reason="error"),
    no_choices=Reply(body={"choices": []}),
    null_choices=Reply(body={"choices": None}),
    empty_content=reply(""),
    only_reasoning=reply(None, reasoning_content=NARRATIVE),
    unclosed_thinking=reply(f"<think>{NARRATIVE}"),
    html_with_200=Reply(body=b"<html>Sign in</html>", headers={"content-type": "text/html"}),
    blank_body=Reply(body=b""),
    not_utf8=Reply(body=b"\xff\xfe"),
    wrong_types=Reply(body={"choices": [{"message": 7}]}),
    unasked_stream=Reply(body=b'data: {"choices": []}\n\n', headers={"content-type": "text/event-stream"}),
    dropped_connection=hang_up(),
)
def test_a_passing_fault_is_retried_unchanged(server, fault):
    server.script += [fault, fault]
    outcome = narrate(server)
    assert is_written(outcome)
    assert outcome.report.attempts == server.calls == 3
    assert all(map(has_tool_round, server.requests))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(429, "You exceeded your current quota", type="insufficient_quota"), "insufficient_quota"),
        (error(429, "No credit", code="credit_balance_exhausted"), "credit_balance_exhausted"),
        (error(429, "Over", code="project_spend_limit_exceeded"), "spend_limit"),
        (error(429, "Quota exceeded, limit: 0. Please retry in 20.04s."), "limit: 0"),
        (error(402, "Payment required"), "HTTP 402"),
        (error(401, "Incorrect key"), "HTTP 401"),
        (error(403, "Forbidden"), "HTTP 403"),
        (error(404, "No such model"), "No such model"),
        (error(400, "API key not valid."), "API key"),
        (error(400, "Filtered", innererror={"code": "ResponsibleAIPolicyViolation"}), "ResponsibleAI"),
        (inside_a_200(402, "Out of funds"), "Out of funds"),
        (reply(finish_reason="content_filter"), "content_filter"),
        (reply(None, refusal="I will not."), "I will not."),
        (Reply(status=307, body=b"", headers={"location": "/other/chat/completions"}), "HTTP 307"),
    ],
)
def test_a_lasting_fault_degrades_at_once_with_its_true_cause(server, fault, cause):
    server.default = fault
    outcome = narrate(server)
    assert server.calls == 1
    assert outcome.handoff.degraded and "Degraded" in outcome.handoff.document
    assert cause in outcome.failure.error


@table(
    gemini=error(400, "Function call is missing a thought_signature in functionCall parts"),
    bedrock=error(
        400, "The toolConfig field must be defined when using toolUse and toolResult content blocks."
    ),
    undeclared_tool=error(400, "This provider needs `tools` for tool calls"),
    deepseek=error(400, "The `reasoning_content` in the thinking mode must be passed back to the API"),
    kimi=error(400, "thinking is enabled but reasoning_content is missing in assistant tool call message"),
    gemma=error(422, "Conversation roles must alternate user/assistant/user/assistant/"),
    gemma_as_500=error(500, "Conversation roles must alternate user/assistant/user/assistant/"),
    groq=error(400, "Tool choice is none, but model called a tool", code="tool_use_failed"),
    echoes_the_request=Reply(
        status=422, body={"detail": [{"msg": "Bad role", "input": "insufficient_quota"}]}
    ),
    round_dropped=reply(usage={"prompt_tokens": 300}),
    answers_with_a_call=tool_call("readFile", {"path": "more.md"}),
    answers_with_markup=reply("<｜｜DSML｜｜tool_calls>readFile"),
)
def test_a_server_that_cannot_take_the_tool_round_gets_one_message_from_then_on(server, fault):
    server.default = lambda request: fault if has_tool_round(request) else None
    pipeline = pipeline_for(server)
    assert is_written(run_job(pipeline)) and is_written(run_job(pipeline))
    assert list(map(has_tool_round, server.requests)) == [True, False, False]
    assert [message["role"] for message in server.requests[1]["messages"]] == ["system", "user"]
    assert "Never touch the ledger schema." in sent(server.requests[1])


def test_a_fallback_that_did_not_help_is_not_remembered(server):
    server.script += [error(400, "Bad"), error(400, "Still bad")]
    pipeline = pipeline_for(server)
    assert "Still bad" in run_job(pipeline).failure.error
    assert is_written(run_job(pipeline))
    assert list(map(has_tool_round, server.requests)) == [True, False, True]


def test_the_first_request_holds_nothing_that_a_provider_rejects(server):
    narrate(server)
    (request,) = server.requests
    assert request.keys() == {"model", "messages", "max_tokens"}
    roles = [message["role"] for message in request["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    call_id = request["messages"][3]["tool_call_id"]
    assert len(call_id) == 9 and call_id.isalnum()


WINDOW = 6_000


def size(request):
    return count_text(sent(request)) + request["max_tokens"]


def overflow(message, status=400, **fields):
    return error(status, message.replace("{L}", str(WINDOW)).replace("{N}", "9876"), **fields)


STATES_ITS_WINDOW = {
    "openai": overflow(
        "This model's maximum context length is {L} tokens. However, your messages resulted in {N}"
    ),
    "openai_newer": overflow("Input tokens exceed the configured limit of {L} tokens"),
    "anthropic": overflow("prompt is too long: {N} tokens > {L} maximum"),
    "anthropic_output": overflow("input length and `max_tokens` exceed context limit: {N} + 1700 > {L}"),
    "gemini": overflow("The input token count ({N}) exceeds the maximum number of tokens allowed ({L})"),
    "gemini_bare": overflow("The input token count exceeds the maximum number of tokens allowed {L}."),
    "vllm": overflow(
        "maximum context length is {L} tokens. However, your prompt contains at least 4301 input"
    ),
    "llama_cpp": overflow("request ({N} tokens) exceeds the available context size ({L} tokens)"),
    "llama_cpp_500": overflow(
        "too big", 500, type="exceed_context_size_error", n_prompt_tokens=9876, n_ctx=WINDOW
    ),
    "sglang": overflow("The input ({N} tokens) is longer than the model's context length ({L} tokens)"),
    "sglang_total": overflow(
        "Requested token count exceeds the model's maximum context length of {L} tokens"
    ),
    "openrouter": overflow(
        "This endpoint's maximum context length is {L} tokens. You requested about {N}", 502
    ),
    "openrouter_200": inside_a_200(400, f"This endpoint's maximum context length is {WINDOW} tokens."),
    "deepseek": overflow(
        "maximum context length is {L} tokens. However, you requested {N} tokens (8176 in the"
    ),
    "xai": Reply(
        status=400, body={"error": f"This model's maximum prompt length is {WINDOW} but it has 9876"}
    ),
    "mistral": overflow("Prompt contains {N} tokens, too large for model with {L} maximum context length"),
    "lm_studio": overflow("the model is loaded with context length of only {L} tokens"),
    "lm_studio_keep": overflow("n_keep ({N}) >= n_ctx ({L})"),
    "per_minute": overflow("Request too large for m on tokens per min (TPM): Limit {L}, Requested {N}", 429),
    "groq_per_minute": overflow(
        "Request too large for m on tokens per minute (TPM): Limit {L}, Requested {N}",
        413,
        code="rate_limit_exceeded",
    ),
}


@table(**STATES_ITS_WINDOW)
def test_a_window_stated_in_an_error_is_used_and_remembered(server, fault):
    server.default = lambda request: fault if size(request) > WINDOW else None
    pipeline = pipeline_for(server)
    assert is_written(run_job(pipeline, long_talk(200))) and is_written(run_job(pipeline, long_talk(200)))
    sizes = list(map(size, server.requests))
    assert sizes[0] > WINDOW >= max(sizes[1:]) > 0.8 * WINDOW


@table(
    openai=overflow("Your input exceeds the context window of this model"),
    only_a_code=overflow("No.", code="context_length_exceeded"),
    bytes=overflow("Too many bytes", 413, type="request_too_large"),
    proxy=Reply(status=413, body=b"<html>Entity</html>"),
    bedrock=overflow("Input is too long for requested model"),
    groq=overflow("Please reduce the length of the messages or completion."),
    lm_studio=overflow("The number of tokens to keep is greater than the context length"),
    ollama=overflow("the prompt is longer than the context length"),
    no_output=reply("", finish_reason="length", usage={"completion_tokens": 0}),
    counts_more_than_we_do=overflow("maximum context length is 7500 tokens"),
)
def test_a_window_that_is_not_stated_is_found_by_shrinking(server, fault):
    server.default = lambda request: fault if size(request) > WINDOW else None
    assert is_written(narrate(server, long_talk(150)))
    assert "Question 00149" in "".join(
        sent(request) for request in server.requests if size(request) <= WINDOW
    )


def test_an_overflow_that_never_ends_degrades(server):
    server.default = overflow("Input is too long for requested model")
    assert "too long" in narrate(server, long_talk(40)).failure.error


@pytest.mark.parametrize(("kept", "turns"), [(4_000, 150), (8_192, 90)], ids=["by_half", "at_a_round_size"])
def test_silent_truncation_is_seen_in_the_usage_and_its_reply_is_not_used(server, kept, turns):
    def truncating(request):
        cut = count_text(sent(request)) > kept
        return reply(NARRATIVE.replace("Small", "Blind"), usage={"prompt_tokens": kept}) if cut else None

    server.default = truncating
    assert is_written(narrate(server, long_talk(turns)))
    read_whole = "".join(text for text in map(sent, server.requests) if count_text(text) <= kept)
    assert all(f"Answer {n:05}" in read_whole for n in range(turns))
    assert "Blind" not in read_whole


@table(
    no_usage=Reply(body={"choices": [{"message": {"content": NARRATIVE}}]}),
    zero=reply(usage={"prompt_tokens": 0}),
    cached_apart=reply(usage={"prompt_tokens": 3, "cache_read_input_tokens": 600}),
    content_in_parts=reply([{"type": "thinking", "thinking": []}, {"type": "text", "text": NARRATIVE}]),
    thinking=reply(f"<think>## Done\n- A musing.</think>\n{NARRATIVE}"),
    thought=reply(f"<thought>\n## Done\n- A musing.</thought>{NARRATIVE}"),
    thinking_in_brackets=reply(f"[THINK]\n## Done\n- A musing.[/THINK]{NARRATIVE}"),
    channels=reply(f"<|channel|>analysis\n## Done\n- A musing.<|channel|>final<|message|>{NARRATIVE}"),
    reasoning_part=reply([{"type": "reasoning", "text": "## Done\n- A musing.\n"}, {"text": NARRATIVE}]),
    thinking_never_opened=reply(f"## Done\n- A musing.</think>\n{NARRATIVE}"),
    separate_reasoning=reply(reasoning_content="A musing."),
)
def test_an_unusual_but_good_reply_is_taken(server, fault):
    server.default = fault
    outcome = narrate(server)
    assert is_written(outcome) and server.calls == 1
    assert "musing" not in outcome.handoff.document


def test_a_count_too_low_to_be_true_costs_one_request_and_no_handoff(server):
    server.default = reply(usage={"prompt_tokens": 1})
    assert is_written(narrate(server))
    assert list(map(has_tool_round, server.requests)) == [True, False]


@pytest.mark.parametrize(
    ("listing", "pages"),
    [
        ({"max_model_len": WINDOW}, {}),
        ({"context_length": WINDOW}, {}),
        ({"context_window": WINDOW}, {}),
        ({"max_context_length": WINDOW}, {}),
        ({"max_input_tokens": WINDOW}, {}),
        ({"input_token_limit": WINDOW}, {}),
        ({"id": "weights.gguf", "meta": {"n_ctx_train": 131_072, "n_ctx": WINDOW}}, {}),
        ({}, {"/api/ps": {"models": [{"name": "test-model:latest", "context_length": WINDOW}]}}),
        (
            {},
            {
                "/api/v0/models": {
                    "data": [
                        {"id": "other", "loaded_context_length": 99_000},
                        {"id": "test-model", "max_context_length": 99_000, "loaded_context_length": WINDOW},
                    ]
                }
            },
        ),
    ],
)
def test_a_listed_window_is_never_exceeded(server, listing, pages):
    server.listing, server.pages, server.window = listing, pages, WINDOW
    assert is_written(narrate(server, long_talk(100)))
    assert server.calls == server.answered > 1


@table(missing=error(404), html=Reply(body=b"<html>"), odd=Reply(body={"data": 7}), failing=error(500))
def test_a_server_with_no_listing_still_works(server, fault):
    server.pages = {"/v1/models": fault}
    assert is_written(narrate(server))


def test_a_window_in_the_settings_wins_over_the_listing(server):
    server.listing, server.window = {"max_model_len": 99_000}, WINDOW
    assert is_written(run_job(pipeline_for(server, model_window=WINDOW), long_talk(100)))
    assert server.calls == server.answered


def test_the_newer_name_of_the_output_limit_is_used_once_asked_for(server):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.default = lambda request: refusal if "max_tokens" in request else None
    pipeline = pipeline_for(server)
    assert is_written(run_job(pipeline)) and is_written(run_job(pipeline))
    assert ["max_completion_tokens" in request for request in server.requests] == [False, True, True]
    assert has_tool_round(server.requests[-1])


def test_a_model_that_spends_its_output_on_reasoning_is_given_more_up_to_its_cap(server):
    def reasoning(request):
        if request["max_tokens"] > 8_192:
            return error(400, "max_tokens is too large. This model supports at most 8192 completion tokens")
        spent = reply("", finish_reason="length", usage={"completion_tokens": request["max_tokens"]})
        return spent if request["max_tokens"] < 5_000 else None

    server.default = reasoning
    assert is_written(narrate(server, long_talk(40)))
    assert server.requests[-1]["max_tokens"] == 8_192


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (reply("## half", finish_reason="length"), "cut off"),
        (reply(NARRATIVE, finish_reason="length"), "cut off"),
        (reply(NARRATIVE + "- and so on\n" * 400, finish_reason="length"), "cut off"),
        (reply("Sorry, no."), "Sorry, no."),
        (reply(NARRATIVE.partition("## Still")[0]), "Still open"),
        (reply("\n".join(line for line in NARRATIVE.splitlines() if line[:1] == "#")), "nothing under"),
        (reply(NARRATIVE + "- x\n" * 50_000), "characters long"),
        (reply(""), "empty"),
        (tool_call("bash"), "tool call"),
        (error(429, "Rate limit reached"), "Rate limit reached"),
    ],
)
def test_a_bad_reply_never_becomes_a_handoff(server, fault, cause):
    server.default = fault
    outcome = narrate(server)
    assert outcome.handoff.degraded and outcome.handoff.facts_only
    assert WRITTEN not in outcome.handoff.document and "Sorry" not in outcome.handoff.document
    assert cause in outcome.failure.error
    assert 2 <= server.calls <= 8


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after": "90"}, "Busy", 90),
        ({"retry-after-ms": "45000", "retry-after": "90"}, "Busy", 45),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s"}, "Busy", 360),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "20500ms"}, "Busy", 20.5),
        ({}, "You exceeded your current quota. Please retry in 20.04s.", 20.04),
    ],
)
def test_a_long_wait_that_the_server_asks_for_goes_back_to_the_queue(server, headers, message, seconds):
    server.default = error(429, message, headers=headers)
    with pytest.raises(RetryLater, match="HTTP 429") as raised:
        narrate(server)
    assert raised.value.seconds == pytest.approx(seconds)
    assert server.calls == 1


def test_a_wait_may_be_given_as_a_date(server):
    server.default = error(503, headers={"retry-after": formatdate(time.time() + 600, usegmt=True)})
    with pytest.raises(RetryLater) as raised:
        narrate(server)
    assert 300 < raised.value.seconds <= 600


@pytest.mark.parametrize("value", ["soon", "-5", "nan", "", "Mon, 01 Jan 2001 00:00:00 GMT"])
def test_a_senseless_wait_is_ignored(server, value):
    server.script.append(error(429, headers={"retry-after": value}))
    assert is_written(narrate(server))


def test_a_short_wait_is_kept_in_place(server):
    server.script.append(error(503, headers={"retry-after-ms": "300"}))
    assert is_written(narrate(server))
    assert server.arrivals[1] - server.arrivals[0] >= 0.3


@table(silent=reply(delay=60), dripping=Reply(drip=True), dripping_an_error=Reply(status=503, drip=True))
def test_a_server_that_never_finishes_is_given_up_on(server, fault):
    server.default = fault
    failure = run_job(pipeline_for(server, model_timeout=0.1, model_attempts=2)).failure
    assert "Timeout" in failure.error and len(failure.attempts) == 2


def test_a_lone_surrogate_in_the_session_or_the_reply_harms_nothing(server):
    body = json.dumps({"choices": [{"message": {"content": NARRATIVE + "- Half an emoji: \ud83d here."}}]})
    server.default = Reply(body=body.encode())
    assert is_written(narrate(server, [{"role": "user", "content": "Fix \ud83d this."}]))
