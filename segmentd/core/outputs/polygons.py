"""GeoJSON outlines that run along pixel edges, so that a polygon's area is its pixel count."""

from typing import Any

import numpy as np

from segmentd.core.arrays import Ints1, Ints2, Labels, Mask
from segmentd.core.errors import InputError
from segmentd.core.jit import helper, kernel
from segmentd.core.maps.pieces import Pieces
from segmentd.core.maps.runs import row_starts_of
from segmentd.core.method import Segmentation
from segmentd.core.outputs.pair_lists import write_lists

_MOST_RUNS = 5_000_000  # They can make 300 MB of text.
_FEATURE = (
    b'{"type":"Feature","id":%d,"properties":{"segment":%d,"area":%d},'
    b'"geometry":{"type":"%sPolygon","coordinates":%s'
)


def polygons_geojson(result: Segmentation) -> bytes:
    if (runs := int(row_starts_of(result.labels)[-1])) > _MOST_RUNS:
        raise InputError(
            f"output: the labels change {runs} times along the rows, and polygons.geojson holds "
            f"{_MOST_RUNS}. Remove specks with min_region or smoothing, or fetch coco.json."
        )
    pieces = Pieces.of(result.labels)
    # A run has four corners, and a ring repeats its first.
    corners, rings = np.empty((6 * runs, 2), np.int32), np.empty((2 * runs, 2), np.int32)
    count = _trace_all(pieces.as_map(), np.zeros(result.labels.shape, np.bool_), corners, rings)
    of_ring, stops = rings[:count].T.astype(np.int64)
    labels = pieces.labels[of_ring].astype(np.int64)
    order = np.argsort(labels << 32 | of_ring, kind="stable")  # Shells precede their holes.
    spans = np.column_stack([np.r_[0, stops[:-1]], stops])[order]
    text, places = write_lists(corners[: stops[-1]], spans, np.diff(of_ring[order], prepend=0) != 0)

    used = np.flatnonzero(ring_counts := np.bincount(labels))
    lasts = ring_counts.cumsum()[used] - 1
    areas = np.bincount(pieces.labels, pieces.sizes)[used].astype(np.int64)
    several = np.bincount(pieces.labels)[used] > 1
    table = used, areas, several, places[lasts + 1 - ring_counts[used], 0], places[lasts, 1]
    parts: list[Any] = [b'{"type":"FeatureCollection","features":[']
    for label, area, multi, start, stop in np.column_stack(table).tolist():
        head = _FEATURE % (label, label, area, b"Multi" * multi, b"[" * (1 + multi))
        parts += head, text[start:stop], b"]" * multi + b"]}},"
    parts[-1] = parts[-1].removesuffix(b",") + b"]}"
    return b"".join(parts)


@helper
def _holds(pieces: Labels, piece: int, x: int, y: int) -> bool:
    return bool(0 <= x < pieces.shape[1] and 0 <= y < pieces.shape[0] and pieces[y, x] == piece)


@helper
def _trace(pieces: Labels, x0: int, y0: int, traced: Mask, corners: Ints2, count: int) -> int:
    """Walk the ring that starts along the top of pixel (x0, y0), with the piece on the right.

    Where a piece meets itself at a corner the walk crosses over. That makes the enclosed area a
    hole, since valid geometry allows a hole to touch a shell but no ring to touch itself.
    """
    piece, first = pieces[y0, x0], count
    x, y, dx, dy = x0, y0, 1, 0
    while count == first or (x, y, dx) != (x0, y0, 1):
        if dx == 1:
            traced[y, x] = True
        x, y = x + dx, y + dy
        turn_left = _holds(pieces, piece, x + (dx + dy - 1) // 2, y + (dy - dx - 1) // 2)
        if turn_left or not _holds(pieces, piece, x + (dx - dy - 1) // 2, y + (dy + dx - 1) // 2):
            dx, dy = (dy, -dx) if turn_left else (-dy, dx)
            corners[count, 0], corners[count, 1] = x, y
            count += 1
    corners[count, 0], corners[count, 1] = corners[first, 0], corners[first, 1]
    return count + 1


@kernel
def _trace_all(pieces: Labels, traced: Mask, corners: Ints2, rings: Ints2) -> int:
    """Fill `rings` with each ring's piece and the end of its corners; return how many there are."""
    ring_count = corner_count = 0
    for y in range(len(pieces)):
        row: Ints1 = pieces[y]
        for x in range(len(row)):
            if (y == 0 or pieces[y - 1, x] != row[x]) and not traced[y, x]:
                corner_count = _trace(pieces, x, y, traced, corners, corner_count)
                rings[ring_count, 0], rings[ring_count, 1] = row[x], corner_count
                ring_count += 1
    return ring_count
