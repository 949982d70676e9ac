import numpy as np
import pytest
from sklearn.cluster import MeanShift

from segmentd.core.clusters.modes import climb
from tests.samples import CAT, count_pieces, halves, planted, run, same_partition


def test_modes_match_a_plain_iteration():
    rng = np.random.default_rng(0)
    places, colors, weights = rng.random((150, 2)) * 4, rng.random((150, 3)) * 2, rng.random(150)
    expected = []
    for place, color in zip(places, colors, strict=True):
        for _ in range(100):
            inside = (((places - place) ** 2).sum(1) < 1) & (((colors - color) ** 2).sum(1) < 1)
            place, color = (np.average(each, 0, weights * inside) for each in (places, colors))
        expected.append(color)
    assert np.mean(np.abs(climb(places, colors, weights) - expected).max(1) < 1e-3) > 0.97


def test_colour_alone_matches_scikit_learn():
    rgb, _ = planted(4, side=60)
    expected = MeanShift(bandwidth=30, bin_seeding=True).fit_predict(rgb.reshape(-1, 3))
    assert same_partition(
        run(rgb, "mean_shift", features="color", color_space="rgb", bandwidth=30).labels, expected
    )


@pytest.mark.parametrize("features", ["color", "color_position"])
@pytest.mark.parametrize("side", [60, 300])
@pytest.mark.parametrize("k", [2, 4])
def test_planted_regions_are_found_without_a_bandwidth(features, side, k):
    rgb, truth = planted(k, side=side, sigma=3)
    assert same_partition(run(rgb, "mean_shift", features=features).labels, truth)


def test_position_parts_what_colour_alone_joins():
    rgb = halves((200, 40, 40), (40, 40, 200), width=300, at=100)
    rgb[:, 200:] = rgb[0, 0]
    assert [run(rgb, "mean_shift", features=f).count for f in ("color", "color_position")] == [2, 3]
    assert run(rgb * 0 + 9, "mean_shift").count == 1


def test_wider_windows_give_fewer_connected_segments():
    results = [run(CAT, "mean_shift", bandwidth=width) for width in (3, 8, 200)]
    assert results[0].count > results[1].count > results[2].count == 1
    assert all(count_pieces(result.labels) == result.count for result in results)


def test_the_reported_choices_reproduce_the_result():
    first = run(CAT, "mean_shift", scale=0.7)
    np.testing.assert_array_equal(
        run(CAT, "mean_shift", scale=0.7, **first.chosen).labels, first.labels
    )


def test_a_window_smaller_than_the_superpixels_gets_a_warning():
    assert "spatial_bandwidth" in run(CAT, "mean_shift", spatial_bandwidth=1).warnings[0]
    assert not run(CAT, "mean_shift", spatial_bandwidth=20).warnings
