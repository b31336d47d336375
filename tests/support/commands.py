"""The `passdown` command as a real process."""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.workers import WorkerProcess, wait_until

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/session.json"
PASSDOWN = [sys.executable, "-m", "passdown_worker"]


def passdown(*arguments, input="", **variables):
    return subprocess.run(
        [*PASSDOWN, *map(str, arguments)],
        input=input,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


class ApiServer(WorkerProcess):
    """`passdown serve` on a free loopback port. `http` sends the token."""

    def __init__(self, token="test-token", **variables):
        super().__init__(
            command=(*PASSDOWN[1:], "serve", "--port", "0"), PASSDOWN_API_TOKEN=token, **variables
        )
        self.token = token
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(headers=self.headers, timeout=120, trust_env=False)

    def ready(self):
        wait_until(lambda: self.events("serving") or not self.alive, "the server to start")
        assert self.alive, self.log()
        self.http.base_url = self.url = self.events("serving")[0]["url"]
        self.address = (self.http.base_url.host, self.http.base_url.port)
        return self

    def close(self):
        self.http.close()
        super().close()
