"""Labelled frames, and the drives that they belong to."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Rgb
from segmentd.core.errors import InputError
from segmentd.core.reading.label_file import check_same_size, read_regions
from segmentd.core.reading.photo import read_picture
from segmentd.core.reading.truth import as_truth

ROAD, IGNORED = 255, 128
_MAX_PIXELS, _BLOCKS = 10**8, 3


class Frame(NamedTuple):
    name: str
    rgb: Rgb
    truth: Bytes2  # ROAD, IGNORED or 0.


Drive = list[Frame]


def read_sets(data: Path, max_side: int = 1280) -> dict[str, list[Drive]]:
    """Each folder with `images` and `truth`: `data` itself, or else those in `data/road`."""
    folders = [data] if (data / "images").is_dir() else sorted(data.glob("road/*/"))
    if not folders:
        raise InputError(f"{data}: it holds neither images/ and truth/, nor road/NAME/ with them.")
    return {folder.name: _drives(_read_frames(folder, max_side)) for folder in folders}


def resized_truth(truth: Bytes2, shape: tuple[int, ...]) -> Bytes2:
    return cv2.resize(truth, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def _read_frames(folder: Path, max_side: int) -> list[Frame]:
    paths = sorted(folder.glob("images/[!.]*"))
    if len(paths) < 2 * _BLOCKS:
        raise InputError(f"{folder}/images: it has {len(paths)} photos, and needs {2 * _BLOCKS}.")
    return [_read_frame(path, folder / f"truth/{path.stem}.png", max_side) for path in paths]


def _read_frame(photo: Path, mask: Path, max_side: int) -> Frame:
    if not mask.exists():
        raise InputError(f"{photo}: its mask, {mask}, is missing.")
    try:
        rgb = read_picture(photo.read_bytes(), _MAX_PIXELS).rgb
    except InputError as error:
        raise InputError(f"{photo}: {error}") from None
    regions = read_regions(mask.read_bytes(), str(mask), _MAX_PIXELS)
    check_same_size(str(mask), regions.labels.shape, str(photo), rgb.shape[:2])
    meaning = as_truth(regions, str(mask), IGNORED, None)
    if meaning.is_object is None:
        raise InputError(f"{mask}: it must have 0, one value for road, and {IGNORED} to leave out.")
    values = meaning.is_object * np.uint8(ROAD)
    if meaning.ignored is not None:
        values[meaning.ignored] = IGNORED
    if (scale := max_side / max(rgb.shape)) < 1:
        rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return Frame(photo.stem, rgb, resized_truth(values[regions.labels], rgb.shape))


def _drives(frames: list[Frame]) -> list[Drive]:
    """By the names' part before `_`, if that makes real groups; otherwise contiguous blocks."""
    named = [list(group) for _, group in groupby(frames, lambda frame: frame.name.split("_")[0])]
    if len(named) >= _BLOCKS and min(map(len, named)) > 1:
        return named
    return [frames[part[0] : part[-1] + 1] for part in np.array_split(range(len(frames)), _BLOCKS)]
