"""The whole service, through HTTP."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from skimage.segmentation import slic

from benchmarks import servers
from benchmarks.measure import heading, milliseconds, row, timed
from benchmarks.photos import Photo, Photos
from benchmarks.servers import Client

CLIENTS = 8
SLIC = "/v1/segment/slic"


def run(photos: Photos) -> None:
    small = photos.small()
    files = [photo.path.read_bytes() for photo in small]
    with servers.segmentd() as (port, _):
        _latency(Client(port), small, files)
        our_rate = _requests_a_second(port, files, 150)
    with servers.textbook() as port:
        their_rate = _requests_a_second(port, files, 20)
    heading(f"slic requests a second, {CLIENTS} clients", "segmentd", "Textbook service", "Ratio")
    row(f"{our_rate:.0f}", f"{their_rate:.1f}", f"{our_rate / their_rate:.1f}")


def _latency(client: Client, photos: list[Photo], files: list[bytes]) -> None:
    ours = [timed(lambda file: client.post(SLIC, file), file)[0] for file in files]
    theirs = [timed(lambda rgb: slic(rgb, 400), photo.rgb)[0] for photo in photos]
    heading(
        "A whole slic request, 481x321 JPEG", "segmentd, ms", "Bare scikit-image call, ms", "Ratio"
    )
    ratio = np.median(np.divide(theirs, ours))
    row(milliseconds(np.median(ours)), milliseconds(np.median(theirs)), f"{ratio:.1f}")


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
