"""Fit the boundary network and the merging cascade, and print cross-validated scores.

Each half of the photos is judged by models that saw only the other, so that every stage learns
from the mistakes that the earlier ones make on new photos.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Floats1, Floats2, Labels, Rgb
from segmentd.core.learned.files import Model, save_model
from segmentd.core.learned.network import perceive
from segmentd.core.learned.trees import Trees
from segmentd.core.maps.region_graph import RegionGraph, sum_rows
from segmentd.core.metrics.overlap import Overlaps
from segmentd.core.picture import Picture
from segmentd.core.regions.cascade import STAGES, Growth, count_leaves, leaves
from segmentd.core.regions.contrasts import contrasts
from segmentd.core.regions.cues import Cues
from training.boosting import averaged, boost
from training.bsds import Example, command_line, examples

FOLDS = 2
_MOST_ROWS = 300_000
_FOLD_STEPS, _FINAL_STEPS = 2000, 5000


@dataclass(frozen=True)
class Case:
    """One picture on its way through the cascade."""

    fold: int
    growth: Growth
    overlaps: list[Floats2]  # For each truth: the pixels that each region shares with its regions.
    is_spare: bool = False  # The first two models have borders enough without it.

    def targets(self) -> Floats1:
        """For each border, the share of people who put its two regions apart."""
        first, second = self.growth.cues.edges.T
        units = [table / np.linalg.norm(table, axis=1, keepdims=True) for table in self.overlaps]
        return 1 - np.mean([(unit[first] * unit[second]).sum(1) for unit in units], 0).clip(0, 1)

    def advance(self, strengths: Floats1) -> "Case":
        growth, groups = self.growth.advance(strengths)
        overlaps = [sum_rows(table, groups, len(growth.a_leaf)) for table in self.overlaps]
        return replace(self, growth=growth, overlaps=overlaps)


def variants(example: Example, rng: np.random.Generator) -> Iterator[tuple[Rgb, list[Labels]]]:
    """The photo itself, and then copies that are mirrored, scaled and recoloured."""
    yield example.rgb, example.truths
    for mirrored, scale in (
        (True, rng.uniform(0.9, 1.1)),
        (False, 0.8),
        (True, rng.uniform(0.4, 0.7)),
    ):
        size = [round(side * scale) for side in example.rgb.shape[1::-1]]
        step = -1 if mirrored else 1
        rgb = cv2.resize(example.rgb, size, interpolation=cv2.INTER_AREA)[:, ::step] / 255
        grey = rgb.mean(2, keepdims=True)
        rgb = grey + (rgb - grey) * (rng.uniform(0.6, 1.3) if rng.random() > 0.08 else 0)
        rgb = (rgb.clip(0, 1) ** rng.uniform(0.75, 1.3) * 255).round().astype(np.uint8)
        nearest = cv2.INTER_NEAREST_EXACT
        truths = [cv2.resize(t, size, interpolation=nearest)[:, ::step] for t in example.truths]
        yield np.ascontiguousarray(rgb), truths


def drawing(rng: np.random.Generator) -> tuple[Rgb, list[Labels]]:
    """Flat shapes, which no photo holds, but logos, scans and diagrams do."""
    truth = np.zeros(rng.integers(48, 360, 2), np.uint8)
    for label in range(1, rng.integers(2, 7)):
        centre, sides = rng.random(2) * truth.shape[::-1], rng.uniform(0.2, 1.1, 2) * len(truth)
        shape: Any = centre, sides, rng.choice([0, rng.uniform(0, 180)])
        if rng.random() < 0.5:
            cv2.ellipse(truth, shape, label, cv2.FILLED)
        else:
            cv2.fillConvexPoly(truth, cv2.boxPoints(shape).astype(np.int32), label)
    colors = rng.integers(256, size=(7, rng.choice([1, 3, 3]))) * np.ones(3)
    rgb = colors[truth] + rng.normal(0, rng.choice([0, 0, 3, 10]), (*truth.shape, 3))
    return rgb.clip(0, 255).astype(np.uint8), [truth.astype(np.int32)]


def overlaps(graph: RegionGraph, truths: list[Labels]) -> list[Floats2]:
    return [graph.histograms(np.ascontiguousarray(t, np.uint8), t.max() + 1) for t in truths]


def start(rgb: Rgb, truths: list[Labels], fold: int, networks: list[Model]) -> Case:
    graph, lab = leaves(Picture(rgb), count_leaves(Picture(rgb)))
    return Case(
        fold, Growth.of(Cues.of(graph, lab, perceive(lab, networks[fold]))), overlaps(graph, truths)
    )


def all_cases(photos: list[Example], networks: list[Model]) -> list[Case]:
    """The photos as they are come first."""
    rng = np.random.default_rng(0)
    found = [
        [start(*each, i % FOLDS, networks) for each in variants(p, rng)]
        for i, p in enumerate(photos)
    ]
    drawn = [start(*drawing(rng), i % FOLDS, networks) for i in range(60)]
    groups = [*zip(*found, strict=True), drawn]
    return [
        replace(case, is_spare=(number + i) % 2 == 1)
        for number, group in enumerate(groups)
        for i, case in enumerate(group)
    ]


def roll(case: Case, number: int, model: Trees | None, rows: list[Any] | None = None) -> Case:
    """Through the stages of model `number`, noting the borders that it meets."""
    while not case.growth.is_done and STAGES[case.growth.stage][0] == number:
        cues = case.growth.cues
        samples = contrasts(cues)
        if rows is not None:
            weights = np.sqrt(cues.sizes[cues.edges].min(1) / cues.sizes.sum())
            rows.append((samples, case.targets(), weights, np.full(len(weights), case.fold)))
        if model is None:
            break
        case = case.advance(model.probability(samples))
    return case


def fit(cases: list[Case], number: int, earlier: list[Trees] | None) -> list[Trees]:
    """For each fold, a model that has not seen it. The stages are walked with `earlier` models."""
    rng, parts = np.random.default_rng(number), []
    # The first two models have one stage each, with many borders; the others need a guide.
    chosen, guides = (
        (cases, earlier) if number > 1 else ([c for c in cases if not c.is_spare], None)
    )
    for case in chosen:
        rows: list[Any] = []
        roll(case, number, guides and guides[case.fold], rows)
        for samples, targets, weights, folds in rows:  # Heavy rows are drawn more often.
            chance = (weights / weights.sum() * _MOST_ROWS / len(chosen) / len(rows)).clip(0, 1)
            kept = rng.random(len(chance)) < chance
            parts.append((samples[kept], targets[kept], (weights / chance)[kept], folds[kept]))
    samples, targets, weights, folds = map(np.concatenate, zip(*parts, strict=True))
    weights /= weights.mean()
    settings = {
        "feature_fraction": 0.25,
        "min_data_in_leaf": 200,
        "lambda_l2": 30,
        "num_leaves": 31,
    }
    rounds, rate = (60, 0.2) if number < 2 else (130, 0.08)
    return [
        boost(
            samples[used],
            targets[used],
            weights[used],
            rounds,
            learning_rate=rate,
            seed=fold,
            **settings,
        )
        for fold in range(FOLDS)
        for used in [folds != fold]
    ]


def scores(tree_cut: Any, tables: list[Floats2]) -> list[float]:
    found = []
    for table in tables:
        merged = sum_rows(table, tree_cut, tree_cut.max() + 1)
        segments, regions = np.nonzero(merged)
        found.append(Overlaps(regions, segments, merged[segments, regions].astype(float)).scores())
    return [np.mean([each[key] for each in found]) for key in ("covering", "pri", "vi")]


def report(first: list[Case], last: list[Case]) -> None:
    trees = [case.growth.tree() for case in last]
    for level in np.arange(0.4, 0.75, 0.03):
        cuts = [tree.cut(height=level) for tree in trees]
        means = np.mean(
            [scores(cut, case.overlaps) for cut, case in zip(cuts, first, strict=True)], 0
        )
        count = np.mean([len(np.unique(cut)) for cut in cuts])
        covering, pri, vi = means
        print(
            f"{level:.2f}: covering {covering:.3f}, PRI {pri:.3f}, VI {vi:.2f}, {count:.0f} regions"
        )


def fit_networks(photos: list[Example], work: Path) -> list[Model]:
    """One for each fold, then one for all photos. Those already in `work` are not fitted again."""
    import torch

    from training import network

    found = []
    for number in range(FOLDS + 1):
        net, path, final = network.Network(), work / f"network{number}.pt", number == FOLDS
        if not path.exists():
            if final:
                net.load_state_dict(torch.load(work / "network0.pt"))
            seen = [photo for i, photo in enumerate(photos) if i % FOLDS != number]
            steps = _FINAL_STEPS if final else _FOLD_STEPS
            torch.save(network.fit(seen, steps, number, net if final else None).state_dict(), path)
        net.load_state_dict(torch.load(path))
        found.append(net.arrays())
    return found


def fold_model(work: Path, fold: int) -> Path:
    return work / f"regions{fold}.npz"


def main() -> None:
    parser = command_line("regions", __doc__)
    parser.add_argument("--work", type=Path, default=Path("build"), help="for the folds' models")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    photos = examples(arguments.data)
    networks = fit_networks(photos, arguments.work)
    first = cases = all_cases(photos, networks)
    stages, trees = {}, None
    for number in range(STAGES[-1][0] + 1):
        stages[f"stage{number}"] = trees = fit(cases, number, trees)
        cases = [roll(case, number, trees[case.fold]) for case in cases]
    report(first[: len(photos)], cases[: len(photos)])
    for fold in range(FOLDS):
        own = {name: trees[fold] for name, trees in stages.items()}
        save_model(fold_model(arguments.work, fold), {**networks[fold], **own})
    together = {name: averaged(trees) for name, trees in stages.items()}
    save_model(arguments.out, {**networks[-1], **together})


if __name__ == "__main__":
    main()
