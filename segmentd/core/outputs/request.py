"""A request for one output."""

from pydantic import BaseModel


class OutputRequest(BaseModel, frozen=True):
    name: str = "labels.png"
    segments: tuple[int, ...] | None = None
    label: int | None = None
