"""What holds for every method."""

import numba
import numpy as np
import pytest

from segmentd.core.picture import Picture
from segmentd.core.reading.photo import read_picture
from segmentd.core.registry import METHODS
from tests.samples import CAT, NO_LIMIT, noise, run_any, saved

pytestmark = pytest.mark.parametrize("method", METHODS)


def assert_gap_free(result, shape):
    assert result.labels.shape == shape
    if result.has_object:  # The labels have meanings, and one may be absent.
        assert 0 <= result.labels.min() <= result.labels.max() < result.count
    else:
        np.testing.assert_array_equal(np.unique(result.labels), np.arange(result.count))


def test_labels_do_not_depend_on_the_number_of_threads(method):
    everything, results = numba.get_num_threads(), []
    try:
        for threads in 1, everything, everything:
            numba.set_num_threads(threads)
            results.append(run_any(CAT, method).labels)
    finally:
        numba.set_num_threads(everything)
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[1], results[2])


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 50), (50, 1), (3, 3), (17, 33), (2, 40_000), (900, 3)]
)
@pytest.mark.parametrize("levels", [1, 2, 256])
def test_odd_images_get_gap_free_labels(method, shape, levels):
    assert_gap_free(run_any(noise(*shape, 3, levels=levels), method), shape)


def test_hidden_colour_has_no_effect_and_is_a_segment_of_its_own(method):
    hidden = np.hypot(*(np.indices(CAT.shape[:2]) - 150)) > 120
    results = []
    for seed in 1, 2:
        rgb = np.where(hidden[..., None], noise(*CAT.shape, seed=seed), CAT)
        file = saved(np.dstack([rgb, np.uint8(255) * ~hidden]))
        results.append(run_any(read_picture(file, NO_LIMIT), method))

    np.testing.assert_array_equal(results[0].labels, results[1].labels)
    np.testing.assert_array_equal(
        results[0].labels == results[0].details["transparent_segment"], hidden
    )
    assert_gap_free(results[0], hidden.shape)


@pytest.mark.parametrize("visible", [0, 1, 7])
def test_nearly_invisible_images(method, visible):
    alpha = np.zeros((30, 40), np.uint8)
    alpha.ravel()[np.arange(visible) * 150] = 255

    result = run_any(Picture(noise(30, 40, 3), alpha), method)

    assert_gap_free(result, alpha.shape)
    np.testing.assert_array_equal(result.labels == result.count - 1, alpha == 0)


def test_every_parameter_is_documented_and_has_a_default(method):
    for field in METHODS[method].params.model_fields.values():
        assert field.description
        assert not field.is_required()
