"""An image as a person sees it: upright, in 8-bit sRGB, with any marks that they made on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Bytes2, Ints1, Labels, Mask, Rgb
from segmentd.core.maps.tables import count_each, look_up
from segmentd.core.marks import Marks

Arrays = dict[str, NDArray[Any]]
# Gives what the function gives, or gave earlier for the same name and the same image.
Memory = Callable[[str, Callable[[], Arrays]], Arrays]


@dataclass(frozen=True)
class Picture:
    """Where `alpha` is 0, `rgb` never holds what the file did."""

    rgb: Rgb
    alpha: Bytes2 | None = None
    warnings: tuple[str, ...] = ()
    marks: Marks | None = None
    scale: float = 1  # Its size as a share of the client's image.
    memory: Memory | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @cached_property
    def hidden(self) -> Mask | None:
        """The fully transparent pixels, if there are any."""
        return None if self.alpha is None or self.alpha.all() else np.equal(self.alpha, 0)

    def remembered(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        """`make` may depend on nothing but the pixels and `name`, which changes when it does."""
        return self.memory(name, make) if self.memory else make()

    def memory_for(self, settings: tuple[object, ...]) -> Memory | None:
        """The memory of a picture that these settings derive from this one."""
        if (memory := self.memory) is None:
            return None
        return lambda name, make: memory(f"{settings} {name}", make)

    def spread(self, visible_labels: Ints1) -> Labels:
        """Lay one label for each visible pixel out as a map."""
        if self.hidden is None:
            return visible_labels.reshape(self.shape)
        labels = np.zeros(self.shape, np.int32)
        labels[~self.hidden] = visible_labels
        return labels

    def visible(self, labels: Labels) -> Ints1:
        """The reverse of `spread`."""
        return labels.ravel() if self.hidden is None else labels[~self.hidden]

    def numbered(self, labels: Labels, count: int) -> tuple[Labels, int]:
        """The visible labels without gaps, and their count."""
        used = count_each(self.visible(labels), count) > 0
        if not used.all():
            labels = look_up(np.cumsum(used) - 1, labels)
        return labels, int(used.sum())

    def filled(self) -> "Picture":
        """Hidden pixels take the nearest visible colour, so that filters find no edge there."""
        if self.hidden is None or self.hidden.all():
            return self
        return replace(self, rgb=self._filled_rgb)

    @cached_property
    def _filled_rgb(self) -> Rgb:
        assert self.hidden is not None
        words = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2RGBA).view(np.int32)[..., 0]
        filled = fill_hidden(words, self.hidden)[..., None].view(np.uint8)
        return np.asarray(cv2.cvtColor(filled, cv2.COLOR_RGBA2RGB), np.uint8)


def fill_hidden(values: Labels, hidden: Mask) -> Labels:
    # OpenCV numbers the visible pixels from 1 in raster order, and gives each pixel its nearest.
    _, nearest = cv2.distanceTransformWithLabels(
        hidden.view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return look_up(values[~hidden], np.subtract(nearest, 1, out=nearest))
