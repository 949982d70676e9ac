"""The graph that `ncut` and `min_cut` work on: neighbours, weighted by how alike they are."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from segmentd.core.arrays import Ints1
from segmentd.core.cuts.graph import Graph
from segmentd.core.method import Segmentation
from segmentd.core.params import (
    BALANCE_HELP,
    COLOR_SPACE_HELP,
    SIGMA_HELP,
    ColorSpace,
    MethodParams,
    MixParams,
    optional,
)
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import balance_weights, count_axes, describe
from segmentd.core.superpixels.atoms import Atoms

MAX_PARTS = 256
_FLOOR = 1e-6  # Without it, weights underflow and the graph falls apart.
_SIGMA_SHARE = 0.45  # Of the mean distance between neighbours; chosen on BSDS500's training split.


class AffinityParams(MixParams, MethodParams, frozen=True):
    sigma: float | None = optional(SIGMA_HELP, ge=1e-3, le=1e4)
    n_segments: int = Field(
        600, ge=16, le=20_000, description="Number of superpixels that are the graph's nodes."
    )
    color_space: ColorSpace = Field("lab", description=COLOR_SPACE_HELP)
    balance: bool = Field(True, description=BALANCE_HELP)


@dataclass(frozen=True)
class Affinity:
    graph: Graph
    atoms: Atoms
    node_of_atom: Ints1  # Identical neighbours share a node, so that no cut parts them.
    sigma: float

    @classmethod
    def of(cls, picture: Picture, params: AffinityParams) -> "Affinity":
        features = describe(picture, params)
        atoms = Atoms.superpixels(features.points, picture, params.n_segments)
        if params.balance:
            weights = balance_weights(features.names, atoms.spreads())
            atoms = replace(atoms, means=atoms.means * weights)
        edges, lengths = atoms.borders(picture)
        squares = (atoms.means[edges[:, 0]] - atoms.means[edges[:, 1]]) ** 2
        distances = np.sqrt(squares.sum(1))
        typical = float(distances @ lengths / max(lengths.sum(), 1))
        sigma = params.sigma or float(f"{max(_SIGMA_SHARE * typical, 1e-3):.3g}")
        weights = lengths * np.maximum(np.exp(-0.5 * (distances / sigma) ** 2), _FLOOR)
        graph = Graph.of(len(atoms.sizes), edges, weights)
        looks = ~np.isin(features.names, ("x", "y")) | (params.features == "position")
        nodes = graph.components(squares[:, looks].sum(1) < 1e-12)
        return cls(graph.contracted(nodes), atoms, nodes, sigma)

    def result(
        self, picture: Picture, groups: Ints1, costs: list[float], connected: bool
    ) -> Segmentation:
        labels, count = self.atoms.label(groups[self.node_of_atom], picture)
        details = {"cut_costs": [float(f"{cost:.6g}") for cost in costs], "nodes": len(self.graph)}
        return Segmentation(labels, count, connected, chosen={"sigma": self.sigma}, details=details)


def graph_seconds(params: AffinityParams, pixels: int) -> float:
    return pixels * (25e-9 + 3e-9 * count_axes(params.features))
