import copy

import pytest
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages

from passdown import BudgetError, InputError, formats
from passdown.messages import HANDOFF_TITLE
from passdown.tokens import MEDIA_ALLOWANCE
from passdown.trim import trim
from tests.support.provider_rules import violations
from tests.support.sketches import LONG, chat, loop, size, sketch
from tests.support.strategies import IMAGE

CHAT = "u0 a0 u1 a1 u2 a2"
SUMMARY = f"This session is being continued from a previous conversation. {LONG}"


@pytest.mark.parametrize(
    ("history", "options", "kept"),
    [
        pytest.param(f"u0 {loop(3)}", {"window": 4}, "u0 C3 R3", id="one prompt and tool rounds"),
        pytest.param(
            f"u0 {loop(3)}", {"window": 4, "pin_first": 2}, "u0 C1 R1 C3 R3", id="a pin holds its round"
        ),
        pytest.param(CHAT, {"window": 2, "pin_first": 1}, "u0 … u2 a2", id="roles alternate after a pin"),
        pytest.param("u0 a0 u1 a1", {"window": 4}, "u0 a0 u1 a1", id="within the window"),
        pytest.param(CHAT, {"window": 1}, "u2 a2", id="window smaller than a turn"),
        pytest.param(f"s {CHAT}", {"window": 4}, "s u1 a1 u2 a2", id="the system prompt is extra"),
        pytest.param(f"u0 {loop(2)} a0 u1", {"window": 6}, "u0 C2 R2 a0 u1", id="no more goes than must"),
        pytest.param("u0 C1 C2 R1 R2 a0", {"window": 4}, "u0 a0", id="parallel results go together"),
        pytest.param("a0 u0 a1", {"window": 9}, "… a0 u0 a1", id="the user speaks first"),
        pytest.param("u0 a0 s1 u1 a1 u2", {"window": 1}, "s1 u2", id="a later instruction stays"),
        pytest.param(
            f"u0 C8 R8 u1 {loop(4)}", {"window": 7}, "u0 … u1 C3 R3 C4 R4", id="an interrupted request stays"
        ),
        pytest.param("u0 a0 u1 C1 C2 R1", {"window": 1}, "u1 C1 C2 R1", id="calls go on waiting"),
    ],
)
def test_a_window_keeps(history, options, kept):
    assert sketch(trim(chat(history), **options).session) == kept


@pytest.mark.parametrize(
    ("history", "kept"),
    [
        pytest.param("u0 C1 R1 C2 R2!", "u0 C1 R1 C2 R2~", id="the newest result"),
        pytest.param("u0 C1 R1! C2 R2!", "u0 C1 R1~ C2 R2~", id="every long result"),
        pytest.param("u0 C1 R1 a0 u1 C2 R2!", "u0 C1 R1 a0 u1 C2 R2~", id="the cause and not the history"),
        pytest.param("u0 C1! R1", "u0 C1~ R1", id="arguments"),
        pytest.param("u0 a0 u1! a1 u2", "u1~ a1 u2", id="a long message at the edge"),
        pytest.param("u0 a0!", "u0 a0~", id="a long last reply"),
    ],
)
def test_a_budget_shortens(history, kept):
    result = trim(chat(history), max_tokens=1_000)
    assert sketch(result.messages) == kept
    assert 970 <= size(result.messages) <= 1_000


@pytest.mark.parametrize("limit", [{"window": 20}, {"max_tokens": 2_000}])
def test_the_request_outlasts_five_hundred_rounds(limit):
    messages = chat(f"s u0 {loop(500, '!')}")
    kept = trim(messages, **limit).messages
    assert kept[:2] == messages[:2]
    assert kept[-1]["tool_call_id"] == "call_500"
    assert violations(formats.write(formats.read(kept), "gemini"), "gemini") == []


def test_the_result_not_yet_read_stays_whole_while_old_ones_are_cut():
    words = sketch(trim(chat(f"u0 {loop(200, '!')}"), max_tokens=16_000).messages).split()
    assert (words[2][-1], words[-1]) == ("~", "R200!")


def test_a_giant_result_does_not_starve_the_ones_before_it():
    messages = chat("u0 C1 R1! C2 R2!")
    messages[-1]["content"] *= 50
    assert sketch(trim(messages, max_tokens=20_000).messages) == "u0 C1 R1! C2 R2~"


def test_another_tools_summary_is_shortened_and_still_opens_the_session():
    messages = [{"role": "user", "content": SUMMARY}, *chat(loop(200))]
    opening = trim(messages, max_tokens=2_000).messages[0]["content"]
    assert opening.startswith("This session is being continued")
    assert 1_000 < len(opening) < len(SUMMARY)


def test_a_handoff_document_stays_whole():
    messages = [{"role": "user", "content": f"{HANDOFF_TITLE}\n{LONG}"}, *chat(loop(200))]
    assert trim(messages, max_tokens=4_000).messages[0] is messages[0]


