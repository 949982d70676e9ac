"""Every score of one segmentation, averaged over its truths."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from segmentd.core.arrays import Bools1, Labels, Longs1, Rgb
from segmentd.core.metrics.intrinsic import compactness, explained_variation
from segmentd.core.metrics.outline import Outline
from segmentd.core.metrics.overlap import Overlaps
from segmentd.core.reading.truth import Truth

_OBJECT_SCORES = "accuracy", "iou", "dice", "precision", "recall"


def score(
    labels: Labels, ids: Longs1, called_object: Bools1 | None, rgb: Rgb | None,
    truths: Iterable[Truth], tolerance: float,
) -> dict[str, float | int | None]:  # fmt: skip
    """`labels` index `ids`, and `called_object` if there is one. Truths are held one at a time."""
    found: dict[str, list[float | None]] = defaultdict(list)
    found.update({key: [] for key in (*_OBJECT_SCORES, "best_segment_accuracy")})
    outline, accuracy_sums = Outline(labels, tolerance), np.zeros(len(ids))
    for truth in truths:
        regions = truth.regions
        overlaps = Overlaps.of(regions.labels, len(regions.values), labels, len(ids), truth.ignored)
        within = None if truth.ignored is None else regions.labels != truth.ignored
        scores = overlaps.scores() | outline.scores(Outline(regions.labels, tolerance), within)
        if truth.is_object is not None:
            accuracies = overlaps.accuracies(truth.is_object, len(ids))
            accuracy_sums += accuracies
            scores["best_segment_accuracy"] = accuracies.max()
            if called_object is not None:
                scores |= overlaps.object_scores(truth.is_object, called_object)
        for key, value in scores.items():
            found[key].append(value)
    best = int(ids[accuracy_sums.argmax()]) if found["best_segment_accuracy"] else None
    return {
        **{key: _mean(values) for key, values in found.items()},
        "best_segment": best,
        "compactness": compactness(labels, len(ids)),
        "explained_variation": None if rgb is None else explained_variation(labels, len(ids), rgb),
    }


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
