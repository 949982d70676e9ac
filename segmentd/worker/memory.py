"""What a prompted method prepares for an upload, kept as blobs so that any worker can reuse it."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

from segmentd.core import archive
from segmentd.core.picture import Arrays, Picture
from segmentd.worker.records import upload_folder
from segmentd.worker.store import Store

_RELEASE = version("segmentd")  # Another release may prepare differently, and starts afresh.
_MAX_HELD_BYTES = 256 << 20

# The blobs of the upload that this process served last, as its next click is likely to follow.
_held: dict[tuple[str, str], memoryview] = {}


class ImageMemory:
    def __init__(self, store: Store, image_id: str) -> None:
        self._store, self._folder = store, upload_folder(image_id)
        if any(folder != self._folder for folder, _ in _held):
            _held.clear()

    def __call__(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        blob = "prepared-" + hashlib.sha256(f"{_RELEASE} {name}".encode()).hexdigest()[:16]
        try:
            arrays = archive.unbundle(self._read(blob))
        except FileNotFoundError:
            self._store.put(self._folder, blob, archive.bundle(arrays := make()))
            return arrays
        # Kernels take a read-only array only as `Rgb`.
        return {key: array if key == "rgb" else array.copy() for key, array in arrays.items()}

    def _read(self, blob: str) -> memoryview:
        if (data := _held.get((self._folder, blob))) is None:
            data = self._store.view(self._folder, blob)
            if len(data) + sum(map(len, _held.values())) <= _MAX_HELD_BYTES:
                _held[self._folder, blob] = data
        return data

    def picture(self, decode: Callable[[], Picture]) -> Picture:
        """The pixels are kept too: they are read several times faster than they are decoded."""

        def pixels() -> Arrays:
            picture = decode()
            alpha = {} if picture.alpha is None else {"alpha": picture.alpha}
            return {"rgb": picture.rgb, "warnings": np.array(picture.warnings, str), **alpha}

        kept = self("pixels", pixels)
        return Picture(
            kept["rgb"], kept.get("alpha"), tuple(kept["warnings"].tolist()), memory=self
        )
