"""Arrays as they are stored between requests."""

import io
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

_ALIGNMENT, _MAX_HEADER = 64, 256
_STRETCH = 1 << 17


def npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), fields)
    return file.getvalue()


def pack(array: NDArray[Any], dtype: np.dtype[Any]) -> bytes:
    """As a .npy file of this type, compressed. It is converted a stretch at a time."""
    header, flat = npy_header(array.shape, dtype), array.reshape(-1)
    stream = zstandard.ZstdCompressor(1).compressobj(len(header) + flat.size * dtype.itemsize)
    stretches = (flat[at : at + _STRETCH].astype(dtype) for at in range(0, flat.size, _STRETCH))
    parts = [stream.compress(header), *(stream.compress(each.data) for each in stretches)]
    return b"".join([*parts, stream.flush()])


def unpack(data: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(zstandard.decompress(data)), allow_pickle=False))


def bundle(arrays: dict[str, NDArray[Any]]) -> bytes:
    """Several arrays as .npy files end to end, after one of their names. Made to be read fast."""
    file = io.BytesIO()
    for array in np.array(list(arrays)), *arrays.values():
        np.save(file, np.ascontiguousarray(array), allow_pickle=False)
        file.write(bytes(-file.tell() % _ALIGNMENT))
    return file.getvalue()


def unbundle(data: memoryview) -> dict[str, NDArray[Any]]:
    """Read-only views of `data`."""
    arrays, start = [], 0
    while start < len(data):
        head = io.BytesIO(data[start : start + _MAX_HEADER])
        np.lib.format.read_magic(head)
        shape, _, dtype = np.lib.format.read_array_header_1_0(head)
        arrays.append(np.ndarray(shape, dtype, data, start + head.tell()))
        start += head.tell() + arrays[-1].nbytes
        start += -start % _ALIGNMENT
    return dict(zip(arrays[0].tolist(), arrays[1:], strict=True))
