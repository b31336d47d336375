"""Runs the services of docker-compose.yml as plain processes, with their own commands and settings.

Only addresses change: everything listens on a free loopback port.
"""

import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

import httpx
import yaml

from tests.support.redis_server import free_port
from tests.support.workers import wait_until

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
_VARIABLE = re.compile(r"\$\{(\w+)(?::([-?])([^}]*))?\}")


def services(variables):
    """The file's services, with `variables` filled in as Compose would from `.env`."""

    def fill(match):
        name, operator, text = match.groups()
        if operator == "?":
            return variables[name]
        return variables.get(name) or text or ""

    found = yaml.safe_load(_VARIABLE.sub(fill, COMPOSE_FILE.read_text()))["services"]
    for service in found.values():
        service["command"] = [str(word) for word in service["command"]]
        given = {name: value or variables.get(name) for name, value in service["environment"].items()}
        service["environment"] = {name: value for name, value in given.items() if value is not None}
    return found


class Stack:
    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.token = f"t{secrets.token_hex(16)}"
        secret_variables = {"REDIS_PASSWORD": f"p{secrets.token_hex(16)}", "PASSDOWN_API_TOKEN": self.token}
        self.services = services(secret_variables | variables)
        self.redis_port, self.api_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.api_port}"
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=120, trust_env=False
        )
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        # Redis started first and stops last.
        for process in reversed(self.processes):
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()

    def up(self, name):
        """Start one more container of a service, and wait for its health check."""
        process = self.start(name)
        wait_until(lambda: process.poll() is not None or self.is_healthy(name), f"{name} to be healthy")
        assert process.poll() is None, self.logs()
        return process

    def start(self, name):
        command = self._local(self.services[name]["command"])
        if name == "redis":
            command += ["--bind", "127.0.0.1", "--port", str(self.redis_port)]
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(command, **self._setting(name), stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def run(self, name, command):
        """As `docker compose exec` would."""
        command = self._local(command)
        if command[0] == "redis-cli":
            command[1:1] = ["-h", "127.0.0.1", "-p", str(self.redis_port)]
        return subprocess.run(command, **self._setting(name), capture_output=True, text=True, timeout=120)

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.run(name, command).returncode == 0

    def logs(self):
        return "\n".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def _local(self, words):
        swaps = {
            "0.0.0.0": "127.0.0.1",
            "8000": str(self.api_port),
            "redis:6379": f"127.0.0.1:{self.redis_port}",
        }
        pattern = re.compile(rf"\b({'|'.join(map(re.escape, swaps))})\b")
        return [pattern.sub(lambda match: swaps[match[0]], word) for word in words]

    def _setting(self, name):
        given = self.services[name]["environment"]
        environment = dict(zip(given, self._local(given.values()), strict=True))
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment["HOME"] = str(self.folder / "home")
        return {"env": environment, "cwd": self.folder}
