"""Real worker processes.

    with WorkerProcess(**model.environment, **redis.environment) as worker:
        ...  # it is taking jobs; worker.events() is its log so far

Keyword arguments in capitals are added to this process's environment, so `PASSDOWN_HOME` is inherited.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PASSDOWN_WORKER = ("-m", "passdown_worker", "worker")
CELERY_WORKER = ("-m", "celery", "-A", "passdown_worker", "worker")


def wait_until(condition, what="a condition", seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class WorkerProcess:
    def __init__(self, concurrency=None, *, command=PASSDOWN_WORKER, **environment):
        """Starts it. Entering the context, or `ready()`, waits for it."""
        descriptor, path = tempfile.mkstemp(prefix="passdown-worker-")
        self._log = Path(path)
        self.process = subprocess.Popen(
            [sys.executable, *command, *(["--concurrency", str(concurrency)] if concurrency else [])],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            stdin=subprocess.DEVNULL,
            stdout=descriptor,
            stderr=descriptor,
        )
        os.close(descriptor)
        self.pid = self.process.pid

    def __enter__(self):
        try:
            return self.ready()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    @property
    def alive(self):
        return self.process.poll() is None

    def ready(self):
        wait_until(lambda: self.events("worker ready") or not self.alive, "the worker to start")
        assert self.events("worker ready"), f"the worker did not start:\n{self.log()}"
        return self

    def log(self):
        return self._log.read_text()

    def events(self, name=None):
        lines = self.log().splitlines()
        events = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]
        return [event for event in events if name in (None, event["event"])]

    def stop(self):
        """SIGTERM, as a container gets. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def close(self):
        """Kills it, which is quick, but leaves its lease to run out. Call `stop()` first to end that too."""
        self.kill()
        self._log.unlink(missing_ok=True)
