import numpy as np
from hypothesis import given
from scipy import ndimage

from segmentd.core.picture import fill_hidden
from tests.samples import label_maps


@given(label_maps().filter(lambda labels: labels.any()))
def test_hidden_pixels_take_the_value_of_a_nearest_visible_one(labels):
    hidden, places = labels > 0, np.dstack(np.indices(labels.shape))
    numbers = np.arange(labels.size, dtype=np.int32).reshape(labels.shape)

    sources = places.reshape(-1, 2)[fill_hidden(numbers, hidden)]

    assert not hidden[sources[..., 0], sources[..., 1]].any()
    distances = ndimage.distance_transform_cdt(hidden, "taxicab")
    np.testing.assert_array_equal(np.abs(sources - places).sum(2), distances)
