"""The optimiser of both networks."""

from collections.abc import Iterable

import torch
from torch import Tensor

_WARM_UP_STEPS, _MOMENTUM, _DECAY = 50, 0.9, 0.05


class Muon:
    """Orthogonalised momentum (Jordan et al. 2024) for `matrices`, and Adam for the other weights.

    It needs far fewer steps than Adam alone. PyTorch's own works in bfloat16, slowly on most CPUs.
    """

    def __init__(
        self, matrices: list[Tensor], everything: Iterable[Tensor], rate: float, adam_rate: float
    ) -> None:
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self._adam = torch.optim.Adam([each for each in everything if each not in self._momenta])
        self._rate, self._adam_rate = rate, adam_rate

    @torch.no_grad()
    def step(self, step: int, steps: int) -> None:
        """Use the gradients up, at a pace that falls to nothing by the last of `steps`."""
        pace = min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        self._adam.param_groups[0]["lr"], rate = self._adam_rate * pace, self._rate * pace
        self._adam.step()
        self._adam.zero_grad()
        for weight, momentum in self._momenta.items():
            momentum.mul_(_MOMENTUM).add_(weight.grad)
            direction = weight.grad.add(momentum, alpha=_MOMENTUM).flatten(1)
            values, vectors = torch.linalg.eigh(direction @ direction.T)
            scales = (values.clamp(0) + 1e-4 * values[-1] + 1e-30).rsqrt()
            change = (vectors * scales) @ vectors.T @ direction
            weight.mul_(1 - _DECAY * rate).sub_(change.view(weight.shape), alpha=rate)
            weight.grad = None
