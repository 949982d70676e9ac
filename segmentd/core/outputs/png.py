"""A PNG writer on ISA-L's deflate, several times faster than Pillow's or OpenCV's.

It writes no metadata. Bands of rows are compressed side by side, and join into one stream.
"""

import struct
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from segmentd.core.arrays import Bytes2

_BAND_BYTES = 1 << 20
_FILTER_UP = 2
_PALETTE, _COLOR_TYPES = 3, {1: 0, 3: 2, 4: 6}
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"


def encode_png(pixels: NDArray[Any], palette: Bytes2 | None = None) -> bytes:
    """Encode grey, RGB, RGBA or palette indices, of uint8 or uint16."""
    height, width, channels = np.atleast_3d(pixels).shape
    color_type = _COLOR_TYPES[channels] if palette is None else _PALETTE
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    step = max(_BAND_BYTES // rows.shape[1], 1)

    def compress(top: int) -> bytes:
        band, second = filtered[top : top + step], max(top, 1)
        band[:, 0], band[0, 1:] = _FILTER_UP, rows[top]
        stop = top + len(band)
        np.subtract(rows[second:stop], rows[second - 1 : stop - 1], out=filtered[second:stop, 1:])
        deflate = isal_zlib.compressobj(1, wbits=-15)
        return _chunk(b"IDAT", deflate.compress(band.data) + deflate.flush(isal_zlib.Z_SYNC_FLUSH))

    if height <= step:
        bands = [compress(0)]
    else:
        with ThreadPoolExecutor(numba.get_num_threads()) as pool:
            bands = list(pool.map(compress, range(0, height, step)))
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, color_type, 0, 0, 0)
    parts = [
        b"\x89PNG\r\n\x1a\n",
        _chunk(b"IHDR", header),
        b"" if palette is None else _chunk(b"PLTE", palette.tobytes()),
        _chunk(b"IDAT", _ZLIB_HEADER),
        *bands,
        _chunk(b"IDAT", _LAST_BLOCK + struct.pack(">I", isal_zlib.adler32(filtered.data))),
        _chunk(b"IEND", b""),
    ]
    return b"".join(parts)


def _chunk(kind: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)])
