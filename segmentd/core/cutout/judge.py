"""The network that judges each superpixel. It runs on NumPy's arrays, and in training on PyTorch's.

Each round, a superpixel sends a short message, and hears its average over each of the scene's
views: like neighbours, the regions around it, whatever shares its colours, and so on.
"""

from collections.abc import Callable, Mapping
from typing import Any

ROUNDS, WIDTH, MESSAGE = 4, 32, 8


def logits(features: Any, blend: Callable[[Any], Any], weights: Mapping[str, Any]) -> Any:
    def layer(name: str, values: Any) -> Any:
        return values @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]

    state = layer("second", layer("first", features).clip(min=0))
    for number in range(ROUNDS):
        heard = blend(layer(f"say{number}", state).clip(min=-1, max=1)).reshape(len(state), -1)
        thought = layer(f"hear{number}", heard) + layer(f"keep{number}", state)
        state = state + layer(f"learn{number}", thought.clip(min=0))
    return layer("verdict", state)[:, 0]
