"""Files as people save them, bad input, and the limits."""

import copy
import json
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passdown import formats
from passdown.errors import InputError, LimitError
from passdown.formats.limits import MAX_BYTES, MAX_DEPTH, MAX_MESSAGES
from passdown.formats.names import TARGETS
from passdown.messages import decode_session, encode
from passdown.tokens import count_messages
from tests.support.chats import call, user
from tests.support.logs import LOGS, claude, json_lines
from tests.support.requests import REQUESTS

LOG = [*LOGS["claude-code"], claude("e", "d", "user", "Merci, 谢谢 😀\u2028!")]
SPELLINGS = {
    "byte-order mark": b"\xef\xbb\xbf" + json_lines(LOG),
    "UTF-16": json_lines(LOG).decode().encode("utf-16"),
    "CRLF and blank lines": b"\r\n" + json_lines(LOG).replace(b"\n", b"\r\n\r\n"),
    "sorted keys, escaped": "\n".join(json.dumps(record, sort_keys=True) for record in LOG).encode(),
    "two records on a line": json_lines(LOG).replace(b"\n", b"", 2),
    "an indented array": json.dumps(LOG, indent=2).encode(),
}


def said(session):
    return encode(session.history)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_of_a_file_read_the_same(spelling):
    assert said(formats.parse(SPELLINGS[spelling])) == said(formats.read(LOG))


def test_a_last_line_torn_anywhere_is_left_out():
    whole, last = json_lines(LOG[:-1]), json_lines([LOG[-1] | {"isMeta": False, "n": -1.5e-9}]).strip()
    last = last.replace(b"Merci", rb"\ud83d\ude00")
    for length in range(len(last)):
        assert said(formats.parse(whole + last[:length])) == said(formats.parse(whole))


