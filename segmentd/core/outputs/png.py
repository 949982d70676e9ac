"""A PNG writer on ISA-L's deflate, several times faster than Pillow's or OpenCV's.

It writes no metadata. Bands of rows are drawn and compressed side by side, into one stream.
"""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from segmentd.core.arrays import Bytes2
from segmentd.core.threads import bands, map_in_threads

_ADLER_MODULUS = 65521
_FILTER_UP = 2
_PALETTE, _COLOR_TYPES = 3, {1: 0, 3: 2, 4: 6}
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"

Painter = Callable[[slice], NDArray[Any]]  # Gives these rows of a picture.


class _Band(NamedTuple):
    chunk: bytes
    checksum: int  # Of what it unpacks to, like the length.
    length: int
    depth: int
    channels: int


def encode_png(pixels: NDArray[Any]) -> bytes:
    return paint_png(pixels.shape, pixels.__getitem__)


def paint_png(shape: tuple[int, ...], painter: Painter, palette: Bytes2 | None = None) -> bytes:
    """Encode grey, RGB, RGBA or palette indices, of uint8 or uint16. No whole picture is held."""
    parts = map_in_threads(lambda rows: _compress(painter, rows), bands(shape))
    low, high = 1, 0  # Adler-32's two sums, carried from band to band.
    for part in parts:
        high = (high + (part.checksum >> 16) + part.length * (low - 1)) % _ADLER_MODULUS
        low = (low + (part.checksum & 0xFFFF) - 1) % _ADLER_MODULUS
    color_type = _COLOR_TYPES[part.channels] if palette is None else _PALETTE
    header = struct.pack(">IIBBBBB", shape[1], shape[0], part.depth, color_type, 0, 0, 0)
    chunks = [
        b"\x89PNG\r\n\x1a\n",
        _chunk(b"IHDR", header),
        b"" if palette is None else _chunk(b"PLTE", palette.tobytes()),
        _chunk(b"IDAT", _ZLIB_HEADER),
        *(part.chunk for part in parts),
        _chunk(b"IDAT", _LAST_BLOCK + struct.pack(">HH", high, low)),
        _chunk(b"IEND", b""),
    ]
    return b"".join(chunks)


def _compress(painter: Painter, rows: slice) -> _Band:
    pixels = np.atleast_3d(painter(slice(max(rows.start - 1, 0), rows.stop)))
    big_endian = pixels if pixels.itemsize == 1 else pixels << 8 | pixels >> 8
    lines = np.ascontiguousarray(big_endian).reshape(len(pixels), -1).view(np.uint8)
    filtered = np.empty((len(lines), 1 + lines.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, lines[0]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    own = filtered[min(rows.start, 1) :].data
    deflate = isal_zlib.compressobj(1, wbits=-15)
    chunk = _chunk(b"IDAT", deflate.compress(own), deflate.flush(isal_zlib.Z_SYNC_FLUSH))
    return _Band(chunk, isal_zlib.adler32(own), own.nbytes, 8 * pixels.itemsize, pixels.shape[2])


def _chunk(kind: bytes, body: bytes, rest: bytes = b"") -> bytes:
    checksum = isal_zlib.crc32(rest, isal_zlib.crc32(body, isal_zlib.crc32(kind)))
    return b"".join([(len(body) + len(rest)).to_bytes(4), kind, body, rest, checksum.to_bytes(4)])
