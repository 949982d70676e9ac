"""An image file, as a viewer would show it."""

import io
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from segmentd.core.arrays import Rgb
from segmentd.core.picture import Picture
from segmentd.core.reading.depth import to_8_bits
from segmentd.core.reading.header import read_header
from segmentd.core.reading.raster import read_raster
from segmentd.core.threads import in_bands


def read_picture(data: bytes, max_pixels: int) -> Picture:
    raster = read_raster(data, read_header(io.BytesIO(data), "image", max_pixels), "image")
    samples, model, alpha = raster.samples, raster.model, raster.alpha
    warnings = ["It has several frames; the first was used."] * raster.several_frames
    if raster.palette is not None:
        samples, model = in_bands(partial(raster.palette.take, axis=0), samples), "RGB"
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        known = np.isfinite(np.atleast_3d(samples)).all(axis=2)
        alpha = np.where(known, np.uint8(255) if alpha is None else alpha, np.uint8(0))
        warnings.append("Its NaN and infinite pixels count as transparent.")
    if samples.dtype != np.uint8:
        samples, stretched = to_8_bits(samples, None if alpha is None else alpha > 0)
        warnings += [stretched] if stretched else []
    try:
        transform = _to_srgb(raster.icc_profile, model) if raster.icc_profile else None
    except (OSError, TypeError, ImageCms.PyCMSError):
        transform = None
        warnings.append("Its colour profile is damaged or does not fit it, and was ignored.")
    rgb: Any = samples
    if transform or model != "RGB":
        rgb = in_bands(lambda band: _as_rgb(band, model, transform), samples)
    if alpha is not None:
        rgb = cv2.bitwise_or(rgb, cv2.merge([np.negative(np.equal(alpha, 0).view(np.uint8))] * 3))
    return Picture(rgb, alpha, tuple(f"image: {warning}" for warning in warnings))


def _as_rgb(
    samples: NDArray[np.uint8], model: str, transform: ImageCms.ImageCmsTransform | None
) -> Rgb:
    if transform is None and model == "L":
        return np.asarray(cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB), np.uint8)
    image = Image.frombytes(model, samples.shape[1::-1], samples)
    return np.asarray(transform.apply(image) if transform else image.convert("RGB"))


@lru_cache(maxsize=4)
def _to_srgb(profile: bytes, model: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes nothing, which most are; applying one is slow."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    target, flags = ImageCms.createProfile("sRGB"), ImageCms.Flags.NOCACHE  # Threads share it.
    transform = ImageCms.buildTransform(source, target, model, "RGB", flags=flags)
    probe = np.random.default_rng(0).integers(256, size=(64, 64, len(model)), dtype=np.uint8)
    change = cv2.absdiff(_as_rgb(probe, model, transform), _as_rgb(probe, model, None))
    return transform if change.max() > 1 else None
