from typing import get_args

import numpy as np
import pytest
from skimage import color

from segmentd.core.params import ColorSpace, FeatureSet
from tests.samples import halves, noise, run, same_partition

LEFT = halves(True, False, width=128, at=64, dtype=bool)


def agreement(labels, mask):
    share = np.mean((labels == 1) == mask)
    return max(share, 1 - share)


@pytest.mark.parametrize(
    ("space", "convert"), [("rgb", lambda rgb: rgb), ("lab", color.rgb2lab), ("luv", color.rgb2luv)]
)
def test_centres_are_in_the_spaces_own_units(space, convert):
    rgb = halves((200, 40, 40), (30, 90, 220))
    result = run(rgb, "kmeans", k=2, color_space=space)
    np.testing.assert_allclose(
        np.array(result.details["centers"])[result.labels], convert(rgb), atol=1.5
    )


def test_hue_is_an_angle():
    hues = np.array([0.99, 0.01, 0.2])[np.arange(90) // 30]
    rgb = color.hsv2rgb(np.dstack([hues[None].repeat(9, 0), np.ones((9, 90)), np.ones((9, 90))]))
    labels = run((rgb * 255).astype(np.uint8), "kmeans", k=2, color_space="hsv").labels
    assert same_partition(labels[0], np.arange(90) < 60)


@pytest.mark.parametrize("space", get_args(ColorSpace))
def test_flat_and_nearly_flat_channels_are_harmless(space):
    rgb = halves((60, 60, 60), (190, 190, 190), width=128, at=40)
    rgb[..., 2] += noise(64, 128, levels=2)
    labels = run(
        rgb, "kmeans", k=2, features="color_position", color_space=space, position_weight=0.3
    ).labels
    assert same_partition(labels, rgb[..., 0])


def test_position_weight_moves_from_colour_to_place():
    stripes = (
        (np.arange(128) // 4 % 2 * 200).astype(np.uint8)[None, :, None].repeat(16, 0).repeat(3, 2)
    )
    by_color, by_place = (
        run(stripes, "kmeans", k=2, features="color_position", position_weight=w).labels
        for w in (0, 50)
    )
    assert same_partition(by_color, stripes[..., 0])
    assert len(np.unique(by_place[:8, :60])) == 1


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_texture_parts_stripes_of_equal_colour(method):
    y, x = np.indices(LEFT.shape) // 2 % 2
    rgb = (np.where(LEFT, y, x) * 120 + 60).astype(np.uint8)[..., None].repeat(3, 2)
    assert agreement(run(rgb, method, k=2, features="texture").labels, LEFT) > 0.9


def test_gradient_finds_an_edge_and_intensity_ignores_hue():
    labels = run(halves((0, 0, 0), (90, 90, 90)), "kmeans", k=2, features="gradient").labels
    assert np.flatnonzero(labels[0]).tolist() == [26, 27]
    assert run(halves((255, 0, 0), (76, 76, 76)), "kmeans", features="intensity").count == 1


@pytest.mark.parametrize("features", get_args(get_args(FeatureSet)[0]))
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (70, 90)])
def test_every_mix_works_on_flat_and_tiny_images(features, shape):
    for levels in 1, 256:
        result = run(noise(*shape, 3, levels=levels), "kmeans", k=3, features=features)
        assert np.isfinite(result.details["centers"]).all()
        assert len(result.details["centers"][0]) == len(result.details["feature_names"])


def test_parts_may_come_in_any_order():
    first, second = (
        run(noise(9, 9, 3), "kmeans", features=f) for f in ("texture, color", "color_texture")
    )
    np.testing.assert_array_equal(first.labels, second.labels)
