import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from tests.samples import CAT, PHOTOS, halves, noise, run, same_partition


def table(rgb, features):
    points = rgb.reshape(-1, 3).astype(float)
    if features == "color":
        return points
    points = np.column_stack([points, np.indices(rgb.shape[:2]).reshape(2, -1).T])
    return (points - points.mean(0)) / points.std(0)


def squared_distances(points, labels):
    means = np.array([points[labels == j].mean(0) for j in range(labels.max() + 1)])
    return ((points[:, None] - means) ** 2).sum(2)


@pytest.mark.parametrize("features", ["color", "color_position"])
def test_error_is_within_a_percent_of_scikit_learn_and_converged(features):
    ratios = []
    for rgb in PHOTOS.values():
        result, points = run(rgb, "kmeans", features=features), table(rgb, features)
        distances = squared_distances(points, result.labels.ravel())
        sse = distances[np.arange(len(points)), result.labels.ravel()].sum()
        assert result.details["sse"] == pytest.approx(sse, rel=1e-3)
        assert distances.min(1).sum() > 0.998 * sse  # A further step gains next to nothing.
        ratios.append(sse / KMeans(8, n_init=1, random_state=0).fit(points).inertia_)
    assert np.mean(ratios) < 1.01


@given(st.integers(1, 12), st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_small_images_reach_a_fixed_point(k, height, width, seed):
    rgb = noise(height, width, 3, seed=seed)

    result = run(rgb, "kmeans", k=k)

    distances = squared_distances(table(rgb, "color"), result.labels.ravel())
    assert result.count == min(k, len(np.unique(rgb.reshape(-1, 3), axis=0)))
    own = distances[np.arange(height * width), result.labels.ravel()]
    np.testing.assert_allclose(own, distances.min(1), atol=0.05)


@pytest.mark.parametrize("width", [64, 4000])
def test_two_colours_give_two_labels_and_a_warning(width):
    rgb = halves((200, 30, 30), (20, 20, 220), width)

    result = run(rgb, "kmeans", k=5)

    assert same_partition(result.labels, rgb[..., 0])
    assert "k is 5" in result.warnings[0]


def test_a_flat_image_is_one_cluster():
    assert run(np.full((300, 300, 3), 77, np.uint8), "kmeans").count == 1


@pytest.mark.parametrize("seed", range(5))
def test_single_pixels_of_rare_colours_are_found(seed):
    rgb = halves((255, 255, 255), (0, 0, 0), 8000, 3000)
    rgb[5, 7], rgb[40, 900], rgb[63, 7999] = (200, 0, 0), (90, 0, 200), (30, 200, 0)

    assert same_partition(run(rgb, "kmeans", k=5, random_seed=seed).labels, rgb[..., 0])


def test_a_small_red_mark_on_a_grainy_page_gets_a_cluster():
    page = 250 + noise(1000, 1000, 3, levels=3)
    page[500:505, 500:505] = 200, 0, 0

    assert same_partition(run(page, "kmeans", k=2).labels, page[..., 1] == 0)


def test_many_clusters_are_all_used():
    assert run(CAT, "kmeans", k=300, restarts=1).count == 300


@pytest.mark.parametrize("k", [64, 300])
def test_many_clusters_on_a_large_image_keep_their_promises(k):
    rgb = np.tile(CAT, (2, 2, 1))
    result = run(rgb, "kmeans", k=k)

    pixels, labels = rgb.reshape(-1, 3).astype(float), result.labels.ravel()
    means = np.array([pixels[labels == label].mean(0) for label in range(k)])
    np.testing.assert_allclose(result.details["centers"], means, atol=0.01)
    assert result.details["sse"] == pytest.approx(((pixels - means[labels]) ** 2).sum(), rel=1e-3)
    assert result.details["sse"] < 1.03 * 4 * run(CAT, "kmeans", k=k).details["sse"]


def test_a_large_scan_with_fewer_greys_than_clusters_keeps_each():
    greys = noise(600, 600, levels=20) * 9
    greys[0, 0] = 255
    assert same_partition(run(np.dstack([greys] * 3), "kmeans", k=100).labels, greys)
