"""A COCO annotation file, with one compressed run-length mask for each segment."""

import cv2
import numpy as np
import orjson

from segmentd.core.arrays import Bytes1, Ints1, Longs1, Longs2
from segmentd.core.jit import helper, kernel
from segmentd.core.maps.runs import Runs
from segmentd.core.method import Segmentation
from segmentd.core.outputs.segment_table import Shapes


def coco_json(result: Segmentation) -> bytes:
    height, width = result.labels.shape
    columns = Runs.of(np.asarray(cv2.transpose(result.labels), np.int32))
    shapes = Shapes.of(columns, result.count)
    # COCO's runs go on from the foot of one column to the head of the next.
    offsets = (height * np.arange(width, dtype=np.int32)).repeat(np.diff(columns.row_starts))
    is_last = np.diff(columns.labels, append=np.int32(-1)) != 0
    runs = (columns.ends + offsets)[is_last], columns.labels[is_last]
    # A dry run measures each segment's text, so that the second can write them all in place.
    cursors = np.zeros(result.count, np.int64)
    _encode(*runs, cursors, np.empty(0, np.uint8))
    starts = np.concatenate([[0], cursors.cumsum()])
    characters = np.empty(starts[-1], np.uint8)
    _encode(*runs, starts[:-1].copy(), characters)
    text = characters.tobytes().decode("ascii")
    annotations = [
        {
            "id": label + 1,  # COCO's evaluation takes 0 for "unmatched".
            "segment": label,
            "image_id": 1,
            "category_id": 1,
            "iscrowd": 0,
            "area": area,
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "segmentation": {
                "size": [height, width],
                "counts": text[starts[label] : starts[label + 1]],
            },
        }
        for label, (area, (y0, x0, y1, x1)) in enumerate(
            zip(shapes.areas.tolist(), shapes.boxes.tolist(), strict=True)
        )
        if area
    ]
    return orjson.dumps(
        {
            "info": {"description": "segmentd"},
            "images": [{"id": 1, "width": width, "height": height}],
            "categories": [{"id": 1, "name": "segment"}],
            "annotations": annotations,
        }
    )


@helper
def _append(length: int, history: Longs1, cursor: int, out: Bytes1) -> int:
    """COCO stores each length from the fourth on as a difference from the one two before it.

    A number takes five bits a character, lowest first; 32 means that more follow, and the last
    character's highest bit is the sign.
    """
    value = length - history[1] if history[0] > 2 else length
    history[0], history[1], history[2] = history[0] + 1, history[2], length
    more = True
    while more:
        digit, value = value & 31, value >> 5
        more = value != (-1 if digit & 16 else 0)
        if len(out):
            out[cursor] = 48 + digit + 32 * more
        cursor += 1
    return cursor


@kernel
def _encode(ends: Ints1, labels: Ints1, cursors: Longs1, out: Bytes1) -> None:
    histories: Longs2 = np.zeros((len(cursors), 3), np.int64)  # Lengths so far, and the last two.
    reached, start = np.zeros(len(cursors), np.int64), 0
    for run in range(len(ends)):
        label = labels[run]
        for length in (start - reached[label], ends[run] - start):
            cursors[label] = _append(length, histories[label], cursors[label], out)
        start = reached[label] = ends[run]
    for each in range(len(cursors)):
        if reached[each] < start:
            cursors[each] = _append(start - reached[each], histories[each], cursors[each], out)
