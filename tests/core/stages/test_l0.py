import numpy as np
import pytest

from segmentd.core.stages.l0 import l0_smooth
from tests.plain_l0 import objective, plain_solver
from tests.samples import PHOTOS, halves, noise


@pytest.mark.parametrize(("strength", "kappa"), [(0.02, 2), (0.005, 1.5), (0.16, 4)])
@pytest.mark.parametrize("name", ["chelsea", "astronaut"])
def test_the_objective_is_within_two_percent_of_a_plain_solver(name, strength, kappa):
    rgb = np.ascontiguousarray(PHOTOS[name][:211, 70:383])
    found, expected = l0_smooth(rgb, strength, kappa), plain_solver(rgb, strength, kappa)
    assert objective(found, rgb, strength) < 1.02 * objective(expected, rgb, strength)


@pytest.mark.parametrize("shape", [(1, 1), (1, 20), (20, 1), (33, 16), (17, 135)])
def test_it_equals_the_plain_solver_where_no_padding_is_needed(shape):
    rgb = noise(*shape, 3)
    assert np.abs(l0_smooth(rgb, 0.05, 2) - plain_solver(rgb, 0.05, 2)).mean() < 0.3


def test_noise_goes_and_a_step_stays():
    clean = halves((40, 40, 40), (200, 180, 160), width=67)
    noisy = clean + noise(*clean.shape, levels=21) - 10
    error = np.abs(l0_smooth(noisy, 0.02, 2) - clean.astype(int))
    assert error.mean() < 0.5
    assert error.max() <= 5
