"""What a client has marked on an image: points, strokes and a box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from segmentd.core.arrays import Ints1, Labels, Longs1
from segmentd.core.errors import InputError
from segmentd.core.requests import Box, Point

MAX_LABELS = 256
OBJECT = 1
# Marks that may be left out; marks for each label of the result; or label 1 against all else.
Prompting = Literal["optional", "labels", "object"]
Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class Marks:
    """Pixel (x[i], y[i]) has the label `ids[groups[i]]`; the rest outside `box`, `ids[outside]`."""

    x: Longs1
    y: Longs1
    groups: Ints1
    ids: Longs1
    box: Window | None = None
    outside: int = 0

    @classmethod
    def of(
        cls, strokes: Labels | None, points: Sequence[Point], box: Box | None, prompting: Prompting
    ) -> "Marks":
        """In `strokes`, 0 is unmarked. A point lies on top of any stroke."""
        table = np.array([(p.y, p.x, p.label) for p in points], np.int64).reshape(-1, 3).T
        if strokes is not None:
            table = np.hstack([[*np.nonzero(strokes), strokes[strokes != 0]], table])
        y, x, labels = table
        if prompting == "object":
            labels = (labels == OBJECT).astype(np.int64)
            if box is None and not labels.any():
                raise InputError(
                    "seeds, points, box: nothing marks the object. Add a point or a stroke with "
                    "label 1, or a box around it."
                )
        ids, outside = np.unique(labels), 0
        if box is not None or prompting == "object":
            others = ids[ids != OBJECT]
            outside = int(others[0]) if len(others) == 1 else 0
            ids = np.union1d(ids, [outside, OBJECT] if len(others) < 2 else [outside])
        if not 2 <= len(ids) <= MAX_LABELS:
            raise InputError(
                f"seeds, points: they hold {len(ids)} different labels. Mark each thing to tell "
                f"apart with a label of its own: from 2 to {MAX_LABELS} in all."
            )
        window = box and (int(box[0]), int(box[1]), math.ceil(box[2]), math.ceil(box[3]))
        groups = np.searchsorted(ids, labels).astype(np.int32)
        return cls(x, y, groups, ids, window, int(np.searchsorted(ids, outside)))

    def impose(self, groups: Labels) -> None:
        """Give every pixel that is marked, or outside the box, its group."""
        if self.box:
            x0, y0, x1, y1 = self.box
            groups[:y0] = groups[y1:] = groups[:, :x0] = groups[:, x1:] = self.outside
        groups[self.y, self.x] = self.groups

    def cropped(self, window: Window) -> "Marks":
        x0, y0, x1, y1 = window
        kept = (x0 <= self.x) & (self.x < x1) & (y0 <= self.y) & (self.y < y1)
        box = self.box and (self.box[0] - x0, self.box[1] - y0, self.box[2] - x0, self.box[3] - y0)
        x, y = self.x[kept] - x0, self.y[kept] - y0
        return replace(self, x=x, y=y, groups=self.groups[kept], box=box)

    def resized(self, old: tuple[int, int], new: tuple[int, int]) -> "Marks":
        y, x = (
            (2 * v + 1) * n // (2 * o) for v, o, n in zip((self.y, self.x), old, new, strict=True)
        )
        if self.box is None:
            return replace(self, x=x, y=y)
        (x0, y0, x1, y1), (rows, columns), (height, width) = self.box, new, old
        start = x0 * columns // width, y0 * rows // height
        stop = -(-x1 * columns // width), -(-y1 * rows // height)
        return replace(self, x=x, y=y, box=(*start, *stop))


def check_box(box: Box, width: int, height: int) -> None:
    x0, y0, x1, y1 = box
    named = f"box: [{x0:g}, {y0:g}, {x1:g}, {y1:g}]"
    if x0 >= x1 or y0 >= y1:
        raise InputError(f"{named} is empty. Give [x0, y0, x1, y1], with x0 < x1 and y0 < y1.")
    if x0 < 0 or y0 < 0 or x1 > width or y1 > height:
        raise InputError(f"{named} reaches outside the upright image, which is {width}x{height}.")


def check_points(points: Sequence[Point], width: int, height: int) -> None:
    taken: dict[tuple[int, int], int] = {}
    for index, point in enumerate(points):
        place = f"points[{index}]: ({point.x:g}, {point.y:g})"
        if not (0 <= point.x < width and 0 <= point.y < height):
            raise InputError(f"{place} lies outside the upright image, which is {width}x{height}.")
        if taken.setdefault((int(point.x), int(point.y)), point.label) != point.label:
            raise InputError(f"{place} is on the same pixel as a point with another label.")
