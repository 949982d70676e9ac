"""From working-size labels to full-size ones whose edges follow the full-size image."""

import numpy as np

from segmentd.core.arrays import Labels, Rgb
from segmentd.core.jit import helper, parallel_kernel, prange, signed
from segmentd.core.picture import Picture

_DISTANCE_WEIGHT = 120.0  # One small pixel away counts like this squared difference in colour.


def enlarge(labels: Labels, small: Picture, full: Picture) -> Labels:
    """Each pixel takes the label of the most alike among the 3x3 small pixels around it."""
    known = labels if small.hidden is None else np.where(small.hidden, -1, labels)
    out = np.empty(full.shape, np.int32)
    _enlarge(known, small.rgb, full.rgb, out)
    return out


@helper
def _is_plain(labels: Labels, y0: int, y1: int, x0: int, x1: int, label: int) -> bool:
    differs = False
    for y in range(y0, y1):
        for x in range(x0, x1):
            differs |= labels[y, x] != label
    return not differs


@helper
def _most_alike(
    labels: Labels, small: Rgb, window: tuple[int, int, int, int], place: tuple[float, float],
    color: tuple[int, int, int],
) -> int:  # fmt: skip
    best, choice = np.inf, 0
    for y in range(window[0], window[1]):
        for x in range(window[2], window[3]):
            cost = _DISTANCE_WEIGHT * ((y - place[0]) ** 2 + (x - place[1]) ** 2)
            red, green, blue = (
                small[y, x, 0] - color[0],
                small[y, x, 1] - color[1],
                small[y, x, 2] - color[2],
            )
            cost += red * red + green * green + blue * blue
            better = (cost < best) & (labels[y, x] >= 0)
            best, choice = (cost if better else best), (labels[y, x] if better else choice)
    return choice


@parallel_kernel
def _enlarge(labels: Labels, small: Rgb, full: Rgb, out: Labels) -> None:
    (rows, columns), (height, width) = labels.shape, out.shape
    step_y, step_x = rows / height, columns / width
    for index in prange(rows):
        row = signed(index)
        top, bottom = (
            (2 * row * height + rows) // (2 * rows),
            (2 * (row + 1) * height + rows) // (2 * rows),
        )
        y0, y1, right = max(row - 1, 0), min(row + 2, rows), 0
        for column in range(columns):
            left, right = right, int((column + 1) / step_x + 0.5)
            window = y0, y1, max(column - 1, 0), min(column + 2, columns)
            plain = _is_plain(labels, *window, labels[row, column])
            for y in range(top, bottom):
                for x in range(left, right):
                    if plain:
                        out[y, x] = max(labels[row, column], 0)
                        continue
                    place = (y + 0.5) * step_y - 0.5, (x + 0.5) * step_x - 0.5
                    color = (
                        signed(full[y, x, 0]),
                        signed(full[y, x, 1]),
                        signed(full[y, x, 2]),
                    )
                    out[y, x] = _most_alike(labels, small, window, place, color)
