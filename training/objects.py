"""Objects taken from BSDS500's regions, and simulated marks for them: 1 object, 2 background."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric

from segmentd.core.arrays import Floats2, Labels, Mask
from segmentd.core.requests import Box
from training.bsds import Example

_MIN_SHARE, _MAX_SHARE = 0.02, 0.6
_BACKDROP_CONTACT = 0.07  # A region that holds this much of the frame is no object's part.
_SAME = 0.75  # Objects that overlap more are one.


def objects(example: Example, most: int = 4) -> list[Mask]:
    """What stands clear of the backdrop, in any person's truth. Whole things come before parts."""
    found: list[Mask] = []
    votes: list[float] = []
    for mask, weight in _candidates(example.truths):
        if _MIN_SHARE < mask.mean() < _MAX_SHARE and _frame(mask).mean() < 0.25:
            overlaps = [iou(mask, other) for other in found]
            if max(overlaps, default=0) > _SAME:
                votes[int(np.argmax(overlaps))] += weight
            elif _depth(mask).max() > 12:
                found.append(mask)
                votes.append(weight + mask.mean())
    return [found[i] for i in np.argsort(votes)[::-1][:most] if votes[i] > 1]


def thing_share(example: Example) -> Floats2:
    """For each pixel, the share of truths in which it lies clear of the backdrop."""
    clear = [(_contact(truth) <= _BACKDROP_CONTACT)[truth] for truth in example.truths]
    return np.mean(clear, axis=0, dtype=np.float32)


def _contact(truth: Labels) -> np.ndarray:
    rim = _frame(truth)
    return np.bincount(rim, minlength=truth.max() + 1) / len(rim)


def _candidates(truths: list[Labels]) -> Iterator[tuple[Mask, float]]:
    for truth in truths:
        contact = _contact(truth)
        for limit, weight in (0, 0.8), (_BACKDROP_CONTACT, 0.5), (2.5 * _BACKDROP_CONTACT, 0.3):
            pieces, _ = ndimage.label((contact <= limit)[truth])
            yield from ((pieces == piece, weight) for piece in _large(pieces) if piece)
        yield from ((truth == region, 0.35) for region in _large(truth) if contact[region] < 0.15)


def _large(labels: Labels) -> list[int]:
    return np.flatnonzero(np.bincount(labels.ravel()) > _MIN_SHARE * labels.size).tolist()


def _frame(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[3], image[-4], image[:, 3], image[:, -4]])


def _depth(mask: Mask) -> Floats2:
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]


def iou(first: Mask, second: Mask) -> float:
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)


def box(mask: Mask, margin: float = 5) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    stop = min(x + width + margin, mask.shape[1]), min(y + height + margin, mask.shape[0])
    return max(x - margin, 0), max(y - margin, 0), *stop


def next_click(truth: Mask, found: Mask, known: Mask | None = None) -> tuple[int, int, int]:
    """x, y and label (1 or 0) of the deepest point of the error."""
    wrong = (truth != found) if known is None else (truth != found) & known
    depth = np.maximum(_depth(wrong & truth), _depth(wrong & ~truth))
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return int(x), int(y), int(truth[y, x])


def scribbles(mask: Mask, rng: np.random.Generator, detailed: bool = False) -> Labels:
    """A stroke along the object and three around it; or, if `detailed`, more and longer ones."""
    seeds, step = np.zeros(mask.shape, np.uint8), 4
    inside, outside = (
        _depth(mask),
        cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE),
    )
    small = inside[::step, ::step]
    safe = np.argwhere(small > small.max() * (0.15 if detailed else rng.uniform(0.3, 0.6)))
    ends = [safe[rng.integers(len(safe))]]
    for _ in range(rng.integers(4, 8) if detailed else 2):  # Each end lies far from the others.
        gaps = np.linalg.norm(safe[:, None] - np.array(ends[1:] or ends), axis=2).min(1)
        ends.append(safe[(gaps * rng.uniform(0.6, 1, len(gaps))).argmax()])
    walk = MCP_Geometric(1 / (small + 0.01) ** rng.uniform(0.3, 1))
    walk.find_costs([ends[1]])
    for end in ends[2:]:
        _draw(seeds, np.array(walk.traceback(end))[:, ::-1] * step, 1, rng)
    seeds *= inside > 1.5
    around, start = np.zeros_like(seeds), rng.random()
    for stroke in range(count := rng.integers(3, 6) if detailed else rng.choice([2, 3, 3, 3, 4])):
        gap = min(rng.uniform(*(8, 40) if detailed else (15, 90)), 0.7 * outside.max())
        rings, _ = cv2.findContours((outside < gap).view(np.uint8), cv2.RETR_LIST, 1)
        ring = max(rings, key=len)[:, 0].clip(6, np.array(mask.shape[::-1]) - 7)
        ring = np.roll(ring, -int((start + stroke / count) * len(ring)), axis=0)
        ring = ring[outside[ring[:, 1], ring[:, 0]] > gap / 3]
        share = rng.uniform(*(0.6, 1.1) if detailed else (0.15, 0.7)) / count
        line = ring[: int(share * len(ring)) + 1]
        jumps = np.flatnonzero(np.abs(np.diff(line, axis=0)).sum(1) > 3) + 1
        _draw(around, max(np.split(line, jumps), key=len), 2, rng)
    around *= outside > 3
    around.flat[outside.argmax()] |= 0 if around.any() else 2
    return (seeds + around).astype(np.int32)


def _draw(canvas: np.ndarray, line: np.ndarray, label: int, rng: np.random.Generator) -> None:
    if len(line):
        smooth = ndimage.gaussian_filter1d(line.astype(float), 3, axis=0, mode="nearest")
        points = smooth.round().astype(np.int32).repeat(2, axis=0)
        cv2.polylines(canvas, [points], False, label, int(rng.integers(2, 7)))
