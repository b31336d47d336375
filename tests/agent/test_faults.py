"""Each way that servers are known to fail, sent by a real HTTP server."""

import json
import time
from email.utils import formatdate

import pytest

from passdown_worker.agent.run import RetryLater
from tests.support.faults import inside_a_200, is_written, table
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
