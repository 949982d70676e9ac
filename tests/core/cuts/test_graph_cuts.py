import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from segmentd.core.cuts import normalized
from segmentd.core.cuts.graph import Graph
from segmentd.core.cuts.minimum import minimum_cut
from tests.samples import CAT, count_pieces, halves, noise, planted, run, same_partition

CUTS = [("ncut", {}), ("ncut", {"partition": "k_way"}), ("min_cut", {})]


def random_graph(count, seed, whole=False):
    """Connected, with a weak link between two denser halves. Also as a dense matrix."""
    rng = np.random.default_rng(seed)
    half = np.arange(count) < count // 2
    chance = np.where(half[:, None] == half, 8 / count, 1 / count**2)
    weights = rng.integers(1, 4, chance.shape) if whole else rng.uniform(0.01, 1, chance.shape)
    upper = (
        np.triu((rng.random(chance.shape) < chance) | np.eye(count, k=1, dtype=bool), 1) * weights
    )
    edges = np.argwhere(upper).astype(np.int32).copy()
    return Graph.of(count, edges, upper[upper > 0].astype(float)), upper + upper.T


def ncut_of(matrix, side):
    return matrix[side][:, ~side].sum() * (1 / matrix[side].sum() + 1 / matrix[~side].sum())


@pytest.mark.parametrize("count", [5, 60, 300])
def test_eigenvectors_match_a_dense_generalised_solver(count):
    graph, matrix = random_graph(count, 0)
    degrees = np.diag(matrix.sum(1))
    expected_values, expected = linalg.eigh(degrees - matrix, degrees, subset_by_index=(0, 3))

    values, vectors = normalized.eigenvectors(graph, 4)

    np.testing.assert_allclose(values, expected_values, atol=1e-8)
    np.testing.assert_allclose(np.abs(vectors.T @ degrees @ expected), np.eye(4), atol=1e-5)


@given(st.integers(2, 130), st.integers(0, 99))
def test_the_cut_is_as_good_as_any_threshold_of_the_dense_solution(count, seed):
    graph, matrix = random_graph(count, seed)
    degrees = np.diag(matrix.sum(1))
    vector = linalg.eigh(degrees - matrix, degrees)[1][:, 1]

    cost, side = normalized.two_way(graph)

    assert cost == pytest.approx(ncut_of(matrix, side))
    assert cost <= min(ncut_of(matrix, vector <= level) for level in np.sort(vector)[:-1]) + 1e-9
    assert graph.components(~graph.is_cut(side)).max() == 1


@given(st.integers(2, 40), st.integers(0, 999), st.booleans())
def test_the_minimum_cut_matches_networkx(count, seed, with_ties):
    graph, matrix = random_graph(count, seed, with_ties)

    cost, side = minimum_cut(graph)

    assert cost == pytest.approx(networkx.stoer_wagner(networkx.from_numpy_array(matrix))[0])
    assert cost == pytest.approx(matrix[side][:, ~side].sum())


def test_a_small_image_is_cut_as_networkx_cuts_its_pixels():
    rgb, grid = noise(9, 11, 3), networkx.grid_2d_graph(9, 11)
    for one, other, edge in grid.edges(data=True):
        edge["weight"] = np.exp(-np.sum((rgb[one] * 1.0 - rgb[other]) ** 2) / (2 * 90**2))

    result = run(rgb, "min_cut", sigma=90, color_space="rgb")

    assert result.details["cut_costs"] == pytest.approx([networkx.stoer_wagner(grid)[0]], 1e-5)


@pytest.mark.parametrize(("method", "settings"), CUTS)
@pytest.mark.parametrize("width", [40, 300], ids=["pixels", "superpixels"])
def test_two_flat_halves_every_time(method, settings, width):
    rgb = halves((200, 40, 40), (40, 90, 200), width)
    for _ in range(5):
        assert same_partition(run(rgb, method, **settings).labels, rgb[..., 0])
    result = run(rgb, method, k=5, **settings)
    assert same_partition(result.labels, rgb[..., 0])
    assert "only 2" in result.warnings[0]


@pytest.mark.parametrize(("method", "settings"), CUTS)
@pytest.mark.parametrize("features", ["color", "color_position"])
def test_a_flat_image_is_one_region(method, settings, features):
    assert run(np.full_like(CAT, 90), method, k=4, features=features, **settings).count == 1


@pytest.mark.parametrize("partition", ["recursive", "k_way"])
@pytest.mark.parametrize("side", [60, 160], ids=["pixels", "superpixels"])
def test_planted_stripes_are_found(partition, side):
    rgb, truth = planted(5, side=side)
    assert same_partition(run(rgb, "ncut", k=5, partition=partition).labels, truth)


def test_the_minimum_cuts_off_a_speck_and_the_normalised_cut_does_not():
    smaller = [
        np.bincount(run(CAT, m, k=2, sigma=8).labels.ravel()).min() for m in ("min_cut", "ncut")
    ]
    assert smaller[0] < 0.005 * CAT[..., 0].size < smaller[1]


def test_each_cut_is_reported_and_leaves_connected_parts():
    result = run(CAT, "ncut", max_cost=0.02)
    assert count_pieces(result.labels) == result.count == len(result.details["cut_costs"]) + 1 > 2
    assert max(result.details["cut_costs"]) <= 0.02
