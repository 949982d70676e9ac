"""A file's first frame as upright samples, before any thought about what they mean."""

import io
from dataclasses import dataclass, replace
from typing import Any, Literal

import cv2
import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image

from segmentd.core.arrays import Bytes2
from segmentd.core.errors import InputError
from segmentd.core.reading.header import PNG_DEPTH_OFFSET, Header, blaming_the_file

Model = Literal["L", "RGB", "CMYK", "P"]
# For each EXIF orientation: whether to transpose, then OpenCV's code for the flip.
_TURNS = {2: (0, 1), 3: (0, -1), 4: (0, 0), 5: (1, None), 6: (1, 1), 7: (1, -1), 8: (1, 0)}


@dataclass(frozen=True)
class Raster:
    samples: NDArray[Any]  # (H, W) for the models L and P, else (H, W, channels).
    model: Model
    alpha: Bytes2 | None = None
    palette: Bytes2 | None = None  # (256, 3), for the model P.
    icc_profile: bytes | None = None
    several_frames: bool = False


def read_raster(data: bytes, header: Header, name: str) -> Raster:
    with blaming_the_file(name, header.format):
        if not header.deep:
            raster, orientation = _read_ordinary(data, header)
        elif header.format == "PNG":
            raster, orientation = _read_deep_png(data)
        else:
            raster, orientation = _read_deep_tiff(data, name)
    alpha = raster.alpha
    alpha = None if alpha is None or alpha.min() == 255 else _turn(alpha, orientation)
    return replace(raster, samples=_turn(raster.samples, orientation), alpha=alpha)


def _read_ordinary(data: bytes, header: Header) -> tuple[Raster, Any]:
    image: Image.Image = Image.open(io.BytesIO(data), formats=[header.format])
    if image.width * image.height != header.pixels:
        raise ValueError("The size that passed the limit is not the one to be decoded.")
    several_frames = getattr(image, "is_animated", False)
    image.load()  # This turns a TIFF upright and drops its tag, so the tag is read afterwards.
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    profile, alpha, palette = image.info.get("icc_profile"), None, None
    if header.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        # Pillow widens greys of 2 and 4 bits to 8, but not the value that is transparent.
        image.info["transparency"] *= 255 // (2 ** data[PNG_DEPTH_OFFSET] - 1)
    if image.has_transparency_data:
        alpha = np.array(image.convert("RGBA").getchannel("A"))
    model: Model = "RGB"
    if image.mode == "P":
        model, palette = "P", np.zeros((256, 3), np.uint8)
        colors = np.reshape(image.getpalette() or [], (-1, 3))
        palette[: len(colors)] = colors
    elif image.mode in ("1", "L", "LA"):
        model = "L"
    elif image.mode == "CMYK":
        model = "CMYK"
    samples = np.asarray(image if image.mode == model else image.convert(model))
    return Raster(samples, model, alpha, palette, profile, several_frames), orientation


def _read_deep_png(data: bytes) -> tuple[Raster, Any]:
    image = Image.open(io.BytesIO(data), formats=["PNG"])
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    raster = _split(samples, "RGB" if samples.shape[2] > 2 else "L", has_alpha=True)
    frames, profile = getattr(image, "is_animated", False), image.info.get("icc_profile")
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return replace(raster, icc_profile=profile, several_frames=frames), orientation


def _read_deep_tiff(data: bytes, name: str) -> tuple[Raster, Any]:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        models: dict[int, Model] = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}
        if page.photometric not in models or page.dtype is None or page.dtype.kind not in "uif":
            raise InputError(f"{name}: above 8 bits, a TIFF must be grey, RGB or CMYK. Convert it.")
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # Plane, y, x, sample.
        samples = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            samples[..., 0] = 1 - samples[..., 0] if page.dtype.kind == "f" else ~samples[..., 0]
        extra = page.extrasamples[0] if page.extrasamples else None
        if extra == tifffile.EXTRASAMPLE.ASSOCALPHA:
            opacity = samples[..., -1:] / np.float32(_white(samples))
            straight = samples[..., :-1] / np.maximum(opacity, np.float32(1e-6))
            samples[..., :-1] = np.minimum(straight, _white(samples))
        raster = _split(samples, models[page.photometric], has_alpha=bool(extra))
        orientation = page.tags.valueof(ExifTags.Base.Orientation)
        frames = tiff.pages.is_multipage
        return replace(raster, icc_profile=page.iccprofile, several_frames=frames), orientation


def _white(samples: NDArray[Any]) -> int:
    return 1 if samples.dtype.kind == "f" else int(np.iinfo(samples.dtype).max)


def _split(samples: NDArray[Any], model: Model, has_alpha: bool) -> Raster:
    channels, alpha = len(model), None
    if has_alpha and samples.shape[2] > channels:
        opacity = np.nan_to_num(samples[..., channels] / np.float32(_white(samples)))
        alpha = np.ceil(opacity.clip(0, 1) * 255 - 1e-3).astype(np.uint8)
    return Raster(samples[..., 0] if model == "L" else samples[..., :channels], model, alpha)


def _turn(samples: NDArray[Any], orientation: Any) -> NDArray[Any]:
    transpose, flip = _TURNS.get(orientation, (0, None))
    samples = np.ascontiguousarray(samples)
    turned = cv2.transpose(samples) if transpose else samples
    return turned if flip is None else cv2.flip(turned, flip)
