"""Logs go to stderr: JSON lines, or columns on a terminal. They name jobs, and hold no session text."""

import logging
import sys

import structlog
from structlog.typing import Processor

_STAMP: list[Processor] = [
    structlog.contextvars.merge_contextvars,
    structlog.processors.add_log_level,
    structlog.processors.TimeStamper("iso"),
]


def configure_logging(level: int = logging.INFO) -> None:
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    # As plain text: a richer traceback would show local variables, which hold sessions.
    finish: list[Processor] = [structlog.processors.format_exc_info, renderer]
    # A standard handler drops a line that it cannot write, where structlog's own would raise into the job.
    ours = logging.Logger("passdown_worker")
    ours.addHandler(logging.StreamHandler())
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
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.setLevel(max(level, logging.WARNING))
    logging.basicConfig(handlers=[handler], level=handler.level, force=True)
    logging.captureWarnings(True)
