"""SYMMAX-300's axes on the training photos of BSDS500: the split, and the F-measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy import sparse, spatial

from segmentd.core.arrays import Bytes2, Doubles2, Floats2, Mask, Rgb
from segmentd.core.symmetry.cues import depth
from training.bsds import HELD_OUT

_MATCH_SHARE = 0.01  # Of the diagonal.


@dataclass(frozen=True)
class Marked:
    data: Path
    name: str

    def rgb(self) -> Rgb:
        path = self.data / f"bsds500/train/images/{self.name}.jpg"
        return np.array(Image.open(path).convert("RGB"))

    def truth(self) -> Mask:
        return np.array(Image.open(self.data / f"symmetry/truth_auto/{self.name}.png")) > 0

    def radii(self) -> Floats2:
        """The half-width, in whichever person's regions each pixel lies most nearly on a ridge."""
        paths = sorted(self.data.glob(f"bsds500/train/truth/{self.name}_*.png"))
        depths = [depth(np.pad(np.array(Image.open(path)), 1))[1:-1, 1:-1] for path in paths]
        ridges = [each - cv2.blur(each, (5, 5)) for each in depths]
        return np.choose(np.argmax(ridges, axis=0), depths) + 0.5


def split(data: Path) -> tuple[list[Marked], list[Marked], list[Marked]]:
    """The photos for fitting, for choosing settings, and for the final score alone."""
    names = sorted(path.stem for path in data.glob("symmetry/truth_auto/*.png"))
    free = [name for name in names if name not in HELD_OUT]
    scored = sorted({*names} - {*free} | {*free[::5]})
    rest = [name for name in free if name not in scored]
    parts = [name for name in rest if name not in rest[::4]], rest[::4], scored
    fitting, tuning, scoring = ([Marked(data, name) for name in part] for part in parts)
    return fitting, tuning, scoring


def tally(strength: Bytes2, truth: Mask, thresholds: Sequence[int]) -> Doubles2:
    """For each threshold: the one-to-one matches, the pixels found, and the true pixels."""
    found, true = np.argwhere(strength >= min(thresholds)), np.argwhere(truth)
    pairs = spatial.KDTree(found).sparse_distance_matrix(
        spatial.KDTree(true), _MATCH_SHARE * np.hypot(*truth.shape), output_type="ndarray"
    )
    near = sparse.csr_array((pairs["v"] + 1, (pairs["i"], pairs["j"])), (len(found), len(true)))
    rows = []
    for threshold in thresholds:
        kept = near[strength[*found.T] >= threshold]
        rows.append((_count_matches(kept), kept.shape[0], len(true)))
    return np.array(rows, np.float64)


def _count_matches(near: sparse.csr_array) -> int:
    """As a flow: SciPy's bipartite matching can take minutes on chains of pixels."""
    (left, right), (rows, columns) = near.shape, near.nonzero()
    source, sink = left + right, left + right + 1
    tails = np.r_[np.full(left, source), rows, left + np.arange(right)].astype(np.int32)
    heads = np.r_[np.arange(left), left + columns, np.full(right, sink)].astype(np.int32)
    network = sparse.csr_array((np.ones_like(tails), (tails, heads)), (sink + 1, sink + 1))
    return int(sparse.csgraph.maximum_flow(network, source, sink).flow_value)


class Score(NamedTuple):
    f: float
    precision: float
    recall: float
    threshold: int


def best_f(found: Sequence[Bytes2], truths: Sequence[Mask]) -> Score:
    """At the best single threshold, from matches summed over the photos."""
    strengths = np.sort(np.concatenate([image[image > 0] for image in found]))[::-1]
    counts = np.linspace(0.8, 1.8, 6) * sum(truth.sum() for truth in truths)
    thresholds = strengths.take(counts.astype(int), mode="clip").tolist()
    matches, kept, true = sum(
        tally(*pair, thresholds) for pair in zip(found, truths, strict=True)
    ).T
    table = np.array([2 * matches / (kept + true), matches / kept, matches / true]).round(4)
    best = table[0].argmax()
    return Score(*table[:, best].tolist(), thresholds[best])
