"""The lanes' names, apart from the settings, which are slow to import for `segmentd run`."""

from typing import Literal

Lane = Literal["interactive", "bulk"]
LANES: tuple[Lane, ...] = ("interactive", "bulk")
