import socket

import pytest

from passdown.formats.limits import MAX_BYTES
from tests.support.commands import EXAMPLE

UNKNOWN_ID = "0123456789abcdef"


def assert_refused(ran, code, *named):
    assert (ran.code, ran.out) == (code, "")
    [line] = ran.err.splitlines()
    assert [text for text in named if text not in line] == [], line


@pytest.mark.parametrize("command", [["submit"], ["migrate"], ["convert", "--to", "openai"], ["trim"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"[]", "no messages"),
        (b'[\n{"role": "user", "content": oops}]', "line 2"),
        (b"\x89PNG\r\n\x1a\n\xff\xfe", "text"),
        (b'{"colour": "red"}', "session"),
        (b"[" * 5_000, "200 levels"),
    ],
    ids=["empty", "no messages", "broken", "binary", "unknown", "deep"],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(cli, tmp_path, command, content, cause):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    assert_refused(cli(*command, path), 2, str(path), cause)


def test_a_missing_file_a_folder_and_an_oversized_file(cli, tmp_path):
    assert_refused(cli("submit", tmp_path / "gone.json"), 2, "gone.json", "No such file")
    assert_refused(cli("submit", tmp_path), 2, "directory")
    with (tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(MAX_BYTES + 1)
    assert_refused(cli("submit", huge.name), 2, "huge.json", "64 MiB")


def test_standard_input_is_named_as_the_place(cli):
    assert_refused(cli("submit", "-", input=b"{oops"), 2, "standard input", "line 1")


@pytest.mark.parametrize("job_id", [UNKNOWN_ID, "../../nope"])
@pytest.mark.parametrize(
    "command", ["status", "result", "failure", "cancel", "retry", "delete", "search words", "show 1"]
)
def test_an_unknown_job(cli, command, job_id):
    name, *rest = command.split()
    assert_refused(cli(name, job_id, *rest), 2, job_id)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["migrat"], "migrate"),
        (["convert", EXAMPLE], "--to"),
        (["convert", EXAMPLE, "--to", "xml"], "anthropic"),
        (["submit", EXAMPLE, "--budget", 1], "--budget"),
        (["submit", EXAMPLE, "--budget", 10**9], "--budget"),
        (["submit", EXAMPLE, "--goal", "x" * 10_000], "--goal"),
        (["submit", EXAMPLE, "--session-id", ""], "--session-id"),
        (["submit", EXAMPLE, EXAMPLE, "--session-id", "a"], "--session-id"),
        (["result", UNKNOWN_ID, "--wait", "nan"], "--wait"),
        (["jobs", "--state", "done"], "succeeded"),
        (["worker", "--concurrency", 0], "--concurrency"),
    ],
)
def test_bad_usage(cli, arguments, named):
    assert_refused(cli(*arguments), 2, named)


@pytest.mark.parametrize("command", [["jobs"], ["migrate", EXAMPLE], ["serve", "--port", 0], ["worker"]])
def test_a_bad_setting_is_named_without_its_value(cli, monkeypatch, command):
    monkeypatch.setenv("PASSDOWN_REDIS_URL", "http://:hunter2@127.0.0.1")
    ran = cli(*command)
    assert_refused(ran, 2, "PASSDOWN_REDIS_URL")
    assert "hunter2" not in ran.err


@pytest.mark.parametrize("command", [["jobs"], ["migrate", EXAMPLE], ["submit", EXAMPLE, EXAMPLE]])
def test_an_unreachable_redis(cli, monkeypatch, command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("PASSDOWN_REDIS_URL", f"redis://:hunter2@{address}")
        ran = cli(*command)
    assert_refused(ran, 1, address)
    assert "hunter2" not in ran.err


def test_a_port_that_is_taken(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_refused(cli("serve", "--port", port), 1, str(port), "in use")


def test_a_file_name_cannot_act_on_the_terminal(cli):
    ran = cli("submit", "a\x1b[2J\nb.json")
    assert_refused(ran, 2, "b.json")
    assert "\x1b" not in ran.err
