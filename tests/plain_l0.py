"""The yardstick for L0 smoothing, in the tests and in the benchmarks."""

import numpy as np
from scipy import fft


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
