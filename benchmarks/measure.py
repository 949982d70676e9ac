"""Timing, peak memory and tables. Memory is read from Linux's /proc."""

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.photos import Photo
from benchmarks.servers import Client, stage_seconds
from segmentd.core.arrays import Labels
from segmentd.core.metrics.intrinsic import explained_variation
from segmentd.core.metrics.report import score
from segmentd.core.outputs.png import encode_png
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.reading.label_file import read_regions
from segmentd.core.reading.regions import number
from segmentd.core.reading.truth import as_truth
from segmentd.core.registry import Config

_REPEAT_BELOW_SECONDS = 0.3
Quality = Callable[[Photo, Any], dict[str, float]]


@dataclass(frozen=True)
class Contender:
    name: str
    call: Callable[[Any], Any]
    prepare: Callable[[Photo], Any] = field(default=lambda photo: photo.rgb)  # Not timed.
    clock: Callable[[Photo], float] | None = None  # In place of timing `call`.


def ours(client: Client, method: str, **parameters: Any) -> Contender:
    """The time is a real worker's `compute`. Labels and memory come from the same code run here."""
    config = Config.parse({"method": method, **parameters})
    return Contender(
        "segmentd",
        lambda rgb: segment(Picture(rgb), config).labels,
        clock=partial(compute_seconds, client, f"/v1/segment/{method}", parameters),
    )


def compute_seconds(client: Client, path: str, fields: dict[str, Any], photo: Photo) -> float:
    file, times = encode_png(photo.rgb), list[float]()
    while len(times) < 3 and sum(times) < _REPEAT_BELOW_SECONDS:
        times.append(stage_seconds(client.post(path, file, **fields))["compute"])
    return float(np.median(times))


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def race_heading(title: str) -> None:
    heading(title, "MP", "Who", "Time, ms", "Times ours", "Peak, B/pixel", "Quality")


def race(
    size: str, photos: Sequence[Photo], contenders: Sequence[Contender], quality: Quality
) -> None:
    """Print a row for each contender; the first is ours. A ratio is the median over the photos."""
    baseline: list[float] = []
    for contender in contenders:
        memory = peak_bytes(contender, photos[0]) * 3 / photos[0].rgb.size  # This warms it up, too.
        seconds, marks = [], []
        for photo in photos:
            elapsed, result = timed(contender.call, contender.prepare(photo))
            seconds.append(elapsed)
            marks.append(quality(photo, result))
        if contender.clock:
            seconds = [contender.clock(photo) for photo in photos]
        baseline = baseline or seconds
        row(
            size,
            contender.name,
            milliseconds(np.median(seconds)),
            f"{np.median(np.divide(seconds, baseline)):.1f}",
            f"{memory:.0f}",
            ", ".join(f"{key} {np.mean([m[key] for m in marks]):.4g}" for key in marks[0]),
        )


def timed(call: Callable[[Any], Any], argument: Any) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < 3 and sum(times) < _REPEAT_BELOW_SECONDS:
        start = time.perf_counter()
        result = call(argument)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f}"


def peak_bytes(contender: Contender, photo: Photo) -> int:
    argument = contender.prepare(photo)
    if contender.clock or photo.rgb.size < 10**6:  # One-time costs would swamp a small figure.
        contender.call(argument)
    ctypes.CDLL(None).malloc_trim(0)
    before = reset_peak("self")
    contender.call(argument)
    return peak("self") - before


def reset_peak(process: int | str) -> int:
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak(process)


def peak(process: int | str) -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def scores(*keys: str) -> Quality:
    """These scores against a photo's truths; for a photo without any, its explained variation."""

    def quality(photo: Photo, found: Labels) -> dict[str, float]:
        labels, ids, _ = number(found)
        if not photo.truths:
            kept = explained_variation(labels, len(ids), photo.rgb)
            return {"segments": len(ids), "explained_variation": kept or 0}
        files = (read_regions(path.read_bytes(), path.name, labels.size) for path in photo.truths)
        truths = (as_truth(regions, "truth", None, None) for regions in files)
        metrics = score(labels, ids, None, None, truths, 2)
        return {"segments": len(ids)} | {key: metrics[key] or 0 for key in keys}

    return quality
