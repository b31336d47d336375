"""Learning the model's window: from its errors, its usage, its listing and the settings."""

import pytest

from passdown.tokens import count_text
from tests.support.faults import inside_a_200, is_written, table
from tests.support.model_server import NARRATIVE, Reply, error, reply
from tests.support.narrating import (
    has_tool_round,
    long_talk,
    narrate,
    pipeline_for,
    run_job,
    sent,
)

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
