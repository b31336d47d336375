import json

import pytest

from passdown import formats
from passdown.formats.names import TARGETS
from passdown.tokens import count_session
from tests.support.commands import EXAMPLE, PNG, WITH_AN_IMAGE, passdown
from tests.support.provider_rules import violations


@pytest.mark.parametrize("format", [name for name in TARGETS if name != "context"])
def test_convert_prints_a_valid_request_and_nothing_else(cli, format):
    ran = cli("convert", EXAMPLE, "--to", format)
    assert (ran.code, ran.err) == (0, "")
    assert violations(ran.json, format) == []
    assert ran.json == formats.write(formats.load(EXAMPLE), format)


def test_commands_chain_through_pipes_in_any_locale():
    session = [
        {"role": "user", "content": "直して \x1b[31m\u2028"},
        {"role": "assistant", "content": "Готово"},
    ]
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    there = passdown("convert", "-", "--to", "anthropic", input=json.dumps(session), **ascii_only)
    back = passdown("convert", "-", "--to", "openai", input=there.stdout, **ascii_only)
    texts = [message.text for message in formats.read(json.loads(back.stdout)).messages]
    assert texts == [message["content"] for message in session]
    assert len(back.stdout.splitlines()) == 1
    assert "\x1b" not in back.stdout


@pytest.mark.parametrize("format", TARGETS)
@pytest.mark.parametrize("command", ["convert", "trim"])
def test_an_image_is_printed_as_base64_in_every_format(cli, command, format):
    ran = cli(command, "-", "--to", format, input=json.dumps(WITH_AN_IMAGE).encode())
    assert PNG in json.dumps(ran.json)


def test_trim_fits_the_limit_and_reports_on_stderr(cli):
    assert count_session(formats.load(EXAMPLE)) > 900
    ran = cli("trim", EXAMPLE, "--max-tokens", 900)
    assert ran.code == 0
    assert count_session(formats.read(ran.json)) <= 900
    assert violations(ran.json, "openai") == []
    assert len(ran.err.splitlines()) == 1


def test_trim_keeps_the_format_and_the_pinned_start(cli):
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"turn {n}"} for n in range(21)]
    body = json.dumps({"system": "Be brief.", "messages": turns}).encode()
    ran = cli("trim", "-", "--window", 5, "--pin-first", 2, input=body)
    assert ran.json["system"] == "Be brief."
    assert [n for n in (0, 1, 10, 20) if f'turn {n}"' in ran.out] == [0, 1, 20]


def test_neither_touches_the_store(cli, home):
    assert cli("convert", EXAMPLE, "--to", "openai").code == cli("trim", EXAMPLE, "--window", 4).code == 0
    assert not home.exists()
