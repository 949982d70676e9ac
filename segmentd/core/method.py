"""What a segmentation method consists of, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from segmentd.core.arrays import Bytes3, Labels
from segmentd.core.picture import Picture


class Params(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The one place where a method's parameters, bounds, defaults and help stand."""


@dataclass
class Segmentation:
    labels: Labels
    count: int
    soft: Bytes3 | None = None  # One map of 0..255 for each label, or a single one.
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Method(Generic[P]):
    """`run` numbers the visible pixels' segments from 0; the pipeline labels the hidden ones."""

    name: str
    summary: str
    params: type[P]
    run: Callable[[Picture, P], Segmentation]
    seconds: Callable[[P, int], float]  # Expected on one core, given the pixel count.
    names_object: bool = False  # Label 1 is a road or an object, not just one segment of many.
