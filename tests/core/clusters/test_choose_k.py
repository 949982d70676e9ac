import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from segmentd.core.clusters.choose_k import silhouette
from tests.samples import CAT, halves, planted, run, same_partition

CRITERIA = pytest.mark.parametrize("criterion", ["elbow", "silhouette", "gap"])


@CRITERIA
@pytest.mark.parametrize("k", range(2, 13))
def test_the_planted_k_is_found(criterion, k):
    rgb, truth = planted(k, seed=k)

    result = run(rgb, "kmeans", k="auto", k_criterion=criterion)

    assert result.chosen["k"] == result.details["k_curve"]["chosen_k"] == k
    assert same_partition(result.labels, truth)


@CRITERIA
def test_images_of_one_and_two_colours(criterion):
    assert run(np.zeros_like(CAT), "kmeans", k="auto", k_criterion=criterion).count == 1
    result = run(halves((9, 9, 9), (99, 0, 0)), "kmeans", k="auto", k_criterion=criterion)
    assert (result.count, result.warnings) == (2, [])


@CRITERIA
def test_the_curve_is_that_of_the_whole_image(criterion):
    result = run(CAT, "kmeans", k="auto", k_criterion=criterion, k_min=3, k_max=7)

    curve = result.details["k_curve"]
    assert curve["k"] == [3, 4, 5, 6, 7]
    assert curve["sse"][result.count - 3] == pytest.approx(result.details["sse"], rel=0.1)


def test_silhouette_matches_scikit_learn():
    rng = np.random.default_rng(0)
    points, labels = rng.random((80, 3)), np.append(rng.integers(4, size=79), 7)
    assert silhouette(cdist(points, points), labels) == pytest.approx(
        silhouette_score(points, labels)
    )
