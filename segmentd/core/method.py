"""What a segmentation method consists of, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from segmentd.core.arrays import Bytes3, Labels
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture


@dataclass
class Segmentation:
    labels: Labels
    count: int  # Labels lie below this. Only labels that the client chose can leave gaps.
    connected: bool = False  # Each label is one piece, and must stay so.
    has_object: bool = False  # Label 1 means something: a road, an object, or a client's mark.
    soft: Bytes3 | None = None  # One map of 0..255 for each label, or a single one.
    chosen: dict[str, Any] = field(default_factory=dict)  # Parameters that were left automatic.
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    gaps: int = 0

    @property
    def segments(self) -> int:
        return self.count - self.gaps


P = TypeVar("P", bound=MethodParams)


@dataclass(frozen=True)
class Method(Generic[P]):
    """`run` numbers the visible pixels' segments from 0, or as the groups of the marks."""

    name: str
    summary: str
    params: type[P]
    run: Callable[[Picture, P], Segmentation]
    seconds: Callable[[P, int], float]  # Expected on one core, given the working pixel count.
    takes_marks: bool = False
