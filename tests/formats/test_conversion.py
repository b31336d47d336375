"""Every source to every target."""

import copy
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown import formats
from passdown.formats.names import SOURCES, TARGETS
from passdown.formats.pairing import pair_calls
from passdown.messages import Media, ToolSpec, decode_session, encode
from tests.support.logs import ARGUMENTS, LOGS, OUTPUT
from tests.support.provider_rules import violations
from tests.support.requests import ANSWER, ASK, REQUESTS, SCHEMA, SYSTEM
from tests.support.sdk_types import check_with_sdk
from tests.support.strategies import PIXEL, broken_chats, chats

SAMPLES = REQUESTS | LOGS
PROVIDERS = list(REQUESTS)


def assert_is_the_conversation(session):
    (pair,) = pair_calls(session.messages)
    assert [message.typed for message in session.messages if message.typed] == [ASK]
    assert (pair.call.name, pair.call.parsed_arguments(), pair.result.text) == ("read", ARGUMENTS, OUTPUT)
    assert session.messages[-1].text.endswith(ANSWER)


def assert_valid(request, format):
    assert violations(request, format) == []
    if format in PROVIDERS:
        check_with_sdk(request, format)


def dumped(request):
    return msgspec.json.encode(request).decode()


@pytest.mark.parametrize("source", SOURCES)
def test_each_format_is_detected_and_read(source):
    session = formats.read(SAMPLES[source])
    assert session.format == source
    assert_is_the_conversation(session)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", SOURCES)
def test_a_stored_session_converts_to_a_valid_request_that_says_the_same(source, target):
    session = decode_session(encode(formats.read(SAMPLES[source])))
    request = formats.write(session, target)
    assert violations(request, target) == []
    if source != target:
        assert_valid(request, target)
    assert formats.read(request).format == target or target == "anthropic"
    assert_is_the_conversation(formats.read(request))


@pytest.mark.parametrize("format", PROVIDERS)
def test_a_valid_request_comes_back_unchanged(format):
    request = copy.deepcopy(REQUESTS[format])
    assert violations(request, format) == []
    assert formats.write(formats.read(request), format) == REQUESTS[format]
    assert formats.write_like(formats.read(request), request) == REQUESTS[format]


@pytest.mark.parametrize("target", PROVIDERS)
@pytest.mark.parametrize("source", PROVIDERS)
def test_system_prompt_tools_and_images_cross_over_but_signatures_do_not(source, target):
    request = formats.write(formats.read(REQUESTS[source]), target)
    session = formats.read(request)
    assert (session.messages[0].role, session.messages[0].text) == ("system", SYSTEM)
    assert session.tools == (ToolSpec("read", "Read a file.", SCHEMA),)
    assert [part.data for part in session.messages[1].parts if isinstance(part, Media)] == [PIXEL]
    assert ("SEAL" in dumped(request)) == (source == target != "openai")


@pytest.mark.parametrize("target", ["openai", "responses", "gemini", "bedrock", "context"])
def test_an_unknown_block_leaves_a_placeholder(target):
    assert "[omitted: anthropic hologram block]" in dumped(
        formats.write(formats.read(REQUESTS["anthropic"]), target)
    )


@pytest.mark.parametrize("target", ["openai", "responses", "anthropic", "bedrock", "context"])
def test_media_that_a_target_cannot_take_leaves_a_placeholder(target):
    video = {"fileData": {"mimeType": "video/mp4", "fileUri": "gs://films/oven.mp4"}}
    request = formats.write(formats.read([{"role": "user", "parts": [video]}]), target)
    assert "[omitted: video, video/mp4, gs://films/oven.mp4]" in dumped(request)
    assert not formats.read(request).messages[0].typed


@pytest.mark.parametrize("target", TARGETS)
def test_images_in_parallel_results_are_carried(target):
    image = REQUESTS["anthropic"]["messages"][0]["content"][1]
    messages = [
        {"role": "user", "content": "Compare."},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id, "name": "shot", "input": {}} for id in "ab"],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": id, "content": [image]} for id in "ab"],
        },
    ]
    request = formats.write(formats.read(messages), target)
    assert_valid(request, target)
    assert dumped(request).count(PIXEL) == 2


