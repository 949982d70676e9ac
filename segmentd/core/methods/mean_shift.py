"""Mean shift: each part of the image climbs to a mode, and a segment is the basin of like modes."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from segmentd.core.clusters.modes import climb
from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import (
    BALANCE_HELP,
    COLOR_SPACE_HELP,
    FEATURES_HELP,
    ColorSpace,
    FeatureParams,
    FeatureSet,
    MethodParams,
    optional,
)
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import balance_weights, count_axes, measure
from segmentd.core.superpixels.atoms import BINS, Atoms

# Chosen on the training split of BSDS500.
_SPATIAL_SHARE = 0.1  # Of the side of a square as large as the image.
_JOINT_BANDWIDTH, _COLOR_BANDWIDTH, _SPREAD_POWER = 1.47, 0.85, 0.7
_SMALL_BASIN, _SMALL_MODE = 0.02, 0.01  # Shares of the image, below which merging is easier.
_MIN_ATOMS, _MAX_ATOMS, _ATOMS_PER_RADIUS = 2000, 20_000, 2


class MeanShiftParams(FeatureParams, MethodParams, frozen=True):
    bandwidth: float | None = optional(
        "The window's radius in colour; larger gives fewer segments. Estimated if left out.",
        ge=0.1,
        le=1000,
    )
    spatial_bandwidth: float | None = optional(
        "The window's radius in pixels of the image. A tenth of its side if left out.", ge=1, le=1e6
    )
    features: FeatureSet = Field("color_position", description=FEATURES_HELP)
    color_space: ColorSpace = Field("luv", description=COLOR_SPACE_HELP)
    balance: bool | None = optional(f"{BALANCE_HELP} If left out, on when `bandwidth` is too.")

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if self.features == "position":
            raise ValueError("features: position alone has no modes. Use color_position")
        return self

    def idle(self) -> dict[str, str]:
        joint = "position" in self.features
        return super().idle() | ({} if joint else {"spatial_bandwidth": "position in features"})


def _run(picture: Picture, params: MeanShiftParams) -> Segmentation:
    features = measure(picture, params.features, params.color_space)
    joint, (height, width) = "position" in params.features, picture.shape
    is_place, pixels = np.isin(features.names, ("x", "y")), features.points.count
    radius = params.spatial_bandwidth or _default_radius(picture)
    if joint:
        count = _count_atoms(height * width, radius * picture.scale)
        atoms = Atoms.superpixels(features.points, picture, count)
        places = atoms.means[:, is_place] * (width - 1, height - 1) / (radius * picture.scale)
    else:
        atoms = Atoms.bins(features.points, np.random.default_rng(0), exact_up_to=BINS)
        places = np.zeros((len(atoms.sizes), 2))
    balance = params.bandwidth is None if params.balance is None else params.balance
    weights = balance_weights(features.names, atoms.spreads()) if balance else 1
    colors = (atoms.means * weights)[:, ~is_place]
    spread = float(np.linalg.norm((atoms.spreads() * weights)[~is_place]))
    bandwidth = params.bandwidth or _estimate_bandwidth(spread, joint)

    modes = climb(places, colors / bandwidth, atoms.sizes)
    if joint:  # Neighbouring basins merge while their modes differ by less than one bandwidth.
        graph, small = (
            atoms.borders(picture),
            _SMALL_BASIN * (radius / _default_radius(picture)) ** 2,
        )
    else:
        graph, small = atoms.all_pairs(), _SMALL_MODE
    tree = MergeTree.grow(modes, atoms.sizes, *graph, "average", min(small, _SMALL_BASIN) * pixels)
    chosen = {
        "bandwidth": bandwidth,
        "spatial_bandwidth": radius if joint else None,
        "balance": balance,
    }
    result = Segmentation(*atoms.label(tree.cut(height=1), picture), connected=joint, chosen=chosen)
    if (
        joint
        and params.spatial_bandwidth
        and radius < (spacing := math.sqrt(pixels / len(modes)) / picture.scale)
    ):
        result.warnings.append(
            f"spatial_bandwidth: at this size the superpixels lie {spacing:.0f} pixels apart, so "
            "a smaller window holds only one. Raise it."
        )
    return result


def _default_radius(picture: Picture) -> float:
    return round(max(_SPATIAL_SHARE * math.sqrt(math.prod(picture.shape)) / picture.scale, 2), 1)


def _count_atoms(pixels: int, radius: float) -> int:
    return int(np.clip(pixels * (_ATOMS_PER_RADIUS / radius) ** 2, _MIN_ATOMS, _MAX_ATOMS))


def _estimate_bandwidth(spread: float, joint: bool) -> float:
    factor = _JOINT_BANDWIDTH if joint else _COLOR_BANDWIDTH
    return round(max(factor * math.pow(spread, _SPREAD_POWER), 1), 2)


def _seconds(params: MeanShiftParams, pixels: int) -> float:
    axes = count_axes(params.features)
    if "position" not in params.features:
        return 0.03 + pixels * axes * 30e-9
    return pixels * (25e-9 + 3e-9 * axes) + axes * (0.04 if params.spatial_bandwidth else 0.005)


METHOD = Method(
    "mean_shift",
    "Finds regions of like colour, without being told how many.",
    MeanShiftParams,
    _run,
    _seconds,
)
