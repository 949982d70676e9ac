"""Which truths and seeds belong to which image: those that share its stem."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from segmentd.api.batches.files import ROLE_FOLDERS, Entry
from segmentd.api.forms import MAX_TRUTHS
from segmentd.core.errors import InputError

_PLAIN_FOLDERS = {"images", "image", "img", "photos", *ROLE_FOLDERS}
_MAX_DEPTH = 8  # Of folders, and of suffixes on a stem.
_MAX_LISTED = 10


@dataclass
class Item:
    image: Entry
    truths: list[Entry] = field(default_factory=list)
    seeds: list[Entry] = field(default_factory=list)


def pair(entries: Sequence[Entry]) -> list[Item]:
    """Raises one error that names everything left over, on either side."""
    items = [Item(entry) for entry in entries if entry.role == "image"]
    if not items:
        raise InputError(
            "image: there is none. Send files or zips of them, as in curl -F image=@photos.zip; "
            "or image_id."
        )
    by_place: dict[tuple[str, ...], list[Item]] = defaultdict(list)
    for item in items:
        for place in _places(item.image, item.image.path.stem):
            by_place[place].append(item)
    faults: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if entry.role == "image":
            continue
        places = (place for stem in _stems(entry) for place in _places(entry, stem))
        found = next((by_place[place] for place in places if place in by_place), [])
        if len(found) == 1:
            (found[0].truths if entry.role == "truth" else found[0].seeds).append(entry)
        else:
            fault = "several images have" if found else "no image has"
            faults[f"{entry.role}: {fault} the stem of"].append(entry.name)
    roles = {entry.role for entry in entries}
    for item in items:
        for role, files, most in ("truth", item.truths, MAX_TRUTHS), ("seeds", item.seeds, 1):
            if role in roles and not 1 <= len(files) <= most:
                fault = f"there is more than {most}" if files else "there is none"
                faults[f"{role}: {fault} for"].append(item.image.name)
    if faults:
        found_faults = " ".join(f"{fault} {listed(names)}." for fault, names in faults.items())
        raise InputError(
            f"{found_faults} Name each file after its image, as cat.png or cat_2.png for cat.jpg."
        )
    return items


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" * (len(names) > _MAX_LISTED)
    return ", ".join(repr(name[-80:]) for name in names[:_MAX_LISTED]) + more


def _stems(entry: Entry) -> Iterator[str]:
    """`a_b-2`, then `a_b`, then `a`."""
    stem = entry.path.stem
    yield stem
    for separator in reversed(list(re.finditer(r"[-_. ]", stem))[-_MAX_DEPTH:]):
        yield stem[: separator.start()]


def _places(entry: Entry, stem: str) -> Iterator[tuple[str, ...]]:
    """The stem under ever fewer of its folders, which tell apart images of one name."""
    folders = [name for name in entry.path.parent.parts if name not in _PLAIN_FOLDERS]
    for start in range(max(len(folders) - _MAX_DEPTH, 0), len(folders) + 1):
        yield (*folders[start:], stem)
