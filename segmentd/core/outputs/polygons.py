"""GeoJSON outlines that run along pixel edges, so that a polygon's area is its pixel count."""

from typing import Any

import numpy as np
import orjson

from segmentd.core.arrays import Ints1, Ints2, Labels, Mask
from segmentd.core.jit import helper, kernel
from segmentd.core.maps.pieces import Pieces
from segmentd.core.method import Segmentation


def polygons_geojson(result: Segmentation) -> bytes:
    pieces = Pieces.of(result.labels)
    piece_map = np.empty_like(result.labels)
    pieces.runs.paint(np.arange(len(pieces.sizes), dtype=np.int32), piece_map)
    # A run has four corners, and a ring repeats its first.
    runs = len(pieces.runs.ends)
    corners, rings = np.empty((6 * runs, 2), np.int32), np.empty((2 * runs, 2), np.int32)
    count = _trace_all(piece_map, np.zeros(piece_map.shape, np.bool_), corners, rings)

    polygons: list[list[Ints2]] = [[] for _ in range(len(pieces.sizes))]
    start = 0
    for piece, stop in zip(*rings[:count].T.tolist(), strict=True):  # Shells precede their holes.
        polygons[piece].append(corners[start:stop])
        start = stop
    by_label: list[list[Any]] = [[] for _ in range(result.count)]
    for label, polygon in zip(pieces.labels.tolist(), polygons, strict=True):
        by_label[label].append(polygon)
    areas = np.bincount(pieces.labels, pieces.sizes, result.count)
    features = [
        {
            "type": "Feature",
            "id": label,
            "properties": {"segment": label, "area": int(areas[label])},
            "geometry": {"type": "MultiPolygon", "coordinates": parts}
            if len(parts) > 1
            else {"type": "Polygon", "coordinates": parts[0]},
        }
        for label, parts in enumerate(by_label)
        if parts
    ]
    document = {"type": "FeatureCollection", "features": features}
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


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
