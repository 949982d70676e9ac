"""The files that go with an image, found by its name: truths, seeds and marks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from segmentd.api.suffixes import IMAGE_SUFFIXES

_WORDED = re.compile(
    r"(.+)[-_.](?:mask|gt|truth|labels?|seg|seeds|scribbles?|marks)", re.IGNORECASE
)
_NUMBERED = re.compile(r"(.+)_\d{1,2}")


class _Listing:
    """A folder's files, by the image name that each could stand for."""

    def __init__(self, folder: Path, suffixes: Collection[str]) -> None:
        self.folder = folder.resolve()
        self.exact, self.worded, self.numbered = (defaultdict[str, list[Path]](list) for _ in "123")
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            if path.suffix.lower() in suffixes and not path.name.startswith("."):
                self.exact[path.stem].append(path)
                for pattern, index in (_WORDED, self.worded), (_NUMBERED, self.numbered):
                    if match := pattern.fullmatch(path.stem):
                        index[match[1]].append(path)


def find_companions(
    names: Mapping[Path, Path], folder: Path, suffixes: Collection[str]
) -> dict[Path, list[Path]]:
    """`names` gives each image's result name, whose subfolder is searched before `folder`."""
    listing, wanted = cache(_Listing), frozenset(suffixes)
    homes = Counter(stem for stem, _ in {(image.stem, image.parent) for image in names})

    def search(image: Path, place: Path) -> list[Path]:
        files, photos = listing(place, wanted), listing(image.parent, IMAGE_SUFFIXES)
        if files.folder == photos.folder and not IMAGE_SUFFIXES.isdisjoint(suffixes):
            return files.worded[image.stem]  # Any other name could be a photo's.
        alike = files.worded[image.stem] or files.numbered[image.stem]
        # With a photo called a_1.jpg, a_1.png is its truth, and not the first of a.jpg.
        unclaimed = [path for path in alike if path.stem not in photos.exact]
        return files.exact[image.name] or files.exact[image.stem] or unclaimed

    return {
        image: search(image, folder / name.parent)
        or (search(image, folder) if homes[image.stem] == 1 else [])
        for image, name in names.items()
    }
