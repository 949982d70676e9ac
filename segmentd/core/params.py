"""Parameters that several methods share. Their bounds, defaults and help stand here alone."""

import inspect
import math
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

ColorSpace = Literal["rgb", "lab", "luv", "hsv", "ycbcr"]
Smoothing = Literal["none", "gaussian", "median", "l0"]

SMOOTHING_HELP = "A filter to apply first. `l0` flattens texture and keeps edges sharp."

_PARTS = "color", "intensity", "position", "gradient", "texture"
_MIXES = product(("", "texture"), ("", "gradient"), ("color", "intensity", ""), ("", "position"))
_FEATURE_SETS = tuple(
    "_".join(sorted(filter(None, mix), key=_PARTS.index)) for mix in _MIXES if any(mix)
)


def _in_standard_order(name: Any) -> Any:
    parts = name.replace(",", "_").replace(" ", "").split("_") if isinstance(name, str) else name
    known = isinstance(parts, list) and all(part in _PARTS for part in parts)
    return "_".join(sorted(parts, key=_PARTS.index)) if known else name


if TYPE_CHECKING:
    FeatureSet = str
else:
    FeatureSet = Annotated[Literal[_FEATURE_SETS], BeforeValidator(_in_standard_order)]


def optional(description: str, default: Any = None, **bounds: Any) -> Any:
    """Without the empty example, Swagger UI would send "string" or 0 for a field left alone."""
    return Field(default, description=description, examples=[""], **bounds)


def count_or_auto(most: int) -> WrapValidator:
    """One message for the union, where pydantic would give one for each side."""

    def validate(value: Any, handler: Any) -> Any:
        with suppress(ValidationError):
            if not isinstance(value, bool):
                return handler(value)
        raise ValueError(f'it must be a whole number from 1 to {most}, or "auto"')

    return WrapValidator(validate)


def _own_fields_first(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Forms follow the schema's order, in which pydantic puts inherited fields first."""
    names = (name for base in model.__mro__ for name in inspect.get_annotations(base))
    fields = schema.get("properties", {})
    schema["properties"] = {name: fields[name] for name in names if name in fields}


class Params(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, json_schema_extra=_own_fields_first
):
    def idle(self) -> dict[str, str]:
        """The parameters that have no effect as the others stand, each with what it needs."""
        return {}

    def warnings(self) -> list[str]:
        fields = type(self).__pydantic_fields__
        return [
            f"{name}: it has no effect without {need}."
            for name, need in self.idle().items()
            if getattr(self, name) != fields[name].default
        ]


class PrepareParams(Params, frozen=True):
    working_pixels: ClassVar[float] = math.inf  # More are reduced, unless `max_side` is set.
    pixel_ceiling: ClassVar[float] = math.inf  # Not even `max_side` lifts this, to bound memory.

    scale: float = Field(1, gt=0, le=1, description="Work at this share of the image's size.")
    max_side: int | None = optional(
        "Work at no more than this many pixels a side. If left out, a costly method picks a size.",
        ge=1,
        le=10**6,
    )
    smoothing: Smoothing = Field("none", description=SMOOTHING_HELP)
    smoothing_radius: int = Field(
        2, ge=1, le=50, description="Gaussian's sigma or median's half-width, in working pixels."
    )
    l0_lambda: float = Field(0.02, ge=1e-6, le=10, description="Higher leaves fewer edges.")
    l0_kappa: float = Field(2, ge=1.05, le=100, description="Lower is slower, and sharper.")

    def most_pixels(self) -> float:
        return self.working_pixels

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.smoothing != "l0":
            idle |= dict.fromkeys(("l0_lambda", "l0_kappa"), "smoothing=l0")
        if self.smoothing in ("none", "l0"):
            idle["smoothing_radius"] = "smoothing=gaussian or median"
        return idle


class MethodParams(PrepareParams, frozen=True):
    """What the pipeline does before and after any method."""

    opening: int = Field(
        0, ge=0, le=50, description="Radius: remove thinner parts of a segment inside a larger one."
    )
    closing: int = Field(
        0,
        ge=0,
        le=50,
        description="Radius: fill a segment's narrower gaps where a larger one shows.",
    )
    min_region: int = Field(
        0, ge=0, le=10**9, description="Pieces of fewer pixels join a neighbour of like colour."
    )
    connected: bool = Field(False, description="Give each connected piece a label of its own.")


FEATURES_HELP = "What makes pixels alike: a mix of color or intensity, position, gradient, texture."
BALANCE_HELP = "Even out the axes of a colour space other than `rgb`, and count lightness half."
SEED_HELP = "The same seed gives the same labels."
COMPACTNESS_HELP = "Higher gives squarer superpixels; lower follows colour."
SIGMA_HELP = "Neighbours at distance d weigh exp(-d² / 2 sigma²). From the typical d if left out."
COLOR_SPACE_HELP = "Where colours are compared. In `hsv`, hue is an angle."


class FeatureParams(Params, frozen=True):
    features: FeatureSet = Field("color", description=FEATURES_HELP)
    color_space: ColorSpace = Field("rgb", description=COLOR_SPACE_HELP)

    def idle(self) -> dict[str, str]:
        colorless = {} if "color" in self.features else {"color_space": "color in features"}
        return super().idle() | colorless


class MixParams(FeatureParams, frozen=True):
    position_weight: float = Field(
        1, ge=0, le=100, description="How much position counts beside the other features."
    )

    def idle(self) -> dict[str, str]:
        placed = "position" in self.features
        return super().idle() | ({} if placed else {"position_weight": "position in features"})


class ClusterParams(MixParams, frozen=True):
    k_criterion: Literal["elbow", "silhouette", "gap"] = Field(
        "elbow", description="How `k=auto` chooses."
    )
    k_min: int = Field(2, ge=1, le=32, description="The least that `k=auto` tries.")
    k_max: int = Field(12, ge=1, le=32, description="The most that `k=auto` tries.")
    random_seed: int = Field(0, ge=0, lt=2**32, description=SEED_HELP)

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.k_min > self.k_max:
            raise ValueError(f"k_min is {self.k_min}, above k_max, which is {self.k_max}")
        return self

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if getattr(self, "k", "auto") != "auto":
            idle |= dict.fromkeys(("k_criterion", "k_min", "k_max"), "k=auto")
        return idle
