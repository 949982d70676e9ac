"""The exact labels, in four encodings."""

import io

import cv2
import numpy as np
import orjson

from segmentd.core.errors import InputError
from segmentd.core.maps.runs import Runs
from segmentd.core.method import Segmentation
from segmentd.core.outputs.palette import PALETTE
from segmentd.core.outputs.png import encode_png

MAX_PNG_LABELS, MAX_RGB_LABELS = 2**16, 2**24


def labels_png(result: Segmentation) -> bytes:
    _check_room(result, MAX_PNG_LABELS)
    if result.count <= len(PALETTE):
        return encode_png(result.labels.astype(np.uint8), PALETTE[: max(result.count, 2)])
    return encode_png(result.labels.astype(">u2"))


def labels_rgb_png(result: Segmentation) -> bytes:
    _check_room(result, MAX_RGB_LABELS)
    octets = result.labels.astype("<i4", copy=False)[..., None].view(np.uint8)
    return encode_png(cv2.cvtColor(octets, cv2.COLOR_RGBA2RGB))


def labels_json(result: Segmentation) -> bytes:
    height, width = result.labels.shape
    runs = Runs.of(result.labels.reshape(1, -1))
    pairs = np.column_stack([runs.labels, np.diff(runs.ends, prepend=np.int32(0))])
    document = {"width": width, "height": height, "runs": pairs}
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def labels_npy(result: Segmentation) -> bytes:
    file = io.BytesIO()
    np.save(file, result.labels, allow_pickle=False)
    return file.getvalue()


def _check_room(result: Segmentation, room: int) -> None:
    if result.count > room:
        raise InputError(
            f"output: the result has {result.count} labels, and this PNG holds {room}. "
            "Fetch labels.npy or labels.json."
        )
