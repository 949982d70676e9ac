"""Whole regions, as a person would draw them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from segmentd.core.arrays import Bytes3
from segmentd.core.clusters import choose_k
from segmentd.core.learned.files import load_model
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import MethodParams, count_or_auto
from segmentd.core.picture import Picture
from segmentd.core.regions.cascade import WORKING_PIXELS
from segmentd.core.regions.hierarchy import Hierarchy

_MAX_K = 2000
USUAL_LEVEL = 0.42  # Chosen by cross-validation on the training split of BSDS500.


class RegionsParams(MethodParams, frozen=True):
    working_pixels = WORKING_PIXELS
    pixel_ceiling = 4_000_000

    detail: float = Field(0.5, ge=0, le=1, description="Higher gives more and smaller regions.")
    k: Annotated[
        Annotated[int, Field(ge=1, le=_MAX_K)] | Literal["auto"], count_or_auto(_MAX_K)
    ] = Field("auto", description="Number of regions, or `auto` to go by `detail`.")

    def idle(self) -> dict[str, str]:
        return super().idle() | ({} if self.k == "auto" else {"detail": "k=auto"})


def _run(picture: Picture, params: RegionsParams) -> Segmentation:
    hierarchy = Hierarchy.of(picture, load_model("regions"))
    if params.k == "auto":
        level = float(np.interp(params.detail, (0, 0.5, 1), (1, USUAL_LEVEL, 0)))
        groups = hierarchy.tree.cut(height=level)
    else:
        groups = hierarchy.tree.cut(groups=params.k)
    labels, count = hierarchy.graph.paint(groups)
    result = Segmentation(labels, count, connected=True, soft=_boundary_strengths(hierarchy))
    choose_k.report(result, params.k, count if params.k == "auto" else params.k)
    return result


def _boundary_strengths(hierarchy: Hierarchy) -> Bytes3:
    """Each boundary at the level up to which it lasts, on the pixels at both of its sides."""
    graph = hierarchy.graph
    strengths = (255 * hierarchy.tree.joining_heights(graph.edges)).round().astype(np.uint8)
    soft = np.zeros((1, *graph.labels.shape), np.uint8)
    for side in graph.crack_pixels():
        np.maximum.at(soft.ravel(), side, strengths[graph.crack_edges])
    return soft


METHOD = Method(
    "regions",
    "Finds whole objects and surfaces, as a person would draw them. Start here.",
    RegionsParams,
    _run,
    lambda _params, pixels: 0.03 + 0.8e-6 * pixels,
)
