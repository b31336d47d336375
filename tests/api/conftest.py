import json

import pytest

from tests.support.commands import EXAMPLE, ApiServer
from tests.support.model_server import ModelServer, error, texts_of
from tests.support.workers import WorkerProcess


@pytest.fixture
def session():
    return json.loads(EXAMPLE.read_text())


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A server with a worker. Its model refuses any session that says "poison"."""

    def answer(request):
        return error(400, "Not allowed.") if "poison" in "".join(texts_of(request)) else None

    home = str(tmp_path_factory.mktemp("api"))
    with (
        ModelServer(default=answer) as model,
        WorkerProcess(PASSDOWN_HOME=home, **model.environment) as worker,
        ApiServer(PASSDOWN_HOME=home) as server,
    ):
        server.home, server.model, server.worker = home, model, worker
        yield server


@pytest.fixture(scope="session")
def idle_api(tmp_path_factory):
    """A server with no worker, so that jobs stay queued."""
    with ApiServer(PASSDOWN_HOME=str(tmp_path_factory.mktemp("idle"))) as server:
        yield server
