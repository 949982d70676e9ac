"""`segmentd run`, from the start of its process to the end, beside the same bare requests."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import servers
from benchmarks.measure import heading, row
from benchmarks.photos import Photos
from benchmarks.untuned import KINDS, SIZES, Sample

_IN_FLIGHT = 4  # The client's default.


def run(photos: Photos) -> None:
    sources = [photo.rgb for photo in photos.large(12)]
    folders = {"1 photo of 0.15 MP": [Sample("photo", 0.15, sources).file]}
    folders |= {f"5 kinds of {n} MP": [Sample(k, n, sources).file for k in KINDS] for n in SIZES}
    folders["500 photos of 0.15 MP"] = [photo.path.read_bytes() for photo in photos.small()] * 5
    heading(
        "segmentd run -m slic, s", "Folder", "Bare requests", "The client", "Again, all skipped"
    )
    with servers.segmentd() as (port, _):
        for name, files in folders.items():
            seconds = _bare_seconds(port, files), *_client_seconds(port, files)
            row(name, *(f"{each:.2f}" for each in seconds))


def _bare_seconds(port: int, files: list[bytes]) -> float:
    def send(first: int) -> None:
        client = servers.Client(port)
        for file in files[first::_IN_FLIGHT]:
            client.post("/v1/segment/slic", file)

    start = time.perf_counter()
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        list(pool.map(send, range(_IN_FLIGHT)))
    return time.perf_counter() - start


def _client_seconds(port: int, files: list[bytes]) -> list[float]:
    command = f"-m segmentd run in -m slic -o out --url 127.0.0.1:{port}".split()
    times = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for number, file in enumerate(files):
            Path(folder, f"in/{number}.jpg").write_bytes(file)
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return times
