"""Runs the application under uvicorn."""

import asyncio
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import structlog
import uvicorn

from passdown.errors import PassdownError
from passdown.jobs.async_client import AsyncClient
from passdown.settings import Settings, load
from passdown_worker.api.app import create_app
from passdown_worker.api.service import Service
from passdown_worker.api.settings import TOKEN_FILE, ApiSettings, saved_token
from passdown_worker.logs import configure_logging
from passdown_worker.queue.open_files import allow_many_connections

# Python would allow only a few, and large submits could take them all.
_STORE_THREADS = 32
_SHUTDOWN_SECONDS = 10
# Longer than load balancers keep an idle connection, or they would reuse one that was just closed.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    def __init__(self, service: Service, token: str) -> None:
        config = uvicorn.Config(
            create_app(service, token),
            log_config=None,
            # Its lines hold search queries, which are session text.
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.end_waits()
        await super().shutdown(sockets)


def run_server(host: str, port: int) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    settings = load(Settings)
    given = load(ApiSettings).api_token
    token = given.get_secret_value() if given else saved_token(settings.home)
    allow_many_connections()
    with listen(host, port) as listener:
        # uvicorn raises the signal again once it has stopped, and an orderly stop is a success.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        configure_logging()
        structlog.get_logger().info(
            "serving",
            url=f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}",
            bearer_from="PASSDOWN_API_TOKEN" if given else str(settings.home / TOKEN_FILE),
        )
        asyncio.run(_serve(settings, token, listener))


async def _serve(settings: Settings, token: str, listener: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_STORE_THREADS))
    async with AsyncClient(settings) as client:
        await _Server(Service(client), token).serve([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise PassdownError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    # asyncio sets this only on sockets of its own making. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
