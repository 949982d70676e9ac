"""Five kinds of image at any size, as files. No default was chosen on any of them."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from segmentd.core.arrays import Rgb

KINDS = "photo", "noise", "flat", "scan", "panorama"
SIZES = 0.15, 1.2, 12, 48


@dataclass(frozen=True)
class Sample:
    kind: str
    megapixels: float
    photos: Sequence[Rgb]

    @property
    def size(self) -> tuple[int, int]:
        aspect = {"panorama": 20, "scan": 0.7}.get(self.kind, 4 / 3)
        height = round(math.sqrt(self.megapixels * 1e6 / aspect))
        return round(height * aspect), height

    @cached_property
    def file(self) -> bytes:
        width, height = self.size
        match self.kind:
            case "photo":
                return _jpeg(self._collage(2, 2))
            case "panorama":
                return _jpeg(self._collage(1, 12))
            case "noise":
                return _jpeg(np.random.default_rng(0).integers(256, size=(height, width, 3)))
            case "flat":
                return saved(np.full((height, width, 3), (90, 140, 200)), "PNG")
        return saved(_page(width, height), "PNG", compress_level=1)

    @cached_property
    def truth(self) -> bytes:
        """Fifty patches, in a file. It has nothing to do with the image."""
        patches = np.random.default_rng(0).integers(1, 50, size=(12, 16), dtype=np.uint8)
        return saved(cv2.resize(patches, self.size, interpolation=cv2.INTER_NEAREST), "PNG")

    @cached_property
    def seeds(self) -> bytes:
        width, height = self.size
        strokes = np.zeros((height, width), np.uint8)
        for label, share in (1, 0.4), (2, 0.05), (2, 0.95):
            y = int(share * height)
            cv2.line(strokes, (width // 8, y), (3 * width // 8, y), label, 1 + height // 100)
        return saved(strokes, "PNG")

    def _collage(self, rows: int, columns: int) -> Rgb:
        """Several photos side by side, so that none is enlarged and so blurred."""
        width, height = self.size
        tile = math.ceil(width / columns), math.ceil(height / rows)
        tiles = [cv2.resize(rgb, tile, interpolation=cv2.INTER_AREA) for rgb in self.photos]
        bands = [
            np.hstack([tiles[(row * columns + column) % len(tiles)] for column in range(columns)])
            for row in range(rows)
        ]
        return np.vstack(bands)[:height, :width]


def _page(width: int, height: int) -> Any:
    """Sixty lines of type on grainy paper, in grey."""
    random, page = np.random.default_rng(0), Image.new("L", (width, height), 235)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(height / 80)
    for line in range(3, 63):
        text = "".join(random.choice(list("etaoinshrdlu  cmfwyp "), 100))
        draw.text((width / 12, line * height / 66), text, 30, font)
    return np.asarray(page) + random.integers(8, size=(height, width), dtype=np.uint8)


def _jpeg(pixels: Any) -> bytes:
    return saved(pixels, "JPEG", quality=90)


def saved(pixels: Any, format: str, **options: Any) -> bytes:
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), format, **options)
    return file.getvalue()
