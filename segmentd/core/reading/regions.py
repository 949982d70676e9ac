"""A map whose pixel values name regions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Labels, Longs1, Longs2
from segmentd.core.maps.tables import count_each, look_up

PAINTED_BLACK = 1 << 24  # Beside transparent pixels, which are 0, black is a colour like any other.


@dataclass(frozen=True)
class Regions:
    """`labels` are 0..n-1 and index the other arrays. `values` ascend, as the file had them."""

    labels: Labels
    values: Longs1
    areas: Longs1
    colors: Longs2 | None = None  # (n, 4) RGBA, as each value looks. Arrays have none.
    color_coded: bool = False  # The values are packed colours, not numbers that anyone chose.
    warnings: tuple[str, ...] = ()
    slack: int = 0  # How far lossy compression may have moved a colour.

    @property
    def background(self) -> int | None:
        """The label that is 0, black or transparent; or white, as the paper under colours."""
        if 0 in self.values:
            return int(np.searchsorted(self.values, 0))
        return self.find(255) if self.color_coded else None

    @property
    def paper(self) -> int | None:
        """What strokes were drawn on: transparency, or the commoner of black and white."""
        black, white = self.background, self.find("#ffffff")
        if black is None or white is None or self.colors is None or self.colors[black, 3] == 0:
            return black
        return white if self.areas[white] > self.areas[black] else black

    def _find_color(self, color: int) -> int | None:
        """The label that looks like a packed colour."""
        if self.colors is None:
            return None
        gaps = np.abs(self.colors - [*unpack(np.array(color)), 255]).max(axis=1)
        return int(gaps.argmin()) if gaps.min() <= self.slack else None

    def find(self, value: int | str) -> int | None:
        """The label with this number or `#rrggbb` colour; failing that, with this grey level."""
        if isinstance(value, str):
            return self._find_color(int.from_bytes(bytes.fromhex(value[1:]), "little"))
        if not self.color_coded and value in self.values:
            return int(np.searchsorted(self.values, value))
        return self._find_color(value * 0x010101) if 0 <= value <= 255 else None

    def color_name(self, label: int) -> str:
        assert self.colors is not None
        return "#" + bytes(self.colors[label, :3].tolist()).hex()


def number(samples: NDArray[Any]) -> tuple[Labels, Longs1, Longs1]:
    """Labels, values and areas."""
    if samples.dtype in (np.uint8, np.uint16):
        codes = samples.astype(np.int32)
        areas = count_each(codes, 256**samples.itemsize)
        return look_up(np.cumsum(areas > 0) - 1, codes), np.flatnonzero(areas), areas[areas > 0]
    flat = samples.reshape(-1)  # Only the first pixel of each run is sorted.
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    lengths, firsts = np.diff(starts, append=flat.size), flat[starts]
    values = np.unique(firsts)
    of_run = np.searchsorted(values, firsts).astype(np.int32)
    areas = np.bincount(of_run, lengths).astype(np.int64)
    return np.repeat(of_run, lengths).reshape(samples.shape), values.astype(np.int64), areas


def unpack(colors: NDArray[np.int64]) -> NDArray[np.int64]:
    """From R + 256 G + 65536 B, the packing of `labels-rgb.png`, to a last axis of three."""
    return np.asarray(colors[..., None] >> np.array([0, 8, 16]) & 255)