def test_json_lines_of_messages_and_a_lone_message_are_read():
    assert len(formats.parse(json_lines([user("a"), user("b")])).messages) == 2
    assert len(formats.parse(json_lines([user("a")])).messages) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_lone_surrogates_do_no_harm(target):
    chat = [user("cut \ud83d"), *call("ls", "\udc00 too", path="\ud83d")]
    for session in (formats.read(chat), formats.parse(json.dumps(chat).encode())):
        assert session.messages[0].text == "cut \ufffd"
        assert count_messages(decode_session(encode(session)).messages) > 0
        assert "cut \ufffd".encode() in msgspec.json.encode(formats.write(session, target))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b" \n", "the input is empty"),
        (b"[]", "the session has no messages"),
        (b'{"name": "x"}', "not a session in any known format"),
        (b"[1, 2]", "not a session in any known format"),
        (json_lines(LOG) + b'{"type": "mode",}', "line 7, column 1"),
        (b"hello", "line 1, column 1: not valid JSON"),
        (b'[\n{"role": "user", "content": "a"},\n{"role": ', "line 3, column 10: not valid JSON"),
        (b'\n[{"role": "user", "content": "caf\xe9"}]', "line 2: not UTF-8 text"),
        (json_lines(LOG[:2]) + b"{broken\n" + json_lines(LOG[2:]), "line 3, column 2: not valid JSON"),
        (
            json_lines(LOG) + b'{"type": oops, "uuid": "a complete line"}\n',
            "line 7, column 10: not valid JSON",
        ),
        (b"\n" + json_lines([*LOG[:2], {"type": "user"}]), "line 4: the field 'message' is missing"),
        (json_lines([[user("a"), {"content": "b"}]]), "message 2: the field 'role' is missing"),
        (json_lines([[user("a"), {"role": "wizard", "content": "b"}]]), "message 2: unknown role 'wizard'"),
        (json_lines([[user("a"), None]]), "message 2: expected an object, not null"),
        (json_lines([[user([{"type": "text", "text": []}])]]), "message 1: expected text, not a list"),
        (json_lines([{"messages": [user("a")]}] * 2), "line 2: a second session starts here"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_place(tmp_path, data, problem):
    path = tmp_path / "session.json"
    path.write_bytes(data)
    with pytest.raises(InputError) as refusal:
        formats.load(path)
    assert str(refusal.value).startswith(f"{path}: {problem}")


def test_a_missing_file_and_unknown_formats_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json: No such file"):
        formats.load(tmp_path / "gone.json")
    with pytest.raises(InputError, match="unknown format 'yaml': use one of openai"):
        formats.read([user("a")], "yaml")
    with pytest.raises(InputError, match="cannot write 'codex'"):
        formats.write(formats.read([user("a")]), "codex")


def test_a_named_format_overrides_detection():
    assert formats.read([user("a")], "anthropic").format == "anthropic"
    with pytest.raises(InputError, match="message 1: "):
        formats.read([user("a")], "gemini")


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@pytest.mark.parametrize("format", [*REQUESTS, *LOGS])
@settings(max_examples=100)
@given(data=st.data())
def test_any_damage_is_either_refused_in_one_line_or_harmless(format, data):
    damaged = copy.deepcopy((REQUESTS | LOGS)[format])
    container, key = data.draw(st.sampled_from(places(damaged)))
    container[key] = data.draw(st.sampled_from([None, 7, "", "x", True, [], [7], [{}], {}, {"x": []}, ...]))
    if container[key] is ...:
        del container[key]
    try:
        session = formats.read(damaged)
    except InputError as error:
        assert "\n" not in str(error)
        return
    count_messages(decode_session(encode(session)).messages)
    formats.write_like(session, damaged)
    for target in TARGETS:
        msgspec.json.encode(formats.write(session, target))


def nested(levels):
    """A session whose list is level 1 and whose message is level 2."""
    return b'[{"role": "user", "content": "a", "extra": ' + b"[" * (levels - 2) + b"]" * (levels - 2) + b"}]"


def test_each_limit_is_exact():
    assert formats.parse(nested(MAX_DEPTH)).messages
    with pytest.raises(LimitError, match="200 levels"):
        formats.parse(nested(MAX_DEPTH + 1))
    chat = [user("a")] * MAX_MESSAGES
    assert len(formats.parse(json.dumps(chat).encode()).messages) == MAX_MESSAGES
    with pytest.raises(LimitError, match="100,000 messages"):
        formats.parse(json.dumps([*chat, user("a")]).encode())
    assert formats.parse(json_lines([user("a")]).ljust(MAX_BYTES)).messages
    with pytest.raises(LimitError, match="64 MiB"):
        formats.parse(json_lines([user("a")]).ljust(MAX_BYTES + 1))


def test_objects_in_memory_have_the_same_limits():
    loop = user("a")
    loop["extra"] = [loop, loop]
    for chat, limit in [
        ([loop], "levels"),
        ([user("a" * MAX_BYTES)], "MiB"),
        ([{}] * (MAX_MESSAGES + 1), "messages"),
    ]:
        with pytest.raises(LimitError, match=limit):
            formats.read(chat)


CAPPED_LOAD = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from passdown import formats
formats.load(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.parametrize(
    ("start", "repeated", "limit"),
    [
        (b"[", b"{},", "100,000 messages"),
        (b'{"values": {"messages": [', b'{"type":"ai"},', "100,000 messages"),
        (b"", b'{"role":"user","content":"a"}\n', "100,000 messages"),
        (b"", b"[", "200 levels"),
    ],
)
def test_the_worst_files_are_refused_within_a_gibibyte(tmp_path, start, repeated, limit):
    path = tmp_path / "huge.json"
    path.write_bytes(start + repeated * (60_000_000 // len(repeated)))
    run = subprocess.run([sys.executable, "-c", CAPPED_LOAD, path], capture_output=True, text=True)
    path.unlink()
    assert "LimitError" in (last_line := run.stderr.splitlines()[-1])
    assert limit in last_line
