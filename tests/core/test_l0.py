import numpy as np
import pytest
from scipy import fft

from segmentd.core.l0 import l0_smooth
from tests.samples import PHOTOS, halves, noise


def differences(image):
    return np.diff(image, axis=0, append=image[-1:]), np.diff(image, axis=1, append=image[:, -1:])


def plain_solver(rgb, strength, kappa):
    """The paper's steps in float64, with a two-dimensional cosine transform."""
    image = smooth = rgb / 255
    y, x = (4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2 for n in rgb.shape[:2])
    beta = 2 * strength
    while beta < 1e5:
        dy, dx = differences(smooth)
        kept = (dy**2 + dx**2).sum(2, keepdims=True) >= strength / beta
        divergence = np.diff(dy * kept, axis=0, prepend=0) + np.diff(dx * kept, axis=1, prepend=0)
        spectrum = fft.dctn(image - beta * divergence, axes=(0, 1))
        smooth = fft.idctn(spectrum / (1 + beta * (y[:, None] + x))[..., None], axes=(0, 1))
        beta *= kappa
    return (smooth.clip(0, 1) * 255).round()


def objective(smooth, rgb, strength):
    dy, dx = differences(smooth.astype(float))
    return ((smooth / 255 - rgb / 255) ** 2).sum() + strength * (abs(dy) + abs(dx)).any(2).sum()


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
    assert (
        np.abs(
            l0_smooth(clean + noise(*clean.shape, levels=21) - 10, 0.02, 2) - clean.astype(int)
        ).max()
        <= 2
    )
