"""A real redis-server on a free loopback port.

    with RedisServer() as redis:
        ...  # PASSDOWN_REDIS_URL=redis.url

Arguments are passed on: `RedisServer(*DURABLE)` keeps its data through `kill()` and `start()`.
"""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import redis

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    def __init__(self, *arguments, password=None):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="passdown-redis-"))
        self.arguments = [*map(str, arguments), *(["--requirepass", password] if password else [])]
        login = f":{quote(password, safe='')}@" if password else ""
        self.url = f"redis://{login}127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.process = None

    @property
    def environment(self):
        return {"PASSDOWN_REDIS_URL": self.url}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, "--logfile", log, *self.arguments], cwd=self.folder)
        while self.process.poll() is None:
            try:
                self.client.ping()
                return
            except redis.ConnectionError:
                time.sleep(0.01)
        raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()
