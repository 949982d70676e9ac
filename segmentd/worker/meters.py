"""Counts and histograms of jobs. They are kept in Redis, so any API reports on every worker."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import cast

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from redis import Redis

from segmentd.worker.lane_names import LANES
from segmentd.worker.lanes import lane_queue, live_workers
from segmentd.worker.records import Job, Outcome
from segmentd.worker.settings import Settings

_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600, float("inf"))
_HISTOGRAMS = {
    "wait": ("segmentd_job_wait_seconds", "From a job's submission to its start.", "lane"),
    "run": ("segmentd_job_run_seconds", "From a job's start to its end.", "method"),
}


def increments(job: Job, outcome: Outcome, waited: float, ran: float) -> dict[str, float]:
    """Each field is a family and its label values, parted by spaces."""
    amounts: dict[str, float] = {f"ended {job.method} {outcome.status}": 1}
    if outcome.error:
        amounts[f"failures {outcome.cause}"] = 1
    for series, seconds in (f"wait {job.lane}", waited), (f"run {job.method}", ran):
        amounts |= {
            f"{series} {_BOUNDS[bisect_left(_BOUNDS, seconds)]}": 1,
            f"{series} sum": seconds,
        }
    return amounts


def collect(redis: Redis, settings: Settings) -> Iterator[Metric]:
    yield from _gauges(redis, settings)
    counts: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for field, amount in redis.hgetall("segmentd:metrics").items():
        family, *labels = cast(bytes, field).decode().split()
        counts[family][tuple(labels)] = float(amount)
    for family, name, meaning, keys in (
        ("ended", "jobs", "Jobs that a worker ended.", ["method", "status"]),
        ("failures", "job_failures", "Failed jobs.", ["cause"]),
        ("canceled", "jobs_canceled", "Jobs that were cancelled, or deleted unfinished.", []),
        ("reruns", "job_reruns", "Jobs queued again because their process was lost.", []),
    ):
        counter = CounterMetricFamily(f"segmentd_{name}", meaning, labels=keys)
        for values, count in (counts[family] or ({} if keys else {(): 0.0})).items():
            counter.add_metric(values, count)
        yield counter
    for family, (name, meaning, key) in _HISTOGRAMS.items():
        yield _histogram(HistogramMetricFamily(name, meaning, labels=[key]), counts[family])


def _histogram(
    histogram: HistogramMetricFamily, counts: Mapping[tuple[str, ...], float]
) -> HistogramMetricFamily:
    names = [*map(str, _BOUNDS[:-1]), "+Inf"]
    for value in sorted({value for value, _ in counts}):
        below = accumulate(counts.get((value, str(bound)), 0) for bound in _BOUNDS)
        histogram.add_metric([value], list(zip(names, below, strict=True)), counts[value, "sum"])
    return histogram


def _gauges(redis: Redis, settings: Settings) -> Iterator[Metric]:
    stored, backlog = (int(n or 0) for n in redis.hmget("segmentd:totals", ["stored", "backlog"]))
    depth, running, workers = (
        GaugeMetricFamily(f"segmentd_{name}", meaning, labels=["lane"])
        for name, meaning in (
            ("queue_depth", "Jobs that wait, with those of batches."),
            ("jobs_running", "Jobs that workers hold."),
            ("workers", "Live workers."),
        )
    )
    for lane in LANES:
        queue = lane_queue(lane, redis)
        depth.add_metric([lane], queue.count + backlog * (lane == "bulk"))
        running.add_metric([lane], redis.llen(queue.intermediate_queue_key))
        workers.add_metric([lane], len(live_workers(lane, redis)))
    yield from (depth, running, workers)
    yield GaugeMetricFamily("segmentd_store_bytes", "What the store holds.", stored)
    yield GaugeMetricFamily("segmentd_store_limit_bytes", "Its limit.", settings.max_store_bytes)
