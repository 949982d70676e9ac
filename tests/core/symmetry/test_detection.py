import cv2
import numpy as np
import orjson
import pytest

from segmentd.core.analysis import VIEWS
from segmentd.core.picture import Picture
from segmentd.core.symmetry import ribbons
from segmentd.core.symmetry.cues import BINS
from segmentd.core.symmetry.edge_pairs import edge_pair_features
from segmentd.core.symmetry.perceptron import logits
from tests.samples import CAT, noise, opened
from tests.shapes import bar
from training.symmetry_data import tally

VIEW = VIEWS["symmetry"]


def view(image, format="png", **parameters):
    picture = image if isinstance(image, Picture) else Picture(np.ascontiguousarray(image))
    content = VIEW.render(picture, VIEW.params(**parameters), format)
    return opened(content) if format == "png" else orjson.loads(content)


@pytest.mark.parametrize("angle", [0, 30, 90, 135])
@pytest.mark.parametrize(("radius", "zoom"), [(6, 1), (20, 1), (12, 3)])
def test_a_bar_has_its_axis_and_region(angle, radius, zoom):
    rgb, inside, axis = bar(angle, radius, zoom)

    found, best = view(rgb), view(rgb, "json")["axes"][0]

    matches, kept, true = tally(found, axis, [100])[0]
    assert matches / true > 0.8
    assert matches / kept > 0.6
    assert np.median(np.array(best["points"])[:, 2]) == pytest.approx(radius * zoom, rel=0.5)
    rings = [np.int32(ring) for ring in best["region"]]
    region = cv2.fillPoly(np.zeros(inside.shape, np.uint8), rings, 1) > 0
    assert (region & inside).sum() / (region | inside).sum() > 0.7


def test_axes_are_thin():
    on = view(CAT) > 0
    assert on.mean() > 0.01
    assert (on[1:, 1:] & on[1:, :-1] & on[:-1, 1:] & on[:-1, :-1]).sum() < 0.002 * on.sum()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_image_has_no_axes(level):
    assert view(np.full((200, 300, 3), level, np.uint8), "json", min_strength=0.1)["axes"] == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (12, 12), (13, 77), (3000, 40), (2, 40_000)])
def test_odd_shapes(shape):
    rgb = noise(*shape, 3)
    assert view(rgb).shape == shape
    assert view(rgb, overlay=True, min_strength=0).shape == rgb.shape
    assert view(rgb, "json")["width"] == shape[1]


@pytest.mark.parametrize("edge", [0, 200])
def test_nothing_is_found_where_the_image_is_transparent(edge):
    alpha = np.zeros(CAT.shape[:2], np.uint8)
    alpha[:, :edge] = 255
    picture = Picture(CAT * (alpha > 0)[..., None], alpha)
    assert not view(picture)[:, edge:].any()
    assert all(x < edge for axis in view(picture, "json")["axes"] for x, _, _ in axis["points"])


@pytest.mark.parametrize("direction", range(len(ribbons.NORMALS)))
def test_strips_are_compared_by_chi_squared(direction):
    planes = np.random.default_rng(0).random((43, 20, 25), np.float32)
    normal = np.array(ribbons.NORMALS[direction][::-1])
    along, centre = np.array([normal[1], -normal[0]]), np.array([10, 12])

    def distance(offset):
        first, second = (
            np.mean([planes[:BINS, *place + step] for step in steps], axis=0)
            for place in (centre - offset, centre + offset)
        )
        return np.sum((first - second) ** 2 / (first + second + 0.01))

    steps = [np.round(along * share).astype(int) for share in (-1, -0.45, 0, 0.45, 1)]
    found = ribbons.measure([planes], 0, direction)[:2, 10 * 25 + 12] ** 2
    expected = distance(normal), distance(np.round(normal / 3).astype(int))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_rays_measure_two_parallel_edges():
    edges = np.zeros((3, 60, 60), np.float32)
    edges[:2, :, [20, 36]] = 1
    _, overlap, log_span, imbalance, *_ = (plane[30, 21:36] for plane in edge_pair_features(edges))
    np.testing.assert_allclose(overlap, 1)
    np.testing.assert_allclose(np.exp(log_span), 16, rtol=1e-5)
    np.testing.assert_allclose(imbalance, np.abs(np.arange(-7, 8)) / 8, atol=1e-6)


def test_the_perceptron_matches_numpy():
    rng = np.random.default_rng(0)
    features, units = (rng.standard_normal(shape, np.float32) for shape in ((5, 32), (8, 8)))
    expected = units[:, 6] @ np.maximum(units[:, :5] @ features + units[:, 5:6], 0) + units[0, 7]
    np.testing.assert_allclose(logits(features, units), expected, atol=1e-5)


def test_the_score_matches_each_pixel_once():
    truth, found = np.zeros((300, 400), bool), np.zeros((300, 400), np.uint8)
    truth[100, 50:150], found[[98, 104], 50:150], found[106, 50:150] = True, 9, 200
    assert tally(found, truth, [1, 100]).tolist() == [[100, 300, 100], [0, 100, 100]]
