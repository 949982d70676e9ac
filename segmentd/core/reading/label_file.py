"""Truths, seeds and label maps, as people save them."""

import io
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from segmentd.core.arrays import Bytes2, Mask
from segmentd.core.errors import InputError
from segmentd.core.outputs.palette import PALETTE
from segmentd.core.reading.blends import without_blends
from segmentd.core.reading.header import Header, blaming_the_file, check_size, read_header
from segmentd.core.reading.raster import Raster, read_raster
from segmentd.core.reading.regions import PAINTED_BLACK, Regions, number, unpack

_FEW_IDS = 100  # Consecutive 8-bit values beyond this many may be the greys of a soft edge.


def read_label_header(file: BinaryIO, name: str, max_pixels: int) -> Header:
    file.seek(0)
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        return read_header(file, name, max_pixels)
    file.seek(0)
    with blaming_the_file(name, ".npy"):
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    file.seek(0)
    if dtype.kind not in "biuf":
        raise InputError(f"{name}: the array holds {dtype}; pickles are never read. Save integers.")
    plane = shape if len(shape) <= 2 else shape[:2] if shape[2:] == (1,) else shape[1:]
    if len(plane) != 2 or np.prod(plane, dtype=object) != np.prod(shape, dtype=object):
        raise InputError(f"{name}: the array has the shape {shape}. Save (height, width).")
    check_size(plane[1], plane[0], name, max_pixels)
    return Header("NPY", plane[1], plane[0])


def check_same_size(name: str, shape: tuple[int, ...], other: str, wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        hint = " An image is first turned upright by its EXIF tag." * (shape == wanted[::-1])
        raise InputError(
            f"{name}: it is {shape[1]}x{shape[0]}, but {other} is {wanted[1]}x{wanted[0]}. "
            f"They must be the same size.{hint}"
        )


def read_regions(data: bytes, name: str, max_pixels: int) -> Regions:
    header = read_label_header(io.BytesIO(data), name, max_pixels)
    if header.format == "NPY":
        with blaming_the_file(name, ".npy"):
            array = np.load(io.BytesIO(data), allow_pickle=False)
        return Regions(*number(_whole(array.reshape(header.height, header.width), name)))
    raster = read_raster(data, header, name)
    regions = _as_regions(raster, name)
    lossy = header.format == "JPEG"
    exact = not lossy and _holds_ids(regions, raster)
    return regions if exact else without_blends(regions, name, lossy)


def _whole(array: NDArray[Any], name: str) -> NDArray[Any]:
    if (
        array.dtype.kind == "f"
        and not ((array == array.round()) & (abs(array) < np.float64(2**63))).all()
    ):
        raise InputError(f"{name}: it holds fractions or NaN, which name no region. Threshold it.")
    return array


def _as_regions(raster: Raster, name: str) -> Regions:
    samples, palette = _whole(raster.samples, name), raster.palette
    warnings = [f"{name}: it has several frames; the first was used."] * raster.several_frames
    painted = None if raster.alpha is None else _painted(raster.alpha)
    if raster.alpha is not None and np.any((raster.alpha > 0) != painted):
        warnings.append(f"{name}: it has soft edges; pixels under half opacity count as unmarked.")
    if palette is not None and painted is not None and not samples[painted].all():
        samples, palette = palette.take(samples, axis=0), None  # Index 0 is paint, not background.
    if raster.model == "CMYK":
        raise InputError(f"{name}: it is CMYK, whose inks name no regions. Save it as RGB or grey.")
    if samples.ndim == 3:
        differs = (samples[..., 0] != samples[..., 1]) | (samples[..., 0] != samples[..., 2])
        if not (differs if painted is None else differs & painted).any():
            samples = samples[..., 0]
    color_coded, wide = samples.ndim == 3, samples.dtype == np.uint16
    if color_coded:
        octets = (samples >> 8 if wide else samples).astype(np.uint8)
        samples = cv2.cvtColor(octets, cv2.COLOR_RGB2RGBA).view("<i4")[..., 0] & 0xFFFFFF
    if painted is not None:
        samples = np.where(samples == 0, np.int64(PAINTED_BLACK), samples) * painted
    labels, values, areas = number(samples)
    colors = np.full((len(values), 4), 255)
    if palette is not None:
        colors[:, :3] = palette[values]
    elif color_coded:
        colors[:, :3] = unpack(values)
    else:
        colors[:, :3] = (values % PAINTED_BLACK >> 8 * wide).clip(0, 255)[:, None]
    if painted is not None:
        colors[values == 0] = 0
    color_coded |= painted is not None and bool(values[-1] == PAINTED_BLACK)
    return Regions(labels, values, areas, colors, color_coded, tuple(warnings))


def _painted(alpha: Bytes2) -> Mask:
    """The pixels with at least half the opacity of the faintest stroke."""
    counts = np.bincount(alpha[alpha > 0], minlength=256)
    strokes = np.flatnonzero(counts[32:] >= max(counts.sum() / 10, 1)) + 32
    return np.greater_equal(alpha, max((strokes[0] if len(strokes) else alpha.max()) / 2, 1))


def _holds_ids(regions: Regions, raster: Raster) -> bool:
    """Whether a program wrote these values as numbers, so that even a lone pixel is meant."""
    count, top = len(regions.values), int(regions.values[-1])
    if raster.palette is not None:
        return np.array_equal(raster.palette[: top + 1], PALETTE[: top + 1])
    if raster.samples.dtype != np.uint8 and (raster.samples.dtype != np.uint16 or top < 2**15):
        return True
    return 2 * count > top and (count <= _FEW_IDS or top > 255)
