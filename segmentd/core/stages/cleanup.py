"""The stages after a method, at full size: opening and closing, then connected pieces."""

from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Labels
from segmentd.core.maps.pieces import Pieces, largest_of_each
from segmentd.core.maps.tables import count_each, look_up
from segmentd.core.method import Segmentation
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture, fill_hidden
from segmentd.core.threads import in_bands


def clean(result: Segmentation, picture: Picture, params: MethodParams, enlarged: bool) -> None:
    changed = enlarged or params.min_region > 1
    if params.opening or params.closing:
        result.labels = _open_and_close(result, picture, params.opening, params.closing)
        changed = True
    if result.connected:
        if changed:
            _reconnect(result, picture, params.min_region)
        return
    if params.min_region > 1:
        _absorb_specks(result, picture, params.min_region)
    if params.connected:
        result.count = Pieces.of(result.labels, picture.hidden).paint_each(result.labels)
        result.has_object = False
    elif changed and not (picture.marks or result.has_object):
        result.labels, result.count = picture.numbered(result.labels, result.count)


def _reconnect(result: Segmentation, picture: Picture, min_region: int) -> None:
    """Fragments that broke off a segment, and segments that are too small, are absorbed."""
    pieces = Pieces.of(result.labels, picture.hidden)
    keep = largest_of_each(pieces.labels, pieces.sizes) & (pieces.sizes >= min_region)
    hosts = pieces.hosts(keep, picture.rgb, enough=min_region if min_region > 1 else 2**31)
    result.count = pieces.paint_numbered(hosts, result.labels)


def _absorb_specks(result: Segmentation, picture: Picture, min_region: int) -> None:
    """Specks may also join each other until they are large enough, under their largest's label."""
    pieces = Pieces.of(result.labels, picture.hidden)
    hosts = pieces.hosts(pieces.sizes >= min_region, picture.rgb, enough=min_region)
    leaders, labels = largest_of_each(hosts, pieces.sizes), np.zeros(len(hosts), np.int32)
    labels[hosts[leaders]] = pieces.labels[leaders].clip(0)
    pieces.runs.paint(labels[hosts], result.labels)


def _open_and_close(result: Segmentation, picture: Picture, opening: int, closing: int) -> Labels:
    """Grey-level morphology on the segments ranked by size, so the larger is the background.

    An object is never the background, whatever its size.
    """
    labels = result.labels if picture.hidden is None else fill_hidden(result.labels, picture.hidden)
    order = np.argsort(-count_each(labels, result.count), kind="stable")
    if result.has_object and result.count == 2:
        order.sort()
    ranks = np.argsort(order)
    if len(order) > 256:
        wide = look_up(ranks, labels).astype(np.uint16 if len(order) <= 2**16 else np.float64)
        return look_up(order, _filtered(wide, opening, closing).astype(np.int32))
    ranking, unranking = (np.resize(table, 256).astype(np.uint8) for table in (ranks, order))

    def in_bytes(band: Labels) -> Any:  # Twice as fast.
        filtered = _filtered(cv2.LUT(band.astype(np.uint8), ranking), opening, closing)
        return cv2.LUT(filtered, unranking)

    return in_bands(in_bytes, labels, 2 * (opening + closing), np.int32)


def _filtered(ranks: Any, opening: int, closing: int) -> Any:
    for operation, radius in (cv2.MORPH_OPEN, opening), (cv2.MORPH_CLOSE, closing):
        if radius:
            ranks = cv2.morphologyEx(ranks, operation, np.ones((2 * radius + 1,) * 2, np.uint8))
    return ranks
