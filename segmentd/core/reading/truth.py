"""What the regions of a truth mean: which to leave out, and which is the object."""

from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Bools1
from segmentd.core.errors import InputError
from segmentd.core.reading.regions import Regions


@dataclass(frozen=True)
class Truth:
    regions: Regions
    ignored: int | None  # A label of `regions`.
    is_object: Bools1 | None  # For each label, if binary.
    warnings: tuple[str, ...]


def as_truth(
    regions: Regions, name: str, ignore: int | str | None, object_color: str | None
) -> Truth:
    warnings, ignored = list(regions.warnings), None
    if ignore is not None and (ignored := regions.find(ignore)) is None:
        warnings.append(f"{name}: no pixel has the value {ignore}, so none is ignored.")
    if ignore is None and (middle := _trimap_middle(regions)):
        raise InputError(
            f"{name}: its values 0, {middle} and 255 are ambiguous. If {middle} marks pixels to "
            f"leave out, pass ignore={middle}; if they are three regions, number them 0, 1 and 2."
        )
    kept = [label for label in range(min(len(regions.values), 4)) if label != ignored]
    if not kept:
        raise InputError(f"{name}: ignore={ignore} leaves no pixel to score.")
    is_object = find_object(regions, ignored)
    if object_color is not None:
        if (chosen := regions.find(object_color)) is None:
            raise InputError(f"object_color: {name} has no pixel of the colour {object_color}.")
        is_object = np.arange(len(regions.values)) == chosen
    elif is_object is None and len(kept) == 2 and regions.color_coded:
        first, second = map(regions.color_name, kept)
        warnings.append(f"{name}: say with object_color whether {first} or {second} is the object.")
    elif is_object is not None and (regions.find("#ffffff"), regions.find("#000000")) == (0, 1):
        warnings.append(
            f"{name}: its palette has white at index 0, so black, at index 1, is the object. "
            "If white is, pass object_color=#ffffff."
        )
    return Truth(regions, ignored, is_object, tuple(warnings))


def find_object(regions: Regions, ignored: int | None = None) -> Bools1 | None:
    """In a map of background and at most one other value, that value is the object."""
    is_object = np.ones(len(regions.values), np.bool_)
    is_object[[label for label in (regions.background, ignored) if label is not None]] = False
    return is_object if is_object.sum() <= 1 else None


def _trimap_middle(regions: Regions) -> int | None:
    for middle in (128, 127) if len(regions.values) == 3 else ():
        if {regions.find(0), regions.find(middle), regions.find(255)} == {0, 1, 2}:
            return middle
    return None
