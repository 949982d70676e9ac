"""Uploads and results: a folder, or S3-compatible storage. A blob appears whole or not at all."""

import errno
import os
import shutil
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from segmentd.worker.settings import Settings, SetupError, writable_folder

StoreErrors = (BaseError, OSError)

_SPARE_BYTES = 64 << 20
_NO_ROOM = errno.ENOSPC, errno.EDQUOT


class Store:
    """Keys are `{folder}/{name}`; a job, an upload or a batch owns one folder."""

    def __init__(self, settings: Settings) -> None:
        self._root = _local_folder(settings)
        self._blobs = LocalStore(self._root) if self._root else _remote(settings.store_url or "")

    def put(self, folder: str, name: str, data: bytes | BinaryIO) -> None:
        if self._root:
            _spare_room(self._root, data)
        self._blobs.put(f"{folder}/{name}", data)

    def get(self, folder: str, name: str) -> bytes:
        """Raises FileNotFoundError."""
        return self.view(folder, name).tobytes()

    def view(self, folder: str, name: str) -> memoryview:
        """`get` without the copy."""
        return memoryview(self._blobs.get(f"{folder}/{name}").bytes())

    def copy(self, source: str, target: str, name: str) -> None:
        self._blobs.copy(f"{source}/{name}", f"{target}/{name}")

    def sizes(self, folder: str) -> dict[str, int]:
        return {blob["path"]: blob["size"] for blob in self._blobs.list(folder).collect()}

    def erase(self, folder: str) -> None:
        if self._root is None:
            self._blobs.delete(list(self.sizes(folder)))
            return
        # obstore would leave the temporary file of a writer that was killed.
        shutil.rmtree(self._root / folder, ignore_errors=True)
        if (self._root / folder).exists():
            raise OSError(f"{folder} is still there")


class TallyingStore(Store):
    """Notes the size of each blob that it writes, for the store's limit."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.written: dict[str, int] = {}

    def put(self, folder: str, name: str, data: bytes | BinaryIO) -> None:
        super().put(folder, name, data)
        self.written[f"{folder}/{name}"] = size_of(data)


def size_of(data: bytes | BinaryIO) -> int:
    if isinstance(data, bytes):
        return len(data)
    size = data.seek(0, os.SEEK_END)
    data.seek(0)
    return size


def is_out_of_room(error: BaseException) -> bool:
    """obstore and Redis give the system's error only as text."""
    return any(os.strerror(number) in str(error) for number in _NO_ROOM)


def _spare_room(root: Path, data: bytes | BinaryIO) -> None:
    """Redis may share the disk, and must still be able to record a failure or a deletion."""
    disk = shutil.disk_usage(root)
    if disk.free - size_of(data) < min(_SPARE_BYTES, disk.total // 20):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _local_folder(settings: Settings) -> Path | None:
    if not settings.store_url:
        return writable_folder(settings.data_dir / "store", "store", "SEGMENTD_DATA_DIR")
    url = urlsplit(settings.store_url)
    if url.scheme not in ("", "file"):
        return None
    path = unquote(url.path) if url.scheme else settings.store_url
    return writable_folder(Path(path), "store", "SEGMENTD_STORE_URL")


def _remote(url: str) -> ObjectStore:
    try:  # By default, obstore would keep a client waiting through 3 minutes of retries.
        return from_url(
            url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
        )
    except (BaseError, ValueError) as error:
        scheme = urlsplit(url).scheme
        raise SetupError(f"SEGMENTD_STORE_URL: cannot open this {scheme}: URL.") from error
