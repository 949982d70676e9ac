"""Where labels change."""

import numpy as np

from segmentd.core.arrays import Labels, Mask


def boundaries(labels: Labels, *, both_sides: bool = False, within: Mask | None = None) -> Mask:
    """The pixels that differ from their right or lower neighbour, and those too if `both_sides`.

    With `within`, only pairs of pixels that both lie in it count.
    """
    across, down = labels[:, :-1] != labels[:, 1:], labels[:-1] != labels[1:]
    if within is not None:
        across &= within[:, :-1] & within[:, 1:]
        down &= within[:-1] & within[1:]
    marked = np.zeros(labels.shape, np.bool_)
    marked[:, :-1] = across
    marked[:-1] |= down
    if both_sides:
        marked[:, 1:] |= across
        marked[1:] |= down
    return marked
