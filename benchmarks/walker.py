"""The random walker beside scikit-image's and a direct solve, and the symmetry detector's score."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
import numpy as np
from PIL import Image
from skimage.segmentation import random_walker

from benchmarks import servers
from benchmarks.measure import Contender, heading, race, race_heading, row
from benchmarks.photos import Photo, Photos, read, read_labels
from segmentd.core.analysis import VIEWS
from segmentd.core.arrays import Labels, Rgb
from segmentd.core.marks import OBJECT, Marks
from segmentd.core.method import Segmentation
from segmentd.core.outputs.png import encode_png
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import Config
from tests.plain_walk import direct_chances
from training.objects import box, iou
from training.symmetry_data import best_f, split

FULL_SIZE = {"max_side": 10**6}
SETTINGS = {"symmetry": True}, {"symmetry": False}, {"symmetry": False, "edge_scale": 8}
Marked = tuple[Rgb, Labels]
Prepare = Callable[[Photo], Marked]


def run(photos: Photos) -> None:
    paths = sorted(photos.data.glob("interactive/images/*"))[: photos.limit]
    marked = [Photo(read(path), path) for path in paths]
    speed(marked, photos)
    accuracy(marked)
    exactness(marked)
    axes(photos)


def _beside(photo: Photo, folder: str) -> Labels:
    return read_labels(photo.path.parents[1] / folder / f"{photo.path.stem}.png")


def _walk(rgb: Rgb, marks: Marks, **parameters: object) -> Segmentation:
    config = Config.parse({"method": "random_walker", **parameters})
    return segment(Picture(rgb, marks=marks), config)


def _ours(marked: Marked, **parameters: object) -> Labels:
    return _walk(marked[0], Marks.of(marked[1], [], None, "labels"), **parameters).labels


def _theirs(marked: Marked, mode: str) -> Labels:
    with warnings.catch_warnings(action="ignore"):  # That probabilities leave [0, 1].
        return random_walker(*marked, mode=mode, channel_axis=-1)


def _scribbled(photo: Photo) -> Marked:
    return photo.rgb, _beside(photo, "scribbles1")


def _striped(photo: Photo) -> Marked:
    """One stroke in the middle, and one near the top and the bottom."""
    seeds = np.zeros(photo.rgb.shape[:2], np.int32)
    height, width = seeds.shape
    for share, label in (0.05, 2), (0.5, 1), (0.95, 2):
        seeds[int(share * height) :][: height // 100, width // 3 : -width // 3] = label
    return photo.rgb, seeds


def _quality(photo: Photo, labels: Labels) -> dict[str, float]:
    truth = _beside(photo, "truth")
    return {"iou": iou((labels == OBJECT) & (truth != 128), truth == 255)}


def _compute_seconds(url: str, prepare: Prepare, fields: dict[str, Any], photo: Photo) -> float:
    rgb, seeds = prepare(photo)
    files = {"image": encode_png(rgb), "seeds": encode_png(seeds.astype(np.uint8))}
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        job = httpx.post(url, files=files, data=fields, timeout=120).raise_for_status().json()
        times.append(job["timings_ms"]["compute"] / 1e3)
    return float(np.median(times))


def _contenders(port: int, prepare: Prepare) -> list[Contender]:
    url = f"http://127.0.0.1:{port}/v1/segment/random_walker?output=job.json"
    variants = {
        "segmentd": FULL_SIZE,
        "segmentd, `symmetry=false`": FULL_SIZE | {"symmetry": False},
        "segmentd, default size": {},
    }
    ours = [
        Contender(
            name, partial(_ours, **each), prepare, partial(_compute_seconds, url, prepare, each)
        )
        for name, each in variants.items()
    ]
    return ours + [
        Contender(f"scikit-image `{mode}`", partial(_theirs, mode=mode), prepare)
        for mode in ("cg_mg", "bf", "cg_j")
    ]


def speed(marked: list[Photo], photos: Photos) -> None:
    race_heading("random_walker at full size, two labels")
    with servers.segmentd() as (port, _):
        ours, plain, _, fastest, *slower = _contenders(port, _scribbled)
        race("0.22", marked, [ours, plain, fastest], _quality)
        race("0.22, every ninth", marked[::9], [ours, fastest, *slower], _quality)
        ours, plain, reduced, fastest, *_ = _contenders(port, _striped)
        race("2", photos.large(2)[:1], [ours, plain, reduced, fastest], lambda *_: {})
        race("12", photos.large(12)[:1], [ours, reduced], lambda *_: {})


def accuracy(marked: list[Photo]) -> None:
    heading("random_walker, mean IoU", "Parameters", "scribbles1", "scribbles2", "box")
    for setting in SETTINGS:
        scores = []
        for photo in marked:
            prompts = [(_beside(photo, f"scribbles{number}"), [], None) for number in (1, 2)]
            prompts.append((None, [], box(_beside(photo, "truth") == 255)))
            found = (_walk(photo.rgb, Marks.of(*each, "labels"), **setting) for each in prompts)
            scores.append([_quality(photo, each.labels)["iou"] for each in found])
        row(setting, *np.mean(scores, axis=0).round(3))


def exactness(marked: list[Photo]) -> None:
    heading("Beside a direct solve", "Equal labels, mean", "Least", "Largest error, of 255")
    equal, errors = [], []
    for rgb, seeds in map(_scribbled, marked):
        exact = direct_chances(rgb, seeds, 22, 1e-6)
        found = _walk(rgb, Marks.of(seeds, [], None, "labels"), symmetry=False)
        equal.append(np.mean(found.labels == 1 + exact.argmax(0)))
        errors.append(np.abs(found.soft - 255 * exact).max())
    row(f"{np.mean(equal):.3%}", f"{min(equal):.3%}", f"{max(errors):.1f}")


def axes(photos: Photos) -> None:
    heading("Symmetry axes", "Photos", "F", "Precision", "Recall", "Threshold")
    view, scoring = VIEWS["symmetry"], split(photos.data)[2][: photos.limit]
    files = (view.render(Picture(photo.rgb()), view.params(), "png") for photo in scoring)
    found = [np.array(Image.open(io.BytesIO(file))) for file in files]
    row(len(scoring), *best_f(found, [photo.truth() for photo in scoring]))
