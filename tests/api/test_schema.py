import subprocess
import sys
from pathlib import Path

from tests.support.commands import ApiServer
from tests.support.workers import WorkerProcess

CONFIG = Path(__file__).with_name("schemathesis.toml")


def test_the_api_does_what_its_openapi_says(tmp_path):
    with WorkerProcess(), ApiServer() as server:
        command = [Path(sys.executable).with_name("schemathesis"), "--config-file", CONFIG, "run"]
        command += [f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {server.token}"]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert "Traceback" not in server.log()
