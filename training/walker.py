"""Scores settings of the random walker on objects from BSDS500, with simulated marks."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from segmentd.core.arrays import Labels, Mask
from segmentd.core.marks import OBJECT, Marks
from segmentd.core.picture import Arrays, Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import Config
from training import bsds
from training.objects import box, iou, objects, scribbles
from training.symmetry_data import split


@dataclass(frozen=True)
class Kept:
    kept: dict[str, Arrays] = field(default_factory=dict)

    def __call__(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        if name not in self.kept:
            self.kept[name] = make()
        return self.kept[name]


@dataclass(frozen=True)
class Case:
    picture: Picture
    truth: Mask


def _shortened(seeds: Labels, rng: np.random.Generator) -> Labels:
    """People who mark sparsely seldom draw from one end of an object to the other."""
    stroke = np.argwhere(seeds == OBJECT)
    gaps = np.linalg.norm(stroke - rng.choice(stroke), axis=1)
    seeds[*stroke[gaps > np.quantile(gaps, rng.uniform(0.35, 1))].T] = 0
    return seeds


def cases(data: Path, boxes: bool) -> list[Case]:
    """From the photos that the symmetry detector's network never saw."""
    seen, rng, found = {photo.name for photo in split(data)[0]}, np.random.default_rng(0), []
    for example in bsds.examples(data):
        if example.name not in seen:
            picture = Picture(example.rgb, memory=Kept())
            for mask in objects(example, 2):
                strokes = None if boxes else _shortened(scribbles(mask, rng), rng)
                marks = Marks.of(strokes, [], box(mask) if boxes else None, "labels")
                found.append(Case(replace(picture, marks=marks), mask))
    return found


def mean_iou(chosen: list[Case], **parameters: Any) -> float:
    config = Config.parse({"method": "random_walker", **parameters})
    scores = [iou(segment(case.picture, config).labels == OBJECT, case.truth) for case in chosen]
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.walker", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    parser.add_argument("--boxes", action="store_true", help="mark with a box, not with strokes")
    parser.add_argument("--edge-scale", type=float, nargs="+", default=[8, 22])
    parser.add_argument("--weight-floor", type=float, nargs="+", default=[1e-6])
    arguments = parser.parse_args()
    chosen = cases(arguments.data, arguments.boxes)
    for values in product((False, True), arguments.edge_scale, arguments.weight_floor):
        parameters = dict(zip(("symmetry", "edge_scale", "weight_floor"), values, strict=True))
        print(f"{parameters}: IoU {mean_iou(chosen, **parameters):.4f} on {len(chosen)} objects")


if __name__ == "__main__":
    main()
