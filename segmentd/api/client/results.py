"""The output folder, and its journal of what each result was made from."""

import hashlib
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from segmentd.api.client.errors import ImageError, RunError

JOURNAL = ".segmentd-run.jsonl"
_FORMAT = 1

Metrics = dict[str, float | None]


def file_digest(path: Path) -> str:
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise ImageError(f"{path} is not a regular file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Origin:
    """All that a result depends on. But for `source`, these are digests."""

    source: str  # Relative to the output folder, so that the two can move together.
    image: str
    settings: str
    scoring: str | None

    def satisfies(self, wanted: "Origin") -> bool:
        same = (self.image, self.settings) == (wanted.image, wanted.settings)
        return same and wanted.scoring in (None, self.scoring)


@dataclass(frozen=True)
class Entry:
    name: str
    content: str
    origin: Origin
    metrics: Metrics | None


class Results:
    def __init__(self, folder: Path, force: bool = False) -> None:
        self._folder, self._force = Path(os.path.realpath(folder)), force
        self._journal = self._folder / JOURNAL
        self._entries, self._inputs = defaultdict[str, list[Entry]](list), set[str]()
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # A line that a crash cut short.
                self._read(json.loads(line))

    def _read(self, fields: dict[str, Any]) -> None:
        if fields["format"] > _FORMAT:
            raise RunError(f"a later segmentd wrote {self._journal}. Upgrade, or change --out.")
        entry = Entry(
            fields["name"], fields["content"], Origin(**fields["origin"]), fields["metrics"]
        )
        self._entries[entry.name].append(entry)

    @property
    def paths(self) -> set[Path]:
        return {self._folder / name for name in self._entries}

    def open(self, inputs: Iterable[Path]) -> None:
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._folder.mkdir(parents=True, exist_ok=True)
        self._journal.open("ab").close()

    def source_of(self, image: Path) -> str:
        return os.path.relpath(os.path.realpath(image), self._folder)

    def current(self, name: str, wanted: Origin) -> Entry | None:
        """The entry of a result that can stay; None if it is to be made. Raises if neither."""
        path, entries = self._folder / name, self._entries.get(name, [])
        if os.path.realpath(path) in self._inputs:
            raise ImageError(f"its result would overwrite the input {name}. Change --out.")
        if self._force or not path.exists():
            return None
        mend = "Change --out, or pass --force to replace it."
        if not entries:
            raise ImageError(f"{name} is there already, and segmentd has no record of it. {mend}")
        content = file_digest(path)
        entry = next((each for each in reversed(entries) if each.content == content), entries[-1])
        if entry.origin.satisfies(wanted):
            return entry
        if entry.origin.source != wanted.source and entry.origin.image != wanted.image:
            other = os.path.normpath(self._folder / entry.origin.source)
            raise ImageError(f"{name} is the result of another image, {other}. {mend}")
        if entry.content != content:
            raise ImageError(f"{name} is out of date, but has been edited. {mend}")
        return None

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def write(self, name: str, content: bytes, origin: Origin, metrics: Metrics | None) -> None:
        """The entry goes first. It counts only once the file has the content that it names."""
        path = self._folder / name
        entry = Entry(name, hashlib.sha256(content).hexdigest(), origin, metrics)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with self._journal.open("ab", buffering=0) as journal:
                # The newline leads, so that an entry never continues a line that was cut short.
                journal.write(b"\n" + json.dumps({"format": _FORMAT, **asdict(entry)}).encode())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
