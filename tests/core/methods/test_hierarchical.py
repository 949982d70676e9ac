import numpy as np
import pytest
from scipy.cluster import hierarchy

from segmentd.core.picture import Picture
from tests.samples import CAT, count_pieces, halves, noise, planted, run, same_partition

pytestmark = pytest.mark.parametrize("linkage", ["ward", "centroid", "average"])
MODES = pytest.mark.parametrize("neighbors_only", [True, False])


@pytest.mark.parametrize("k", [2, 5, 20])
def test_small_images_equal_scipy(linkage, k):
    rgb = noise(20, 25, 3)
    table = hierarchy.linkage(rgb.reshape(-1, 3).astype(float), linkage)
    table[:, 2] = np.arange(len(table))  # Cut by order, since centroid heights can fall.

    result = run(rgb, "hierarchical", k=k, linkage=linkage, neighbors_only=False, color_space="rgb")

    assert same_partition(result.labels, hierarchy.fcluster(table, k, "maxclust"))


@MODES
@pytest.mark.parametrize("k", [5, "auto"])
def test_planted_regions_are_found(linkage, neighbors_only, k):
    rgb, truth = planted(5)
    result = run(
        rgb, "hierarchical", k=k, linkage=linkage, neighbors_only=neighbors_only, color_space="rgb"
    )
    assert same_partition(result.labels, truth)


@MODES
@pytest.mark.parametrize("width", [40, 500])
def test_identical_pixels_are_never_parted(linkage, neighbors_only, width):
    options = {"k": 5, "linkage": linkage, "neighbors_only": neighbors_only}
    rgb = halves((200, 30, 30), (20, 20, 220), width)
    result = run(rgb, "hierarchical", **options)
    assert same_partition(result.labels, rgb[..., 0])
    assert "k is 5" in result.warnings[0]
    assert run(rgb * 0 + 77, "hierarchical", **options).count == 1


def test_only_neighbours_merge_and_coarser_cuts_nest(linkage):
    fine, coarse = (run(CAT, "hierarchical", k=k, linkage=linkage).labels for k in (30, 6))
    assert (count_pieces(fine), count_pieces(coarse)) == (30, 6)
    assert same_partition(fine, fine * 6 + coarse)


def test_scattered_colours_are_grouped_in_feature_space(linkage):
    indices = noise(200, 200, levels=3)
    rgb = np.array([(250, 0, 0), (0, 200, 0), (0, 0, 90)], np.uint8)[indices]
    assert same_partition(
        run(rgb, "hierarchical", k=3, linkage=linkage, neighbors_only=False).labels, indices
    )


def test_islands_cannot_merge(linkage):
    alpha = np.tile(np.array([255] * 9 + [0], np.uint8), (300, 46))[:, :451].copy()
    result = run(Picture(CAT, alpha), "hierarchical", linkage=linkage)
    assert result.count == 46 + 1
    assert "transparency" in result.warnings[0]
