"""The fleet's figures as Prometheus metrics. They come from the store, so every API server gives the same."""

import math
from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from passdown.jobs.models import Fleet, Totals


def exposition(fleet: Fleet) -> bytes:
    return generate_latest(_FleetCollector(fleet))


class _FleetCollector(Collector):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def collect(self) -> Iterator[Metric]:
        yield from _gauges(self._fleet)
        yield from _counters(self._fleet.totals)
        yield _latency(self._fleet.totals)


def _gauges(fleet: Fleet) -> Iterator[Metric]:
    slots = sum(worker.concurrency for worker in fleet.workers)
    for name, meaning, value in [
        ("jobs_queued", "Jobs waiting for a worker or for a retry.", fleet.queued),
        ("jobs_running", "Jobs that a worker holds.", fleet.running),
        ("oldest_queued_seconds", "The age of the oldest queued job.", fleet.oldest_queued_seconds),
        ("workers", "Live workers.", len(fleet.workers)),
        ("worker_slots", "The live workers' concurrency, summed.", slots),
    ]:
        yield GaugeMetricFamily(f"passdown_{name}", meaning, value)


def _counters(totals: Totals) -> Iterator[Metric]:
    for name, meaning, value in [
        ("jobs_submitted", "New jobs accepted.", totals.submitted),
        ("jobs_repeated", "Submits answered with an existing job.", totals.repeats),
        ("jobs_requeued", "Times that a job went back to the queue to be tried later.", totals.requeues),
        ("jobs_recovered", "Times that a job was taken from a dead worker.", totals.recoveries),
        ("model_requests", "Requests to the model, retries included.", totals.model_attempts),
        ("model_failures", "Requests to the model that failed.", totals.failed_model_attempts),
        ("model_input_tokens", "Tokens sent to the model.", totals.input_tokens),
        ("model_output_tokens", "Tokens that the model wrote.", totals.output_tokens),
    ]:
        yield CounterMetricFamily(f"passdown_{name}", meaning, value)
    finished = CounterMetricFamily("passdown_jobs_finished", "Jobs ended, by final state.", labels=["state"])
    for state, count in totals.outcomes.items():
        finished.add_metric([state], count)
    yield finished


def _latency(totals: Totals) -> Metric:
    return HistogramMetricFamily(
        "passdown_handoff_seconds",
        "The time from submit to handoff.",
        buckets=[
            ("+Inf" if math.isinf(bound) else str(bound), count)
            for bound, count in totals.latency_buckets.items()
        ],
        sum_value=totals.latency_seconds,
    )
