"""The whole service, through HTTP."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import psutil
from skimage.segmentation import slic

from benchmarks import servers
from benchmarks.measure import heading, milliseconds, peak, reset_peak, row, timed
from benchmarks.photos import Photo, Photos
from benchmarks.servers import Client, stage_seconds
from segmentd.core.arrays import Rgb
from segmentd.core.registry import METHODS

CLIENTS = 8
_AUTOMATIC = [name for name, method in METHODS.items() if method.prompting in (None, "optional")]
SLIC = "/v1/segment/slic"


def run(photos: Photos) -> None:
    small = photos.small()
    files = [photo.path.read_bytes() for photo in small]
    with servers.segmentd() as (port, _):
        _latency(Client(port), small, files)
        _stages(Client(port), photos)
        our_rate = _requests_a_second(port, files, 150)
    with servers.textbook() as port:
        their_rate = _requests_a_second(port, files, 20)
    heading(f"slic requests a second, {CLIENTS} clients", "segmentd", "Textbook service", "Ratio")
    row(f"{our_rate:.0f}", f"{their_rate:.1f}", f"{our_rate / their_rate:.1f}")
    _memory(photos.large(12)[0].rgb)


def _latency(client: Client, photos: list[Photo], files: list[bytes]) -> None:
    ours = [timed(lambda file: client.post(SLIC, file), file)[0] for file in files]
    theirs = [timed(lambda rgb: slic(rgb, 400), photo.rgb)[0] for photo in photos]
    heading(
        "A whole slic request, 481x321 JPEG", "segmentd, ms", "Bare scikit-image call, ms", "Ratio"
    )
    ratio = np.median(np.divide(theirs, ours))
    row(milliseconds(np.median(ours)), milliseconds(np.median(theirs)), f"{ratio:.1f}")


def _stages(client: Client, photos: Photos) -> None:
    heading(
        "Requests with defaults, ms",
        "MP",
        "Method",
        "Whole",
        "queue",
        "decode",
        "compute",
        "encode",
    )
    for size, chosen in photos.at_each_size():
        files = [_jpeg(photo.rgb) for photo in chosen]
        for method in _AUTOMATIC:
            rows = []
            for file in files:
                start = time.perf_counter()
                durations = stage_seconds(client.post(f"/v1/segment/{method}", file)).values()
                rows.append([time.perf_counter() - start, *durations])
            row(size, method, *map(milliseconds, np.median(rows, axis=0)))


def _requests_a_second(port: int, files: list[bytes], each: int) -> float:
    def work(count: int) -> None:
        client = Client(port)
        for index in range(count):
            client.post(SLIC, files[index % len(files)])

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(work, [3] * CLIENTS))
        start = time.perf_counter()
        list(pool.map(work, [each] * CLIENTS))
    return CLIENTS * each / (time.perf_counter() - start)


def _memory(rgb: Rgb) -> None:
    heading("Peak memory above an idle worker at 12 MP, B/pixel", "Method", "Photo", "Noise")
    noise = np.random.default_rng(0).integers(256, size=rgb.shape, dtype=np.uint8)
    cases = [(method, {}) for method in _AUTOMATIC] + [("kmeans", {"features": "color_position"})]
    for method, fields in cases:
        found = []
        with servers.segmentd(interactive_workers=1) as (port, pid):
            family = psutil.Process(pid).children(recursive=True)
            idle = {
                p.pid: reset_peak(p.pid) for p in family if "segmentd.worker.horse" in p.cmdline()
            }
            for image in rgb, noise:
                Client(port).post(f"/v1/segment/{method}", _jpeg(image), **fields)
                found.append(max(peak(pid) - size for pid, size in idle.items()) * 3 / rgb.size)
        row(", ".join([method, *fields.values()]), *(f"{each:.0f}" for each in found))


def _jpeg(rgb: Rgb) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
