"""L0 smoothing, mean shift, hierarchical clustering and automatic k.

The rivals need minutes for a large photo, so each large size has only one or two.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import higra
import numpy as np
from skimage.color import rgb2lab

from benchmarks import servers
from benchmarks.kmeans import by_scikit_learn, table
from benchmarks.measure import (
    Contender,
    compute_seconds,
    heading,
    ours,
    race,
    race_heading,
    row,
    scores,
)
from benchmarks.photos import Photo, Photos, read
from benchmarks.servers import Client
from segmentd.core.arrays import Labels, Rgb
from segmentd.core.stages.l0 import l0_smooth
from tests.plain_l0 import objective, plain_solver

K = 8
LAMBDA, KAPPA = 0.02, 2


def run(photos: Photos) -> None:
    sizes = {"0.15": photos.small(), "2": photos.large(2)[:2], "12": photos.large(12)[:1]}
    with servers.segmentd() as (port, _):
        client = Client(port)
        _l0(client, sizes | {"0.15": sizes["0.15"][:20]})
        _mean_shift(client, sizes)
        _hierarchical(client, sizes)
        _automatic_k(client, sizes)
        _cats(client, photos.data / "cats")


def _l0(client: Client, sizes: dict[str, list[Photo]]) -> None:
    race_heading(f"L0 smoothing, lambda {LAMBDA}, kappa {KAPPA}")
    clock = partial(compute_seconds, client, "/v1/analyze/smoothed", {})
    contenders = [
        Contender("segmentd", lambda rgb: l0_smooth(rgb, LAMBDA, KAPPA), clock=clock),
        Contender("OpenCV", lambda rgb: cv2.ximgproc.l0Smooth(rgb, None, LAMBDA, KAPPA)),
    ]
    for size, chosen in sizes.items():
        plain = {
            p.path: objective(plain_solver(p.rgb, LAMBDA, KAPPA), p.rgb, LAMBDA) for p in chosen
        }

        def quality(
            photo: Photo, smooth: Rgb, plain: dict[Path, float] = plain
        ) -> dict[str, float]:
            return {"objective": objective(smooth, photo.rgb, LAMBDA) / plain[photo.path]}

        race(size, chosen, contenders, quality)


def _mean_shift(client: Client, sizes: dict[str, list[Photo]]) -> None:
    race_heading("mean_shift")
    rival = Contender("OpenCV, no labels", lambda rgb: cv2.pyrMeanShiftFiltering(rgb, 8, 16))
    narrow = ours(client, "mean_shift", spatial_bandwidth=8, bandwidth=16, color_space="rgb")
    contenders = [
        ours(client, "mean_shift"),
        replace(narrow, name="segmentd, OpenCV's window"),
        rival,
    ]
    quality = scores("covering")
    for size, chosen in sizes.items():
        race(size, chosen, contenders, lambda p, out: quality(p, out) if out.ndim == 2 else {})


def _higra(values: np.ndarray) -> Labels:
    grid = higra.get_4_adjacency_graph(values.shape[:2])
    tree, heights = higra.binary_partition_tree_ward_linkage(grid, values.reshape(-1, 3))
    return higra.labelisation_horizontal_cut_from_num_regions(tree, heights, K)


def _hierarchical(client: Client, sizes: dict[str, list[Photo]]) -> None:
    race_heading(f"hierarchical, Ward among neighbours, k={K}")
    contenders = [
        ours(client, "hierarchical", k=K),
        replace(ours(client, "hierarchical", k=K, color_space="rgb"), name="segmentd, RGB"),
        Contender("Higra, RGB", _higra, lambda photo: photo.rgb.astype(float)),
        Contender("Higra, Lab", _higra, lambda photo: rgb2lab(photo.rgb)),
    ]
    race("0.15", sizes["0.15"][:50], contenders, scores("covering"))
    race("2", sizes["2"][:1], contenders[:3], scores())
    race("12", sizes["12"], contenders[:1], scores())


def _automatic_k(client: Client, sizes: dict[str, list[Photo]]) -> None:
    race_heading("kmeans, k=auto over 2 to 12")
    contenders = [
        replace(ours(client, "kmeans", k="auto", k_criterion=name), name=f"segmentd, {name}")
        for name in ("elbow", "silhouette", "gap")
    ]
    fit = Contender("One scikit-learn fit", by_scikit_learn, partial(table, features="color"))
    for size, chosen in sizes.items():
        race(size, chosen[:30], [*contenders, fit], lambda _p, labels: {"k": labels.max() + 1})


def _cats(client: Client, folder: Path) -> None:
    heading("Cats: kmeans, k=3, RGB, scale 0.5", "Photos", "Mean best_segment_accuracy")
    segment, quality = ours(client, "kmeans", k=3, scale=0.5).call, scores("best_segment_accuracy")
    photos = [
        Photo(read(path), path, tuple(folder.glob(f"truth/{path.stem}.*")))
        for path in sorted(folder.glob("images/*.jpg"))
    ]
    found = [quality(photo, segment(photo.rgb))["best_segment_accuracy"] for photo in photos]
    row(len(photos), f"{np.mean(found):.4f}")
