"""Each pixel takes the label whose marks a random walk from it most likely reaches first."""

from pydantic import Field

from segmentd.core.method import Method, Segmentation
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture
from segmentd.core.seeding import seeds_of
from segmentd.core.symmetry.guidance import guide
from segmentd.core.walker.walk import color_weights, neighbors, walk


class RandomWalkerParams(MethodParams, frozen=True):
    working_pixels = 500_000
    pixel_ceiling = 16_000_000

    symmetry: bool = Field(
        True, description="Spread marks over their symmetric regions, and refit the weights there."
    )
    edge_scale: float = Field(
        22,
        ge=0.1,
        le=10**5,
        description="A step of d in CIELAB weighs exp(-d² / this). Lower stops at fainter edges.",
    )
    weight_floor: float = Field(
        1e-6, ge=1e-9, le=1, description="Added to each weight, so that no edge is a wall."
    )
    tolerance: float = Field(
        1e-3, ge=1e-7, le=0.01, description="The error that the solver may leave in a probability."
    )


def _run(picture: Picture, params: RandomWalkerParams) -> Segmentation:
    assert picture.marks
    count, seeds = len(picture.marks.ids), seeds_of(picture, picture.marks)
    weights = color_weights(picture.rgb, params.edge_scale, params.weight_floor)
    details = {"symmetry": guide(picture, seeds, weights)} if params.symmetry else {}
    if picture.hidden is not None:
        for plane, beyond in zip(weights, neighbors(picture.hidden), strict=True):
            plane[picture.hidden | beyond] = params.weight_floor
    found = walk(weights, seeds, count, params.tolerance)
    details["solver"] = {"rounds": found.rounds, "error": found.error}
    return Segmentation(found.groups, count, soft=found.chances, details=details)


def _seconds(params: RandomWalkerParams, pixels: int) -> float:
    return 0.6e-6 * pixels + 0.12 * params.symmetry


METHOD = Method(
    "random_walker",
    "Spreads any number of marked labels up to the image's edges, with a probability for each.",
    RandomWalkerParams,
    _run,
    _seconds,
    prompting="labels",
)
