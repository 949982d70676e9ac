"""What a segmentation method consists of, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from segmentd.core.arrays import Bytes3, Labels
from segmentd.core.marks import Prompting
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture


@dataclass
class Segmentation:
    labels: Labels
    count: int  # Labels lie below this. Only labels that the client chose can leave gaps.
    connected: bool = False  # Each label is one piece, and must stay so.
    has_object: bool = False  # Label 1 means something: a road, an object, or a client's mark.
    soft: Bytes3 | None = None  # Maps of 0..255, at any size: one for each label, or of boundaries.
    soft_labels: list[int] = field(default_factory=list)  # Whose maps they are, if labels'.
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
    prompting: Prompting | None = None
