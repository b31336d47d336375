# ruff: noqa: F401, F811
from contextlib import ExitStack

import pytest

from passdown_worker.queue import private_worker
from tests.support.model_server import ModelServer
from tests.support.setups import client, setup, shared_redis
from tests.support.workers import WorkerProcess


@pytest.fixture
def model():
    with ModelServer(exact=False) as server:
        yield server


@pytest.fixture
def start_worker(setup, model):
    """Starts worker processes that ask `model`."""
    with ExitStack() as workers:

        def start(concurrency=None, **environment):
            environment = model.environment | {"PASSDOWN_MODEL_BACKOFF": "0.01"} | environment
            return workers.enter_context(WorkerProcess(concurrency, **environment))

        yield start


@pytest.fixture
def served(client, model, monkeypatch):
    """Makes a client whose jobs run in this process, with the settings that the test has set by then."""
    for name, value in (model.environment | {"PASSDOWN_MODEL_BACKOFF": "0.01"}).items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:
        yield lambda: stack.enter_context(private_worker(client))
