"""Fits the symmetry detector to SYMMAX-300's axes, and scores it on photos that it never saw."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from segmentd.core.arrays import Floats2, Mask, Rgb
from segmentd.core.learned.files import Model, save_model
from segmentd.core.maps.region_graph import sum_rows
from segmentd.core.pixels.planes import blurred, resized, slopes
from segmentd.core.symmetry import ribbons
from segmentd.core.symmetry.axes import Axes
from segmentd.core.symmetry.cues import small_shape
from segmentd.core.symmetry.features import STRIDE, WINDOW, Survey, window_features
from training import bsds
from training.boosting import flatten
from training.symmetry_data import Marked, best_f, split

_AXIS_SIGMA = 1.5  # In the photo's pixels.
_PATCH_CLASSES = 24
_FOREST = {"n_estimators": 10, "max_samples": 0.25, "min_samples_leaf": 25, "max_depth": 18}


@dataclass(frozen=True)
class Lesson:
    rgb: Rgb
    truth: Mask
    radii: Floats2  # In the detector's pixels.

    @cached_property
    def shape(self) -> tuple[int, int]:
        return small_shape(*self.truth.shape)

    @cached_property
    def distances(self) -> Floats2:
        return cv2.distanceTransform((~self.truth).view(np.uint8), cv2.DIST_L2, 5)

    @cached_property
    def target(self) -> Floats2:
        return resized(np.exp(-0.5 * (self.distances / _AXIS_SIGMA) ** 2), self.shape)


def lessons(photos: list[Marked]) -> Iterator[Lesson]:
    for photo in photos:
        rgb, truth = photo.rgb(), photo.truth()
        parts = rgb, truth, photo.radii() * small_shape(*truth.shape)[0] / len(truth)
        yield Lesson(*parts)
        yield Lesson(*(part[:, ::-1].copy() for part in parts))


def ribbon_samples(
    lesson: Lesson, network: Model, rng: np.random.Generator
) -> Iterator[tuple[Floats2, Any]]:
    """Ribbons of the true width and direction on the axes, and any others away from them."""
    levels, truth = Survey.of(lesson.rgb, network).levels, lesson.truth
    dx, dy = slopes(blurred(truth.astype(np.float32), 1.5))
    doubled = np.arctan2(blurred(2 * dx * dy, 3), blurred(dx * dx - dy * dy, 3))
    # A photo with many axes counts for more, but not in proportion.
    on = np.argwhere(truth & (rng.random(truth.shape) < min(20 / truth.sum() ** 0.5, 1)))
    off = rng.integers(truth.shape, size=(2500, 2))
    off = off[lesson.distances[*off.T] > 3]
    angles = np.array([np.arctan2(y, x) for x, y in ribbons.NORMALS])
    ways = np.cos(doubled[*on.T][:, None] - 2 * angles).argmax(1)
    widths = lesson.radii[*on.T] * rng.uniform(0.9, 1.1, len(on))
    scales = np.abs(np.log(widths[:, None] / ribbons.RADII)).argmin(1)
    ways = np.r_[ways, rng.integers(len(angles), size=len(off))]
    scales = np.r_[scales, rng.integers(ribbons.LEVELS, size=len(off))]
    places, targets = (np.r_[on, off] + 0.5) / truth.shape, np.arange(len(ways)) < len(on)
    for level, way in np.ndindex(ribbons.LEVELS, len(angles)):
        chosen, framed = (scales == level) & (ways == way), np.array(levels[level].shape[1:])
        y, x = (places[chosen] * (framed - 2 * ribbons.MARGIN) + ribbons.MARGIN).astype(int).T
        yield ribbons.measure(levels, level, way)[:, y * framed[1] + x].T, targets[chosen]


def pixel_samples(lesson: Lesson, pixels: Floats2, rng: np.random.Generator) -> tuple[Floats2, Any]:
    target = lesson.target.ravel()
    on = rng.random(len(target)) < target
    chosen = np.flatnonzero(rng.random(len(target)) < np.where(on, 0.4, 0.06))
    return pixels[:, chosen].T, on[chosen]


def window_samples(
    lesson: Lesson, windows: Floats2, rng: np.random.Generator
) -> tuple[Floats2, Floats2, Any]:
    """Features, the true patch, and the patch's sum of log radii."""
    radii = resized(lesson.truth * np.log(lesson.radii), lesson.shape)
    mass = resized(lesson.truth.astype(np.float32), lesson.shape)
    log_radii = blurred(radii, 1.5) / (blurred(mass, 1.5) + 1e-6)
    patches, weighted = (
        sliding_window_view(np.pad(plane, (WINDOW // 2, WINDOW // 2 - 1)), (WINDOW, WINDOW))[
            ::STRIDE, ::STRIDE
        ].reshape(-1, WINDOW**2)
        for plane in (lesson.target, lesson.target * log_radii)
    )
    chosen = rng.random(len(patches)) < np.where(patches.max(1) > 0.4, 0.4, 0.15)
    return windows[chosen], patches[chosen], weighted[chosen].sum(1)


def fit_perceptron(
    samples: Floats2, targets: Any, units: int, epochs: int, decay: float
) -> Floats2:
    centre, spread = samples.mean(0, np.float64), samples.std(0, np.float64) + 1e-6
    standard = (samples - centre.astype(np.float32)) / spread.astype(np.float32)
    net = MLPClassifier((units,), alpha=decay, batch_size=512, random_state=0, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, rounds in (4e-3, epochs), (4e-4, 2):
            net.set_params(learning_rate_init=rate, max_iter=rounds).fit(standard, targets)
    weights = net.coefs_[0].T / spread
    rest = net.intercepts_[0] - weights @ centre, net.coefs_[1], net.intercepts_[1].repeat(units)
    return np.ascontiguousarray(np.column_stack([weights, *rest]), np.float32)


def fit_forest(samples: Floats2, patches: Floats2, radius_sums: Any) -> Model:
    """Splits gain information on classes of like patches; leaves hold mean patches and radii."""
    classes = MiniBatchKMeans(_PATCH_CLASSES, random_state=0).fit(patches[::5]).predict(patches)
    forest = RandomForestClassifier(criterion="entropy", random_state=0, n_jobs=-1, **_FOREST)
    nested, leaves = [], []
    for estimator in forest.fit(samples, classes).estimators_:
        nested.append(_nest(estimator.tree_, 0, leaves))
    trees, sums = flatten(nested), np.zeros((len(leaves), WINDOW**2 + 2))
    amounts = np.column_stack([patches, radius_sums, np.ones(len(patches))]).astype(np.float32)
    for nodes in trees.leaves(samples):
        sums += sum_rows(amounts, trees.values[nodes].astype(np.int32), len(leaves))
    means = (255 * sums[:, :-2] / sums[:, -1:]).round().astype(np.uint8)
    log_radii = (sums[:, -2] / (sums[:, :-2].sum(1) + 1e-6)).astype(np.float32)
    return {"forest": trees, "patches": means.reshape(-1, WINDOW, WINDOW), "log_radii": log_radii}


def _nest(tree: Any, node: int, leaves: list[int]) -> dict[str, Any]:
    """In the form that `flatten` takes. A leaf's value is its place in `leaves`."""
    if tree.children_left[node] < 0:
        leaves.append(node)
        return {"leaf_value": len(leaves) - 1}
    return {
        "split_feature": tree.feature[node],
        "threshold": tree.threshold[node],
        "left_child": _nest(tree, tree.children_left[node], leaves),
        "right_child": _nest(tree, tree.children_right[node], leaves),
    }


def _stacked(batches: Iterator[tuple[Any, ...]]) -> list[Any]:
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def train(photos: list[Marked], network: Model) -> Model:
    """Every stage after the network."""
    rng, course = np.random.default_rng(0), list(lessons(photos))
    samples = _stacked(
        batch for each in course[::2] for batch in ribbon_samples(each, network, rng)
    )
    ribbon_units = fit_perceptron(*samples, units=16, epochs=8, decay=0.1)
    pixels = [  # Halved, to fit in 3 GB.
        Survey.of(lesson.rgb, network).pixel_features(ribbon_units).astype(np.float16)
        for lesson in course
    ]
    pairs = list(zip(course, pixels, strict=True))
    pixel_units = fit_perceptron(
        *_stacked(pixel_samples(*pair, rng) for pair in pairs), units=32, epochs=2, decay=2
    )
    samples = _stacked(
        window_samples(lesson, window_features(np.float32(each), lesson.shape, pixel_units), rng)
        for lesson, each in pairs
    )
    units = {"ribbon_units": ribbon_units, "pixel_units": pixel_units}
    return {**network, **units, **fit_forest(*samples)}


def main() -> None:
    from training.symmetry_network import fit_network  # Nothing else needs PyTorch.

    parser = bsds.command_line("symmetry", __doc__)
    parser.add_argument("--tune", action="store_true", help="hold out and score the tuning photos")
    arguments = parser.parse_args()
    fitting, tuning, scoring = split(arguments.data)
    model = train(fitting if arguments.tune else fitting + tuning, fit_network(fitting))
    save_model(arguments.out, model)
    photos = tuning if arguments.tune else scoring
    truths = [photo.truth() for photo in photos]
    axes = (Axes.of(Survey.of(photo.rgb(), model), model) for photo in photos)
    found = [each.thinned(truth.shape) for each, truth in zip(axes, truths, strict=True)]
    print(best_f(found, truths))


if __name__ == "__main__":
    main()
