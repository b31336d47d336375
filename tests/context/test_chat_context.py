import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown import (
    AgentHandoff,
    ChatContent,
    ChatContext,
    ChatMessage,
    ChatRole,
    FunctionCall,
    FunctionCallOutput,
    ImageContent,
    InputError,
    facts_only_handoff,
    formats,
)
from passdown.tokens import MEDIA_ALLOWANCE
from tests.support.provider_rules import violations
from tests.support.sketches import chat, loop, sketch
from tests.support.strategies import PIXEL

PICTURE = ImageContent.from_base64(PIXEL, "image/png", "low")


@pytest.fixture
def context():
    context = ChatContext.empty()
    context.add_message(ChatRole.SYSTEM, "Be brief.")
    context.add_message(ChatRole.USER, "Refund this order.", images=[PICTURE], created_at=12.5)
    context.add_handoff("billing", "triage", "a refund needs approval")
    context.add_function_call("find_order", '{"id": 7}', "a", agent_id="billing")
    context.add_function_call("find_card", {"id": 7}, "b", agent_id="billing")
    context.add_function_output("find_order", "order 7", "a")
    context.add_function_output("find_card", "no card", "b", is_error=True)
    context.add_attributed_message(ChatRole.ASSISTANT, "Which card?", "billing")
    return context


def test_messages_get_distinct_ids_and_calls_get_one_too():
    context = ChatContext()
    ids = {context.add_message("user", "hi").message_id for _ in range(100)}
    assert len(ids) == context.turn_count() == 100
    assert context.add_message("user", "hi", "mine").message_id == "mine"
    assert context.add_function_call("ls", "{}").tool_calls[0].call_id
    assert AgentHandoff(to_agent="a").id != AgentHandoff(to_agent="a").id


def test_items_is_live_and_messages_and_handoffs_are_copies(context):
    context.messages().clear()
    context.handoffs().clear()
    context.items.pop()
    assert (len(context.items), context.last_handoff().to_agent) == (6, "billing")
    assert ChatContext().last_handoff() is None


def test_content_may_come_in_pieces():
    message = ChatContext().add_message("user", ["One", ChatContent("Two"), PICTURE])
    assert (message.content, message.images) == ("One\nTwo", [PICTURE])


def test_a_tools_message_gives_its_output(context):
    assert context.items[5].output == FunctionCallOutput("find_card", "no card", "b", is_error=True)
    assert context.items[1].output is None


def test_a_system_message_is_replaced_in_place_or_put_first(context):
    context.add_message("system", "Be kind.", replace=True)
    assert [message.content for message in context.items if message.role == "system"] == ["Be kind."]
    bare = context.copy(exclude_system_messages=True)
    bare.add_message("system", "Be kind.", replace=True)
    assert bare.to_openai_messages() == context.to_openai_messages()


def test_a_copy_is_independent(context):
    copy = context.copy()
    assert copy == context
    copy.items[2].tool_calls[0].name = "other"
    copy.last_handoff().reason = "other"
    assert context.items[2].tool_calls[0].name == "find_order"
    assert context.last_handoff().reason == "a refund needs approval"


def test_leaving_out_empty_messages_keeps_an_empty_output():
    context = ChatContext([ChatMessage(content=" "), ChatMessage(images=[PICTURE])])
    context.add_function_call("touch", "{}", "a")
    context.add_function_output("touch", "", "a")
    assert context.copy(exclude_empty_messages=True).items == context.items[1:]


def test_merging_adds_only_what_is_new(context):
    other = context.copy()
    other.add_message("user", "The blue one.")
    other.add_handoff("triage")
    assert context.merge(other).merge(other).merge(context) is context
    assert context == other
    context.merge([ChatMessage(content="no id"), ChatMessage(content="nor here")])
    assert [message.content for message in context.items[-2:]] == ["no id", "nor here"]


def test_the_estimate_counts_chinese_arguments_and_images():
    assert ChatContext([ChatMessage(content="请把这个函数改成异步的。" * 100)]).estimated_tokens() > 700
    assert ChatContext([ChatMessage(images=[PICTURE])]).estimated_tokens() > MEDIA_ALLOWANCE
    assert ChatContext.from_session(chat("u0 C1! R1")).estimated_tokens() > 3_000


def test_truncating_keeps_prompt_pins_request_and_whole_rounds():
    context = ChatContext.from_session(chat(f"s u0 a0 u1 a1 u2 {loop(50, '!')}"))
    context.items[1].pinned = True
    context.add_handoff("billing")
    before = context.copy()
    short = context.truncate(max_items=6)
    assert sketch(short) == "s u0 … u2 C50 R50!"
    assert short.handoffs() == context.handoffs()
    assert 950 < context.truncate(max_tokens=1_000).estimated_tokens() <= 1_000
    short.items[-2].tool_calls.clear()
    assert context == before == context.truncate()


