"""The service under load: batches beside clicks, more workers, and thousands of jobs."""

import io
import json
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
import psutil
from redis import Redis

from benchmarks import servers
from benchmarks.measure import heading, milliseconds, row
from benchmarks.photos import Photos
from benchmarks.servers import Client

SLIC = "/v1/segment/slic"
CHEAP = {"method": "slic"}
STEADY = {"method": "kmeans", "k": 16, "features": "color_position"}
COSTLY = {"method": "slic", "smoothing": "l0"}
PAUSE_SECONDS = 0.02


def run(photos: Photos) -> None:
    files = [photo.path.read_bytes() for photo in photos.small()]
    beside_a_batch(files)
    more_workers(files)
    many_jobs(files)


def beside_a_batch(files: list[bytes]) -> None:
    heading(
        "A slic request while a batch of 500 runs",
        *("Batch", "Requests", "Median, ms", "95th percentile, ms", "Times idle"),
    )
    with servers.segmentd() as (port, _), ThreadPoolExecutor(1) as pool:
        client, deadline = Client(port), time.monotonic() + 12
        idle = _latencies(client, files, lambda: time.monotonic() > deadline)[20:]
        cases = {"none": idle}
        for config in CHEAP, STEADY:
            batch = _submit(client, _zipped(files, 500), config)
            cases[_label(config)] = _latencies(client, files, pool.submit(_wait, port, batch).done)
    for name, times in cases.items():
        middle, high = np.percentile(times, [50, 95])
        ratio = high / np.percentile(idle, 95)
        row(name, len(times), milliseconds(middle), milliseconds(high), f"{ratio:.2f}")


def more_workers(files: list[bytes]) -> None:
    heading(f"Single-threaded bulk workers, {_label(COSTLY)}", "Workers", "Jobs a second", "Ratio")
    rates = []
    for workers in 1, 2:
        with servers.segmentd(threads=1, bulk_workers=workers, interactive_workers=1) as (port, _):
            _batch_seconds(port, _zipped(files, 6), COSTLY)
            rates.append(100 / _batch_seconds(port, _zipped(files, 100), COSTLY))
        row(workers, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}")


def many_jobs(files: list[bytes]) -> None:
    with servers.segmentd() as (port, pid):
        family = psutil.Process(pid).children(recursive=True)
        url = next(filter(None, (each.environ().get("SEGMENTD_REDIS_URL") for each in family)))
        redis, costs = Redis.from_url(url), dict[str, list[str]]()
        _requests(port, files, 500)
        early = _resident(family)
        with _redis_cost(redis, 4500) as costs["A request"]:
            _requests(port, files, 4500)
        late = _resident(family)
        small = np.median([_batch_seconds(port, _zipped(files, 500), CHEAP) for _ in range(3)])
        with _redis_cost(redis, 5000) as costs["A job of a batch"]:
            large = _batch_seconds(port, _zipped(files, 5000), CHEAP)
    heading("Resident memory, MB", "Processes", "After 500 jobs", "After 5,000", "Growth")
    for name, size in early.items():
        row(name, f"{size / 1e6:.1f}", f"{late[name] / 1e6:.1f}", f"{late[name] / size - 1:.1%}")
    heading("A slic batch, from upload to end", "500 images, s", "5,000 images, s", "Ratio")
    row(f"{small:.2f}", f"{large:.1f}", f"{large / small:.1f}")
    heading("Redis, for each job", "Job", "Commands", "Of these, scripts", "CPU, µs", "Bytes kept")
    for name, cells in costs.items():
        row(name, *cells)


def _latencies(client: Client, files: list[bytes], is_over: Callable[[], bool]) -> list[float]:
    times, each = [], cycle(files)
    while not is_over():
        start = time.perf_counter()
        client.post(SLIC, next(each))
        times.append(time.perf_counter() - start)
        time.sleep(PAUSE_SECONDS)
    return times


def _requests(port: int, files: list[bytes], count: int, clients: int = 4) -> None:
    def send(first: int) -> None:
        client = Client(port)
        for index in range(first, count, clients):
            client.post(SLIC, files[index % len(files)])

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, range(clients)))


def _zipped(files: list[bytes], count: int) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for index in range(count):
            archive.writestr(f"{index}.jpg", files[index % len(files)])
    return data.getvalue()


def _submit(client: Client, archive: bytes, config: dict[str, Any]) -> str:
    return str(client.json("/v1/batches", archive, config=json.dumps(config))["id"])


def _wait(port: int, batch_id: str) -> None:
    while not (batch := Client(port).json(f"/v1/batches/{batch_id}?wait=60"))["expires_at"]:
        pass
    assert batch["counts"]["succeeded"] == batch["total"], batch


def _batch_seconds(port: int, archive: bytes, config: dict[str, Any]) -> float:
    start = time.perf_counter()
    _wait(port, _submit(Client(port), archive, config))
    return time.perf_counter() - start


def _label(config: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in config.items()).removeprefix("method=")


def _resident(family: list[psutil.Process]) -> dict[str, int]:
    sizes = dict.fromkeys(("API", "Workers and their horses", "Redis", "All"), 0)
    for process in family:
        words = process.cmdline()
        own = "API" if "api" in words else "Workers and their horses"
        for name in own if "-m" in words else "Redis", "All":
            sizes[name] += process.memory_info().rss
    return sizes


@contextmanager
def _redis_cost(redis: Redis, jobs: int) -> Iterator[list[str]]:
    """Commands include those that scripts run, and the workers' heartbeats meanwhile."""

    def counters() -> list[float]:
        info: Any = redis.info("all")
        cpu = 1e6 * (info["used_cpu_sys"] + info["used_cpu_user"])
        scripts = info["cmdstat_evalsha"]["calls"]
        return [info["total_commands_processed"], scripts, cpu, info["used_memory"]]

    def settled() -> list[float]:
        time.sleep(4)  # Until the notices of ended jobs have expired.
        return counters()

    cells: list[str] = []
    before = settled()
    yield cells
    cells += [f"{(new - old) / jobs:.0f}" for old, new in zip(before, settled(), strict=True)]
