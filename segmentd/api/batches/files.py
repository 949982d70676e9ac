"""The files of a batch, loose or in zips. A name is only ever a label, never a path to open."""

import io
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import BinaryIO, Literal

from fastapi import UploadFile

from segmentd.api.batches.spool import FILES_PER_JOB
from segmentd.api.suffixes import MAP_SUFFIXES
from segmentd.core.errors import InputError, TooLargeError
from segmentd.core.reading.header import blaming_the_file
from segmentd.worker.records import Upload
from segmentd.worker.settings import Settings
from segmentd.worker.store import size_of

Role = Literal["image", "truth", "seeds"]

ROLE_FOLDERS: dict[str, Role] = {
    **dict.fromkeys(("truth", "truths", "gt", "groundtruth", "ground_truth", "masks"), "truth"),
    **dict.fromkeys(("seeds", "scribbles"), "seeds"),
}
_LITTER = "__macosx", "thumbs.db", "desktop.ini"
_ZIP_MAGIC = b"PK\x03\x04", b"PK\x05\x06"
_ENCRYPTED, _UTF8 = 0x1, 0x800
_MAX_NAME = 1000
_MAX_DIRECTORY_BYTES = 32 << 20


@dataclass(frozen=True)
class Entry:
    role: Role
    name: str
    size: int
    content: Callable[[], bytes] | Upload

    @cached_property
    def path(self) -> PurePosixPath:
        """The name as it is compared: macOS decomposes accents, and Windows ignores case."""
        return PurePosixPath(unicodedata.normalize("NFC", self.name).casefold())


class Files:
    def __init__(self, settings: Settings) -> None:
        self.entries: list[Entry] = []
        self.skipped: list[str] = []  # What lay in a zip, and is no picture.
        self._settings, self._bytes = settings, 0

    def add_parts(self, role: Role, parts: Iterable[UploadFile]) -> None:
        for part in parts:
            name = _tidy(part.filename or role)
            if _is_litter(name):
                continue
            if part.file.read(4) in _ZIP_MAGIC:
                self._add_zip(role, name, part.file)
            else:
                self._add(Entry(role, name, part.size or 0, partial(_whole, part.file)))

    def add_upload(self, upload: Upload) -> None:
        self._add(Entry("image", _tidy(upload.name or upload.id), upload.file_bytes, upload))

    def _add_zip(self, role: Role, zip_name: str, file: BinaryIO) -> None:
        title = f"{role} {zip_name[:80]!r}"
        with blaming_the_file(title, "zip"):
            archive = zipfile.ZipFile(_BoundedReads(file, title))
            if sum(each.compress_size for each in archive.infolist()) > size_of(file):
                raise zipfile.BadZipFile("its files overlap")
        for name, member in _members(archive):
            path = PurePosixPath(name)
            if path.suffix.lower() not in (*MAP_SUFFIXES, "") or _is_notice(path):
                self.skipped.append(name)
                continue
            # Only these two are unpacked piece by piece, and so in bounded memory.
            plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if member.flag_bits & _ENCRYPTED or not plain:
                raise InputError(
                    f"{title}: {name[:80]!r} is encrypted, or compressed in an unusual way. "
                    "Zip it again with the default settings."
                )
            folders = (ROLE_FOLDERS.get(folder.lower()) for folder in reversed(path.parent.parts))
            its_role = next(filter(None, folders), role) if role == "image" else role
            self._add(Entry(its_role, name, member.file_size, partial(_unpack, archive, member)))

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._bytes += entry.size
        if self._bytes > (limit := self._settings.max_batch_bytes):
            raise TooLargeError(
                f"The files unpack to more than {limit / 1e6:g} MB. Split the batch, or raise "
                "SEGMENTD_MAX_BATCH_BYTES."
            )
        if len(self.entries) > (limit := FILES_PER_JOB * self._settings.max_batch_jobs):
            raise TooLargeError(f"There are more than {limit} files. Split the batch.")


class _BoundedReads(io.RawIOBase):
    """`zipfile` reads a directory whole, and makes an object of each entry, however many."""

    def __init__(self, file: BinaryIO, title: str) -> None:
        self._file, self._title = file, title

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > _MAX_DIRECTORY_BYTES:
            raise TooLargeError(f"{self._title}: it lists too many files. Split it.")
        return self._file.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & _UTF8:  # macOS and Linux write UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith(("/", "\\")) and not _is_litter(name := _tidy(name)):
            yield name, member


def _tidy(name: str) -> str:
    parts = name[-_MAX_NAME:].replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..")) or "image"


def _is_litter(name: str) -> bool:
    return any(part.startswith(".") or part in _LITTER for part in name.lower().split("/"))


def _is_notice(path: PurePosixPath) -> bool:
    return path.name.upper() in ("README", "LICENSE", "LICENCE", "COPYING", "NOTICE")


def _whole(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """`zipfile` stops at the size that the directory declares, which has been checked."""
    with blaming_the_file(repr(member.filename[-80:]), "zipped"), archive.open(member) as file:
        return b"".join(iter(partial(file.read, 1 << 20), b""))
