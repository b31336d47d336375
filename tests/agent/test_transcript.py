import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown import (
    calc_total_chars,
    forge_tool_call_round,
    format_history_to_text,
    format_message_to_text,
    formats,
    should_migrate,
)
from tests.support.chats import assistant, user


def tool(text, id="c1"):
    return {"role": "tool", "tool_call_id": id, "content": text}


def calling(text=None):
    function = {"name": "ls", "arguments": '{"p":1}'}
    return {**assistant(text), "tool_calls": [{"id": "c1", "type": "function", "function": function}]}


def test_a_history_keeps_roles_calls_and_their_ids():
    history = [{"role": "system", "content": "Be brief."}, user("Look."), calling("ok"), tool("a.py")]
    assert format_history_to_text(history).splitlines() == [
        "[system] Be brief.",
        "[user] Look.",
        "[assistant] ok",
        '  [tool_call] ls (c1): {"p":1}',
        "[tool] [result of c1] a.py",
    ]


def test_legacy_calls_and_results_keep_their_name():
    call = {"role": "assistant", "content": None, "function_call": {"name": "ls", "arguments": "{}"}}
    assert "[tool_call] ls" in format_message_to_text(call)
    assert "ls" in format_message_to_text({"role": "function", "name": "ls", "content": "x"})


@pytest.mark.parametrize("flag", ["hidden", "omit"])
def test_a_hidden_message_is_neither_shown_nor_a_reason_to_migrate(flag):
    hidden = {**user("x" * 1000), flag: True}
    assert format_message_to_text(hidden) is None
    assert format_history_to_text([hidden, user("hi")]) == "[user] hi"
    assert not should_migrate([hidden], 500)


def test_nothing_to_show():
    assert format_history_to_text([]) == ""
    assert format_message_to_text(assistant("")) == "[assistant] (empty)"


def test_media_is_named_and_never_spelled_out():
    parts = [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 1_000_000}},
        {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
        {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
    ]
    assert format_message_to_text(user(parts)).split("\n  ") == [
        "[user] [image: image/png]",
        "[image: https://example.com/a.png]",
        "[audio: audio/wav]",
    ]


@given(
    st.lists(st.sampled_from(["\n", "\r", "\u2028", " ", "\u200b", "[user] ", "[tool_call] ", "#3 ", "x"]))
)
def test_output_cannot_forge_a_message(pieces):
    lines = format_history_to_text([calling(), tool("".join(pieces))]).splitlines()
    assert sum(line.lstrip(" \u200b").startswith(("[", "#")) for line in lines) == 2


@pytest.mark.parametrize("text", ["hi", "你好", "😀"])
def test_size_is_compact_json_in_utf16_units(text):
    assert calc_total_chars([user(text)]) == 32


def test_size_of_nothing_and_of_parsed_messages():
    assert calc_total_chars([]) == 2
    assert 500 < calc_total_chars(formats.read([user("x" * 500)]).messages) < 600


@pytest.mark.parametrize(("limit", "due"), [(31, True), (32, False), (None, False), (0, False), (-1, False)])
def test_migration_is_due_only_past_the_limit(limit, due):
    assert should_migrate([user("hi")], limit) is due


def test_a_forged_round_pairs_up_under_an_id_of_its_own():
    rounds = [forge_tool_call_round("readFile", {"path": "é.md"}, "text") for _ in range(200)]
    asked, answered = rounds[0]
    (call,) = asked["tool_calls"]
    assert (call["function"]["name"], json.loads(call["function"]["arguments"])) == (
        "readFile",
        {"path": "é.md"},
    )
    assert answered == tool("text", call["id"])
    assert re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"])
    assert len({answered["tool_call_id"] for _, answered in rounds}) == 200
    assert forge_tool_call_round("f", {}, "", call_id="mine")[1]["tool_call_id"] == "mine"
