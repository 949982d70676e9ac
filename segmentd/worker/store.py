"""Uploads and results: a folder, or S3-compatible storage. A blob appears whole or not at all."""

from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from segmentd.worker.settings import Settings, SetupError, writable_folder

StoreErrors = (BaseError, OSError)


class Store:
    """Keys are `{folder}/{name}`; a job or an upload owns one folder."""

    def __init__(self, settings: Settings) -> None:
        self._blobs = _open(settings)

    def put(self, folder: str, name: str, data: bytes | BinaryIO) -> None:
        self._blobs.put(f"{folder}/{name}", data)

    def get(self, folder: str, name: str) -> bytes:
        """Raises FileNotFoundError."""
        return self.view(folder, name).tobytes()

    def view(self, folder: str, name: str) -> memoryview:
        """`get` without the copy."""
        return memoryview(self._blobs.get(f"{folder}/{name}").bytes())

    def copy(self, source: str, target: str, name: str) -> None:
        self._blobs.copy(f"{source}/{name}", f"{target}/{name}")

    def erase(self, folder: str) -> None:
        self._blobs.delete([blob["path"] for blob in self._blobs.list(folder).collect()])


def _open(settings: Settings) -> ObjectStore:
    url = urlsplit(settings.store_url or "")
    if url.scheme not in ("", "file"):
        try:
            return from_url(url.geturl())
        except (BaseError, ValueError) as error:
            raise SetupError(f"SEGMENTD_STORE_URL: cannot open this {url.scheme}: URL.") from error
    if settings.store_url:
        path = unquote(url.path) if url.scheme else settings.store_url
        folder = writable_folder(Path(path), "store", "SEGMENTD_STORE_URL")
    else:
        folder = writable_folder(settings.data_dir / "store", "store", "SEGMENTD_DATA_DIR")
    return LocalStore(folder, automatic_cleanup=True)
