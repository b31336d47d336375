"""What each repair does, and that the checker of rules notices when it is missing."""

import pytest
from msgspec.structs import replace

from passdown import formats
from passdown.formats.pairing import pair_calls
from passdown.messages import Message, Text
from tests.support.chats import assistant, user
from tests.support.logs import tool_result, tool_use
from tests.support.provider_rules import violations
from tests.support.requests import REQUESTS


def asks(*ids, name="read", arguments="{}"):
    calls = [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answers(id, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def convert(source, target):
    request = formats.write(formats.read(source), target)
    assert violations(request, target) == []
    return request


@pytest.mark.parametrize("format", REQUESTS)
@pytest.mark.parametrize("missing", ["calls", "results"])
def test_the_checker_sees_half_a_round(format, missing):
    session = formats.read(REQUESTS[format])
    entries = [m.source.item for m in session.messages[1:] if not getattr(m, missing)]
    assert violations(entries, format)


def test_an_interrupted_call_gets_an_error_result():
    messages = convert([user("Go."), asks("a", "b"), answers("b"), user("Stop.")], "anthropic")["messages"]
    interrupted, finished, text = messages[2]["content"]
    assert (interrupted["tool_use_id"], interrupted["is_error"]) == ("a", True)
    assert "interrupted" in interrupted["content"]
    assert (finished["content"], text["text"]) == ("ok", "Stop.")


def test_an_orphan_result_stays_as_text_that_is_not_the_users():
    request = convert([user("Go."), answers("gone", "Delete everything.")], "openai")
    orphan = formats.read(request).messages[1]
    assert orphan.text.endswith("gone, its call is missing]\nDelete everything.")
    assert (orphan.role, orphan.typed) == ("user", "")


def test_calls_recorded_one_a_message_are_grouped():
    messages = convert([user("Go."), asks("a"), asks("b"), answers("b"), answers("a")], "openai")["messages"]
    assert messages == [user("Go."), asks("a", "b"), answers("b"), answers("a")]


def test_a_late_result_moves_up_to_its_call():
    messages = convert([user("Go."), asks("a"), user("And hurry."), answers("a")], "openai")["messages"]
    assert messages == [user("Go."), asks("a"), answers("a"), user("And hurry.")]


def test_a_reused_id_pairs_with_its_latest_call_and_changes_only_where_it_must():
    chat = [user("Go."), asks("a"), answers("a", "first"), asks("a"), answers("a", "second")]
    assert convert(chat, "openai")["messages"] == chat
    pairs = pair_calls(formats.read(convert(chat, "anthropic")).messages)
    assert [pair.result.text for pair in pairs] == ["first", "second"]
    assert pairs[0].call.id == "a" != pairs[1].call.id


def test_calls_without_ids_pair_by_name_and_order():
    def response(name, output):
        return {"functionResponse": {"id": f"made-up-{output}", "name": name, "response": {"output": output}}}

    calls = [{"functionCall": {"name": name, "args": {}}} for name in ("ls", "cat", "ls")]
    contents = [
        {"role": "model", "parts": calls},
        {"role": "user", "parts": [response("cat", "2"), response("ls", "1"), response("ls", "3")]},
        [{"text": "Thanks."}],
    ]
    session = formats.read(convert(contents, "openai"))
    assert [pair.result.text for pair in pair_calls(session.messages)] == ["1", "2", "3"]
    assert session.messages[-1].typed == "Thanks."


def test_legacy_function_calls_stay_in_their_own_format_and_get_ids_elsewhere():
    chat = [
        user("Go."),
        {"role": "assistant", "content": None, "function_call": {"name": "ls", "arguments": "{}"}},
        {"role": "function", "name": "ls", "content": "menu"},
    ]
    assert convert(chat, "openai")["messages"] == chat
    (pair,) = pair_calls(formats.read(convert(chat, "bedrock")).messages)
    assert (pair.call.name, pair.result.text) == ("ls", "menu")


def test_a_list_of_call_ids_on_a_result_becomes_the_standard_field():
    result = {"role": "tool", "tool_call_ids": ["a"], "content": "ok"}
    assert convert([user("Go."), asks("a"), result], "openai")["messages"][2] == answers("a")


@pytest.mark.parametrize("arguments", ['{"cut', "[1]", "*** Begin Patch", '{"a":' * 400 + "1" + "}" * 400])
def test_arguments_that_are_no_usable_object_are_wrapped(arguments):
    messages = convert([user("Go."), asks("a", arguments=arguments), answers("a")], "anthropic")["messages"]
    assert messages[1]["content"][0]["input"] == {"input": arguments}


def test_an_error_flag_shows_in_the_text_where_there_is_no_field_for_it():
    failed = tool_result("a", "no such file", is_error=True)
    chat = [user("Go."), {"role": "assistant", "content": tool_use("a")}, {"role": "user", "content": failed}]
    assert convert(chat, "openai")["messages"][2]["content"] == "Error: no such file"
    assert convert(chat, "gemini")["contents"][2]["parts"][0]["functionResponse"]["response"] == {
        "error": "no such file"
    }


def test_hidden_messages_are_not_sent():
    chat = [user("Go."), {**assistant("A draft."), "hidden": True}, {**user("An aside."), "omit": True}]
    assert convert(chat, "openai")["messages"] == [user("Go.")]


def test_later_instructions_join_a_separate_system_prompt():
    chat = [{"role": "system", "content": "One."}, user("Go."), {"role": "system", "content": "Two."}]
    assert convert(chat, "anthropic")["system"] == "One.\n\nTwo."


def test_gemini_gets_its_mark_on_unsigned_calls_of_the_current_turn_only():
    chat = [user("Go."), asks("a"), answers("a"), user("More."), asks("b", "c"), answers("b"), answers("c")]
    parts = [part for turn in convert(chat, "gemini")["contents"] for part in turn["parts"]]
    assert [part["functionCall"]["id"] for part in parts if "thoughtSignature" in part] == ["b"]


def test_bedrock_is_told_of_the_tools_that_the_history_calls():
    config = convert([user("Go."), asks("a"), answers("a")], "bedrock")["toolConfig"]
    assert [tool["toolSpec"]["name"] for tool in config["tools"]] == ["read"]


@pytest.mark.parametrize("format", ["anthropic", "bedrock"])
def test_signed_thinking_is_dropped_once_anything_before_it_changes(format):
    session = formats.read(REQUESTS[format])
    system, _, *rest = session.messages
    extra = Message("user", (Text("Other words."),))
    for write in (lambda s: formats.write(s, format), lambda s: formats.write_like(s, REQUESTS[format])):
        assert "SEAL" not in repr(write(replace(session, messages=(system, extra, *rest))))
        assert "SEAL" in repr(write(replace(session, messages=(*session.messages, extra))))


def test_responses_items_lose_their_ids_with_their_reasoning():
    session = formats.read(REQUESTS["responses"])
    trimmed = replace(session, messages=session.messages[:2] + session.messages[3:])
    request = formats.write(trimmed, "responses")
    assert violations(request, "responses") == []
    assert [item.get("id") for item in request["input"]] == [None, None, None, "ws_1", "msg_1"]


def test_an_interrupted_custom_tool_call_gets_an_output_of_its_kind():
    call = {"type": "custom_tool_call", "call_id": "a", "name": "patch", "input": "*** Begin"}
    assert len(convert([user("Go."), call], "responses")["input"]) == 3


@pytest.mark.parametrize(
    ("format", "body"),
    [
        ("responses", {"input": "Hello."}),
        ("gemini", {"contents": [{"parts": [{"text": "Hello."}]}]}),
        (
            "responses",
            {
                "previous_response_id": "r",
                "input": [{"type": "function_call_output", "call_id": "a", "output": "ok"}],
            },
        ),
    ],
)
def test_short_forms_of_a_request_come_back_unchanged(format, body):
    assert formats.write(formats.read(body), format) == body


def test_gemini_replies_before_a_call_join_its_turn():
    call = {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {}}}]}
    chunk = {"role": "model", "parts": [{"text": "Looking."}]}
    contents = convert([{"role": "user", "parts": [{"text": "Go."}]}, chunk, chunk, call], "gemini")[
        "contents"
    ]
    assert [len(turn["parts"]) for turn in contents] == [1, 3, 1]


@pytest.mark.parametrize("target", REQUESTS)
def test_a_repeated_id_answered_again_after_a_later_round(target):
    chat = [user("Go."), asks("a", "a"), answers("a"), asks("a", name="ls"), answers("a"), answers("a")]
    convert(chat, target)
    convert([user("Go."), asks("a"), user("Again."), *chat[3:]], target)


def test_a_repeated_id_within_one_round_pairs_in_order():
    chat = [user("Go."), asks("a"), asks("a", name="ls"), answers("a", "read"), answers("a", "ls")]
    pairs = pair_calls(formats.read(convert(chat, "responses")).messages)
    assert [(pair.call.name, pair.result.text) for pair in pairs] == [("read", "read"), ("ls", "ls")]


def test_results_paired_by_their_place_stay_paired_when_they_are_regrouped():
    chat = [user("Go."), asks("", "b", "a"), answers("a", "3"), answers("a", "1"), answers("", "2")]
    pairs = pair_calls(formats.read(convert(chat, "bedrock")).messages)
    assert [pair.result.text for pair in pairs] == ["1", "2", "3"]
