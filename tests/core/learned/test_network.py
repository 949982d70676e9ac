import numpy as np
import pytest
from scipy import signal

from segmentd.core.learned.network import convolve


@pytest.mark.parametrize("shape", [(2, 2), (4, 14), (10, 6)])
@pytest.mark.parametrize(("side", "stride", "floor"), [(3, 1, 0), (3, 2, 0), (1, 1, -1e30)])
def test_a_layer_matches_scipys_correlation(shape, side, stride, floor):
    rng = np.random.default_rng(0)
    planes, kernel, bias = (
        rng.normal(size=size).astype(np.float32) for size in [(*shape, 5), (side, side, 5, 32), 32]
    )
    padded = np.pad(planes, [(side // 2,) * 2] * 2 + [(0, 0)])
    sums = np.dstack([signal.correlate(padded, kernel[..., c], "valid") for c in range(32)])

    found = convolve(planes, kernel.reshape(side, -1, 32), bias, stride, floor)

    np.testing.assert_allclose(found, (sums + bias).clip(floor)[::stride, ::stride], atol=1e-4)
