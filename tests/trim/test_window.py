import json

import pytest
from strands.types.exceptions import ContextWindowOverflowException

from benchmarks.sessions import generated_messages
from passdown import BudgetError, ChatContext, InputError, formats
from passdown import SlidingWindowConversationManager as Window
from tests.support.provider_rules import violations
from tests.support.sketches import chat, loop, size, sketch

CHAT = "u0 a0 u1 a1 u2 a2"
OVERFLOW = RuntimeError("prompt is too long: 210000 tokens > 200000 maximum")


def test_the_window_applies_in_place_after_an_invocation():
    messages, window = chat(f"s {CHAT}"), Window(4)
    assert window.before_model_call(messages) is None
    assert window.after_invocation(messages).removed == (1, 2)
    assert sketch(messages) == "s u1 a1 u2 a2"
    assert window.after_invocation(messages) is None


def test_a_window_of_zero_leaves_only_the_system_prompt_and_pins():
    messages = chat(f"s {CHAT}")
    Window(0, pin_first=2).after_invocation(messages)
    assert sketch(messages) == "s u0 a0"


@pytest.mark.parametrize(
    ("history", "options", "kept"),
    [
        pytest.param("u0 C1 R1 C2 R2!", {}, "u0 C1 R1 C2 R2~", id="the newest result"),
        pytest.param(
            "u0 C1 R1 a0 u1 C2 R2!", {}, "u0 C1 R1 a0 u1 C2 R2~", id="the cause and not the history"
        ),
        pytest.param("u0 C1! R1", {}, "u0 C1~ R1", id="arguments"),
        pytest.param(CHAT, {"pin_first": 2}, "u0 a0 u2 a2", id="past the pins"),
        pytest.param(
            "u0 C1 R1! C2 R2!", {"should_truncate_results": False}, "u0 C2 R2!", id="without shortening"
        ),
    ],
)
def test_an_overflow_reduces(history, options, kept):
    messages = chat(history)
    assert Window(**options).after_model_error(messages, OVERFLOW)
    assert sketch(messages) == kept


def test_repeated_overflows_each_make_room_and_then_stop_asking_for_a_retry():
    messages, window = chat("u0 C1 R1! C2 R2!"), Window()
    sizes = [size(messages)]
    while window.after_model_error(messages, OVERFLOW):
        sizes.append(size(messages))
    assert sizes == sorted(set(sizes), reverse=True)
    assert len(sizes) < 15
    assert sketch(messages) == "u0 C2 R2~"


def test_a_known_context_window_is_reached_in_one_step():
    messages = chat(f"u0 {loop(100, '!')}")
    Window(context_window=8_000).after_model_error(messages, OVERFLOW)
    assert 4_000 < size(messages) < 8_000


@pytest.mark.parametrize(
    "text",
    [
        "Error code: 400 - {'code': 'context_length_exceeded'}",
        "This model's maximum context length is 8192 tokens. However, you requested 9000",
        "Input tokens exceed the configured limit of 272000 tokens",
        "Your input exceeds the context window of this model",
        "input length and `max_tokens` exceed context limit: 1 + 2 > 2",
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "ValidationException: Input is too long for requested model",
        "request (9 tokens) exceeds the available context size (8 tokens)",
        "The input (9 tokens) is longer than the model's context length (8 tokens)",
        "Please reduce the length of the messages or completion.",
    ],
)
def test_each_providers_overflow_is_known(text):
    assert Window().after_model_error(chat("u0 C1 R1!"), ValueError(text))


def test_an_overflow_is_known_by_its_class_or_its_cause():
    wrapped = RuntimeError("the model call failed")
    wrapped.__cause__ = OVERFLOW
    for error in (wrapped, ContextWindowOverflowException("no room")):
        assert Window().after_model_error(chat("u0 C1 R1!"), error)


