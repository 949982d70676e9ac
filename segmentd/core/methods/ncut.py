"""Normalised cuts."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from segmentd.core.clusters import choose_k
from segmentd.core.cuts import normalized
from segmentd.core.cuts.affinity import MAX_PARTS, Affinity, AffinityParams, graph_seconds
from segmentd.core.cuts.graph import split
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import SEED_HELP, count_or_auto
from segmentd.core.picture import Picture
from segmentd.core.superpixels.atoms import count_superpixels

_MOST_AUTOMATIC = 32


class NcutParams(AffinityParams, frozen=True):
    k: Annotated[
        Annotated[int, Field(ge=1, le=MAX_PARTS)] | Literal["auto"], count_or_auto(MAX_PARTS)
    ] = Field("auto", description="Number of segments, or `auto` to cut up to `max_cost`.")
    partition: Literal["recursive", "k_way"] = Field(
        "recursive", description="Cut in two again and again, or cluster k eigenvectors at once."
    )
    max_cost: float = Field(
        0.007, gt=0, le=2, description="The dearest normalised cut to make. Higher gives more."
    )
    random_seed: int = Field(0, ge=0, lt=2**32, description=SEED_HELP)

    def idle(self) -> dict[str, str]:
        idle = super().idle() | ({} if self.k == "auto" else {"max_cost": "k=auto"})
        return idle | ({} if self.partition == "k_way" else {"random_seed": "partition=k_way"})


def _run(picture: Picture, params: NcutParams) -> Segmentation:
    affinity = Affinity.of(picture, params)
    graph, recursive = affinity.graph, params.partition == "recursive"
    most, limit = (_MOST_AUTOMATIC, params.max_cost) if params.k == "auto" else (params.k, np.inf)
    if recursive:
        groups, costs = split(graph, normalized.two_way, most, limit)
    else:  # An eigenvalue is the relaxed cost of one more cut.
        values, vectors = normalized.eigenvectors(graph, min(most, len(graph)))
        rng = np.random.default_rng(params.random_seed)
        groups = normalized.k_way(vectors[:, values <= limit], rng)
        costs = normalized.shares_cut(graph, groups).tolist()
    result = affinity.result(picture, groups, costs, connected=recursive)
    choose_k.report(result, params.k, result.count if params.k == "auto" else params.k)
    return result


def _seconds(params: NcutParams, pixels: int) -> float:
    k = _MOST_AUTOMATIC if params.k == "auto" else params.k
    nodes = count_superpixels(pixels, params.n_segments)
    return graph_seconds(params, pixels) + 1e-3 * k + nodes * (3e-5 + 1e-6 * k + 2e-8 * k * k)


METHOD = Method(
    "ncut",
    "Cuts the image into a few large parts, where they are least alike for their size.",
    NcutParams,
    _run,
    _seconds,
)
