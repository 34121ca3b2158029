"""Machine vectors and bit counts for the kernels.

numba vectorises only long loops, and ours are short. Each function here is defined twice: in NumPy, which states its
meaning and runs under NUMBA_DISABLE_JIT=1, and in portable LLVM, which keeps `LANES` floats in registers.
"""

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from numpy.typing import NDArray

from qdl.compiling import compiled

LANES = 16
Floats = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_CACHE_LINE = 64  # bytes
_FLOAT_BYTES = 8


def kernel(function: Function) -> Function:
    """Compile without reference counts, which threads would fight over. So a kernel cannot allocate."""
    return compiled(error_model="numpy", forceinline=True, _nrt=False)(function)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, where it may hand back a view of an array."""
    return cast(Function, njit(inline="always")(function))


def also_in_kernels(function: Function) -> Function:
    """A plain Python function that kernels may call too."""
    return cast(Function, register_jitable(function))


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + _CACHE_LINE // _FLOAT_BYTES)
    bytes_to_next_line = -room.ctypes.data % _CACHE_LINE
    start = bytes_to_next_line // _FLOAT_BYTES
    return room[start : start + size].reshape(shape)


class _Lanes(types.Type):  # type: ignore[misc]
    """numba's type for a vector of LANES floats."""


_LANES = _Lanes("qdl.lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _native(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make compiled calls of the decorated function run `emit(builder, *values)`. An array arrives as its address."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(value: Any, given: Any, wanted: Any) -> Any:
            if wanted is types.Array:
                return context.make_array(given)(context, builder, value).data
            if wanted is types.Integer:
                return context.cast(builder, value, given, types.int64)
            return value

        emitted = emit(builder, *map(operand, values, signature.args, arguments))
        return context.get_dummy_value() if result is types.none else emitted

    def register(function: Function) -> Function:
        def typer(*given: Any) -> Any:
            return result if all(map(isinstance, given, arguments)) else None

        typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *arguments)(lower)
        return function

    return register


def _address(builder: Any, data: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


def _emit_load(builder: Any, data: Any, start: Any) -> Any:
    return builder.load(_address(builder, data, start), align=_FLOAT_BYTES)


def _emit_look_up(builder: Any, table: Any, keys: Any, start: Any) -> Any:
    rows = builder.bitcast(table, ir.VectorType(ir.DoubleType(), LANES // 2).as_pointer())
    pair = [builder.load(builder.gep(keys, [builder.add(start, start.type(i))])) for i in range(2)]
    halves = [builder.load(builder.gep(rows, [builder.zext(key, start.type)]), align=_FLOAT_BYTES) for key in pair]
    return builder.shuffle_vector(*halves, ir.VectorType(ir.IntType(32), LANES)(list(range(LANES))))


def _emit_store(builder: Any, data: Any, start: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, start), align=_FLOAT_BYTES)


def _emit_splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _emit_multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64"), operands)


@_native(_LANES, (types.Array, types.Integer), _emit_load)
def load(array: Floats, start: int) -> Floats:
    """`start` is a flat index, here and below, and the array is contiguous."""
    return array.ravel()[start : start + LANES].copy()


@_native(_LANES, (types.Array, types.Array, types.Integer), _emit_look_up)
def look_up(table: Floats, keys: NDArray[np.uint8], start: int) -> Floats:
    """The two rows of `table`, each half a vector, that two neighbouring keys select."""
    return table[keys.ravel()[start : start + 2]].ravel()


@_native(types.none, (types.Array, types.Integer, _Lanes), _emit_store)
def store(array: Floats, start: int, lanes: Floats) -> None:
    array.ravel()[start : start + LANES] = lanes


@_native(_LANES, (types.Float,), _emit_splat)
def splat(number: float) -> Floats:
    return np.full(LANES, number)


@_native(_LANES, (_Lanes,) * 3, _emit_multiply_add)
def multiply_add(a: Floats, b: Floats, c: Floats) -> Floats:
    return a * b + c


@_native(_LANES, (_Lanes,) * 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
def least(a: Floats, b: Floats) -> Floats:
    return np.minimum(a, b)


@_native(_LANES, (_Lanes,) * 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
def most(a: Floats, b: Floats) -> Floats:
    return np.maximum(a, b)


@_native(types.int64, (types.Integer,), lambda builder, word: builder.ctpop(word))
def popcount(word: np.uint64) -> int:
    return int(word).bit_count()


@_native(types.int64, (types.Integer,), lambda builder, word: builder.cttz(word, cgutils.true_bit))
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest set bit of a word that is not zero."""
    only_lowest = int(word) & -int(word)
    return only_lowest.bit_length() - 1


_native(_LANES, (_Lanes,) * 2, ir.IRBuilder.fadd)(operator.add)
_native(_LANES, (_Lanes,) * 2, ir.IRBuilder.fsub)(operator.sub)
_native(_LANES, (_Lanes,) * 2, ir.IRBuilder.fmul)(operator.mul)
_native(_LANES, (_Lanes,) * 2, ir.IRBuilder.fdiv)(operator.truediv)