def test_a_harness_remark_or_a_commands_output_is_not_taken_for_the_request():
    output = {"role": "user", "content": f"<returncode>0</returncode>\n{LONG}"}
    reminder = {"role": "user", "content": "<system-reminder>Mind the plan.</system-reminder>"}
    messages = [*chat("u0"), *[*chat("a0"), output] * 30, *chat("a1"), reminder]
    assert trim(messages, max_tokens=500).messages[0] is messages[0]


def test_signed_thinking_goes_after_a_trim_and_only_then():
    thinking = {"type": "thinking", "thinking": LONG, "signature": "c2ln"}
    reply = {"role": "assistant", "content": [thinking, {"type": "text", "text": "a1"}]}
    body = {"system": "s", "messages": [*chat("u0 a0 u1"), reply, *chat("u2")]}
    assert trim(body, window=5).messages == body
    trimmed = trim(body, window=3, max_tokens=100).messages
    assert sketch(trimmed) == "s u1 a1 u2"
    assert trimmed["messages"][1]["content"] in ("a1", [{"type": "text", "text": "a1"}])


def test_images_chinese_and_tool_schemas_count():
    tools = [{"type": "function", "function": {"name": "run", "description": LONG}}]
    picture = {"role": "user", "content": [IMAGE]}
    with pytest.raises(BudgetError, match=r"tool schemas: 3,0\d\d"):
        trim({"messages": chat("u0"), "tools": tools}, max_tokens=1_000)
    with pytest.raises(BudgetError, match=f"current request: {MEDIA_ALLOWANCE + 4:,}"):
        trim([*chat("u0 a0"), picture], max_tokens=1_000)
    with pytest.raises(BudgetError, match="current request"):
        trim([{"role": "user", "content": "请把这个函数改成异步的。" * 100}], max_tokens=400)


def test_the_error_names_each_thing_that_must_stay():
    with pytest.raises(BudgetError) as caught:
        trim(chat("s! u0! a0 u1 C1 R1!"), max_tokens=500, pin_first=1)
    assert str(caught.value) == (
        "what must be kept takes 6,057 tokens, over the budget of 500 (system prompt: 3,005; "
        "pinned messages: 3,006; current request: 6; newest round, shortened: 29)"
    )


def test_a_pin_is_never_shortened_and_its_result_only_as_a_last_resort():
    messages = chat("u0 C1 R1! C2 R2! a0")
    assert sketch(trim(messages, max_tokens=4_000, pin_first=2).messages) == "u0 C1 R1! C2 R2~ a0"
    assert sketch(trim(messages, max_tokens=500, pin_first=2).messages) == "u0 C1 R1~ a0"
    with pytest.raises(BudgetError, match="pinned messages"):
        trim(messages, max_tokens=500, pin_first=3)


def test_with_shrinking_off_messages_stay_whole_or_go():
    assert sketch(trim(chat("u0 C1 R1! C2 R2!"), max_tokens=4_000, shrink=False).messages) == "u0 C2 R2!"
    with pytest.raises(BudgetError, match="newest round: 3,0"):
        trim(chat("u0 C1 R1!"), max_tokens=1_000, shrink=False)


def test_an_interrupted_call_is_given_a_result():
    result = trim(chat("u0 C1 u1"), max_tokens=500)
    assert violations({"messages": result.messages}, "openai") == []
    assert str(result.report).endswith("Unpaired calls or results mended: 1.")


def test_the_callers_list_is_untouched_and_its_entries_come_back():
    messages = chat("s u0 a0 u1 C1 R1! a1")
    before = copy.deepcopy(messages)
    result = trim(messages, max_tokens=300, window=4)
    assert messages == before
    assert [any(entry is own for own in messages) for entry in result.messages] == [True] * 3 + [False, True]
    assert (result.report.removed, result.report.shrunk) == ((1, 2), (5,))
    assert str(result.report) == (
        f"Removed 2 and shortened 1 of 7 messages: {size(messages):,} tokens are now {size(result.messages)}."
    )


def test_langchain_objects_come_back_as_objects():
    kept = trim(convert_to_messages(chat("u0 a0 u1 C1 R1!")), max_tokens=300, pin_first=1, window=3).messages
    assert all(isinstance(message, BaseMessage) for message in kept)
    assert isinstance(kept[1], AIMessage)
    assert sketch(kept) == "u0 … u1 C1 R1~"


def test_without_a_limit_the_window_is_forty():
    assert len(trim(chat("u0 a0 " * 50)).messages) == 40
    assert trim([]).messages == []


@pytest.mark.parametrize(
    "options", [{"window": -1}, {"max_tokens": 0}, {"max_tokens": 1.5}, {"pin_first": -1}, {"window": True}]
)
def test_a_senseless_limit_is_refused(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be a whole number"):
        trim(chat(CHAT), **options)
