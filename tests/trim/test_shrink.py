import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown.messages import Json, Media, Message, Opaque, Reasoning, Text, ToolCall, ToolResult
from passdown.tokens import count_text
from passdown.trim import trim
from passdown.trim.shrink import clip, shrink
from tests.support.sketches import LONG


def shrunk(part):
    return shrink(Message("assistant", (part,)), 200).parts[0]


def shrunk_item(item):
    (content,) = shrunk(ToolResult("a", (item,))).content
    return content


def test_long_text_keeps_both_ends_and_says_how_much_went():
    assert clip(LONG, 200) == f'{LONG[:200]}\n<truncated chars="{len(LONG) - 400}"/>\n{LONG[-200:]}'


@pytest.mark.parametrize("text", [LONG[:401], LONG[:450], clip(LONG, 200), " " * 500])
def test_text_that_would_gain_nothing_is_left(text):
    assert clip(text, 200) is text


def test_a_second_cut_counts_what_both_removed():
    assert clip(clip(LONG, 1_000), 200) == clip(LONG, 200)


def test_text_that_only_quotes_a_marker_is_still_cut():
    assert len(clip(f'<truncated chars="5"/> ... [truncated: {LONG}', 200)) < 450


@given(
    st.lists(st.sampled_from(["😀", "中", " ", "x", "word "]), max_size=3),
    st.integers(0, 900),
    st.integers(0, 300),
)
def test_a_cut_never_grows_a_text_or_breaks_a_character(pieces, times, keep):
    text = "a" + "".join(pieces) * times
    clipped = clip(text, keep).encode().decode()
    assert len(clipped) <= len(text)
    assert count_text(clipped) <= count_text(text)


@pytest.mark.parametrize(
    ("media", "placeholder"),
    [
        (Media("image", "image/png", data="AAAAAA=="), "[image: png, source: bytes, 4 bytes]"),
        (Media("image", "image/png", url="https://example.com/a.png"), "[image: png, source: url]"),
        (Media("video", "video/mp4", url="s3://bucket/a"), "[video: mp4, source: s3]"),
        (Media("audio", "audio/wav", file_id="file-1"), "[audio: wav, source: file]"),
        (
            Media("document", "application/pdf", "AAAA", name="plan"),
            "[document: plan, pdf, source: bytes, 3 bytes]",
        ),
    ],
)
def test_an_attachment_gives_way_to_its_description(media, placeholder):
    assert shrunk_item(media).text == placeholder


def test_a_text_document_stays_a_document():
    assert shrunk_item(Media("document", texts=(LONG, "end"))) == Media(
        "document", texts=(clip(LONG, 200), "end")
    )


def test_long_structures_become_labelled_text_and_never_broken_json():
    rows = json.dumps(list(range(1_000)))
    item = shrunk_item(Json(rows))
    assert isinstance(item, Text)
    assert item.text.startswith(f"[json: {len(rows)} chars]\n[0, 1, 2")
    assert shrunk_item(Json("[1]")) == Json("[1]")
    assert re.match(
        r"\[searchResult: \d+ chars\]", shrunk_item(Opaque("bedrock", "searchResult", [LONG])).text
    )


def test_arguments_stay_an_object_with_their_short_values():
    call = ToolCall("a", "write", json.dumps({"path": "a.py", "mode": 420, "body": LONG, "rows": [LONG]}))
    values = json.loads(shrunk(call).arguments)
    assert (values["path"], values["mode"], values["body"]) == ("a.py", 420, clip(LONG, 200))
    assert len(values["rows"]) < 450


def test_needless_escapes_go_before_any_content_does():
    call = shrunk(ToolCall("a", "say", json.dumps({"text": "中" * 300})))
    assert call.arguments == '{"text":"' + "中" * 300 + '"}'


def test_free_text_arguments_and_ones_with_very_many_keys_are_cut_too():
    assert shrunk(ToolCall("a", "patch", LONG)).arguments == clip(LONG, 200)
    many = shrunk(ToolCall("a", "set", json.dumps({f"key{n}": n for n in range(2_000)})))
    assert len(many.parsed_arguments()["input"]) < 450


@pytest.mark.parametrize(
    "part",
    [
        Reasoning(LONG, "gemini", signature="c2ln"),
        Text(LONG),
        ToolResult("a", (Text(f"Rejected; the user said: {LONG}"),), user_words=LONG),
    ],
)
def test_signed_reasoning_prose_and_a_persons_words_are_left(part):
    assert shrunk(part) == part


def test_a_shortened_result_keeps_its_status_and_its_messages_metadata():
    result = {"toolUseId": "a", "status": "error", "content": [{"json": {"rows": LONG}}]}
    extras = {"metadata": {"custom": {"owner": "billing"}}, "tracking_id": "t-1"}
    messages = [
        {"role": "user", "content": [{"text": "Go"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "run", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": result}], **extras},
    ]
    last = trim(messages, max_tokens=300).messages[-1]
    assert extras.items() <= last.items()
    written = last["content"][0]["toolResult"]
    assert (written["toolUseId"], written["status"]) == ("a", "error")
    assert written["content"][0]["text"].startswith("[json: ")


def test_a_providers_own_call_and_result_become_text_together():
    asking = Opaque("anthropic", "server_tool_use", {"input": LONG})
    answer = Opaque("anthropic", "web_search_tool_result", {"content": []})
    parts = shrink(Message("assistant", (asking, answer)), 200, prose=True).parts
    assert [type(part) for part in parts] == [Text, Text]


@pytest.mark.parametrize("source", [{"text": LONG}, {"content": [{"text": LONG}, {"text": "End."}]}])
def test_a_shortened_strands_result_keeps_its_error_and_its_documents(source):
    document = {"name": "log", "format": "txt", "source": source}
    result = {"toolUseId": "a", "status": "error", "error": "Timeout", "content": [{"document": document}]}
    chat = [
        {"role": "user", "content": [{"text": "Go."}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "read", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": result}]},
    ]
    kept = trim(chat, max_tokens=400).messages[2]["content"][0]["toolResult"]
    assert (kept["status"], kept["error"]) == ("error", "Timeout")
    assert kept["content"][0]["document"]["source"].keys() == source.keys()
    assert "<truncated" in str(kept["content"])


def test_langchain_keeps_no_second_copy_of_shortened_arguments():
    raw = {"id": "a", "function": {"name": "write", "arguments": json.dumps({"text": LONG})}}
    chat = [
        {"type": "human", "content": "Go."},
        {"type": "ai", "content": "", "additional_kwargs": {"tool_calls": [raw], "refusal": None}},
        {"type": "tool", "content": "ok", "tool_call_id": "a"},
    ]
    asking = trim(chat, max_tokens=400).messages[1]
    assert (asking["additional_kwargs"], asking["tool_calls"][0]["id"]) == ({"refusal": None}, "a")