@pytest.mark.parametrize(
    "text",
    ["Too many tokens, please wait before trying again", "429 rate limit", "context deadline exceeded"],
)
def test_other_errors_cost_no_history(text):
    messages = chat("u0 C1 R1!")
    assert Window().after_model_error(messages, RuntimeError(text)) is None
    assert sketch(messages) == "u0 C1 R1!"


def test_compression_starts_at_the_threshold_and_spares_the_first_request():
    messages = chat("u0 a0 u1 C1 R1!")
    limit = 2 * size(messages)
    assert Window(context_window=size(messages)).before_model_call(messages) is None
    assert Window(proactive_compression=True, context_window=limit).before_model_call(messages) is None
    assert Window(proactive_compression=0.5, context_window=limit).before_model_call(messages)
    assert sketch(messages) == "u0 a0 u1 C1 R1~"


def test_the_providers_own_count_can_start_compression():
    messages, window = chat("u0 C1 R1!"), Window(proactive_compression=True)
    assert window.before_model_call(messages, projected_tokens=139_999) is None
    assert window.before_model_call(messages, projected_tokens=140_000)


def test_compression_that_cannot_help_is_no_error_but_a_broken_budget_is():
    messages = chat("s! u0")
    assert Window(proactive_compression=True, context_window=1_000).before_model_call(messages) is None
    with pytest.raises(BudgetError, match="system prompt"):
        Window(proactive_compression=True, context_window=1_000, max_tokens=900).before_model_call(messages)


def test_every_request_of_a_long_loop_is_valid_and_within_budget():
    window, messages, request = Window(30, max_tokens=3_000, pin_first=1), [], None
    script = generated_messages(1, 200)
    for entry in script:
        if entry["role"] == "assistant":
            window.before_model_call(messages)
            assert violations({"messages": messages}, "openai") == []
            assert size(messages) <= 3_000
            assert messages[:2] == script[:2]
            assert request in messages
        elif entry["role"] == "user":
            window.after_invocation(messages)
            request = entry
        messages.append(entry)


def test_pins_survive_saving_and_a_new_manager():
    messages = formats.write(formats.read(chat(f"{CHAT} u3 a3 u4 a4")), "bedrock")["messages"]
    messages[4]["metadata"] = {"custom": {"pinned": True}}
    for turn in (5, 6, 7):
        Window(2, pin_first=1).after_invocation(messages)
        messages = json.loads(json.dumps(messages))
        messages += formats.write(formats.read(chat(f"u{turn} a{turn}")), "bedrock")["messages"]
    assert sketch(messages) == "u0 … u2 … u6 a6 u7 a7"


def test_an_interrupted_turn_does_not_spoil_the_session():
    messages, window = chat("u0 C1 u1"), Window()
    assert window.before_model_call(messages).mended == 1
    assert violations({"messages": messages}, "openai") == []
    assert window.before_model_call(messages) is None


def test_no_retry_is_asked_for_when_nothing_changed():
    context = ChatContext.from_session(chat("u0 C1 R1 a0"))
    del context.items[2]
    context.items[1].pinned = True
    assert Window().after_model_error(context, OVERFLOW) is None
    assert Window().after_invocation(context) is None


def test_a_request_body_and_a_chat_context_are_edited_in_place_too():
    body = formats.write(formats.read(chat(f"s {CHAT}")), "anthropic")
    context = ChatContext.from_session(chat(f"s {CHAT}"))
    for session in (body, context):
        Window(2).after_invocation(session)
        assert sketch(session) == "s u2 a2"
    with pytest.raises(InputError, match="cannot edit a tuple"):
        Window(2).after_invocation(tuple(chat(CHAT)))


@pytest.mark.parametrize(
    "options",
    [
        {"window_size": -1},
        {"pin_first": -1},
        {"max_tokens": 0},
        {"context_window": 0},
        *({"proactive_compression": ratio} for ratio in (0, 1.1, float("nan"), "yes")),
    ],
)
def test_a_senseless_option_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Window(**options)
