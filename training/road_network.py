"""Retraining the boundary network of `regions` to see roads."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch.nn import functional

from segmentd.core.learned.files import load_model
from segmentd.core.learned.network import THING, network_input
from segmentd.core.road.glance import SHAPE, squeezed
from training.muon import Muon
from training.network import Network
from training.road_frames import IGNORED, ROAD, Frame

_STEPS, _BATCH = 1000, 4
Sample = tuple[np.ndarray, np.ndarray]


def sample(frame: Frame) -> Sample:
    """The network's input; and each output pixel's share of road, and of labelled pixels."""
    shares = np.dstack([frame.truth == ROAD, frame.truth != IGNORED]).astype(np.float32)
    shares = cv2.resize(shares, (SHAPE[1] // 2, SHAPE[0] // 2), interpolation=cv2.INTER_AREA)
    return network_input(squeezed(frame.rgb)).astype(np.float16), shares.astype(np.float16)


def fit(samples: Sequence[Sample], seed: int) -> dict[str, np.ndarray]:
    torch.set_flush_denormal(True)
    rng, network = np.random.default_rng(seed), Network.of(load_model("regions"))
    matrices = [layer[0].weight for layer in network.layers.values()]
    optimizer = Muon(matrices, network.parameters(), 0.012, 0.004)
    for step in range(_STEPS):
        batch = [samples[i] for i in rng.integers(len(samples), size=_BATCH)]
        planes, shares = (torch.from_numpy(np.stack(p)).float() for p in zip(*batch, strict=True))
        road, known = shares.unbind(3)
        logits = network(planes.permute(0, 3, 1, 2))[:, THING]
        targets = (road / (known + 1e-6)).clip(0, 1)
        functional.binary_cross_entropy_with_logits(logits, targets, known).backward()
        optimizer.step(step, _STEPS)
    return network.arrays()
