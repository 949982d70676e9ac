"""Fit the network that judges superpixels for `cutout`, on simulated strokes, boxes and clicks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segmentd.core.arrays import Mask, Rgb
from segmentd.core.cutout import judge
from segmentd.core.cutout.hints import Hints, features
from segmentd.core.cutout.scene import VIEWS, Scene
from segmentd.core.learned.files import Model, read_model, save_model
from segmentd.core.marks import Marks
from segmentd.core.picture import Picture
from segmentd.core.requests import Box, Point
from training import objects
from training.bsds import Example, command_line, examples
from training.muon import Muon
from training.regions import FOLDS, drawing, fold_model

_STEPS, _DRAWINGS = 8000, 40
_BATCH, _LIVE_ATTEMPTS = 3, 48


@dataclass
class Target:
    """One object of one scene."""

    scene: Scene
    mask: Mask
    weight: float
    strokes: dict[tuple[bool, int], Marks] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = self.scene.labels
        self.shares = torch.from_numpy(
            np.bincount(labels.ravel(), self.mask.ravel()) / labels.size
        ).float()

    def scribbled(self, detailed: bool, rng: np.random.Generator) -> Marks:
        key = detailed, int(rng.integers(2 if detailed else 4))  # Drawing them is slow.
        if key not in self.strokes:
            self.strokes[key] = Marks.of(
                objects.scribbles(self.mask, rng, detailed), [], None, "object"
            )
        return self.strokes[key]


def views(example: Example, rng: np.random.Generator) -> Iterator[tuple[Rgb, list[Mask]]]:
    """The photo, and a mirrored close-up of each of its first two objects."""
    masks = objects.objects(example)
    yield example.rgb, masks
    for mask in masks[:2]:
        x0, y0, x1, y1 = objects.box(mask, 0)
        room = (rng.uniform(0.1, 0.45, 4) * max(x1 - x0, y1 - y0, 150)).astype(int)
        window = np.s_[max(y0 - room[0], 0) : y1 + room[1], max(x0 - room[2], 0) : x1 + room[3]]
        rgb, scale = example.rgb[window][:, ::-1], min((mask.size / mask[window].size) ** 0.5, 1.5)
        tones = 255 * (np.arange(256) / 255) ** rng.uniform(0.75, 1.3)
        rgb = cv2.resize(
            cv2.LUT(rgb, tones.astype(np.uint8)), None, None, scale, scale, cv2.INTER_CUBIC
        )
        yield (
            rgb,
            [cv2.resize(255 * mask[window][:, ::-1].astype(np.uint8), rgb.shape[1::-1]) > 127],
        )


def targets_of(rgb: Rgb, masks: list[Mask], model: Model, weight: float) -> list[Target]:
    """People mostly cut out large things, and whole ones, which come first."""
    if not masks:
        return []
    scene = Scene.of(Picture(rgb), model)
    return [
        Target(scene, mask, weight * min(mask.mean(), 0.2) ** 0.5 / (1 + rank))
        for rank, mask in enumerate(masks)
    ]


def drawn_targets(model: Model, rng: np.random.Generator) -> list[Target]:
    rgb, truths = drawing(rng)
    return targets_of(rgb, objects.objects(Example("", rgb, truths * 3), 2), model, 0.5)


@dataclass
class Attempt:
    """A person who marks an object, and then corrects the result with clicks."""

    target: Target
    marks: Marks
    clicks_left: int

    @classmethod
    def start(cls, target: Target, rng: np.random.Generator) -> "Attempt":
        mask, kind = (
            target.mask,
            rng.choice(["sparse", "detailed", "box", "clicks"], p=[0.33, 0.15, 0.32, 0.2]),
        )
        if kind == "clicks":
            x, y, _ = objects.next_click(
                mask & (rng.random() < 0.7 or _some_half(mask, rng)), mask & False
            )
            marks = Marks.of(None, [Point(x=x, y=y, label=1)], None, "object")
            return cls(target, marks, int(rng.integers(2, 13)))
        if kind == "box":
            marks = Marks.of(None, [], _loose_box(mask, rng), "object")
        else:
            marks = target.scribbled(kind == "detailed", rng)
        if kind == "sparse" and rng.random() < 0.12:  # A stroke on the object alone, or in a box.
            strokes = marks.as_map(mask.shape, 0)
            marks = Marks.of(
                strokes, [], _loose_box(mask, rng) if rng.random() < 0.4 else None, "object"
            )
        return cls(target, marks, int(rng.choice([0, 0, 0, 0, 1, 3])))

    def click(self, chosen: np.ndarray) -> bool:
        """Correct the mask of these superpixels, unless the person is done."""
        truth, found = self.target.mask[::2, ::2], chosen[self.target.scene.labels[::2, ::2]]
        if self.clicks_left == 0 or objects.iou(truth, found) > 0.94:
            return False
        x, y, label = objects.next_click(truth, found)
        old, self.clicks_left = self.marks, self.clicks_left - 1
        span = np.r_[old.rows, 2 * y], np.r_[old.starts, 2 * x], np.r_[old.stops, 2 * x + 1]
        self.marks = Marks(*span, np.append(old.groups, np.int32(label)), old.ids, old.box)
        return True


def _some_half(mask: Mask, rng: np.random.Generator) -> Mask:
    y, x = np.indices(mask.shape)
    across = x * rng.normal() + y * rng.normal()
    return across > np.median(across[mask])


def _loose_box(mask: Mask, rng: np.random.Generator) -> Box:
    x0, y0, x1, y1 = objects.box(mask, 0)
    room = rng.uniform(0, 1, 4) * (9 if rng.random() < 0.7 else 0.25 * max(x1 - x0, y1 - y0))
    stop = min(x1 + room[2], mask.shape[1]), min(y1 + room[3], mask.shape[0])
    return max(x0 - room[0], 0), max(y0 - room[1], 0), *stop


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrices: tuple[Any, Any], said: Tensor) -> Tensor:
        gather, spread = context.matrices = matrices
        return torch.from_numpy(spread @ (gather @ said.detach().numpy()))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        gather, spread = context.matrices
        return None, torch.from_numpy(gather.T @ (spread.T @ gradient.numpy()))


def _features(attempt: Attempt) -> Tensor:
    scene = attempt.target.scene
    return torch.from_numpy(
        features(scene, Hints.of(scene, attempt.marks, attempt.target.mask.shape))
    )


def _initial_weights(inputs: int) -> dict[str, Tensor]:
    width = judge.WIDTH
    shapes = {"first": (inputs, 2 * width), "second": (2 * width, width), "verdict": (width, 1)}
    for n in range(judge.ROUNDS):
        shapes |= {f"say{n}": (width, judge.MESSAGE), f"hear{n}": (VIEWS * judge.MESSAGE, width)}
        shapes |= {f"keep{n}": (width, width), f"learn{n}": (width, width)}
    weights = {}
    for name, (before, after) in shapes.items():
        weights[f"{name}_kernel"] = torch.randn(before, after) * 0.6 / before**0.5
        weights[f"{name}_bias"] = torch.zeros(after)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _loss(logits: Tensor, target: Target) -> Tensor:
    """Cross-entropy for each pixel of the object's area, and one less the expected IoU."""
    areas, inside = torch.from_numpy(target.scene.shares), target.shares
    entropy = functional.binary_cross_entropy_with_logits(
        logits, (inside / areas).clip(0, 1), areas, reduction="sum"
    )
    common = logits.sigmoid() @ inside
    return (
        entropy / (inside.sum() + 0.03)
        + 1
        - common / (logits.sigmoid() @ areas + inside.sum() - common)
    )


