"""Eight float32 values in one vector register, as a type for kernels.

Numba's own vectoriser runs the first pass of a loop and its last few one value at a time, which for a Gaussian five
pixels wide is most of the work. These operations are LLVM's, so they serve any processor. Arithmetic and `min`
work lane by lane, with a plain number standing for eight of itself.

This relies on `numba.core`, so requirements.txt bounds Numba and llvmlite. `load` and `store` check their bounds when
Numba checks its own: with NUMBA_BOUNDSCHECK=1, and an empty NUMBA_CACHE_DIR so that the kernels are compiled again.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
type Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> ir.Value:
    if kind == _lanes:
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _operation(build: Callable[..., ir.Value], result: types.Type = _lanes) -> Callable:
    """A function for kernels, whose code `build(builder, *vectors)` writes."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        return build(builder, *(_spread(context, builder, *pair) for pair in pairs))

    return intrinsic(lambda typing, *operands: (result(types.StarArgTuple.from_types(operands)), generate))


def _overload(function: Callable, build: Callable[..., ir.Value]) -> None:
    operation = _operation(build)
    overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if _lanes in (a, b) else None)


def _if_less(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _sum(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
    return builder.call(function, [_VECTOR.element(-0.0), a], fastmath=("reassoc",))


def _address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _checked_address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
    if context.enable_boundscheck:
        size, start = context.make_array(signature.args[0])(context, builder, arguments[0]).nitems, arguments[1]
        for index in start, builder.add(start, start.type(LANES - 1)):
            cgutils.do_boundscheck(context, builder, index, size)
    return _address(context, builder, signature, arguments)


def _check_types(array: types.Type, start: types.Type) -> None:
    if not (isinstance(array, types.Array) and array.layout == "C" and array.dtype == types.float32):
        raise TypingError(f"lanes need a C-contiguous float32 array, not {array}")
    if not isinstance(start, types.Integer):
        raise TypingError(f"lanes start at an integer, not {start}")


_overload(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_overload(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_overload(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_overload(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FUSED))
_overload(min, lambda builder, a, b: _if_less(builder, a, b, a, b))

spread = _operation(lambda builder, number: number)
counting = _operation(lambda builder, first: builder.fadd(first, _VECTOR(list(range(LANES)))))
"""counting(first): first, first + 1, and so on."""
if_less = _operation(_if_less)
"""if_less(a, b, then, otherwise)."""
total = _operation(_sum, types.float32)


@intrinsic
def load(typing: Any, array: types.Array, start: types.Integer) -> tuple:
    """The values from `start` on in a contiguous float32 array, as if it were flat."""
    _check_types(array, start)
    return _lanes(array, types.intp), lambda *call: call[1].load(_checked_address(*call), align=4)


@intrinsic
def store(typing: Any, array: types.Array, start: types.Integer, values: _LanesType) -> tuple:
    """The reverse of `load`."""
    _check_types(array, start)
    if not array.mutable:
        raise TypingError("lanes cannot be stored in a read-only array")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        builder.store(arguments[2], _checked_address(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, _lanes), generate


@intrinsic
def prefetch(typing: Any, array: types.Array, start: types.Integer) -> tuple:
    """Ask for an element of any contiguous array to be brought into the cache. Out of bounds, it does nothing."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.none(array, types.intp), generate
