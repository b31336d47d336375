"""Checks of the settings, store, workers and model. Each finding says how to mend what is wrong."""

import os
import socket
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Literal, NamedTuple

from pydantic_settings import BaseSettings

from passdown.errors import SettingError, StoreError
from passdown.jobs.client import Client
from passdown.jobs.models import Fleet
from passdown.settings import load
from passdown_worker.agent.settings import ModelSettings
from passdown_worker.api.settings import ApiSettings
from passdown_worker.queue.output import OutputFolder
from passdown_worker.queue.settings import WorkerSettings

SETTINGS: tuple[type[BaseSettings], ...] = (WorkerSettings, ModelSettings, ApiSettings)

_PREFIX = "PASSDOWN_"
_LONG_WAIT_SECONDS = 300


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]
    check: Literal["settings", "store", "workers", "model"]
    detail: str


def examine() -> list[Finding]:
    """A bad setting ends the checks, since the others would test something that will not run."""
    if refused := list(_refused_settings()):
        return refused
    settings = list(_unknown_settings()) or [Finding("ok", "settings", "all are valid")]
    return [*settings, *_store_and_workers(), _model(load(ModelSettings))]


def examine_this_worker() -> list[Finding]:
    """A worker whose lease is current has a running loop and a store that answers."""
    host = socket.gethostname()
    with Client() as client:
        if any(worker.host == host for worker in client.fleet().workers):
            return [Finding("ok", "workers", f"a worker on {host} is alive")]
    return [Finding("fail", "workers", f"no worker on {host} is alive: read its log")]


def variables(classes: Iterable[type[BaseSettings]] = SETTINGS) -> list[str]:
    """The name of every setting."""
    return [
        str(field.validation_alias or _PREFIX + name).upper()
        for settings in classes
        for name, field in settings.model_fields.items()
    ]


def _refused_settings() -> Iterator[Finding]:
    for settings in SETTINGS:
        try:
            loaded = load(settings)
            if isinstance(loaded, WorkerSettings):
                OutputFolder(loaded.output_dir)
        except SettingError as error:
            yield Finding("fail", "settings", str(error))


def _unknown_settings() -> Iterator[Finding]:
    """A misspelt PASSDOWN_REDIS_URL would quietly put jobs in the embedded store."""
    known = [name.removeprefix(_PREFIX) for name in variables() if name.startswith(_PREFIX)]
    for name in sorted(os.environ):
        if name.startswith(_PREFIX) and (rest := name.removeprefix(_PREFIX).upper()) not in known:
            close = get_close_matches(rest, known, n=1)
            advice = f"did you mean {_PREFIX}{close[0]}?" if close else "unset it"
            yield Finding("warn", "settings", f"{name} is not a setting and has no effect: {advice}")


def _store_and_workers() -> Iterator[Finding]:
    try:
        with Client() as client:
            risks, fleet = client.store.risks(), client.fleet()
    except StoreError as error:
        yield Finding("fail", "store", f"{error} (check PASSDOWN_REDIS_URL, or PASSDOWN_HOME without it)")
        return
    # These fail because an accepted job must not be lost.
    yield from (Finding("fail", "store", risk) for risk in risks)
    if not risks:
        yield Finding(
            "ok", "store", f"{client.store.address}: {fleet.queued} queued, {fleet.running} running"
        )
    yield from _workers(fleet)


def _workers(fleet: Fleet) -> Iterator[Finding]:
    if not fleet.workers:
        start = "start one with `passdown worker`"
        if fleet.queued:
            yield Finding("fail", "workers", f"none is alive, and the queue holds {fleet.queued}: {start}")
        else:
            yield Finding("warn", "workers", f"none is alive, so only `passdown migrate` will work: {start}")
        return
    models = Counter(worker.model or "no model" for worker in fleet.workers)
    alive = ", ".join(f"{count} alive with {model}" for model, count in models.most_common())
    if len(models) > 1:
        yield Finding("warn", "workers", f"{alive}: give all the same PASSDOWN_MODEL, as any may take a job")
    else:
        yield Finding("ok", "workers", alive)
    if fleet.oldest_queued_seconds > _LONG_WAIT_SECONDS:
        waited = f"a job has been queued for {fleet.oldest_queued_seconds / 60:.0f} minutes"
        advice = "start more workers, unless `passdown jobs --state queued` shows it waiting for the model"
        yield Finding("warn", "workers", f"{waited}: {advice}")


def _model(settings: ModelSettings) -> Finding:
    if not settings.model:
        advice = "set PASSDOWN_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL"
        return Finding("warn", "model", f"none is set, so a worker started here writes facts only: {advice}")
    from passdown_worker.agent import check_model

    check = check_model(settings)
    if check.ok:
        return Finding("ok", "model", check.detail)
    return Finding("fail", "model", f"{check.detail} (check PASSDOWN_MODEL, OPENAI_BASE_URL, OPENAI_API_KEY)")
