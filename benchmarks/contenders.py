"""Passdown and the stock recipe behind one interface, each on a Redis of its own."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import psutil

from benchmarks import stock
from passdown import Client, Settings
from tests.support.model_server import ModelProcess
from tests.support.redis_server import RedisServer
from tests.support.workers import PASSDOWN_WORKER, WorkerProcess

_numbers = itertools.count()


@dataclass
class Contender:
    redis: RedisServer
    submit: Callable[[list[dict]], Callable[[], object]]
    """Queues a session, and returns the function that waits for its result."""
    command: tuple[str, ...]
    environment: dict[str, str]

    @contextmanager
    def worker(self, model: ModelProcess, concurrency: int = 256) -> Iterator[psutil.Process]:
        environment = model.environment | self.environment
        worker = WorkerProcess(concurrency, command=self.command, **environment)
        try:
            yield psutil.Process(worker.pid)
        finally:
            worker.close()

    def run(self, chats: list[list[dict]]) -> None:
        for result in [self.submit(chat) for chat in chats]:
            result()


@contextmanager
def passdown() -> Iterator[Contender]:
    with RedisServer() as redis, Client(Settings(redis_url=redis.url)) as client:

        def submit(chat: list[dict]) -> Callable[[], None]:
            job = client.submit(chat)

            def result() -> None:
                assert not job.result(timeout=300).facts_only

            return result

        yield Contender(redis, submit, PASSDOWN_WORKER, redis.environment)


@contextmanager
def stock_recipe(pool: str = "gevent") -> Iterator[Contender]:
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer())
        app = stack.enter_context(stock.create_app(redis.url))

        def submit(chat: list[dict]) -> Callable[[], object]:
            return partial(app.send_task("migrate", [chat]).get, timeout=300)

        command = ("-m", "celery", "-A", "benchmarks.stock", "worker", "--pool", pool)
        yield Contender(redis, submit, command, {"STOCK_REDIS_URL": redis.url})
        app.backend.result_consumer.stop()


def distinct(chats: list[list[dict]], count: int) -> list[list[dict]]:
    """The chats in turn, each ending in a message of its own, so that none is taken for a repeat."""
    return [
        [*chat, {"role": "user", "content": f"Carry on with part {next(_numbers)}."}]
        for chat in itertools.islice(itertools.cycle(chats), count)
    ]
