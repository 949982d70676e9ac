"""The global minimum cut. Wu and Leahy (1993) segment by repeating it."""

from pydantic import Field

from segmentd.core.clusters import choose_k
from segmentd.core.cuts.affinity import MAX_PARTS, Affinity, AffinityParams, graph_seconds
from segmentd.core.cuts.graph import split
from segmentd.core.cuts.minimum import minimum_cut
from segmentd.core.method import Method, Segmentation
from segmentd.core.picture import Picture
from segmentd.core.superpixels.atoms import count_superpixels


class MinCutParams(AffinityParams, frozen=True):
    k: int = Field(2, ge=1, le=MAX_PARTS, description="Number of segments: one more than cuts.")


def _run(picture: Picture, params: MinCutParams) -> Segmentation:
    affinity = Affinity.of(picture, params)
    groups, costs = split(affinity.graph, minimum_cut, params.k)
    result = affinity.result(picture, groups, costs, connected=True)
    choose_k.report(result, params.k, params.k)
    return result


def _seconds(params: MinCutParams, pixels: int) -> float:
    nodes = count_superpixels(pixels, params.n_segments)
    return graph_seconds(params, pixels) + 5e-6 * nodes * params.k


METHOD = Method(
    "min_cut",
    "Makes the cheapest cut there is, which mostly cuts off a speck. For whole parts, use ncut.",
    MinCutParams,
    _run,
    _seconds,
)
