"""Agglomerative clustering of the pixels' features."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from segmentd.core.clusters import choose_k
from segmentd.core.maps.merge_tree import Linkage, MergeTree
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import (
    BALANCE_HELP,
    COLOR_SPACE_HELP,
    ClusterParams,
    ColorSpace,
    MethodParams,
    count_or_auto,
)
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import balance_weights, count_axes, describe
from segmentd.core.superpixels.atoms import BINS, FEW_PIXELS, Atoms


class HierarchicalParams(ClusterParams, MethodParams, frozen=True):
    k: Annotated[Annotated[int, Field(ge=1, le=BINS)] | Literal["auto"], count_or_auto(BINS)] = (
        Field(8, description="Number of segments, or `auto`.")
    )
    linkage: Linkage = Field(
        "ward",
        description="Which two groups merge next: those that add the least variance (`ward`), "
        "whose means are nearest (`centroid`), or whose members are on average (`average`).",
    )
    neighbors_only: bool = Field(
        True, description="Merge only groups that touch. Otherwise like pixels merge anywhere."
    )
    n_segments: int = Field(
        1200, ge=BINS, le=20_000, description="Number of superpixels that merging starts from."
    )
    color_space: ColorSpace = Field("lab", description=COLOR_SPACE_HELP)
    balance: bool = Field(True, description=BALANCE_HELP)

    def idle(self) -> dict[str, str]:
        return super().idle() | ({} if self.neighbors_only else {"n_segments": "neighbors_only"})


def _run(picture: Picture, params: HierarchicalParams) -> Segmentation:
    features = describe(picture, params)
    k, details = choose_k.resolve(params.k, features.points, params)
    if params.neighbors_only:
        atoms = Atoms.superpixels(features.points, picture, params.n_segments)
    else:
        atoms = Atoms.bins(features.points, np.random.default_rng(params.random_seed))
    means = atoms.means * (
        balance_weights(features.names, atoms.spreads()) if params.balance else 1
    )
    if params.neighbors_only:
        tree = MergeTree.grow(means, atoms.sizes, *atoms.borders(picture), params.linkage)
    elif len(means) == features.points.count:
        tree = MergeTree.of_points(means, params.linkage)
    else:
        tree = MergeTree.grow(means, atoms.sizes, *atoms.all_pairs(), params.linkage)
    labels, count = atoms.label(tree.cut(groups=k), picture)
    details["leaves"] = tree.leaves
    result = Segmentation(labels, count, connected=params.neighbors_only, details=details)
    choose_k.report(result, params.k, k)
    return result


def _seconds(params: HierarchicalParams, pixels: int) -> float:
    axes = count_axes(params.features)
    choosing = choose_k.seconds(params) if params.k == "auto" else 0
    if params.neighbors_only:
        return (
            choosing + pixels * (25e-9 + 3e-9 * axes) + 5e-9 * min(params.n_segments, pixels) ** 2
        )
    return choosing + (3e-8 * pixels**2 if pixels <= FEW_PIXELS else 0.05 + pixels * axes * 30e-9)


METHOD = Method(
    "hierarchical",
    "Merges the most alike groups of pixels until k are left.",
    HierarchicalParams,
    _run,
    _seconds,
)
