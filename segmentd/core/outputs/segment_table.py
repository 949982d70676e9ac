"""Facts about each segment."""

from dataclasses import dataclass

import numpy as np
import orjson

from segmentd.core.arrays import Ints1, Longs1, Longs2, Rgb
from segmentd.core.jit import kernel
from segmentd.core.maps.colors import color_sums, mean_colors
from segmentd.core.maps.runs import Runs
from segmentd.core.method import Segmentation


@dataclass(frozen=True)
class Shapes:
    areas: Longs1
    boxes: Longs2  # x0, y0, x1, y1; the far sides are outside the segment.
    coordinate_sums: Longs2

    @classmethod
    def of(cls, runs: Runs, count: int) -> "Shapes":
        shapes = cls(*(np.zeros(shape, np.int64) for shape in (count, (count, 4), (count, 2))))
        _measure(runs.row_starts, runs.ends, runs.labels, *vars(shapes).values())
        return shapes


def segments_json(result: Segmentation, rgb: Rgb) -> bytes:
    runs = Runs.of(result.labels)
    shapes = Shapes.of(runs, result.count)
    centroids = (shapes.coordinate_sums / np.maximum(shapes.areas, 1)[:, None]).round(3)
    colors = mean_colors(color_sums(result.labels, result.count, rgb))
    starts, neighbors = _neighbors(runs, result.count)
    segments = [
        {
            "id": label,
            "area": area,
            "box": shapes.boxes[label],
            "centroid": centroids[label],
            "mean_color": colors[label],
            "neighbors": neighbors[starts[label] : starts[label + 1]],
        }
        for label, area in enumerate(shapes.areas.tolist())
        if area
    ]
    height, width = result.labels.shape
    document = {"width": width, "height": height, "segments": segments}
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def _neighbors(runs: Runs, count: int) -> tuple[Longs1, Longs1]:
    contacts, spans = runs.contacts(np.zeros(count, np.uint8))
    distinct = [np.unique(contacts[start:stop].view(np.int64)) for start, stop in spans]
    first, second = np.divmod(np.concatenate(distinct), 2**32)
    pairs = np.unique(np.concatenate([first * count + second, second * count + first]))
    return np.searchsorted(pairs, np.arange(count + 1) * count), pairs % count


@kernel
def _measure(
    row_starts: Ints1, ends: Ints1, labels: Ints1, areas: Longs1, boxes: Longs2, sums: Longs2
) -> None:
    for y in range(len(row_starts) - 1):
        start = 0
        for run in range(row_starts[y], row_starts[y + 1]):
            label, end = labels[run], ends[run]
            if areas[label] == 0:
                boxes[label, 0], boxes[label, 1] = start, y
            boxes[label, 0] = min(boxes[label, 0], start)
            boxes[label, 2], boxes[label, 3] = max(boxes[label, 2], end), y + 1
            areas[label] += end - start
            sums[label, 0] += (start + end - 1) * (end - start) // 2
            sums[label, 1] += y * (end - start)
            start = end
