"""Fitting the network of `segmentd/core/learned/network.py` with PyTorch, from random weights."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from segmentd.core.learned.network import BOUNDARY, WIDTHS, network_input
from segmentd.core.pixels.lab import lab_planes
from training.bsds import Example
from training.muon import Muon
from training.objects import thing_share

_CROP, _BATCH, _TRUTHS = 192, 6, 4
_PAIR_REACHES = 1, 2, 4, 7, 12, 20, 30  # In steps of four pixels.


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({"last": _layer(WIDTHS[0], WIDTHS[0])})
        for level, (before, width) in enumerate(zip((12, *WIDTHS), WIDTHS, strict=False)):
            self.layers[f"down{level}"] = _layer(before, width, 2 if level else 1)
            self.layers[f"mix{level}"] = _layer(width, width)
            if level:
                self.layers[f"up{level - 1}"] = _layer(width, before)
        self.head = nn.Conv2d(WIDTHS[0], 16, 1)

    @classmethod
    @torch.no_grad()
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Network":
        """The reverse of `arrays`. Its normalisations stay frozen, as mere gains and biases."""
        network = cls()
        owners = {name: layer[:2] for name, layer in network.layers.items()}
        for name, (conv, biased) in (owners | {"head": (network.head, network.head)}).items():
            kernel = torch.from_numpy(arrays[f"{name}_kernel"])
            conv.weight.copy_(kernel.unflatten(1, (len(kernel), -1)).permute(3, 2, 0, 1))
            biased.bias.copy_(torch.from_numpy(arrays[f"{name}_bias"]))
        return network.to(memory_format=torch.channels_last).eval()

    def forward(self, planes: Tensor) -> Tensor:
        skips = []
        for level in range(len(WIDTHS)):
            planes = self.layers[f"down{level}"](planes)
            skips.append(planes := planes + self.layers[f"mix{level}"](planes))
        for level in reversed(range(len(WIDTHS) - 1)):
            low = self.layers[f"up{level}"](planes)
            planes = functional.interpolate(low, scale_factor=2, mode="bilinear") + skips[level]
        return self.head(self.layers["last"](planes))

    def arrays(self) -> dict[str, np.ndarray]:
        """With each batch normalisation folded into its convolution."""
        self.eval()
        fused = {k: nn.utils.fuse_conv_bn_eval(*layer[:2]) for k, layer in self.layers.items()}
        arrays = {}
        for name, conv in (fused | {"head": self.head}).items():
            arrays[f"{name}_kernel"] = conv.weight.permute(2, 3, 1, 0).flatten(1, 2)
            arrays[f"{name}_bias"] = conv.bias
        return {name: array.detach().contiguous().numpy() for name, array in arrays.items()}


def _layer(before: int, after: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(before, after, 3, stride, 1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def _crop(example: Example, things: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """A turned, scaled and recoloured piece: the input, some truths, and the maps to learn."""
    scale = np.exp(rng.uniform(-0.6, 0.25))
    angle = rng.normal(0, 12) if rng.random() < 0.8 else rng.uniform(0, 360)
    size = np.array(things.shape[1::-1])
    margin = np.minimum(0.4 * _CROP / scale, size / 2)
    centre = rng.uniform(margin, size - margin)
    warp = cv2.getRotationMatrix2D(centre, angle, scale)
    warp[:, 2] += _CROP / 2 - centre
    if rng.random() < 0.5:
        warp[0] = (0, 0, _CROP - 1) - warp[0]

    def warped(image: Any, flags: int = cv2.INTER_LINEAR) -> Any:
        return cv2.warpAffine(image, warp, (_CROP, _CROP), None, flags, cv2.BORDER_REFLECT)

    rgb = example.rgb if scale > 0.8 else cv2.GaussianBlur(example.rgb, (3, 3), 0.35 / scale)
    tones = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, 3))
    tones = (tones * rng.uniform(190, 280)).clip(0, 255).astype(np.uint8)
    sharpness = cv2.INTER_CUBIC if rng.random() < 0.6 else cv2.INTER_LINEAR
    light, a, b = lab_planes(cv2.LUT(warped(rgb, sharpness), tones[:, None].copy()))
    hue = rng.normal(0, 0.3) if rng.random() < 0.75 else rng.uniform(0, 2 * np.pi)
    chroma = (a + 1j * b) * complex(np.exp(1j * hue + rng.normal(0, 0.3)) * (rng.random() > 0.05))
    lab = np.dstack([light, chroma.real, chroma.imag])
    order = np.resize(rng.permutation(len(example.truths)), _TRUTHS)
    truths = cv2.merge([example.truths[i].astype(np.uint8) for i in order])
    truths = warped(truths, cv2.INTER_NEAREST)
    # A half-size pixel is on a boundary if the 4x4 pixels around it hold two labels.
    mixed = cv2.morphologyEx(truths, cv2.MORPH_GRADIENT, np.ones((4, 4)), anchor=(1, 1))
    shares = (mixed[::2, ::2] > 0).mean(2, np.float32), warped(things)[::2, ::2]
    return [network_input(lab), truths[::4, ::4], np.dstack(shares)]


def _loss(
    outputs: Tensor, labels: Tensor, shares: Tensor, weights: Sequence[float],
    rng: np.random.Generator,
) -> Tensor:  # fmt: skip
    entropy = functional.binary_cross_entropy_with_logits
    loss = 3 * entropy(outputs[:, BOUNDARY], shares[:, BOUNDARY])
    for channel, weight in enumerate(weights, BOUNDARY + 1):
        loss += weight * entropy(outputs[:, channel], shares[:, channel])
    points = outputs[:, shares.shape[1] :, ::2, ::2].contiguous()
    side = points.shape[-1]
    for reach in _PAIR_REACHES:
        angle = rng.uniform(0, np.pi)
        offset = round(reach * np.sin(angle)), round(reach * np.cos(angle))
        here = (..., *(slice(max(-d, 0), side - max(d, 0)) for d in offset))
        there = (..., *(slice(max(d, 0), side - max(-d, 0)) for d in offset))
        together = (labels[here] == labels[there]).float().mean(1)
        distance = ((points[here] - points[there]).square().sum(1) + 1e-4).sqrt()
        loss += entropy(4 - distance, together) / len(_PAIR_REACHES)
    return loss


def fit(
    photos: list[Example], steps: int, seed: int, start: Network | None = None,
    maps: Callable[[Example], np.ndarray] = thing_share, weights: Sequence[float] = (0.15,),
) -> Network:  # fmt: skip
    """The outputs are boundaries, then `maps` (at most four, with `weights`), then an embedding."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rng, things = np.random.default_rng(seed), [maps(photo) for photo in photos]
    network = (start or Network()).to(memory_format=torch.channels_last).train()
    matrices = [layer[0].weight for layer in network.layers.values()]
    optimizer = Muon(matrices, network.parameters(), 0.03, 0.015)
    recent = 0.0
    for step in range(steps):
        crops = [_crop(photos[i], things[i], rng) for i in rng.integers(len(photos), size=_BATCH)]
        planes, *targets = (
            torch.from_numpy(np.stack(p)).permute(0, 3, 1, 2) for p in zip(*crops, strict=True)
        )
        (loss := _loss(network(planes), *targets, weights, rng)).backward()
        optimizer.step(step, steps)
        recent += loss.item() / 200
        if step % 200 == 199:
            print(f"step {step + 1} of {steps}: loss {recent:.4f}", flush=True)
            recent = 0
    return network
