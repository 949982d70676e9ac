"""A perceptron with one hidden layer, which sums up many features of a place in one logit."""

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats2
from segmentd.core.jit import kernel


@kernel
def logits(features: Floats2, units: Floats2) -> Floats1:
    """`features` is (features, padded places). The count of `units` is a multiple of four.

    A unit's row holds its weights, its bias, its weight in the output, and the output's bias.
    """
    out = np.empty(features.shape[1], np.float32)
    for i in range(0, len(out), simd.LANES):
        total = simd.splat(units[0, -1])
        for unit in range(0, len(units), 4):  # Four at a time share each load.
            a, b = simd.splat(units[unit, -3]), simd.splat(units[unit + 1, -3])
            c, d = simd.splat(units[unit + 2, -3]), simd.splat(units[unit + 3, -3])
            for feature in range(len(features)):
                value = simd.load(features, (feature, i))
                a += value * units[unit, feature]
                b += value * units[unit + 1, feature]
                c += value * units[unit + 2, feature]
                d += value * units[unit + 3, feature]
            for offset, value in enumerate((a, b, c, d)):
                total += simd.if_less(value, 0, 0, value) * units[unit + offset, -2]
        simd.store(out, i, total)
    return out
