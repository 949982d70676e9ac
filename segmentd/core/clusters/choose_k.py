"""Choosing the number of clusters, on a sample of the points."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from segmentd.core.arrays import Doubles1, Doubles2, Ints1
from segmentd.core.clusters import clustering
from segmentd.core.clusters.clustering import Clustering
from segmentd.core.clusters.points import Points
from segmentd.core.method import Segmentation
from segmentd.core.params import ClusterParams

_SAMPLE, _SILHOUETTE_SAMPLE, _REFERENCE_SAMPLE = 4096, 768, 1024
_RESTARTS, _REFERENCES = 6, 5
_SHARP_BEND = 2.5


@dataclass(frozen=True)
class KCurve:
    criterion: str
    ks: list[int]
    sse: list[float]
    scores: list[float]  # Higher is better.
    best: int

    def dump(self) -> dict[str, Any]:
        curve = {"k": self.ks, "sse": self.sse, "score": self.scores}
        return {"criterion": self.criterion, "chosen_k": self.best, **curve}


def resolve(
    k: int | Literal["auto"], points: Points, params: ClusterParams
) -> tuple[int, dict[str, Any]]:
    """The k to use, and the details of how it was chosen."""
    if k != "auto":
        return k, {}
    curve = k_curve(points, params)
    return curve.best, {"k_curve": curve.dump()}


def report(result: Segmentation, asked: int | Literal["auto"], k: int) -> None:
    result.chosen["k"] = min(k, result.count) if asked == "auto" else k
    if result.count > k:
        result.warnings.append(f"k is {k}, but transparency cuts the image into {result.count}.")
    elif result.count < k and asked != "auto":
        result.warnings.append(f"k is {k}, but the image has only {result.count} distinct parts.")


def k_curve(points: Points, params: ClusterParams) -> KCurve:
    rng = np.random.default_rng(params.random_seed)
    sample = points.sample_evenly(_SAMPLE, rng) if points.count > _SAMPLE else points
    fits = [clustering.kmeans(sample, k, _RESTARTS, rng) for k in range(1, params.k_max + 2)]
    sse = np.minimum.accumulate([fit.sse for fit in fits])
    rounding = points.count * float((points.scales**2).sum()) / 4  # Less error means nothing.
    logs, tried = np.log(sse + rounding), slice(params.k_min - 1, -1)
    margins = np.zeros(len(fits))
    if params.k_criterion == "elbow":
        scores = _bends(logs, tried)
    elif params.k_criterion == "silhouette":
        scores = _silhouettes(sample, fits, rng)
    else:
        references = _reference_logs(sample, len(fits), rng) + np.log(points.count)
        scores = references.mean(0) - logs
        margins = references.std(0) * np.sqrt(1 + 1 / _REFERENCES)
    scores, ks = scores[tried], list(range(params.k_min, params.k_max + 1))
    best = ks[np.argmax(scores >= scores.max() - margins[tried][scores.argmax()])]
    return KCurve(params.k_criterion, ks, sse[tried].tolist(), scores.round(6).tolist(), best)


def _bends(logs: Doubles1, tried: slice) -> Doubles1:
    """How far log SSE bends at each k: against the next step if sharply, else against its chord."""
    drops = -np.diff(logs)
    ratios = np.concatenate([[0], drops[:-1] / np.maximum(drops[1:], 0.02), [0]])
    ratios[1:] *= drops > 0.15  # A step that gains little is noise, however flat the next one is.
    if ratios[tried].max() >= _SHARP_BEND:
        return ratios
    return np.linspace(logs[0], logs[-1], len(logs)) - logs


def _silhouettes(sample: Points, fits: list[Clustering], rng: np.random.Generator) -> Doubles1:
    """Rousseeuw (1987)."""
    from scipy.spatial.distance import cdist

    chosen = rng.permutation(sample.count)[:_SILHOUETTE_SAMPLE]
    distances = cdist(*[sample.coordinates(chosen)] * 2)
    return np.array([silhouette(distances, fit.labels[chosen]) for fit in fits])


def silhouette(distances: Doubles2, labels: Ints1) -> float:
    members = np.unique(labels)[:, None] == labels
    if len(members) < 2:
        return 0.0
    sizes, own = members.sum(1), members.argmax(0)
    sums = np.array([distances[member].sum(0) for member in members])
    within = sums[own, np.arange(len(own))] / np.maximum(sizes[own] - 1, 1)
    between = np.where(members, np.inf, sums / sizes[:, None]).min(0)
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-30)
    return float(np.mean(widths * (sizes[own] > 1)))


def _reference_logs(sample: Points, most: int, rng: np.random.Generator) -> Doubles2:
    """Log error per point of uniform points in the sample's principal box, for each k.

    Tibshirani, Walther & Hastie (2001), "Estimating the Number of Clusters via the Gap Statistic".
    """
    coordinates = sample.coordinates(np.arange(sample.count)).astype(np.float64)
    centred = coordinates - coordinates.mean(0)
    sides = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
    scales = (np.maximum(sides, 1e-6) / 2**15).astype(np.float32)
    errors = []
    for _ in range(_REFERENCES):
        values = rng.integers(2**15, size=(len(sides), _REFERENCE_SAMPLE), dtype=np.int16)
        uniform = Points(values, scales, _REFERENCE_SAMPLE)
        errors.append([clustering.kmeans(uniform, k, 2, rng).sse for k in range(1, most + 1)])
    return np.asarray(np.log(errors) - np.log(_REFERENCE_SAMPLE))


def seconds(params: ClusterParams) -> float:
    return 1e-4 * params.k_max**2 * (3 if params.k_criterion == "gap" else 1)
