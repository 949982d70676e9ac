"""The photos at each size."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from segmentd.core.arrays import Labels, Rgb


@dataclass(frozen=True)
class Photo:
    rgb: Rgb
    path: Path
    truths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Photos:
    data: Path
    large_folder: Path
    limit: int

    def small(self) -> list[Photo]:
        folder = self.data / "bsds500/val"
        return [
            Photo(read(path), path, tuple(sorted(folder.glob(f"truth/{path.stem}_*.png"))))
            for path in sorted(folder.glob("images/*.jpg"))[: self.limit]
        ]

    def large(self, megapixels: float) -> list[Photo]:
        photos = []
        for path in sorted(self.large_folder.glob("*.jpg"))[: self.limit]:
            rgb = read(path)
            scale = (megapixels * 3e6 / rgb.size) ** 0.5
            resized = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            photos.append(Photo(resized, path))
        return photos

    def at_each_size(self) -> Iterator[tuple[str, list[Photo]]]:
        yield "0.15", self.small()
        for megapixels in 2, 12:
            yield str(megapixels), self.large(megapixels)


def read(path: Path) -> Rgb:
    return np.array(Image.open(path).convert("RGB"))


def read_labels(path: Path) -> Labels:
    return np.array(Image.open(path), np.int32)
