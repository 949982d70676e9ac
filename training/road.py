"""Train the model of the `road` method. docs/road.md describes the data and the steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.random import Generator

from segmentd.core.arrays import Bytes2, Floats1, Floats2, Rgb
from segmentd.core.errors import InputError
from segmentd.core.learned.files import Model, save_model
from segmentd.core.learned.trees import Trees
from segmentd.core.pixels.planes import Array
from segmentd.core.road.clusters import Clusters
from segmentd.core.road.scene import Scene
from segmentd.core.road.search import Search
from training import bsds
from training.boosting import averaged, boost
from training.road_augment import other_views, vary
from training.road_frames import IGNORED, ROAD, Drive, Frame, read_sets, resized_truth

_VIEWS, _MOST_VIEWS_OF_A_FRAME = 2700, 32
_MILD, _MILD_SHARE, _MILD_WEIGHT = 0.3, 0.4, 2.5  # Real frames teach what no imitation does.
# Small, random trees: a few drives are easily learned by heart.
_TREES = {
    "learning_rate": 0.11,
    "num_leaves": 20,
    "feature_fraction": 0.15,
    "min_data_in_leaf": 200,
    "lambda_l2": 20,
    "extra_trees": True,
}
_FIRST_ROUNDS, _EDGE_ROUNDS, _SECOND_ROUNDS, _JUDGE_ROUNDS = 120, 130, 220, 150

Rows = tuple[Floats2, Array, Array]  # Samples, targets and weights.


@dataclass(frozen=True)
class View:
    """A frame or a variant of one, with all that no model affects."""

    clusters: Clusters
    cues: Floats2
    truth: Bytes2
    known: Array  # Each superpixel's labelled pixels,
    targets: Array  # and the share of them that is road.
    weight: float
    half: int  # Of its drive.


def views_of_each_frame(drives: Sequence[Drive]) -> int:
    return min(max(round(_VIEWS / sum(map(len, drives))), 1), _MOST_VIEWS_OF_A_FRAME)


def variants(drive: Drive, count: int, seed: int) -> Iterator[tuple[Frame, bool, int]]:
    """Each with whether it is mild, and its half. It borrows from that alone, so no frame leaks."""
    for half, frames in enumerate([drive[: len(drive) // 2], drive[len(drive) // 2 :]]):
        for frame in frames:
            rng = np.random.default_rng([seed, crc32(frame.name.encode())])
            for number in range(count):
                mild = number <= _MILD_SHARE * count
                yield (
                    vary(frame, frames, _MILD if mild else 1, rng) if number else frame,
                    mild,
                    half,
                )


def views(drive: Drive, count: int, seed: int) -> Iterator[View]:
    for shown, mild, half in variants(drive, count, seed):
        clusters = Clusters(scene := Scene.of(shown.rgb))
        truth = resized_truth(shown.truth, scene.shape)
        road, known = (
            np.bincount(scene.labels.ravel(), mask.ravel())
            for mask in (truth == ROAD, truth != IGNORED)
        )
        # IoU counts a pixel for more where the road is small.
        weight = 0.2 / (0.08 + road.sum() / truth.size) * (_MILD_WEIGHT if mild else 1)
        cues = Search(clusters).first_cues()
        yield View(clusters, cues, truth, known, road / known.clip(1), weight, half)


def fit_network(drives: Sequence[Drive], count: int, seed: int) -> Model:
    from training import road_network

    shown = (frame for drive in drives for frame, _, _ in variants(drive, count, seed))
    return road_network.fit([road_network.sample(frame) for frame in shown], seed)


def fit(seen: Sequence[View], others: Sequence[Rgb], seed: int) -> Model:
    """Each step learns from what earlier steps said of frames that they had not seen."""
    rng, searches = np.random.default_rng(seed), [Search(view.clusters) for view in seen]
    heights = ((view, view.clusters.scene.y / len(view.truth)) for view in seen)
    rows = [_superpixel_rows(v, v.cues, (0.25 * y).clip(0.05), rng) for v, y in heights]
    first = _fit_halves(seen, rows, _FIRST_ROUNDS, seed)

    profiles, rows = [], []
    for view, search in zip(seen, searches, strict=True):
        profiles.append(search.edge_profiles(first[1 - view.half].sum(view.cues)))
        reached, ends = search.rays.endings(view.truth == ROAD, view.truth != IGNORED)
        chances = reached * np.where(ends, 1, 0.2)
        rows.append(_draw((profiles[-1], ends, np.full(len(ends), view.weight)), chances, rng))
    edges = _fit_halves(seen, rows, _EDGE_ROUNDS, seed)

    rows = []
    for view, search, profile in zip(seen, searches, profiles, strict=True):
        cues, belief = search.second_cues(edges[1 - view.half].sum(profile)), search.belief
        doubts = abs(view.targets - belief) + belief * (1 - belief)
        rows.append(_superpixel_rows(view, cues, 0.5 * (0.04 + 2 * doubts).clip(max=1), rng))
    model = {"first": averaged(first), "edges": averaged(edges)}
    model["second"] = _boost(rows, _SECOND_ROUNDS, seed)

    roads = [
        s.summary() for s, view in zip(searches, seen, strict=True) if view.targets.mean() > 0.05
    ]
    rest = [
        _summary(rgb, first[number % 2], edges[number % 2]) for number, rgb in enumerate(others)
    ]
    return model | {"judge": _fit_judge(roads, rest, seed)}


def not_roads(data: Path, drives: Sequence[Drive], seed: int) -> list[Rgb]:
    photos = [example.rgb for example in bsds.examples(data)]
    frames = [frame.rgb for drive in drives for frame in drive]
    return list(other_views(photos, frames, np.random.default_rng(seed)))


def _superpixel_rows(view: View, cues: Floats2, chances: Array, rng: Generator) -> Rows:
    weights = view.weight * view.known * len(cues) / view.truth.size
    return _draw((cues, view.targets, weights), chances * (view.known > 0), rng)


def _draw(rows: Rows, chances: Array, rng: Generator) -> Rows:
    """A sample that favours the hard rows, with weights that undo the favour."""
    drawn = rng.random(len(chances)) < chances
    return rows[0][drawn], rows[1][drawn], rows[2][drawn] / chances[drawn]


def _boost(rows: Sequence[Rows], rounds: int, seed: int) -> Trees:
    samples, targets, weights = map(np.concatenate, zip(*rows, strict=True))
    return boost(samples, targets.astype(float), weights, rounds, **_TREES, seed=seed)


def _fit_halves(seen: Sequence[View], rows: Sequence[Rows], rounds: int, seed: int) -> list[Trees]:
    return [
        _boost([r for r, view in zip(rows, seen, strict=True) if view.half == half], rounds, seed)
        for half in (0, 1)
    ]


def _summary(rgb: Rgb, first: Trees, edges: Trees) -> Floats1:
    search = Search(Clusters(Scene.of(rgb)), "lab", 8)
    search.second_cues(edges.sum(search.edge_profiles(first.sum(search.first_cues()))))
    return search.summary()


def _fit_judge(roads: list[Floats1], rest: list[Floats1], seed: int) -> Trees:
    is_road = np.arange(len(roads) + len(rest)) < len(roads)
    # Real roads vary more than these do, so a false alarm is made dearer than a miss.
    weights = np.where(is_road, 3 * len(rest) / len(roads), 1)
    settings = {"num_leaves": 6, "min_data_in_leaf": 10, "feature_fraction": 0.3, "lambda_l2": 5}
    samples = np.array(roads + rest)
    return boost(samples, is_road * 1.0, weights, _JUDGE_ROUNDS, **_TREES | settings, seed=seed)


def main() -> None:
    parser = bsds.command_line("road", __doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--views", type=int, help="of each frame; by default about 2,700 in all")
    arguments = parser.parse_args()
    try:
        drives = [drive for each in read_sets(arguments.data).values() for drive in each]
    except InputError as error:
        parser.error(str(error))
    count = arguments.views or views_of_each_frame(drives)
    seen = [view for drive in drives for view in views(drive, count, arguments.seed)]
    if not any(view.targets.mean() > 0.05 for view in seen):
        parser.error(
            f"{arguments.data}: its masks show next to no road. Road is the non-zero value."
        )
    model = fit(seen, not_roads(arguments.data, drives, arguments.seed), arguments.seed)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    save_model(arguments.out, {**model, **fit_network(drives, count, arguments.seed)})
    print(f"{arguments.out}: {len(seen)} views of {len(drives)} drives")


if __name__ == "__main__":
    main()
