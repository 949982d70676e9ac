from collections import Counter

import numpy as np
from hypothesis import given
from scipy import ndimage

from segmentd.core.maps.region_graph import RegionGraph
from tests.samples import label_maps, noise


@given(label_maps(most=6))
def test_borders_and_sums_match_plain_counting(labels):
    count, hidden = labels.max() + 1, noise(*labels.shape, levels=8) == 0
    planes = noise(*labels.shape, 2).astype(np.float32)
    lengths, along = Counter(), Counter()
    for here in np.ndindex(labels.shape):
        for there in (here[0] + 1, here[1]), (here[0], here[1] + 1):
            if np.less(there, labels.shape).all() and not (hidden[here] or hidden[there]):
                pair = tuple(sorted((labels[here], labels[there])))
                lengths[pair] += pair[0] != pair[1]
                along[pair] += (planes[here][1] + planes[there][1]) / 2

    graph = RegionGraph.of(labels, count, hidden)

    pairs = list(map(tuple, graph.edges))
    assert dict(zip(pairs, graph.lengths, strict=True)) == +lengths
    np.testing.assert_allclose(
        graph.along(planes)[:, 1], [along[p] / lengths[p] for p in pairs], 1e-5
    )
    expected = ndimage.sum_labels(planes[..., 0] * ~hidden, labels, range(count))
    np.testing.assert_allclose(graph.sums(planes)[:, 0], expected)
    np.testing.assert_array_equal(graph.histograms(hidden.view(np.uint8), 2)[:, 0], graph.sizes)
