import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.metrics import variation_of_information
from sklearn import metrics as sk

from segmentd.core.metrics.report import score
from segmentd.core.reading.label_file import read_regions
from segmentd.core.reading.truth import as_truth, find_object
from tests.samples import NO_LIMIT, label_maps, noise, npy

MAPS = label_maps(st.just((7, 9)), most=5)
MASKS = label_maps(st.just((7, 9)), most=1).filter(np.any)


def scores(labels, *truths, ignore=None, rgb=None, tolerance=2):
    ours, *theirs = (read_regions(npy(np.array(m)), "map", NO_LIMIT) for m in (labels, *truths))
    theirs = [as_truth(regions, "truth", ignore, None) for regions in theirs]
    return score(ours.labels, ours.values, find_object(ours), rgb, theirs, tolerance)


def subset(found, expected):
    return {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_a_case_worked_by_hand():
    found = scores([[0, 0, 0, 0, 0, 0, 1, 1]], [[0, 0, 0, 0, 1, 1, 1, 1]])
    expected = {"asa": 0.75, "cue": 0.25, "undersegmentation_error": 0.5, "pri": 0.571429}
    assert subset(found, expected | {"vi": 1.188722, "covering": 0.583333, "best_segment": 1})


def check_overlap_scores(labels, truth):
    table = sk.cluster.contingency_matrix(truth.ravel(), labels.ravel())
    regions, segments = table.sum(1, keepdims=True), table.sum(0)
    expected = {
        "pri": sk.rand_score(truth.ravel(), labels.ravel()),
        "vi": variation_of_information(truth, labels).sum(),
        "asa": table.max(0).sum() / labels.size,
        "undersegmentation_error": np.minimum(table, segments - table).sum() / labels.size,
        "covering": (table / (regions + segments - table)).max(1) @ regions[:, 0] / labels.size,
    }
    assert subset(scores(labels, truth), expected)


@given(MAPS, MAPS)
def test_overlap_scores_match_the_libraries(labels, truth):
    check_overlap_scores(labels, truth)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_tables_too_large_to_hold():
    check_overlap_scores(*np.random.default_rng(0).integers(2200, size=(2, 150, 150)))


@given(MASKS, MASKS)
def test_object_scores_match_scikit_learn(labels, truth):
    oracles = {
        "accuracy": sk.accuracy_score,
        "iou": sk.jaccard_score,
        "dice": sk.f1_score,
        "precision": sk.precision_score,
        "recall": sk.recall_score,
    }
    expected = {key: oracle(truth.ravel(), labels.ravel()) for key, oracle in oracles.items()}
    assert subset(scores(labels * 255, truth), expected)


@given(MAPS, MASKS)
def test_best_segment(labels, truth):
    accuracies = [np.mean((labels == j) == truth) for j in range(labels.max() + 1)]
    expected = {
        "best_segment_accuracy": max(accuracies),
        "best_segment": np.argmax(accuracies) + 10,
    }
    assert subset(scores(labels + 10, truth), expected)


@pytest.mark.parametrize("tolerance", [0, 1.5, 2, 5])
def test_boundary_scores_match_a_distance_transform(tolerance):
    labels, truth = (
        noise(6, 6, seed=size).repeat(size, 0).repeat(size, 1)[:60, :60] for size in (10, 13)
    )
    ours, theirs = (
        (np.diff(m, axis=0, append=m[-1:]) != 0) | (np.diff(m, append=m[:, -1:]) != 0)
        for m in (labels, truth)
    )
    recall = np.mean(ndimage.distance_transform_edt(~ours)[theirs] <= tolerance)
    precision = np.mean(ndimage.distance_transform_edt(~theirs)[ours] <= tolerance)
    f_score = 2 * recall * precision / (recall + precision)
    expected = {"boundary_recall": recall, "boundary_precision": precision, "boundary_f": f_score}
    assert subset(scores(labels, truth, tolerance=tolerance), expected)


@given(MAPS)
def test_scores_without_a_truth(labels):
    rgb = noise(*labels.shape, 3)
    means, compactness = np.zeros(rgb.shape), 0
    for j in range(labels.max() + 1):
        means[labels == j], mask = rgb[labels == j].mean(0), np.pad(labels == j, 1)
        perimeter = np.diff(mask, axis=0).sum() + np.diff(mask, axis=1).sum()
        compactness += mask.sum() / labels.size * 4 * np.pi * mask.sum() / perimeter**2
    explained = means.var((0, 1)).sum() / rgb.var((0, 1)).sum()
    expected = {"compactness": compactness, "explained_variation": explained}
    assert subset(scores(labels, labels, rgb=rgb), expected)


@given(MAPS)
def test_a_renumbered_copy_is_perfect(labels):
    assert subset(scores(50 - labels, labels), {"asa": 1, "pri": 1, "vi": 0, "covering": 1})


@given(MAPS, MAPS, MAPS)
def test_several_truths_are_averaged(labels, first, second):
    apart = scores(labels, first), scores(labels, second)
    expected = {
        key: (apart[0][key] + apart[1][key]) / 2 for key in ("pri", "vi", "covering", "cue")
    }
    assert subset(scores(labels, first, second), expected)


@given(MAPS, MAPS)
def test_ignored_pixels_do_not_count(labels, truth):
    cropped = scores(labels[:, :5], truth[:, :5])
    expected = {key: cropped[key] for key in ("pri", "vi", "covering", "undersegmentation_error")}
    assert subset(scores(labels, np.where(np.arange(9) < 5, truth, -1), ignore=-1), expected)


def test_undefined_is_none():
    found = scores([[0]], [[0]], rgb=noise(1, 1, 3))
    undefined = {key for key, value in found.items() if value is None}
    assert undefined == {
        *("iou", "dice", "precision", "recall", "pri", "explained_variation"),
        *("boundary_recall", "boundary_precision", "boundary_f"),
    }
