"""What the strokes in a seeds file mean."""

from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Labels
from segmentd.core.errors import InputError
from segmentd.core.maps.tables import look_up
from segmentd.core.marks import MAX_LABELS
from segmentd.core.reading.regions import Regions
from segmentd.core.requests import MAX_LABEL


@dataclass(frozen=True)
class Seeds:
    strokes: Labels  # 0 is unmarked.
    legend: dict[str, int]  # The label that each colour became, if the strokes were coloured.


def as_seeds(regions: Regions, object_color: str | None) -> Seeds:
    """Numbers stay as they are. Colours are numbered from 1, starting with `object_color`."""
    count = len(regions.values)
    if count > MAX_LABELS + 1:
        raise InputError(f"seeds: it holds {count} values. Draw the strokes on a blank layer.")
    if not regions.color_coded and object_color is None:
        if regions.values[0] < 0 or regions.values[-1] > MAX_LABEL:
            raise InputError(f"seeds: its labels must lie between 0 and {MAX_LABEL}.")
        return Seeds(look_up(regions.values, regions.labels), {})
    if (paper := regions.paper) is None:
        raise InputError(
            "seeds: no pixel is unmarked. Draw on a transparent, black or white layer."
        )
    painted = [label for label in range(count) if label != paper]
    if object_color is not None:
        if (chosen := regions.find(object_color)) not in painted:
            raise InputError(f"object_color: seeds has no stroke of the colour {object_color}.")
        painted.sort(key=lambda label: label != chosen)
    numbers = np.zeros(count, np.int32)
    numbers[painted] = np.arange(1, len(painted) + 1)
    legend = {regions.color_name(label): int(numbers[label]) for label in painted}
    return Seeds(look_up(numbers, regions.labels), legend)
