"""Fixtures that run a test on the embedded default and on Redis. Import them into a conftest."""

import secrets

import pytest

from passdown.jobs.client import Client
from tests.support.redis_server import RedisServer

SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"


def chat(request="Rename the parser.", *more):
    """A small session. Different words make a different job."""
    texts = [request, "I will look at it.", *more]
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.fixture(scope="session")
def shared_redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(params=["embedded", "redis"])
def setup(request, monkeypatch):
    """Points this process, and those that it starts, at an empty store."""
    if request.param == "redis":
        monkeypatch.setenv("PASSDOWN_REDIS_URL", request.getfixturevalue("shared_redis").url)
        monkeypatch.setenv("PASSDOWN_REDIS_PREFIX", f"{secrets.token_hex(4)}:")
    return request.param


@pytest.fixture
def client(setup):
    with Client() as client:
        yield client
