"""The 256 colours of `labels.png`. Each lies as far as possible from all those before it."""

import numpy as np

from segmentd.core.arrays import Bytes2


def _spread_colors() -> Bytes2:
    grid = 31 + 32 * np.indices((8, 8, 8)).reshape(3, -1).T
    choices = grid[np.ptp(grid, axis=1) >= 64]  # Greys would pass for a mask.
    colors, gaps = [np.array([31, 95, 191])], np.full(len(choices), 1 << 30)
    while len(colors) < 256:
        gaps = np.minimum(gaps, (choices - colors[-1]) ** 2 @ [3, 4, 2])  # The eye's weights.
        colors.append(choices[gaps.argmax()])
    return np.array(colors, np.uint8)


PALETTE = _spread_colors()
