"""Sixteen float32 values that kernels handle as one number.

LLVM's loop vectoriser gives up on short loops and on running minima with an index, which is most
of what clustering does. These operations lower to LLVM's portable vector type instead, so they use
whatever vector unit the CPU has. Nothing checks bounds: pad arrays with `padded`.

Plain numbers mix freely with vectors in `+`, `-`, `*` and the functions below.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

LANES = 16
Vector: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_INTS = ir.VectorType(_INDEX, LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


@register_jitable
def padded(length: int) -> int:
    """`length`, rounded up to whole vectors."""
    return -(-length // LANES) * LANES


def _spread(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    return generate


def _llvm(name: str, *flags: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        function_type = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        full_name = f"llvm.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, function_type, full_name)
        return builder.call(function, values, fastmath=flags)

    return _lanewise(emit)


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def result_type(_context: Any) -> Any:
        return lambda left, right: _vector if _vector in (left, right) else None

    generate = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    for pair in (_vector, _vector), (_vector, types.Number), (types.Number, _vector):
        lower_builtin(symbol, *pair)(generate)


for _name in "add", "sub", "mul":
    _define_arithmetic(getattr(operator, _name), f"f{_name}")
    _define_arithmetic(getattr(operator, f"i{_name}"), f"f{_name}")


@intrinsic
def splat(_context: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _vector(value), _lanewise(lambda _builder, x: x)


@intrinsic
def ramp(_context: Any) -> Any:
    """0, 1, ..., LANES - 1."""
    return _vector(), _lanewise(lambda _builder: _FLOATS([float(i) for i in range(LANES)]))


@intrinsic
def absolute(_context: Any, value: Any) -> Any:
    return _vector(value), _llvm("fabs")


@intrinsic
def sqrt(_context: Any, value: Any) -> Any:
    return _vector(value), _llvm("sqrt")


@intrinsic
def minimum(_context: Any, left: Any, right: Any) -> Any:
    """Neither may be NaN. Stored back, `if_less` would become a masked store: slow on AMD."""
    return _vector(left, right), _llvm("minnum", "nnan", "nsz")


def _choose(comparison: str) -> Callable[..., Any]:
    return _lanewise(lambda b, x, y, yes, no: b.select(b.fcmp_ordered(comparison, x, y), yes, no))


@intrinsic
def if_less(_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return _vector(left, right, then, otherwise), _choose("<")


@intrinsic
def if_equal(_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return _vector(left, right, then, otherwise), _choose("==")


def _low_bits(builder: Any, bits: Any) -> Any:
    return _integers(builder, builder.sub(builder.shl(bits.type(1), bits), bits.type(1)))


def _integers(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_INTS(None), builder.trunc(scalar, _INDEX), _INDEX(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@intrinsic
def tag(_context: Any, value: Any, number: Any, bits: Any) -> Any:
    """Finite values with their lowest `bits` (at most 23) replaced by an integer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raw = builder.bitcast(_spread(context, builder, values[0], signature.args[0]), _INTS)
        high = builder.and_(raw, builder.not_(_low_bits(builder, values[2])))
        return builder.bitcast(builder.or_(high, _integers(builder, values[1])), _FLOATS)

    return _vector(value, types.int64, types.int64), generate


@intrinsic
def tag_of(_context: Any, value: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        low = builder.and_(builder.bitcast(values[0], _INTS), _low_bits(builder, values[1]))
        return builder.sitofp(low, _FLOATS)

    return _vector(value, types.int64), generate


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        width = LANES
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)([*range(i, i + width)]) for i in (0, width))
            value = combine(builder, *(builder.shuffle_vector(value, value, h) for h in halves))
        return builder.extract_element(value, _INDEX(0))

    return _lanewise(emit)


@intrinsic
def total(_context: Any, value: Any) -> Any:
    return types.float32(value), _fold(lambda builder, x, y: builder.fadd(x, y))


@intrinsic
def lowest(_context: Any, value: Any) -> Any:
    return types.float32(value), _fold(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        index = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        index = zip([values[1]], [index_type], strict=True)
    offsets = [context.cast(builder, value, kind, types.intp) for value, kind in index]
    first = cgutils.get_item_pointer(context, builder, array_type, array, offsets)
    element = context.get_data_type(array_type.dtype)
    return builder.bitcast(first, ir.VectorType(element, LANES).as_pointer())


@intrinsic
def load(_context: Any, array: Any, index: Any) -> Any:
    """The elements of a float32 or integer array from `index` on, along its last axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raw = builder.load(_address(context, builder, signature, values), align=1)
        if array.dtype == types.float32:
            return raw
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(raw, _FLOATS)

    return _vector(array, index), generate


@intrinsic
def store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`. Integer arrays get the values rounded toward zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        raw = _spread(context, builder, values[2], signature.args[2])
        if array.dtype != types.float32:
            convert = builder.fptosi if array.dtype.signed else builder.fptoui
            raw = convert(raw, address.type.pointee)
        builder.store(raw, address, align=1)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@intrinsic
def fill(_context: Any, array: Any, index: Any, number: Any) -> Any:
    """Set `LANES` elements of an int32 array exactly, which `store` does only up to 2**24."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(_integers(builder, values[2]), address, align=1)
        return context.get_dummy_value()

    return types.none(array, index, types.int64), generate
