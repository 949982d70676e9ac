import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph

from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.superpixels.atoms import Atoms
from tests.samples import same_partition


@pytest.mark.parametrize("linkage", ["ward", "centroid", "average"])
@given(st.integers(2, 40), st.integers(0, 1000))
def test_weighted_points_merge_as_scipy_merges_their_copies(linkage, count, seed):
    rng = np.random.default_rng(seed)
    points, copies = rng.random((count, 3)), rng.integers(1, 4, count)
    atoms = Atoms(np.empty(0, np.int32), copies.astype(float), points)

    tree = MergeTree.grow(points, atoms.sizes, *atoms.all_pairs(), linkage)

    heights = hierarchy.linkage(points.repeat(copies, 0), linkage)[:, 2]
    np.testing.assert_allclose(tree.heights, heights[1 - count :], atol=1e-7)


@pytest.mark.parametrize("k", [2, 7, 30])
def test_ward_among_neighbours_matches_scikit_learn(k):
    points, grid = np.random.default_rng(0).random((180, 3)), grid_to_graph(12, 15).tocoo()
    edges = np.column_stack([grid.row, grid.col])[grid.row < grid.col].astype(np.int32)

    tree = MergeTree.grow(points, np.ones(180), edges, np.ones(len(edges)), "ward")

    expected = AgglomerativeClustering(k, connectivity=grid).fit_predict(points)
    assert same_partition(tree.cut(groups=k), expected)
