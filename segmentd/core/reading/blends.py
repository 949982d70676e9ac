"""Telling a label map from a mask whose edges were anti-aliased or compressed, and mending that.

Such a mask has a few solid colours and many stray ones, which are blends of the solid colours and
lie along their boundaries. It is mended only if that account fits; if strays abound and it does
not, the file is refused.
"""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np

from segmentd.core.arrays import Bools1, Longs1, Longs2
from segmentd.core.errors import InputError
from segmentd.core.maps.boundaries import boundaries
from segmentd.core.maps.pieces import Pieces
from segmentd.core.reading.regions import Regions

_SOLID_INTERIOR = 0.3  # A solid colour has this share of its pixels away from any boundary.
_SAME_COLOR = 24  # Solid colours nearer than this are one colour plus compression noise.
_MAX_COLORS = 16
_OFF_LINE = 48  # How far JPEG's coarse chroma can push a blend off the line between two colours.
_EDGE_WIDTH = 16  # One JPEG block.
_EXPLAINED = 0.95
_MANY_STRAYS = 32
_SLACK = 8


def without_blends(regions: Regions, name: str, lossy: bool) -> Regions:
    count = len(regions.values)
    if count <= (1 if lossy else 4):
        return regions
    edges = boundaries(regions.labels, both_sides=True)
    interior = regions.areas - np.bincount(regions.labels[edges], minlength=count)
    solid = interior >= _SOLID_INTERIOR * regions.areas
    strays = count - int(solid.sum())
    if not lossy and strays < max(3, count / 2):
        return regions
    if (mended := _mend(regions, _main_colors(regions, solid, interior), lossy)) is not None:
        cause = "JPEG noise" if lossy else "soft edges"
        warning = (
            f"{name}: it has {cause}, so its {count} values were read as {len(mended.values)}. "
            "A PNG without anti-aliasing is read exactly."
        )
        return replace(mended, warnings=(*regions.warnings, warning))
    if lossy or _is_smeared(regions, solid):
        cause = "JPEG compression" if lossy else "anti-aliasing, resizing or lossy compression"
        raise InputError(
            f"{name}: its {count} values look like the traces of {cause}, and the regions meant "
            "are not clear. Save a mask with hard edges as PNG, or as .npy."
        )
    return regions


def _main_colors(regions: Regions, solid: Bools1, interior: Longs1) -> Longs1:
    assert regions.colors is not None
    left = np.flatnonzero(solid)
    left, mains = left[np.argsort(-interior[left], kind="stable")], list[int]()
    while len(left) and len(mains) <= _MAX_COLORS:
        mains.append(left[0])
        left = left[np.abs(regions.colors[left] - regions.colors[left[0]]).max(1) > _SAME_COLOR]
    return np.sort(np.array(mains, np.int64))


def _mend(regions: Regions, mains: Longs1, lossy: bool) -> Regions | None:
    assert regions.colors is not None
    if not 2 <= len(mains) <= _MAX_COLORS:
        return None
    colors, main_colors = regions.colors, regions.colors[mains]
    on_a_line = np.zeros(len(colors), np.bool_)
    for i, j in combinations(range(len(mains)), 2):
        start, line = main_colors[i], main_colors[j] - main_colors[i]
        along = np.clip((colors - start) @ line / (line @ line), 0, 1)
        on_a_line |= np.abs(colors - start - along[:, None] * line).max(1) <= _OFF_LINE
        if _nearest((start + line // 2)[None], main_colors)[0] not in (i, j):
            return None  # A blend of two of the colours passes for a third.
    nearest = _nearest(colors, main_colors)
    if _hides_a_thin_region(regions, main_colors[nearest]):
        return None
    labels = nearest.astype(np.int32)[regions.labels]
    moved = mains[nearest] != np.arange(len(colors))
    edges, moved_area = boundaries(labels), regions.areas[moved].sum()
    near_edges = cv2.dilate(edges.view(np.uint8), np.ones((2 * _EDGE_WIDTH + 1,) * 2, np.uint8))
    explained = np.count_nonzero((moved & on_a_line)[regions.labels] & near_edges)
    if explained < _EXPLAINED * moved_area or (not lossy and moved_area < edges.sum() / 8):
        return None
    areas = np.bincount(nearest, regions.areas).astype(np.int64)
    values = regions.values[mains]
    if lossy and main_colors[0, :3].max() <= _SLACK:
        values[0] = 0
    return Regions(labels, values, areas, main_colors, regions.color_coded, slack=_SLACK)


def _hides_a_thin_region(regions: Regions, snapped: Longs2) -> bool:
    """Blends spread evenly between two colours, while a trimap's band piles up at one."""
    assert regions.colors is not None
    gaps = np.abs(regions.colors - snapped).max(1)
    between = regions.areas * (gaps > _OFF_LINE)
    alike = np.abs(regions.colors - regions.colors[between.argmax()]).max(1) <= _SAME_COLOR
    return bool(gaps.max() > 2 * _OFF_LINE and between[alike].sum() > 0.75 * between.sum())


def _nearest(colors: Longs2, choices: Longs2) -> Longs1:
    return np.asarray(((choices**2).sum(1) - 2 * colors @ choices.T).argmin(1))


def _is_smeared(regions: Regions, solid: Bools1) -> bool:
    """Small true regions are one piece each, while a stray value turns up all over."""
    scattered = ~solid & (np.bincount(Pieces.of(regions.labels).labels) > 1)
    mostly_solid = regions.areas[solid].sum() >= regions.labels.size / 2
    return bool(scattered.sum() >= _MANY_STRAYS and (mostly_solid or len(solid) > 256))
