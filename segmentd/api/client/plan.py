"""Each image of a run, with all that belongs to it."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from segmentd.api.client.companions import find_companions
from segmentd.api.client.errors import ImageError, RunError
from segmentd.api.client.inputs import find_images, result_names
from segmentd.api.client.order import Order, mark_fields
from segmentd.api.suffixes import MAP_SUFFIXES


@dataclass(frozen=True)
class Item:
    """The files found for an option; None where it was not given."""

    image: Path
    name: Path  # Within the output folder, and before the output's name.
    truths: list[Path] | None
    seeds: list[Path] | None
    marks: list[Path] | None

    @property
    def files(self) -> list[Path]:
        return [self.image, *(self.truths or ()), *(self.seeds or ()), *(self.marks or ())]

    def seeds_file(self) -> Path | None:
        return None if self.seeds is None else _only(self.seeds, "--seeds")

    def own_marks(self) -> dict[str, str]:
        if self.marks is None:
            return {}
        path = _only(self.marks, "--marks")
        try:
            marks = json.loads(path.read_bytes())
        except ValueError as error:
            raise ImageError(f"{path} is not valid JSON: {error}.") from None
        if not (isinstance(marks, dict) and marks and marks.keys() <= {"points", "box"}):
            raise ImageError(f'{path} must hold an object with "points", "box" or both.')
        return mark_fields(marks)


def _only(paths: list[Path], option: str) -> Path:
    if not paths:
        raise ImageError(f"{option} has no file named after it.")
    if len(paths) > 1:
        raise ImageError(f"{option} has several files for it: {', '.join(map(str, paths))}.")
    return paths[0]


def plan(order: Order, results: Collection[Path]) -> list[Item]:
    folders = [path for path in (order.truth, order.seeds, order.marks) if path]
    places = find_images(order.paths, folders, results)
    names = result_names(places)
    truths = _companions("--truth", order.truth, names, MAP_SUFFIXES)
    seeds = _companions("--seeds", order.seeds, names, MAP_SUFFIXES)
    marks = _companions("--marks", order.marks, names, {".json"})
    # Masks that lie among the photos are not photos.
    maps = {path for found in (*truths.values(), *seeds.values()) for path in found}
    resolved = set(map(os.path.realpath, maps))
    items = [
        Item(image, name, truths.get(image), seeds.get(image), marks.get(image))
        for image, name in names.items()
        if not resolved or os.path.realpath(image) not in resolved
    ]
    if not items:
        raise RunError(f"there are no images in {', '.join(map(str, order.paths))}.")
    return items


def _companions(
    option: str, source: Path | None, names: Mapping[Path, Path], suffixes: Collection[str]
) -> dict[Path, list[Path]]:
    if source is None or not names:
        return {}
    if not source.is_dir():
        return {image: [source] for image in names}
    found = find_companions(names, source, suffixes)
    if not any(found.values()):
        image = next(iter(names))
        example = image.stem + ("_mask.png" if ".png" in suffixes else ".json")
        raise RunError(
            f"{option}: no file in {source} is named after an image, as {example} would be "
            f"after {image.name}."
        )
    return found
