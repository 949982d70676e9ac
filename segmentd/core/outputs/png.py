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

_BAND_BYTES = 1 << 19
_ADLER_MODULUS = 65521
_FILTER_UP = 2
_PALETTE, _COLOR_TYPES = 3, {1: 0, 3: 2, 4: 6}
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"


def encode_png(pixels: NDArray[Any], palette: Bytes2 | None = None) -> bytes:
    """Encode grey, RGB, RGBA or palette indices, of uint8 or uint16."""
    height, width, channels = np.atleast_3d(pixels).shape
    color_type = _COLOR_TYPES[channels] if palette is None else _PALETTE
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    step = max(_BAND_BYTES // rows.shape[1], 1)
    if height <= step:
        bands = [_compress(rows, 0, height)]
    else:
        with ThreadPoolExecutor(numba.get_num_threads()) as pool:
            bands = list(pool.map(lambda top: _compress(rows, top, step), range(0, height, step)))
    low, high = 1, 0  # Adler-32's two sums, carried from band to band.
    for _, checksum, length in bands:
        high = (high + (checksum >> 16) + length * (low - 1)) % _ADLER_MODULUS
        low = (low + (checksum & 0xFFFF) - 1) % _ADLER_MODULUS
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, color_type, 0, 0, 0)
    parts = [
        b"\x89PNG\r\n\x1a\n",
        _chunk(b"IHDR", header),
        b"" if palette is None else _chunk(b"PLTE", palette.tobytes()),
        _chunk(b"IDAT", _ZLIB_HEADER),
        *(chunk for chunk, _, _ in bands),
        _chunk(b"IDAT", _LAST_BLOCK + struct.pack(">HH", high, low)),
        _chunk(b"IEND", b""),
    ]
    return b"".join(parts)


def _compress(rows: Bytes2, top: int, count: int) -> tuple[bytes, int, int]:
    """A band's chunk, and the checksum and length of what it unpacks to."""
    band = rows[top : top + count]
    filtered = np.empty((len(band), 1 + band.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, band[0] - rows[top - 1] if top else band[0]
    np.subtract(band[1:], band[:-1], out=filtered[1:, 1:])
    deflate = isal_zlib.compressobj(1, wbits=-15)
    body = deflate.compress(filtered.data) + deflate.flush(isal_zlib.Z_SYNC_FLUSH)
    return _chunk(b"IDAT", body), isal_zlib.adler32(filtered.data), filtered.size


def _chunk(kind: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)])
