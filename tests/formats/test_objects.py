"""SDK objects in, and the caller's own kind of list out."""

from collections import OrderedDict
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePath

import pytest
from hypothesis import given
from msgspec.structs import replace

from passdown import ChatContext, ChatMessage, formats
from passdown.formats.names import TARGETS
from passdown.formats.pairing import pair_calls
from passdown.messages import Message, Text, ToolResult
from tests.support.chats import call, user
from tests.support.logs import ARGUMENTS, LOGS, OUTPUT
from tests.support.provider_rules import violations
from tests.support.requests import ASK, REQUESTS, SYSTEM
from tests.support.strategies import chats

NEW = Message("user", (Text("Carry on."),))


def shrunk(session):
    """The session with its one result edited and a message added."""

    def edit(message):
        if not message.results:
            return message
        (result,) = message.results
        return replace(message, parts=(ToolResult(result.call_id, (Text("cut"),), result.name),))

    return replace(session, messages=(*map(edit, session.messages), NEW))


@given(chats())
def test_unedited_messages_are_the_callers_own(chat):
    written = formats.write_like(formats.read(chat), chat)
    assert written is not chat
    assert list(map(id, written)) == list(map(id, chat))


@pytest.mark.parametrize("format", [*REQUESTS, "langchain", "strands", "context"])
def test_an_edited_session_returns_in_its_own_container_and_format(format):
    original = (REQUESTS | LOGS)[format]
    written = formats.write_like(shrunk(formats.read(original)), original)
    session = formats.read(written)
    assert (type(written), session.format) == (type(original), format)
    assert (pair_calls(session.messages)[0].result.text, session.messages[-1].typed) == ("cut", "Carry on.")
    assert format not in REQUESTS or (violations(written, format), written.keys()) == ([], original.keys())


def test_a_call_at_the_end_goes_on_waiting_but_an_earlier_one_is_closed():
    chat = [user("Go."), *call("ls", None), user("Again."), *call("ls", None)]
    roles = [message["role"] for message in formats.write_like(formats.read(chat), chat)]
    assert roles == ["user", "assistant", "tool", "user", "assistant"]


def test_strands_keeps_metadata_through_an_edit_and_stores_pins():
    session = shrunk(formats.read(LOGS["strands"]))
    assert session.messages[0].pinned
    pinned = replace(session, messages=tuple(replace(message, pinned=True) for message in session.messages))
    written = formats.write_like(pinned, LOGS["strands"])
    assert written[2]["metadata"] == {"custom": {"team": "web", "pinned": True}}
    assert all(message.pinned for message in formats.read(written).messages)
    assert "metadata" not in LOGS["strands"][3]


def test_a_log_comes_back_as_chat_messages():
    written = formats.write_like(formats.read(LOGS["pi"]), LOGS["pi"])
    assert [message["role"] for message in written] == ["user", "assistant", "tool", "assistant"]


def langchain_objects():
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    return [
        SystemMessage(SYSTEM),
        HumanMessage(ASK),
        AIMessage("", tool_calls=[{"id": "c1", "name": "read", "args": ARGUMENTS}]),
        ToolMessage(OUTPUT, tool_call_id="c1", id="m4", artifact=object()),
    ]


def test_langchain_objects_come_back_as_objects():
    messages = langchain_objects()
    written = formats.write_like(shrunk(formats.read(messages)), messages)
    assert [type(message) for message in written] == [*map(type, messages), type(messages[1])]
    assert all(new is old for new, old in zip(written[:3], messages, strict=False))
    assert (written[3].content, written[3].id, written[3].artifact) == ("cut", "m4", messages[3].artifact)


@pytest.mark.parametrize("form", ["wrapped", "constructor"])
def test_langchains_serialised_forms_are_read_and_kept(form):
    from langchain_core.load import dumpd
    from langchain_core.messages import messages_to_dict

    stored = (messages_to_dict if form == "wrapped" else dumpd)(langchain_objects())
    written = formats.write_like(shrunk(formats.read(stored)), stored)
    assert [entry.keys() for entry in written] == [stored[0].keys()] * 5
    assert pair_calls(formats.read(written).messages)[0].result.text == "cut"


def test_langchain_pairs_are_read():
    session = formats.read([("system", SYSTEM), ("user", ASK), ("ai", "Rye.")])
    assert [message.role for message in session.messages] == ["system", "user", "assistant"]


def test_openai_reply_objects_among_dictionaries():
    from openai.types.chat import ChatCompletionMessage

    messages = list(REQUESTS["openai"]["messages"])
    messages[2] = ChatCompletionMessage.model_validate(messages[2])
    session = formats.read(messages)
    assert pair_calls(session.messages)[0].result.text == OUTPUT
    assert formats.write_like(session, messages)[2] is messages[2]
    assert (
        formats.write(session, "openai")["messages"][2]["tool_calls"]
        == REQUESTS["openai"]["messages"][2]["tool_calls"]
    )