def test_truncating_leaves_kept_messages_as_they_were(context):
    context.add_message("user", "The blue one.")
    assert context.truncate(max_items=100) == context
    assert context.truncate(max_items=4).items == [context.items[at] for at in (0, 1, 6, 7)]


def test_openai_gets_parallel_calls_as_one_message(context):
    messages = context.to_openai_messages()
    assert violations({"messages": messages}, "openai") == []
    assert [message["role"] for message in messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
    ]
    assert messages[1]["content"][1] == {
        "type": "image_url",
        "image_url": {"url": PICTURE.url, "detail": "low"},
    }
    assert context.to_openai_messages(reasoning_model=True)[0] == {
        "role": "developer",
        "content": "Be brief.",
    }


def test_anthropic_gets_the_system_text_apart_and_results_in_one_turn(context):
    request = context.to_anthropic_messages()
    assert violations(request, "anthropic") == []
    assert request["system"] == "Be brief."
    assert [block.get("is_error", False) for block in request["messages"][2]["content"]] == [False, True]
    assert context.copy(exclude_system_messages=True).to_anthropic_messages()["system"] is None


def test_google_gets_named_responses_and_inline_images(context):
    context.add_message("user", "The blue one.")
    request = context.to_google_contents()
    assert violations({"contents": request["contents"]}, "gemini") == []
    assert request["system_instruction"] == "Be brief."
    assert request["contents"][0]["parts"][1] == {"inlineData": {"mimeType": "image/png", "data": PIXEL}}
    assert [part["functionResponse"]["name"] for part in request["contents"][2]["parts"]] == [
        "find_order",
        "find_card",
    ]


text = st.text(max_size=8)
messages = st.builds(
    ChatMessage,
    st.sampled_from(ChatRole),
    text | st.just("<system-reminder>x</system-reminder>\nhi"),
    text,
    st.lists(st.builds(FunctionCall, text, text, text), max_size=2),
    text,
    st.lists(
        st.sampled_from([PICTURE, ImageContent("data:image/svg+xml,<svg/>"), ImageContent()]), max_size=2
    ),
    text,
    st.none() | st.floats(0, 2e9),
    text,
    st.booleans(),
    st.booleans(),
    st.booleans(),
)


@given(st.lists(messages, max_size=5), st.lists(st.builds(AgentHandoff, id=text, reason=text), max_size=2))
def test_round_trips_through_json_lose_nothing(items, handoffs):
    context = ChatContext(items, handoffs)
    assert ChatContext.from_dict(json.loads(json.dumps(context.to_dict()))) == context
    assert ChatContext.from_context_messages(context.to_context_messages()).items == items


def test_camel_case_is_read_too():
    call = {"name": "ls", "arguments": "{}", "callId": "a"}
    item = {"role": "ASSISTANT", "messageId": "m", "toolCalls": [call], "agentId": "x", "createdAt": 3}
    context = ChatContext.from_dict({"items": [item], "handoffs": [{"id": "h", "toAgent": "y"}]})
    expected = ChatMessage(
        ChatRole.ASSISTANT, "", "m", [FunctionCall("ls", "{}", "a")], agent_id="x", created_at=3
    )
    assert context == ChatContext([expected], [AgentHandoff(id="h", to_agent="y")])


@pytest.mark.parametrize(
    ("action", "problem"),
    [
        (lambda: ChatContext().add_message("robot", "hi"), "a role is one of"),
        (lambda: ChatContext().add_message("user", None), "content is text"),
        (lambda: ChatContext().add_function_output("ls", {"files": []}, "a"), "content is text"),
        (
            lambda: ChatContext.from_dict({"items": [{"content": "hi"}]}),
            "message 1: the field 'role' is missing",
        ),
        (lambda: ChatContext.from_dict({}), "no list of messages"),
    ],
)
def test_bad_input_is_named(action, problem):
    with pytest.raises(InputError, match=problem):
        action()


def test_agent_handoffs_and_attribution_show_in_the_handoff_document(context):
    document = facts_only_handoff(formats.read(context)).document
    assert all(words in document for words in ("triage", "a refund needs approval", "Agent `billing`"))


@pytest.mark.parametrize("most", [3, 4, 5, 6])
def test_the_system_prompt_counts_among_the_items_kept(most):
    context = ChatContext([ChatMessage(ChatRole.SYSTEM, "Be brief.")])
    for role in ["user", "assistant"] * 5:
        context.add_message(role, "Hello.")
    assert most - 1 <= len(context.truncate(max_items=most).items) <= most


def test_an_empty_context_exports_no_messages():
    assert ChatContext().to_anthropic_messages() == {"messages": [], "system": None}
    assert ChatContext().to_google_contents() == {"contents": [], "system_instruction": None}


def test_dictionaries_are_refused_as_messages():
    with pytest.raises(InputError, match="from_session"):
        ChatContext([{"role": "user", "content": "Hello."}])
