"""The worker, the migration agent and the entry points. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["create_migration_agent", "generate_migration_doc", "log_migration_error"]

if TYPE_CHECKING:
    from passdown_worker.standalone import (
        create_migration_agent,
        generate_migration_doc,
        log_migration_error,
    )
else:

    def __getattr__(name: str) -> object:
        if name == "celery":  # what `celery -A passdown_worker worker` looks for
            return import_module("passdown_worker.queue").app
        if name in __all__:
            return getattr(import_module("passdown_worker.standalone"), name)
        raise AttributeError(f"module 'passdown_worker' has no attribute {name!r}")
