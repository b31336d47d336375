"""Logs go to stderr: JSON lines, or columns on a terminal. They name jobs, and hold no session text."""

import logging
import os
import select
import sys
from contextlib import suppress

import structlog
from structlog.typing import Processor

_STAMP: list[Processor] = [
    structlog.contextvars.merge_contextvars,
    structlog.processors.add_log_level,
    structlog.processors.TimeStamper("iso"),
]
_PATIENCE_SECONDS = 1.0


class _Stderr(logging.Handler):
    """Drops what cannot be written, since no job may fail or wait for its log."""

    _stalled = False

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):
            descriptor, line = sys.stderr.fileno(), f"{self.format(record)}\n".encode(errors="replace")
            while line:
                patience = 0 if self._stalled else _PATIENCE_SECONDS
                self._stalled = not select.select([], [descriptor], [], patience)[1]
                if self._stalled:
                    return
                # A pipe with any room takes this much without blocking.
                line = line[os.write(descriptor, line[: select.PIPE_BUF]) :]


def configure_logging(level: int = logging.INFO) -> None:
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    # As plain text: a richer traceback would show local variables, which hold sessions.
    finish: list[Processor] = [structlog.processors.format_exc_info, renderer]
    ours = logging.Logger("passdown_worker")
    ours.addHandler(_Stderr())
    structlog.configure(
        processors=[*_STAMP, *finish],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: ours,
    )

    # Libraries speak only from warnings up: below that, HTTP clients log addresses and bodies.
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=_STAMP,
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *finish],
    )
    handler = _Stderr()
    handler.setFormatter(formatter)
    handler.setLevel(max(level, logging.WARNING))
    logging.basicConfig(handlers=[handler], level=handler.level, force=True)
    logging.captureWarnings(True)
