"""Which images a run takes, and what their results are called."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from segmentd.api.client.errors import RunError
from segmentd.api.client.results import JOURNAL, Results
from segmentd.api.suffixes import IMAGE_SUFFIXES

# From an image's path and its place within its PATH, ever longer names for its results.
_NAMINGS: Sequence[Callable[[Path, Path], Path]] = (
    lambda _, place: place.with_suffix(""),
    lambda _, place: place,
    lambda path, place: _root_name(path, place) / place.with_suffix(""),
    lambda path, place: _root_name(path, place) / place,
    lambda path, place: place.with_name(f"{place.stem}-{_tag(path)}"),
)


def located(path: Path) -> Path:
    """One spelling for each entry of a folder. A link stays apart from what it points to."""
    return Path(os.path.realpath(path.parent), path.name)


def find_images(
    paths: Sequence[Path], other_folders: Collection[Path], results: Collection[Path]
) -> dict[Path, Path]:
    """From each image's path to its place within its PATH. A file that is named is always taken."""
    avoided = {os.path.realpath(folder) for folder in other_folders}
    found: dict[Path, tuple[Path, Path]] = {}
    for root in paths:
        if not root.is_dir():
            found.setdefault(located(root), (root, Path(root.name)))
            continue
        for path in _walk(root, avoided, set(results)):
            found.setdefault(located(path), (path, path.relative_to(root)))
    return dict(found.values())


def _walk(root: Path, avoided: Collection[str], results: set[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise RunError(f"cannot list {error.filename}: {error.strerror}.")

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(folder, name)) not in avoided
        )
        if (
            JOURNAL in files and Path(folder) != root
        ):  # Results are taken only where PATH is theirs.
            results |= Results(Path(folder)).paths
        for path in (Path(folder, name) for name in sorted(files) if not name.startswith(".")):
            if path.suffix.lower() in IMAGE_SUFFIXES and located(path) not in results:
                yield path


def result_names(places: Mapping[Path, Path]) -> dict[Path, Path]:
    """Names that differ even where the disk ignores case."""
    rivals = defaultdict(list)
    for path, place in places.items():
        rivals[str(place.with_suffix("")).casefold()].append(path)
    names, taken = dict[Path, Path](), set[str]()
    for group in sorted(rivals.values(), key=len):  # Images without rivals choose first.
        for naming in _NAMINGS:
            tried = {path: naming(path, places[path]) for path in group}
            keys = {str(name).casefold() for name in tried.values()}
            if len(keys) == len(group) and keys.isdisjoint(taken):
                break
        names |= tried
        taken |= keys
    return {path: names[path] for path in places}


def _root_name(path: Path, place: Path) -> Path:
    return Path(path.parents[len(place.parts) - 1].resolve().name)


def _tag(path: Path) -> str:
    return hashlib.sha256(os.fsencode(located(path))).hexdigest()[:8]
