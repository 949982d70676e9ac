import numpy as np
import pytest
from pydantic import ValidationError
from scipy import ndimage
from skimage import measure

from segmentd.core.params import PrepareParams
from segmentd.core.picture import Picture
from segmentd.core.registry import METHODS
from segmentd.core.stages.prepare import smooth
from tests.samples import CAT, PROMPTED, count_pieces, halves, noise, run, run_any, same_partition

DISC = np.hypot(*(np.indices((301, 403)) - 140.0)) < 77.7


def two_tone(mask):
    return np.where(mask[..., None], (200, 60, 50), (40, 90, 160)).astype(np.uint8)


@pytest.mark.parametrize("smoothing", ["gaussian", "median", "l0"])
@pytest.mark.parametrize("turned", [False, True])
def test_opposite_borders_do_not_bleed(smoothing, turned):
    rgb = halves((90, 90, 90), (130, 130, 130), width=101, at=50)
    picture = Picture(rgb.swapaxes(0, 1).copy() if turned else rgb)

    smoothed = smooth(picture, PrepareParams(smoothing=smoothing)).rgb

    edges = (smoothed.swapaxes(0, 1) if turned else smoothed)[:, [0, -1], 0].astype(int)
    assert np.abs(edges - [90, 130]).max() <= 4


def test_gaussian_and_median_match_scipy():
    median = smooth(Picture(CAT), PrepareParams(smoothing="median", smoothing_radius=3)).rgb
    np.testing.assert_array_equal(median, ndimage.median_filter(CAT, (7, 7, 1), mode="nearest"))
    gaussian = smooth(Picture(CAT), PrepareParams(smoothing="gaussian")).rgb
    np.testing.assert_allclose(
        gaussian, ndimage.gaussian_filter(CAT * 1.0, (2, 2, 0), mode="mirror"), atol=1.5
    )


@pytest.mark.parametrize("smoothing", ["gaussian", "median", "l0"])
def test_transparency_does_not_bleed(smoothing):
    rgb = np.where(DISC[..., None], 30, 255).astype(np.uint8).repeat(3, 2)
    result = run(Picture(rgb, DISC * np.uint8(255)), "kmeans", k=3, smoothing=smoothing, scale=0.5)
    assert same_partition(result.labels, DISC)


@pytest.mark.parametrize("size", [{"scale": 0.5}, {"scale": 0.13}, {"max_side": 64}])
@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_enlarged_edges_follow_the_full_image(method, size):
    result = run(two_tone(DISC), method, k=2, **size)

    assert np.mean((result.labels == result.labels[140, 140]) != DISC) < 1e-4
    assert max(result.details["working_size"]) <= 202


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "stages",
    [
        {"scale": 0.3},
        {"scale": 1e-9},
        {"opening": 2, "closing": 1, "smoothing": "median"},
        {"min_region": 300},
        {"min_region": 10**9},
        {"connected": True, "min_region": 40, "max_side": 100, "smoothing": "l0"},
    ],
    ids=str,
)
@pytest.mark.parametrize("transparent", [False, True])
def test_every_stage_keeps_every_methods_promises(method, stages, transparent):
    if method in PROMPTED:  # The API refuses it.
        stages = stages | {"connected": False}
    alpha = (np.indices(CAT.shape[:2]).sum(0) > 200) * np.uint8(255) if transparent else None

    result = run_any(Picture(CAT, alpha), method, **stages)

    if result.has_object:
        assert (
            set(np.unique(result.labels)) <= set(range(result.count)) == set(range(2 + transparent))
        )
        return
    np.testing.assert_array_equal(np.unique(result.labels), np.arange(result.count))
    pieces = measure.label(result.labels + 1, connectivity=1)
    if method not in ("kmeans", "felzenszwalb") or stages.get("connected"):
        assert pieces.max() == result.count
    if result.count > 1 + transparent:
        assert np.bincount(pieces.ravel())[1:].min() >= stages.get("min_region", 1)


def test_a_ceiling_holds_against_max_side_and_says_so(monkeypatch):
    monkeypatch.setattr(METHODS["regions"].params, "pixel_ceiling", 30_000)

    result = run(CAT, "regions", max_side=451)

    assert result.details["working_size"] == (212, 141)
    assert "0.03 MP" in result.warnings[0]


def test_connected_splits_clusters_into_their_pieces():
    clusters = run(CAT, "kmeans").labels
    assert same_partition(
        run(CAT, "kmeans", connected=True).labels, measure.label(clusters + 1, connectivity=1)
    )


def test_min_region_changes_only_small_pieces():
    before, after = run(CAT, "kmeans").labels, run(CAT, "kmeans", min_region=50).labels
    pieces = measure.label(before + 1, connectivity=1)
    large = np.bincount(pieces.ravel())[pieces] >= 50
    np.testing.assert_array_equal(before[large], after[large])
    assert count_pieces(after) < pieces.max() / 10


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(
    ("stage", "oracle"), [("opening", ndimage.grey_opening), ("closing", ndimage.grey_closing)]
)
def test_morphology_acts_on_the_smaller_segment(stage, oracle, dark):
    mask = DISC ^ (noise(*DISC.shape, levels=400) == 0)

    labels = run(two_tone(mask ^ dark), "kmeans", k=2, **{stage: 2}).labels

    assert same_partition(labels, oracle(mask, (5, 5), mode="nearest"))


@pytest.mark.parametrize(
    "setting",
    [
        *({"l0_lambda": value} for value in (0, -1, np.nan, np.inf)),
        *({"l0_kappa": value} for value in (1, 1.000001, np.nan)),
        {"scale": 0},
        {"k": "many"},
        {"k": True},
        {"k_min": 9, "k_max": 3},
    ],
    ids=str,
)
def test_settings_that_make_no_sense_are_refused(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        run(CAT, "kmeans", smoothing="l0", **setting)


def test_a_parameter_without_effect_is_not_ignored_silently():
    assert run(CAT, "slic", l0_lambda=0.1).warnings == [
        "l0_lambda: it has no effect without smoothing=l0."
    ]


@pytest.mark.parametrize("sigma", [8, 13, 50])
@pytest.mark.parametrize(
    "rgb", [CAT, noise(97, 203, 3) // 128 * 255, CAT[:1, :9].copy()], ids=range(3)
)
def test_a_wide_gaussian_matches_scipy(rgb, sigma):
    found = smooth(Picture(rgb), PrepareParams(smoothing="gaussian", smoothing_radius=sigma)).rgb
    expected = ndimage.gaussian_filter(rgb * 1.0, (sigma, sigma, 0), mode="mirror")
    np.testing.assert_allclose(found, expected, atol=2)
