import io
import json
import sys
from typing import NamedTuple

import pytest

from passdown_worker.cli.app import run


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process, which is far quicker than starting one."""

    def command(*arguments, input=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input)))
        return Ran(run(list(map(str, arguments))), *capsys.readouterr())

    return command


@pytest.fixture
def chat_file(tmp_path):
    """Writes a session in which the user says `text`."""

    def write(text, name="chat.json"):
        path = tmp_path / name
        path.write_text(
            json.dumps([{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}])
        )
        return path

    return write
