import numpy as np
import pytest
from scipy import sparse, spatial
from scipy.sparse.linalg import spsolve

from segmentd.core.walker.laplacian import Graph, Solver


def mesh(count, decades, seed):
    """The upper triangle of a random planar graph, with weights over that many decades."""
    rng = np.random.default_rng(seed)
    starts, ends = spatial.Delaunay(rng.random((count, 2))).vertex_neighbor_vertices
    weights = 10 ** -rng.uniform(0, decades, len(ends))
    return sparse.triu(sparse.csr_array((weights, ends, starts)), format="csr").astype(np.float32)


def solve_both(upper, ground, target, tolerance):
    graph = Graph(upper.indptr.astype(np.int32), upper.indices.astype(np.int32), upper.data, ground)
    matrix = sparse.csgraph.laplacian((upper + upper.T).astype(float)) + sparse.diags_array(ground)
    return Solver(graph).solve(target, tolerance), spsolve(matrix.tocsc(), target)


@pytest.mark.parametrize("count", [5, 1000, 1001, 8000])
@pytest.mark.parametrize("decades", [0, 3, 9])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_matches_a_direct_solve(count, decades, tolerance):
    ground, target = np.zeros((2, count))
    ground[:4], target[:2] = 1, 1

    found, exact = solve_both(mesh(count, decades, seed=count), ground, target, tolerance)

    assert np.abs(found.values - exact).max() < 3 * tolerance
    assert found.error <= tolerance
    assert found.rounds < 40


@pytest.mark.parametrize("share", [0, 0.5])
def test_nodes_without_edges_and_a_zero_target(share):
    upper = sparse.block_diag([mesh(1500, 2, 0), sparse.csr_array((3000, 3000))], "csr", np.float32)
    ground = np.full(4500, 100.0)

    found, _ = solve_both(upper, ground, ground * share, 1e-6)

    np.testing.assert_allclose(found.values, share, atol=1e-6)