def test_anthropic_block_objects_within_dictionaries():
    from anthropic.types import ToolUseBlock

    block = ToolUseBlock(type="tool_use", id="c1", name="read", input=ARGUMENTS)
    messages = [user(ASK), {"role": "assistant", "content": [block]}, REQUESTS["anthropic"]["messages"][2]]
    session = formats.read(messages)
    assert (session.format, pair_calls(session.messages)[0].result.text) == ("anthropic", OUTPUT)
    assert formats.write_like(session, messages)[1] is messages[1]


def test_gemini_objects_and_their_snake_case_dumps():
    from google.genai.types import Content

    contents = [Content.model_validate(content) for content in REQUESTS["gemini"]["contents"]]
    expected = [message.parts for message in formats.read(REQUESTS["gemini"]).messages[1:4]]
    for source in (contents, [content.model_dump(mode="json") for content in contents]):
        assert [message.parts for message in formats.read(source).messages[:3]] == expected
    written = formats.write_like(shrunk(formats.read(contents)), contents)
    assert {type(content) for content in written} == {Content}
    assert written[2].parts[0].function_response.response == {"output": "cut"}


@dataclass
class Turn:
    role: Enum
    content: str


@pytest.mark.parametrize(
    "entry",
    [
        OrderedDict(user(ASK)),
        Turn(Enum("Speaker", {"PERSON": "user"}).PERSON, ASK),
        {"role": "human", "content": ASK},
        ChatMessage(content=ASK),
    ],
)
def test_a_message_may_be_any_kind_of_record(entry):
    session = formats.read([entry])
    assert formats.write(session, "openai") == {"messages": [user(ASK)]}
    assert formats.write_like(session, [entry])[0] is entry


def test_a_list_of_chat_messages_comes_back_as_chat_messages():
    context = ChatContext()
    context.add_message("user", ASK)
    context.add_function_call("read", ARGUMENTS, "c1")
    context.add_function_output("read", OUTPUT, "c1")
    written = formats.write_like(shrunk(formats.read(context.items)), context.items)
    assert [message.content for message in written] == [ASK, "", "cut", "Carry on."]


def test_langchain_shorthand_is_read():
    asking = {"role": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "read", "args": ARGUMENTS}]}
    answer = {"role": "tool", "tool_call_id": "c1", "content": OUTPUT}
    for chat in ([user(ASK), asking, answer], [("system", SYSTEM), ASK, asking, answer]):
        written = formats.write(formats.read(chat), "openai")
        assert violations(written, "openai") == []
        assert [pair.call.parsed_arguments() for pair in pair_calls(formats.read(written).messages)] == [
            ARGUMENTS
        ]


def test_a_whole_anthropic_response_is_sent_without_its_id_and_usage():
    content = [{"type": "text", "text": "Rye."}]
    response = {"id": "m", "type": "message", "role": "assistant", "content": content, "usage": {}}
    session = formats.read([user(ASK), response])
    assert formats.write(session, "anthropic")["messages"][1] == {"role": "assistant", "content": content}
    assert formats.write(session, "openai")["messages"][1] == {"role": "assistant", "content": "Rye."}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "returned",
    [[{"type": "file", "path": "rye"}], {"type": "text", "file": "rye"}, {"path": PurePath("rye")}],
)
def test_what_a_tool_returned_is_not_mistaken_for_blocks(returned, target):
    asking = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "list"}}]}
    session = formats.read([user(ASK), asking, {"role": "tool", "tool_call_id": "c1", "content": returned}])
    written = formats.write(session, target)
    assert "rye" in formats.read(written, target).messages[-1].results[0].text
    assert target == "context" or violations(written, target) == []


def test_no_block_of_a_system_prompt_goes_in_silence():
    system = [{"guardContent": {"text": {"text": SYSTEM}}}, {"image": {}}, {"cachePoint": {}}]
    session = formats.read({"system": system, "messages": [{"role": "user", "content": [{"text": ASK}]}]})
    kept, placeholder = formats.write(session, "anthropic")["system"].split("\n\n")
    assert (kept, placeholder.startswith("[omitted:")) == (SYSTEM, True)


def test_a_gemini_chats_own_history_takes_new_messages():
    from google.genai.types import ModelContent, UserContent

    history = [UserContent(ASK), ModelContent("Rye.")]
    added = formats.write_like(shrunk(formats.read(history)), history)[-1]
    assert (added.role, added.parts[0].text) == ("user", "Carry on.")
