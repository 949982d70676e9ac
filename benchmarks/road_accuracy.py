"""The accuracy of `road` on drives left out of training. It trains five models."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.measure import heading, row
from benchmarks.photos import read
from segmentd.core.arrays import Mask, Rgb
from segmentd.core.learned.files import Model, load_model, save_model
from segmentd.core.method import Segmentation
from segmentd.core.params import ColorSpace
from segmentd.core.picture import Memory, Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import Config
from segmentd.core.road import auto
from training import road
from training.road_frames import IGNORED, ROAD, Frame, read_sets
from training.walker import Kept

Part = tuple[str, int]  # A set's name, and a drive's place in it.
_MANUAL: dict[str, dict[str, Any]] = {
    "RGB, k=4, no smoothing, no clean-up": {
        "color_space": "rgb",
        "k": 4,
        "smoothing": "none",
        "opening": 0,
        "closing": 0,
        "keep_connected": False,
    },
    "with L0": {"smoothing": "l0"},
    "with opening and closing": {"opening": 1, "closing": 1},
    "with `keep_connected`": {"keep_connected": True},
    "with `k=auto`": {"k": "auto"},
    **{f"in `{space}`": {"color_space": space} for space in get_args(ColorSpace)[:0:-1]},
    "in `lab`, no smoothing": {"smoothing": "none"},
}


def iou(mask: Mask, frame: Frame) -> float:
    truth = frame.truth == ROAD
    return (mask & truth).sum() / max((mask & (frame.truth != IGNORED) | truth).sum(), 1)


def run_road(rgb: Rgb, memory: Memory | None = None, **parameters: Any) -> Segmentation:
    return segment(Picture(rgb, memory=memory), Config.parse({"method": "road", **parameters}))


@contextmanager
def serving(model: Model) -> Iterator[None]:
    with patch.object(auto, "load_model", lambda _: model):
        yield


class Trials:
    """Models that never saw some of the drives, kept in a folder."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.sets, self._data, self._folder = read_sets(data), data, folder.resolve()
        self.drives = {(name, i): d for name, each in self.sets.items() for i, d in enumerate(each)}
        self._views: dict[Part, list[road.View]] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def seen(self, part: Part, across: bool) -> list[Part]:
        """The drives of the other sets; or of any set, the drives in other places."""
        return [p for p in self.drives if (p[0] != part[0] if across else p[1] != part[1])]

    def model(self, part: Part, across: bool) -> Model:
        path = self._folder / f"without-{part[0] if across else part[1]}.npz"
        if not path.exists():
            parts, count = (
                self.seen(part, across),
                road.views_of_each_frame([*self.drives.values()]),
            )
            for each in parts:
                if each not in self._views:
                    self._views[each] = list(road.views(self.drives[each], count, 0))
            drives, seen = (
                [self.drives[p] for p in parts],
                [v for p in parts for v in self._views[p]],
            )
            trees = road.fit(seen, road.not_roads(self._data, drives, 0), 0)
            save_model(path, {**trees, **road.fit_network(drives, count, 0)})
        return load_model(str(path.with_suffix("")))

    def report(self, title: str, scores: dict[Part, Sequence[float]]) -> None:
        cells = []
        for name in self.sets:
            own = [found for part, found in scores.items() if part[0] == name]
            each = ", ".join(f"{np.mean(found):.2f}" for found in own)
            cells += [f"{np.mean(np.concatenate(own)):.3f}", each]
        row(title, *cells)


def constant_mask(trials: Trials, across: bool, own_set: bool = False) -> dict[Part, Any]:
    scores = {}
    for part, drive in trials.drives.items():
        seen = [p for p in trials.seen(part, across) if p[0] == part[0] or not own_set]
        truths = [(f.truth == ROAD).astype(np.float32) for p in seen for f in trials.drives[p]]
        mean = np.mean([cv2.resize(truth, (256, 256)) for truth in truths], axis=0)
        scores[part] = [iou(cv2.resize(mean, f.truth.shape[::-1]) > 0.5, f) for f in drive]
    return scores


def manual_rows(trials: Trials) -> None:
    parameters: dict[str, Any] = {"mode": "manual"}
    memories = defaultdict[int, Kept](Kept)  # Smoothing is most of the cost, and mostly the same.
    for title, change in _MANUAL.items():
        parameters |= change
        scores = {
            part: [
                iou(run_road(f.rgb, memories[id(f)], **parameters).labels == 1, f) for f in drive
            ]
            for part, drive in trials.drives.items()
        }
        trials.report(f"Manual: {title}", scores)


def auto_row(trials: Trials, title: str, across: bool) -> list[tuple[float, dict[str, Any]]]:
    found = {}
    for part, drive in trials.drives.items():
        with serving(trials.model(part, across)):
            results = ((frame, run_road(frame.rgb)) for frame in drive)
            found[part] = [(iou(result.labels == 1, f), result.details) for f, result in results]
    trials.report(title, {part: [score for score, _ in each] for part, each in found.items()})
    return [pair for each in found.values() for pair in each]


def warning_table(data: Path, roads: dict[str, list[tuple[float, dict[str, Any]]]]) -> None:
    heading("road, confidence", "Photos", "Warned", "Mean confidence", "Its correlation with IoU")
    photos = sorted(data.glob("bsds500/val/images/*.jpg"))
    others = [(0.0, run_road(read(path)).details) for path in photos]
    for title, pairs in (roads | {"BSDS500's validation split": others}).items():
        scores, confidences = zip(*((score, d["confidence"]) for score, d in pairs), strict=True)
        warned = sum(details["road_likeness"] < 0.5 for _, details in pairs)
        correlation = f"{np.corrcoef(scores, confidences)[0, 1]:.2f}" if any(scores) else ""
        row(title, f"{warned} of {len(pairs)}", f"{np.mean(confidences):.2f}", correlation)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.road_accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    parser.add_argument(
        "--models", type=Path, required=True, help="where models are kept for reuse"
    )
    parser.add_argument("--only", choices=("manual", "auto"))
    arguments = parser.parse_args()
    trials = Trials(arguments.data, arguments.models)
    heading("road, mean IoU", "Method", *(c for name in trials.sets for c in (name, "By drive")))
    trials.report("Constant mask, from both sets", constant_mask(trials, False))
    trials.report("Constant mask, from the same set", constant_mask(trials, False, own_set=True))
    trials.report("Constant mask, from the other set", constant_mask(trials, True))
    if arguments.only != "auto":
        manual_rows(trials)
    if arguments.only != "manual":
        titles = {False: "Auto, drive left out", True: "Auto, trained on the other set"}
        warning_table(arguments.data, {t: auto_row(trials, t, a) for a, t in titles.items()})


if __name__ == "__main__":
    main()
