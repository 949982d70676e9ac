"""Grady's random walker by a direct sparse solve, sharing no code with the service."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from skimage.color import rgb2lab


def direct_chances(rgb, seeds, edge_scale, weight_floor):
    """The probability of each label in `seeds`, where 0 is unmarked, as (labels, H, W)."""
    lab, index = rgb2lab(rgb).reshape(-1, 3), np.arange(seeds.size).reshape(seeds.shape)
    pairs = (
        (index[:, :-1], index[:, 1:]),
        (index[:-1], index[1:]),
        (index[:-1, :-1], index[1:, 1:]),
        (index[:-1, 1:], index[1:, :-1]),
    )
    first, second = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))
    weights = np.exp(-((lab[first] - lab[second]) ** 2).sum(1) / edge_scale) + weight_floor
    half = sparse.csr_array((weights, (first, second)), shape=(seeds.size,) * 2)
    laplacian, free = sparse.csgraph.laplacian(half + half.T).tocsr(), seeds.ravel() == 0
    chances = (seeds.reshape(-1, 1) == np.unique(seeds[seeds > 0])).astype(float)
    factors = splu(laplacian[free][:, free].tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    chances[free] = factors.solve(-laplacian[free] @ chances)
    return chances.T.reshape(-1, *seeds.shape)
