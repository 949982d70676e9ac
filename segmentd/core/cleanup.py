"""The stages after a method, at full size: opening and closing, then connected pieces."""

from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Bools1, Ints1, Labels
from segmentd.core.method import Segmentation
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture, fill_hidden
from segmentd.core.pieces import Pieces


def clean(result: Segmentation, picture: Picture, params: MethodParams, enlarged: bool) -> None:
    reshaped = enlarged or params.opening or params.closing
    if params.opening or params.closing:
        result.labels = _open_and_close(result, picture, params.opening, params.closing)
    if not (reshaped or params.min_region > 1 or (params.connected and not result.connected)):
        return
    pieces = Pieces.of(result.labels, picture.hidden)
    keep = pieces.sizes >= params.min_region
    if result.connected:  # A fragment that broke off may not stand as a segment.
        keep &= _largest_of_each(pieces.labels, pieces.sizes)
    enough = 2**31 if result.connected else params.min_region
    hosts = pieces.hosts(keep, picture.rgb, enough) if not keep.all() else _themselves(len(keep))
    if result.connected:
        result.count = pieces.paint_numbered(hosts, result.labels)
        return
    # A group of specks takes the label of its largest.
    leaders = _largest_of_each(hosts, pieces.sizes)
    labels = np.zeros(len(hosts), np.int32)
    labels[hosts[leaders]] = pieces.labels[leaders].clip(0)
    labels = labels[hosts]
    if not picture.marks:  # Close the gaps that vanished labels leave.
        used = np.bincount(labels[~pieces.hidden], minlength=result.count) > 0
        labels, result.count = (np.cumsum(used, dtype=np.int32) - 1)[labels], int(used.sum())
    pieces.runs.paint(labels, result.labels)
    if params.connected:  # Pieces of one label may touch now, so they are found afresh.
        pieces = Pieces.of(result.labels, picture.hidden)
        result.count = pieces.paint_numbered(_themselves(len(pieces.sizes)), result.labels)


def _themselves(count: int) -> Ints1:
    return np.arange(count, dtype=np.int32)


def _largest_of_each(groups: Ints1, sizes: Ints1) -> Bools1:
    groups = groups - groups.min()
    ranks = sizes.astype(np.int64) << 32 | np.arange(len(sizes))
    best = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(best, groups, ranks)
    return np.asarray(ranks == best[groups])


def _open_and_close(result: Segmentation, picture: Picture, opening: int, closing: int) -> Labels:
    """Grey-level morphology on the segments ranked by size, so the larger is always background."""
    labels = result.labels if picture.hidden is None else fill_hidden(result.labels, picture.hidden)
    order = np.argsort(-np.bincount(labels.ravel()), kind="stable").astype(np.int32)
    ranks: Any = np.argsort(order).astype(np.uint16 if len(order) <= 2**16 else np.float32)
    ranks = ranks.take(labels)
    for operation, radius in (cv2.MORPH_OPEN, opening), (cv2.MORPH_CLOSE, closing):
        ranks = cv2.morphologyEx(ranks, operation, np.ones((2 * radius + 1,) * 2, np.uint8))
    return order.take(ranks.astype(np.int32))
