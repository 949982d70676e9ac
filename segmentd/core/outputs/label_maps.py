"""The exact labels, in four encodings."""

import cv2
import numpy as np

from segmentd.core.archive import npy_header
from segmentd.core.maps.runs import Runs
from segmentd.core.method import Segmentation
from segmentd.core.outputs.pair_lists import write_lists
from segmentd.core.outputs.palette import PALETTE
from segmentd.core.outputs.png import paint_png


def labels_png(result: Segmentation) -> bytes:
    labels, few = result.labels, result.count <= len(PALETTE)
    dtype, palette = (np.uint8, PALETTE[: max(result.count, 2)]) if few else (np.uint16, None)
    return paint_png(labels.shape, lambda rows: labels[rows].astype(dtype), palette)


def labels_rgb_png(result: Segmentation) -> bytes:
    octets = result.labels.astype("<i4", copy=False)[..., None].view(np.uint8)
    return paint_png(octets.shape, lambda rows: cv2.cvtColor(octets[rows], cv2.COLOR_RGBA2RGB))


def labels_json(result: Segmentation) -> bytes:
    runs = Runs.of(result.labels.reshape(1, -1))
    pairs = np.column_stack([runs.labels, runs.ends])
    pairs[1:, 1] -= runs.ends[:-1]
    del runs
    text, ((start, stop),) = write_lists(pairs, np.array([[0, len(pairs)]]), np.array([False]))
    head = b'{"width":%d,"height":%d,"runs":' % result.labels.shape[::-1]
    return b"".join([head, text[start:stop], b"}"])


def labels_npy(result: Segmentation) -> bytes:
    return npy_header(result.labels.shape, result.labels.dtype) + result.labels.data
