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
from segmentd.core.reading.header import Header, blaming_the_file, orientation_of
from segmentd.core.threads import in_bands

Model = Literal["L", "RGB", "CMYK", "P"]
_PNG_COLOR_OFFSET, _PNG_PALETTE = 25, 3
_JPEG_END = b"\xff\xd9"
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
        if header.format == "PNG" and data[_PNG_COLOR_OFFSET] != _PNG_PALETTE:
            raster, orientation = _read_png(data)
        elif header.for_tifffile:
            raster, orientation = _read_tiff(data, name)
        else:
            raster, orientation = _read_ordinary(data, header)
    alpha = raster.alpha
    alpha = None if alpha is None or alpha.min() == 255 else _turn(alpha, orientation)
    return replace(raster, samples=_turn(raster.samples, orientation), alpha=alpha)


def _read_ordinary(data: bytes, header: Header) -> tuple[Raster, Any]:
    image: Image.Image = Image.open(file := io.BytesIO(data), formats=[header.format])
    if image.width * image.height != header.pixels:
        raise ValueError("The size that passed the limit is not the one to be decoded.")
    frames, profile = getattr(image, "is_animated", False), image.info.get("icc_profile")
    if header.format in ("JPEG", "WEBP") and image.mode == "RGB" and not frames:
        # These are Pillow's codecs, without the copy out of its four bytes a pixel.
        rgb = _decode_rgb(data, header.format, file.tell())
        return Raster(rgb, "RGB", icc_profile=profile), orientation_of(image)
    image.load()  # This turns a TIFF upright and drops its tag, so the tag is read afterwards.
    orientation, alpha, palette = orientation_of(image), None, None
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
    return Raster(samples, model, alpha, palette, profile, frames), orientation


def _decode_rgb(data: bytes, format: str, end_of_header: int) -> NDArray[Any]:
    if format == "WEBP":
        return imagecodecs.webp_decode(data, hasalpha=False)
    if data.rfind(_JPEG_END) < end_of_header:  # libjpeg would paint what is missing grey.
        raise EOFError
    return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")


def _read_png(data: bytes) -> tuple[Raster, Any]:
    """libpng keeps 16 bits, and is nearly twice as fast as Pillow. It would expand a palette."""
    image = Image.open(io.BytesIO(_without_pixels(data)), formats=["PNG"])
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    raster = _split(samples, "RGB" if samples.shape[2] > 2 else "L", has_alpha=True)
    frames, profile = getattr(image, "is_animated", False), image.info.get("icc_profile")
    return replace(raster, icc_profile=profile, several_frames=frames), orientation_of(image)


def _without_pixels(png: bytes) -> bytes:
    """Metadata may follow the pixels, where Pillow would find it only by decoding them."""
    start, chunks = 8, [png[:8]]
    while (kind := png[start + 4 : start + 8]).isalpha() and kind != b"IEND":
        stop = start + 12 + int.from_bytes(png[start : start + 4])
        if kind not in (b"IDAT", b"fdAT", b"fcTL"):
            chunks.append(png[start:stop])
        start = stop
    return b"".join([*chunks, b"\0\0\0\0IDAT"])


def _read_tiff(data: bytes, name: str) -> tuple[Raster, Any]:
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
        alpha = in_bands(_opacity, samples[..., channels])
    if model != "L" and samples.shape[2] > channels:
        samples = in_bands(lambda band: cv2.merge(cv2.split(band)[:channels]), samples)
    return Raster(samples[..., 0] if model == "L" else samples, model, alpha)


def _opacity(samples: NDArray[Any]) -> Bytes2:
    if samples.dtype == np.uint8:
        return samples.copy()
    opacity = np.nan_to_num(samples / np.float32(_white(samples)))
    return np.asarray(np.ceil(opacity.clip(0, 1) * 255 - 1e-3), np.uint8)


def _turn(samples: NDArray[Any], orientation: Any) -> NDArray[Any]:
    transpose, flip = _TURNS.get(orientation, (0, None))
    samples = np.ascontiguousarray(samples)
    turned = cv2.transpose(samples) if transpose else samples
    return turned if flip is None else cv2.flip(turned, flip)
