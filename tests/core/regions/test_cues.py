import numpy as np
from scipy import ndimage

from segmentd.core.learned.files import load_model
from segmentd.core.learned.network import perceive
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.regions.cascade import leaves
from segmentd.core.regions.contrasts import contrasts
from segmentd.core.regions.cues import Cues
from tests.samples import CAT


def test_merged_cues_are_those_of_the_merged_regions_in_any_numbering():
    graph, lab = leaves(Picture(CAT[:120, :160].copy()), 300)
    seen, groups = perceive(lab, load_model("regions")), np.arange(300, dtype=np.int32) // 15
    cues = Cues.of(graph, lab, seen)

    merged = contrasts(cues.merged(groups, 20))

    afresh = Cues.of(RegionGraph.of(19 - groups[graph.labels], 20), lab, seen)
    np.testing.assert_allclose(merged, contrasts(afresh), rtol=0.01, atol=0.01)
    expected = ndimage.mean(lab[..., 1], 19 - groups[graph.labels], range(20))
    np.testing.assert_allclose(afresh.regions["color"][:, 1], expected, atol=1e-3)
