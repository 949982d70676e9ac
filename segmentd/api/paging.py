"""Lists, a page at a time. A cursor stays valid while records come and go."""

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from pydantic import Field

from segmentd.core.params import Params

T = TypeVar("T")


class PageQuery(Params, frozen=True):
    limit: int = Field(50, ge=1, le=500, description="The most to return.")
    cursor: str | None = Field(
        None, pattern=r"^-?[0-9]{1,16}$", description="`next_cursor` of the page before."
    )


def page(entries: Iterator[tuple[str, T]], limit: int) -> tuple[list[T], str | None]:
    """The first entries, and the cursor for the rest if there are any."""
    found = list(islice(entries, limit + 1))
    return [each for _, each in found[:limit]], found[limit - 1][0] if found[limit:] else None
