"""An image as a person sees it: upright, in 8-bit sRGB."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segmentd.core.arrays import Bytes2, Ints1, Labels, Mask, Rgb


@dataclass(frozen=True)
class Picture:
    """Where `alpha` is 0, `rgb` is white, whatever the file held there."""

    rgb: Rgb
    alpha: Bytes2 | None = None
    warnings: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @cached_property
    def hidden(self) -> Mask | None:
        """The fully transparent pixels, if there are any."""
        return None if self.alpha is None or self.alpha.all() else np.equal(self.alpha, 0)

    def spread(self, visible_labels: Ints1) -> Labels:
        """Lay one label for each visible pixel out as a map."""
        if self.hidden is None:
            return visible_labels.reshape(self.shape)
        labels = np.zeros(self.shape, np.int32)
        labels[~self.hidden] = visible_labels
        return labels
