"""The small parts of a request that job records hold. This module loads no array library."""

from pydantic import BaseModel, Field

MAX_LABEL = 65_535
Box = tuple[float, float, float, float]  # x0, y0, x1, y1, with x1 and y1 just outside.


class OutputRequest(BaseModel, frozen=True):
    name: str = "labels.png"
    segments: tuple[int, ...] | None = None
    label: int | None = None


class Point(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    x: float
    y: float
    label: int = Field(ge=0, le=MAX_LABEL)
