import numba
import numpy as np
import pytest

from segmentd.core.errors import InputError
from segmentd.core.picture import Picture
from tests.plain_walk import direct_chances
from tests.samples import CAT, PHOTOS, halves, noise, planted, run

DISC = np.hypot(*(np.indices((120, 160)) - np.array([60, 80])[:, None, None])) < 40
BALL = np.where(DISC[..., None], (200, 60, 50), (40, 90, 160)).astype(np.uint8) + noise(
    120, 160, 3, levels=6
)


def walker(image, **options):
    return run(image, "random_walker", **options)


def scattered(shape, labels, side):
    seeds, rng = np.zeros(shape, np.int32), np.random.default_rng(labels)
    for label in range(1, labels + 1):
        y, x = rng.integers(shape)
        seeds[y : y + side, x : x + side] = label
    return seeds


@pytest.mark.parametrize(
    ("photo", "labels", "side", "floor"),
    [
        ("astronaut", 2, 9, 1e-6),
        ("chelsea", 5, 1, 1e-4),
        ("coffee", 3, 4, 1e-9),
        ("rocket", 30, 3, 1e-6),
    ],
)
def test_matches_a_direct_solve(photo, labels, side, floor):
    rgb = PHOTOS[photo][::3, ::3]
    seeds = scattered(rgb.shape[:2], labels, side)
    exact = direct_chances(rgb, seeds, 22, floor)

    result = walker(rgb, seeds=seeds, symmetry=False, edge_scale=22, weight_floor=floor)

    assert np.mean(result.labels == np.unique(seeds)[1:][exact.argmax(0)]) > 0.995
    assert np.abs(result.soft / 255 - exact).mean() < 0.002
    assert np.abs(result.soft / 255 - exact).max() < 0.02


@pytest.mark.parametrize("shape", [(1, 11), (40, 101)])
def test_a_flat_image_gives_a_ramp(shape):
    seeds = np.zeros(shape, np.int32)
    seeds[:, 0], seeds[:, -1] = 1, 2
    result = walker(np.zeros((*shape, 3), np.uint8), seeds=seeds)
    assert np.abs(result.soft[0] - np.linspace(255, 0, shape[1])).max() < 0.8
    np.testing.assert_allclose(result.soft.sum(0), 255, atol=1)


def test_one_click_each_and_labels_3_and_7():
    result = walker(halves((90, 90, 90), (130, 130, 130)), points=[(25.5, 3, 7), (63.9, 60, 3)])
    np.testing.assert_array_equal(result.labels, halves(7, 3))
    assert result.soft_labels == [3, 7]


def test_all_pixels_seeded():
    seeds = noise(40, 50, levels=3).astype(np.int32) + 1
    result = walker(noise(40, 50, 3), seeds=seeds)
    np.testing.assert_array_equal(result.labels, seeds)
    np.testing.assert_array_equal(result.soft, 255 * (seeds == np.arange(1, 4)[:, None, None]))


def test_one_label_is_refused():
    with pytest.raises(InputError, match="label of its own"):
        walker(CAT, points=[(5, 5, 1), (9, 9, 1)])


def test_many_labels_do_not_depend_on_the_number_of_threads():
    rgb, truth = planted(7, sigma=2)
    points = [(np.flatnonzero(truth[0] == label).mean(), 80, label) for label in range(7)]
    everything, together = numba.get_num_threads(), walker(rgb, points=points)
    try:
        numba.set_num_threads(1)
        alone = walker(rgb, points=points)
    finally:
        numba.set_num_threads(everything)
    np.testing.assert_array_equal(together.labels, truth)
    np.testing.assert_array_equal(together.soft, alone.soft)


@pytest.mark.parametrize("box", [(35, 15, 125, 105), (0, 0, 160, 120), (20.5, 0, 160, 110)])
@pytest.mark.parametrize("points", [[], [(80, 60, 1)], [(36, 16, 0)]], ids=str)
@pytest.mark.parametrize("symmetry", [False, True])
def test_a_box_finds_its_object(box, points, symmetry):
    labels = walker(BALL, box=box, points=points, symmetry=symmetry).labels
    np.testing.assert_array_equal(labels, DISC)


def test_marks_that_share_a_reduced_pixel_keep_their_labels():
    seeds = np.zeros(DISC.shape, np.int32)
    seeds[60, 41:43], seeds[:, 40], seeds[:, 150] = 1, 2, 2
    result = walker(BALL, seeds=seeds, scale=0.25)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert result.soft[0].max() == 255


def test_a_transparent_gap_stops_the_walk_and_islands_get_a_label():
    alpha = np.full((60, 100), 255, np.uint8)
    alpha[:, 20:24] = alpha[:, 90:94] = 0
    flat = Picture(np.zeros((60, 100, 3), np.uint8), alpha)
    labels = walker(flat, points=[(19, 30, 0), (85, 30, 1)]).labels
    np.testing.assert_array_equal(labels[7], np.repeat([0, 2, 1, 2, 1], [20, 4, 66, 4, 6]))
