"""Scores and pictures for 1,000 labels at 12 MP. Our pictures' times include the PNG encoding."""

from functools import partial
from typing import Any

import numpy as np
from skimage.color import label2rgb
from skimage.metrics import variation_of_information
from skimage.segmentation import mark_boundaries

from benchmarks.measure import Contender, race, race_heading
from benchmarks.photos import Photo, Photos
from segmentd.core.method import Segmentation
from segmentd.core.metrics.overlap import Overlaps
from segmentd.core.outputs import views
from segmentd.core.outputs.catalogue import OUTPUTS, Source
from segmentd.core.picture import Picture
from segmentd.core.requests import OutputRequest
from segmentd.core.superpixels.slic import slic
from segmentd.core.threads import bands, map_in_threads

LABELS = 1000


def run(photos: Photos) -> None:
    chosen = photos.large(12)[:1]
    maps = {p.path: slic(Picture(p.rgb), LABELS, 10, 5)[0] for p in chosen}

    def with_photo(photo: Photo) -> tuple[Any, Any]:
        return maps[photo.path], photo.rgb

    def with_truth(photo: Photo) -> tuple[Any, Any]:
        return maps[photo.path], np.ascontiguousarray(maps[photo.path][::-1, ::-1])

    race_heading("All overlap scores")
    contenders = [
        Contender("segmentd", _all_scores, with_truth),
        Contender(
            "scikit-image, VI alone", lambda m: variation_of_information(*m).sum(), with_truth
        ),
    ]
    race("12", chosen, contenders, lambda _photo, vi: {"vi": vi})
    for name, painter, rival, call in (
        (
            "mean.png",
            views.mean,
            "label2rgb",
            lambda pair: label2rgb(*pair, kind="avg", bg_label=-1),
        ),
        (
            "overlay.png",
            views.overlay,
            "mark_boundaries",
            lambda pair: mark_boundaries(pair[1], pair[0]),
        ),
    ):
        race_heading(name)
        contenders = [
            Contender(
                "segmentd",
                lambda pair, name=name: render(name, pair[0], LABELS, pair[1]),
                with_photo,
            ),
            Contender("segmentd, without the PNG", partial(_draw, painter), with_photo),
            Contender(f"scikit-image {rival}", call, with_photo),
        ]
        race("12", chosen, contenders, lambda _photo, out: {"MB": memoryview(out).nbytes / 1e6})


def _all_scores(maps: tuple[Any, Any]) -> float | None:
    return Overlaps.of(maps[0], LABELS, maps[1], LABELS).scores()["vi"]


def _draw(painter: Any, pair: tuple[Any, Any]) -> Any:
    paint, canvas = painter(Segmentation(pair[0], LABELS), pair[1]), np.empty_like(pair[1])
    map_in_threads(lambda rows: np.copyto(canvas[rows], paint(rows)), bands(canvas.shape))
    return canvas


def render(name: str, labels: Any, count: int, rgb: Any) -> bytes:
    source = Source(Segmentation(labels, count), lambda: Picture(rgb), OutputRequest(name=name))
    return OUTPUTS[name].render(source)