@pytest.mark.parametrize("target", TARGETS)
def test_two_documents_of_one_name_are_carried_or_named(target):
    file = {
        "type": "file",
        "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0x"},
    }
    request = formats.write(
        decode_session(encode(formats.read([{"role": "user", "content": [file, file]}]))), target
    )
    assert_valid(request, target)
    assert dumped(request).count("[omitted: document, a.pdf" if target == "context" else "JVBERi0x") == 2


@pytest.mark.parametrize("target", TARGETS)
@given(chats())
def test_a_valid_chat_keeps_its_words_and_pairs_in_every_target(target, chat):
    def facts(session):
        pairs = [(p.call.id, p.call.parsed_arguments(), p.result.text) for p in pair_calls(session.messages)]
        return pairs, "\n".join(message.text for message in session.messages if message.text)

    request = formats.write(formats.read(chat), target)
    assert violations(request, target) == []
    assert facts(formats.read(request, target)) == facts(formats.read(chat))
    assert formats.write(formats.read(request, target), target) == request
    assert target != "openai" or request == {"messages": chat}


@pytest.mark.parametrize("target", TARGETS)
@given(broken_chats())
def test_a_broken_chat_becomes_valid_and_loses_no_text(target, chat):
    before = copy.deepcopy(chat)
    session = formats.read(chat)
    request = formats.write(session, target)
    assert_valid(request, target)
    assert chat == before
    written = formats.read(request, target)
    assert formats.write(written, target) == request

    def texts(session):
        return [part.text for m in session.messages for part in m.parts if hasattr(part, "text")]

    for line in "\n".join(texts(session)).split("\n"):
        assert line.strip() in "\n".join(texts(written))


@pytest.mark.parametrize("format", PROVIDERS)
@given(chat=chats(), data=st.data())
def test_any_selection_of_a_requests_own_entries_is_repaired(format, chat, data):
    request = formats.write(formats.read(chat), format)
    key = {"responses": "input", "gemini": "contents"}.get(format, "messages")
    pool = request[key] + REQUESTS[format][key]
    chosen = data.draw(st.lists(st.sampled_from(pool), min_size=1, max_size=8))
    assert violations(formats.write(formats.read({key: copy.deepcopy(chosen)}, format), format), format) == []


@given(broken_chats())
def test_reading_a_prefix_gives_a_prefix(chat):
    whole = formats.read(chat).messages
    for length in range(len(chat)):
        assert encode(formats.read(chat[:length]).messages) == encode(whole[:length])


def test_context_dictionaries_keep_everything_even_a_broken_history():
    request = formats.write(formats.read(LOGS["context"]), "context")
    assert request["handoffs"] == [{"id": "h", "from_agent": "host", "to_agent": "baker", "reason": "bread"}]
    assert (request["items"][0]["created_at"], request["items"][3]["agent_id"]) == (5, "baker")
    del request["items"][1]
    request["items"][0] |= {"pinned": True, "novel": 1}
    assert formats.write(formats.read(json.loads(json.dumps(request))), "context") == request


def converted(content, target, **fields):
    return formats.write(formats.read({"messages": [{"role": "user", "content": content}], **fields}), target)


def test_an_image_inside_a_text_document_leaves_a_placeholder():
    pieces = [{"type": "text", "text": ASK}, {"type": "image", "source": {"type": "file", "file_id": "f"}}]
    document = {"type": "document", "source": {"type": "content", "content": pieces}}
    assert "[omitted: image, f]" in converted([document], "openai")["messages"][0]["content"]


def test_an_image_given_as_a_bare_address_is_wrapped():
    url = "https://example.test/a.png"
    (block,) = converted([{"type": "image_url", "image_url": url}], "openai")["messages"][0]["content"]
    assert block["image_url"] == {"url": url}


def test_a_schemas_own_values_keep_their_case():
    schema = {"type": "object", "default": {"type": "VIP"}}
    tools = [{"type": "function", "function": {"name": "book", "parameters": schema}}]
    assert converted(ASK, "anthropic", tools=tools)["tools"][0]["input_schema"] == schema
