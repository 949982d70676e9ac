"""What a client has marked on an image: points, strokes and a box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from segmentd.core.arrays import Bools1, Doubles1, Ints1, Ints2, Labels, Longs1
from segmentd.core.errors import InputError
from segmentd.core.jit import kernel
from segmentd.core.maps.runs import Runs
from segmentd.core.requests import Box, Point

MAX_LABELS = 256
OBJECT = 1
# Marks that may be left out; marks for each label of the result; or label 1 against all else.
Prompting = Literal["optional", "labels", "object"]
Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class Marks:
    """Span i is the pixels `starts[i]:stops[i]` of row `rows[i]`, with the label `ids[groups[i]]`.

    Later spans lie on top. All else outside `box` has the label `ids[outside]`.
    """

    rows: Longs1
    starts: Longs1
    stops: Longs1
    groups: Ints1
    ids: Longs1
    box: Window | None = None
    outside: int = 0

    @classmethod
    def of(
        cls, strokes: Labels | None, points: Sequence[Point], box: Box | None, prompting: Prompting
    ) -> "Marks":
        """In `strokes`, 0 is unmarked. A point lies on top of any stroke."""
        spans = [(p.y, p.x, int(p.x) + 1, p.label) for p in points]
        table = np.array(spans, np.int64).reshape(-1, 4).T
        if strokes is not None:
            table = np.hstack([_spans_of(strokes), table])
        rows, starts, stops, labels = map(np.ascontiguousarray, table)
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
        return cls(rows, starts, stops, groups, ids, window, int(np.searchsorted(ids, outside)))

    @property
    def sizes(self) -> Doubles1:
        """How many pixels each group marks."""
        return np.asarray(np.bincount(self.groups, self.stops - self.starts, len(self.ids)), float)

    def paint(self, groups: Labels) -> Labels:
        """Give every marked pixel its group."""
        _paint(self.rows, self.starts, self.stops, self.groups, groups)
        return groups

    def as_map(self, shape: tuple[int, ...], unmarked: int = -1) -> Labels:
        return self.paint(np.full(shape, unmarked, np.int32))

    def impose(self, groups: Labels) -> None:
        """Give every pixel that is marked, or outside the box, its group."""
        if self.box:
            x0, y0, x1, y1 = self.box
            groups[:y0] = groups[y1:] = groups[:, :x0] = groups[:, x1:] = self.outside
        self.paint(groups)

    def taken(self, spans: Bools1 | Longs1) -> "Marks":
        rows, starts, stops = (each[spans] for each in (self.rows, self.starts, self.stops))
        return replace(self, rows=rows, starts=starts, stops=stops, groups=self.groups[spans])

    def cropped(self, window: Window) -> "Marks":
        x0, y0, x1, y1 = window
        box = self.box and (self.box[0] - x0, self.box[1] - y0, self.box[2] - x0, self.box[3] - y0)
        starts, stops = self.starts.clip(x0, x1) - x0, self.stops.clip(x0, x1) - x0
        moved = replace(self, rows=self.rows - y0, starts=starts, stops=stops, box=box)
        return moved.taken((y0 <= self.rows) & (self.rows < y1) & (starts < stops))

    def resized(self, old: tuple[int, int], new: tuple[int, int]) -> "Marks":
        """To a size no larger. Each pixel goes to the one that holds its centre."""
        (height, width), (down, across), box = old, new, self.box
        rows = (2 * self.rows + 1) * down // (2 * height)
        first, last = ((2 * x + 1) * across // (2 * width) for x in (self.starts, self.stops - 1))
        if box:
            x0, y0, x1, y1 = box
            stop = -(-x1 * across // width), -(-y1 * down // height)
            box = x0 * across // width, y0 * down // height, *stop
        return replace(self, rows=rows, starts=first, stops=last + 1, box=box)


def _spans_of(strokes: Labels) -> Ints2:
    runs = Runs.of(strokes)
    rows = np.arange(len(strokes), dtype=np.int32).repeat(np.diff(runs.row_starts))
    return np.array(
        [each[runs.labels != 0] for each in (rows, runs.starts, runs.ends, runs.labels)]
    )


@kernel
def _paint(rows: Longs1, starts: Longs1, stops: Longs1, groups: Ints1, out: Labels) -> None:
    for span in range(len(rows)):
        out[rows[span], starts[span] : stops[span]] = groups[span]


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
