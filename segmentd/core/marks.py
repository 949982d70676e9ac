"""What a client has marked on an image, as points or as strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segmentd.core.arrays import Ints1, Labels, Longs1
from segmentd.core.errors import InputError
from segmentd.core.requests import Point

MAX_LABELS = 256


@dataclass(frozen=True)
class Marks:
    """Pixel (x[i], y[i]) has the label `ids[groups[i]]`."""

    x: Longs1
    y: Longs1
    groups: Ints1
    ids: Longs1

    @classmethod
    def of(cls, strokes: Labels | None, points: Sequence[Point]) -> "Marks":
        """In `strokes`, 0 is unmarked. A point lies on top of any stroke."""
        table = np.array([(p.y, p.x, p.label) for p in points], np.int64).reshape(-1, 3).T
        if strokes is not None:
            table = np.hstack([[*np.nonzero(strokes), strokes[strokes != 0]], table])
        y, x, labels = table
        ids = np.unique(labels)
        if not 2 <= len(ids) <= MAX_LABELS:
            raise InputError(
                f"seeds, points: they hold {len(ids)} different labels. Mark each thing to tell "
                f"apart with a label of its own: from 2 to {MAX_LABELS} in all."
            )
        return cls(x, y, np.searchsorted(ids, labels).astype(np.int32), ids)

    def resized(self, old: tuple[int, int], new: tuple[int, int]) -> "Marks":
        y, x = (
            (2 * v + 1) * n // (2 * o) for v, o, n in zip((self.y, self.x), old, new, strict=True)
        )
        return replace(self, x=x, y=y)


def check_points(points: Sequence[Point], width: int, height: int) -> None:
    taken: dict[tuple[int, int], int] = {}
    for index, point in enumerate(points):
        place = f"points[{index}]: ({point.x:g}, {point.y:g})"
        if not (0 <= point.x < width and 0 <= point.y < height):
            raise InputError(f"{place} lies outside the upright image, which is {width}x{height}.")
        if taken.setdefault((int(point.x), int(point.y)), point.label) != point.label:
            raise InputError(f"{place} is on the same pixel as a point with another label.")
