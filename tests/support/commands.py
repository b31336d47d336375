"""The `passdown` command as a real process."""

import base64
import http.client
import os
import resource
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx

from tests.support.workers import WorkerProcess, wait_until

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/session.json"
PASSDOWN = [sys.executable, "-m", "passdown_worker"]

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(200, 240))).decode()
_IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
WITH_AN_IMAGE = [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, _IMAGE]}]


def passdown(*arguments, input="", **variables):
    return subprocess.run(
        [*PASSDOWN, *map(str, arguments)],
        input=input,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


@contextmanager
def running(command, **options):
    """A process that is killed at the end, so that a failed test does not wait for it."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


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

    @contextmanager
    def waiting_on(self, paths):
        """Holds a request to each job's path open. Gives the connections, to call `getresponse()` on."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * len(paths)), hard))
        connections = [http.client.HTTPConnection(*self.address, timeout=120) for _ in paths]
        with ExitStack() as held:
            for path, connection in zip(paths, connections, strict=True):
                held.enter_context(closing(connection))
                connection.request("GET", f"{path}?wait=600", headers=self.headers)
            yield connections

    def close(self):
        self.http.close()
        super().close()
