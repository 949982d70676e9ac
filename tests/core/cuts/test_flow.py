from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from segmentd.core.cuts.flow import source_side
from segmentd.core.cuts.grid import ABSENT, FREE, cut_grid, network
from tests.samples import CAT, noise


def assert_minimal(heads, spare, supply):
    count = len(supply)
    nodes, source, sink = np.arange(count), count, count + 1
    tails = np.r_[nodes.repeat(8), np.full(count, source), nodes]
    ends = np.r_[heads.ravel(), nodes, np.full(count, sink)]
    capacities = np.r_[spare.ravel(), supply.clip(0), (-supply).clip(0)]
    matrix = sparse.csr_array((capacities, (tails, ends)), (count + 2, count + 2))

    side = np.r_[source_side(heads, spare, supply), True, False]

    assert (
        capacities[side[tails] & ~side[ends]].sum() == maximum_flow(matrix, source, sink).flow_value
    )


@given(st.integers(1, 24), st.integers(1, 24), st.integers(0, 999), st.sampled_from([0, 0.1, 3]))
def test_the_cut_weighs_what_scipys_maximum_flow_carries(height, width, seed, spread):
    rng = np.random.default_rng(seed)
    sides = rng.choice([FREE, 0, 1, ABSENT], (height, width), p=[0.91, 0.02, 0.02, 0.05])
    gains = rng.normal(0, spread, sides.shape).astype(np.float32)
    assert_minimal(
        *network(noise(height, width, 3, seed=seed), sides.astype(np.int32), gains, 2, 90)
    )


def test_on_a_photo_too():
    rgb = CAT[::3, ::3].copy()
    sides = np.full(rgb.shape[:2], FREE, np.int32)
    sides[:4], sides[45:55, 60:90] = 0, 1
    assert_minimal(*network(rgb, sides, (rgb[..., 0] - np.float32(150)) / 200, 10, 15))


@pytest.mark.parametrize("seed", range(5))
def test_no_mask_has_less_energy(seed):
    rgb, gains = noise(3, 4, 3, seed=seed), noise(3, 4, seed=seed) / np.float32(64) - 2
    sides = np.array([[1] + [FREE] * 10 + [0]], np.int32).reshape(3, 4)
    pairs = [(p, q, np.hypot(*np.subtract(p, q))) for p, q in product(np.ndindex(3, 4), repeat=2)]
    costs = {
        (p, q): (np.exp(-np.sum((rgb[p] * 1.0 - rgb[q]) ** 2) / 2 / 120**2) + 0.02) / apart
        for p, q, apart in pairs
        if p < q and apart < 2
    }

    def energy(mask):
        return sum(cost for (p, q), cost in costs.items() if mask[p] != mask[q]) - gains[mask].sum()

    every = (np.reshape([True, *free, False], (3, 4)) for free in product([False, True], repeat=10))
    assert energy(cut_grid(rgb, sides, gains, 1, 120)) < min(map(energy, every)) + 0.05
