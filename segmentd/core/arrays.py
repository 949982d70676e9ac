"""Array types. Each carries the layout that `jit.kernel` compiles for; all are C-contiguous."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    dtype: str
    ndim: int
    readonly: bool = False


# Decoders hand out read-only buffers. A read-only parameter takes writable arrays too.
Rgb = Annotated[NDArray[np.uint8], Layout("uint8", 3, readonly=True)]
Labels = Annotated[NDArray[np.int32], Layout("int32", 2)]
Mask = Annotated[NDArray[np.bool_], Layout("bool", 2)]

Bools1 = Annotated[NDArray[np.bool_], Layout("bool", 1)]
Bytes1 = Annotated[NDArray[np.uint8], Layout("uint8", 1)]
Bytes2 = Annotated[NDArray[np.uint8], Layout("uint8", 2)]
Bytes3 = Annotated[NDArray[np.uint8], Layout("uint8", 3)]
Shorts1 = Annotated[NDArray[np.int16], Layout("int16", 1)]
Shorts2 = Annotated[NDArray[np.int16], Layout("int16", 2)]
Ints1 = Annotated[NDArray[np.int32], Layout("int32", 1)]
Ints2 = Annotated[NDArray[np.int32], Layout("int32", 2)]
Ints3 = Annotated[NDArray[np.int32], Layout("int32", 3)]
Longs1 = Annotated[NDArray[np.int64], Layout("int64", 1)]
Longs2 = Annotated[NDArray[np.int64], Layout("int64", 2)]
Longs3 = Annotated[NDArray[np.int64], Layout("int64", 3)]
Floats1 = Annotated[NDArray[np.float32], Layout("float32", 1)]
Floats2 = Annotated[NDArray[np.float32], Layout("float32", 2)]
Floats3 = Annotated[NDArray[np.float32], Layout("float32", 3)]
Doubles1 = Annotated[NDArray[np.float64], Layout("float64", 1)]
Doubles2 = Annotated[NDArray[np.float64], Layout("float64", 2)]
Doubles3 = Annotated[NDArray[np.float64], Layout("float64", 3)]
