"""What a file's first bytes say about it. Nothing here decodes pixels."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import tifffile
from PIL import ExifTags, Image

from segmentd.core.errors import InputError, TooLargeError, UnsupportedFormatError

Image.MAX_IMAGE_PIXELS = None  # The caller's limit applies instead, before any decoding.

HAS_HEIC = importlib.util.find_spec("pillow_heif") is not None
if HAS_HEIC:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:....){0,10}?avi[fs]",
    "HEIF": rb"....ftyp(?:hei[cmsx]|hev[cmsx]|m[is]f1)",
}
_LONGEST_PNG_SIDE = 1_000_000  # libpng's limit.


@dataclass(frozen=True)
class Header:
    format: str
    width: int  # Upright, like the height.
    height: int
    for_tifffile: bool = False  # Pillow would cut its samples down to 8 bits, or be slower.

    @property
    def pixels(self) -> int:
        return self.width * self.height


def read_header(file: BinaryIO, name: str, max_pixels: int) -> Header:
    """Identify an image by its content, and refuse it if it is too large. `name` is for errors."""
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    kind = _identify(start, name)
    with blaming_the_file(name, kind):
        if kind == "TIFF":  # Pillow cannot open float colour or 16-bit grey with alpha.
            with tifffile.TiffFile(file, name="upload") as tiff:
                page = tiff.pages.first
                size = int(page.imagewidth), int(page.imagelength)
                orientation = page.tags.valueof(ExifTags.Base.Orientation)
                for_tifffile = _suits_tifffile(page)
                if page.imagedepth > 1 or page.samplesperpixel > 5:
                    raise InputError(
                        f"{name}: this TIFF holds a volume or many bands. Send a slice."
                    )
        else:
            image = Image.open(file, formats=[kind])
            size, orientation, for_tifffile = image.size, orientation_of(image), False
    file.seek(0)
    width, height = size[::-1] if orientation in (5, 6, 7, 8) else size
    check_size(width, height, name, max_pixels)
    if kind == "PNG" and max(size) > _LONGEST_PNG_SIDE:
        raise TooLargeError(
            f"{name}: it is {width}x{height}, and a PNG's sides are limited to "
            f"{_LONGEST_PNG_SIDE} pixels. Send it as TIFF."
        )
    return Header(kind, width, height, for_tifffile)


def _suits_tifffile(page: tifffile.TiffPage) -> bool:
    is_plain_rgb = (page.photometric, page.samplesperpixel, page.bitspersample) == (2, 3, 8)
    return page.dtype is not None and (page.dtype.itemsize > 1 or is_plain_rgb)


def orientation_of(image: Image.Image) -> Any:
    # PNG's own `getexif` decodes the image, in case the tag follows the pixels.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


def check_size(width: int, height: int, name: str, max_pixels: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"{name}: the file holds no pixels ({width}x{height}).")
    if width * height > max_pixels:
        raise TooLargeError(
            f"{name}: {width}x{height} is {width * height / 1e6:.4g} megapixels, and the limit is "
            f"{max_pixels / 1e6:.4g}. Shrink it, or raise SEGMENTD_MAX_IMAGE_PIXELS."
        )


@contextmanager
def blaming_the_file(name: str, kind: str) -> Iterator[None]:
    """Decoders report a broken file with any type of exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{name}: this {kind} file is truncated or damaged, and cannot be read. "
            "Save or upload it again."
        ) from error


def _identify(start: bytes, name: str) -> str:
    if not start:
        raise InputError(f"{name}: the file is empty (0 bytes).")
    kind = next((k for k, magic in _SIGNATURES.items() if re.match(magic, start, re.DOTALL)), None)
    if kind is None:
        raise UnsupportedFormatError(
            f"{name}: the content is not an image in a supported format. "
            f"Send JPEG, PNG, WebP, TIFF, BMP, GIF{', HEIC' * HAS_HEIC} or AVIF."
        )
    if kind == "HEIF" and not HAS_HEIC:
        raise UnsupportedFormatError(
            f"{name}: HEIC needs the server's `heic` extra (segmentd[heic]). "
            "Install that, or send JPEG or PNG."
        )
    return kind
