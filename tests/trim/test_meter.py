import pytest
from langchain_core.messages import convert_to_messages

from benchmarks.sessions import generated_messages
from passdown import ChatContext, InputError, formats, tokens
from passdown.formats.document import locate, with_value
from passdown.trim import Meter
from tests.support.sketches import LONG, chat, size

TOOLS = [{"type": "function", "function": {"name": "bash", "description": "Runs a command."}}]


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic", "gemini", "bedrock", "context"])
def test_a_growing_request_is_counted_exactly(format):
    body = formats.write(formats.read({"messages": generated_messages(3, 30), "tools": TOOLS}), format)
    document, meter = locate(body), Meter()
    for length in range(1, len(document.entries) + 1):
        grown = with_value(body, document.path, document.entries[:length])
        assert meter.count(grown) == size(grown)


@pytest.mark.parametrize("shape", [list, convert_to_messages, formats.read, ChatContext.from_session])
def test_only_new_messages_are_tokenised(shape, monkeypatch):
    meter, counted, count_text = Meter(), [], tokens.count_text
    meter.count(shape(chat("s u0 a0 u1 a1")))
    grown = shape(chat("s u0 a0 u1 a1 u2 a2"))
    expected = size(grown)
    monkeypatch.setattr(tokens, "count_text", lambda text: counted.append(text) or count_text(text))
    assert meter.count(grown) == expected
    assert counted == ["u2", "a2"]


def test_edits_replacements_and_removals_are_seen():
    messages, meter = chat("s u0 C1 R1! a0 u1"), Meter()
    edits = [
        lambda: messages[3].update(content="[cleared]"),
        lambda: messages[2]["tool_calls"][0]["function"].update(arguments=LONG),
        lambda: messages.__setitem__(0, chat("s!")[0]),
        lambda: messages.pop(1),
        messages.pop,
        messages.clear,
    ]
    meter.count(messages)
    for edit in edits:
        edit()
        assert meter.count(messages) == size(messages)


def test_an_edit_in_place_deep_in_a_long_session_is_found_within_a_few_turns():
    messages, meter = chat("u0 a0 " * 1_000), Meter()
    meter.count(messages)
    messages[900]["content"] = LONG
    assert [meter.count(messages) for _ in range(8)][-1] == size(messages)


def test_new_entries_need_not_show_the_format_by_themselves():
    meter, items = Meter(), [{"role": "user", "content": [{"type": "input_text", "text": "Book it."}]}]
    meter.count(items)
    items.append({"type": "mcp_approval_request", "id": "m", "name": "book", "arguments": "{}"})
    assert meter.count(items) == tokens.count_session(formats.read(items))


def test_a_bad_new_entry_is_reported_by_its_place_in_the_whole():
    meter, chat = Meter(), [{"role": "user", "content": "Hello."}] * 3
    meter.count(chat)
    with pytest.raises(InputError, match="message 4"):
        meter.count([*chat, {"role": "wizard", "content": "Hello."}])
