import numpy as np
from hypothesis import given
from skimage import measure

from segmentd.core.maps.pieces import Pieces
from tests.samples import label_maps, noise


def painted(pieces, values, shape):
    out = np.empty(shape, np.int32)
    pieces.runs.paint(np.asarray(values, np.int32), out)
    return out


@given(label_maps())
def test_pieces_match_scikit_image(labels):
    expected = measure.label(labels + 1, connectivity=1) - 1

    pieces = Pieces.of(labels)

    np.testing.assert_array_equal(painted(pieces, range(len(pieces.sizes)), labels.shape), expected)
    np.testing.assert_array_equal(pieces.sizes, np.bincount(expected.ravel()))
    np.testing.assert_array_equal(painted(pieces, pieces.labels, labels.shape), labels)


@given(label_maps())
def test_absorbing_leaves_one_connected_region_for_each_kept_piece(labels):
    pieces = Pieces.of(labels)
    keep = np.arange(len(pieces.sizes)) % 5 == 0

    hosts = pieces.hosts(keep, noise(*labels.shape, 3))

    np.testing.assert_array_equal(np.unique(hosts), np.flatnonzero(keep))
    assert (
        measure.label(painted(pieces, hosts, labels.shape) + 1, connectivity=1).max() == keep.sum()
    )


def test_a_speck_joins_the_neighbour_nearest_in_colour():
    labels = np.array([[0, 0, 1, 2, 2]], np.int32)
    for grey, host in (40, 0), (160, 2):
        rgb = np.array([[0, 0, grey, 200, 200]], np.uint8)[..., None].repeat(3, 2)
        assert Pieces.of(labels).hosts(np.array([True, False, True]), rgb)[1] == host