def fit(targets: list[Target], steps: int) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, chances = np.random.default_rng(0), np.array([target.weight for target in targets])

    def new_attempt() -> Attempt:
        return Attempt.start(targets[rng.choice(len(targets), p=chances / chances.sum())], rng)

    attempts = [new_attempt() for _ in range(_LIVE_ATTEMPTS)]
    weights = _initial_weights(_features(attempts[0]).shape[1])
    matrices = [weight for weight in weights.values() if weight.ndim == 2 and weight.shape[1] > 1]
    optimizer, recent = Muon(matrices, weights.values(), 0.02, 0.004), 0.0
    for step in range(steps):
        for seat in rng.choice(len(attempts), _BATCH, replace=False):
            attempt = attempts[seat]
            blend = partial(_Blend.apply, attempt.target.scene.blending())
            logits = judge.logits(_features(attempt), blend, weights)
            (loss := _loss(logits, attempt.target)).backward()
            recent += loss.item() / _BATCH / 500
            if not attempt.click(logits.detach().numpy() > 0):
                attempts[seat] = new_attempt()
        torch.nn.utils.clip_grad_norm_(weights.values(), 3)
        optimizer.step(step, steps)
        if step % 500 == 499:
            print(f"step {step + 1} of {steps}: loss {recent:.4f}", flush=True)
            recent = 0
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def all_targets(data: Path, work: Path) -> list[Target]:
    """Each photo's scene comes from models that have not seen it."""
    rng, targets = np.random.default_rng(0), []
    models = [read_model(fold_model(work, fold)) for fold in range(FOLDS)]
    for split in "train", "val":
        for i, example in enumerate(examples(data, split)):
            for rgb, masks in views(example, rng):
                targets += targets_of(rgb, masks, models[i % FOLDS], 1)
    return targets + [each for _ in range(_DRAWINGS) for each in drawn_targets(models[0], rng)]


def main() -> None:
    parser = command_line("cutout", __doc__)
    parser.add_argument("--work", type=Path, default=Path("build"), help="as for training.regions")
    arguments = parser.parse_args()
    save_model(arguments.out, fit(all_targets(arguments.data, arguments.work), _STEPS))


if __name__ == "__main__":
    main()
