"""Arrays as they are stored between requests: .npy inside zstd."""

import io
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray


def pack(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return zstandard.compress(file.getbuffer(), 1)


def unpack(data: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(zstandard.decompress(data)), allow_pickle=False))
