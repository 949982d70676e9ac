"""Lists of number pairs as JSON text. orjson needs twenty times as long for an array of pairs."""

import numpy as np

from segmentd.core.arrays import Bools1, Bytes1, Ints2, Longs1, Longs2
from segmentd.core.jit import helper, kernel

_OPEN, _CLOSE, _COMMA, _ZERO = b"[],0"


def write_lists(pairs: Ints2, spans: Longs2, breaks: Bools1) -> tuple[memoryview, Longs2]:
    """A list for each (start, stop) of `spans`, and where each starts and stops in the text.

    `],[` precedes a list where `breaks` says so, and otherwise a comma.
    """
    room = len(pairs) * (2 * len(str(pairs.max())) + 4) + 5 * len(spans)
    text, places = np.empty(room, np.uint8), np.empty_like(spans)
    _write(pairs, spans, breaks, text, places)
    return text.data, places


@helper
def _put_number(text: Bytes1, at: int, number: int, then: int) -> int:
    value, digits, power = np.uint32(number), 1, 10
    while power <= value:
        digits, power = digits + 1, power * 10
    for place in range(at + digits - 1, at - 1, -1):
        text[np.uint64(place)] = _ZERO + value % np.uint32(10)
        value = np.uint32(value // np.uint32(10))
    text[np.uint64(at + digits)] = then
    return at + digits + 1


@kernel
def _write(pairs: Ints2, spans: Longs2, breaks: Bools1, text: Bytes1, places: Longs2) -> None:
    at = 0
    for index in range(len(spans)):
        span: Longs1 = spans[index]
        if breaks[index]:
            text[at], text[at + 1], text[at + 2] = _CLOSE, _COMMA, _OPEN
        else:
            text[at] = _COMMA
        at = places[index, 0] = at + 1 + 2 * breaks[index]
        for i in range(span[0], span[1]):
            text[at], text[at + 1] = _COMMA if i > span[0] else _OPEN, _OPEN
            at = _put_number(text, at + 2, pairs[i, 0], _COMMA)
            at = _put_number(text, at, pairs[i, 1], _CLOSE)
        text[at] = _CLOSE
        at = places[index, 1] = at + 1
