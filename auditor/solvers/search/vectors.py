"""Sixteen 32-bit integers at once, which is how the joint bound reads a chunk of leaves.

Each function here is the plain twin, for NUMBA_DISABLE_JIT=1, of a few of LLVM's vector instructions. LLVM turns those
into whatever the processor has, and the results are the same on all. `chosen` has a bit for each of the sixteen places.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from auditor.solvers.search.native import Array

WIDTH = 16
EVERY_PLACE = (1 << WIDTH) - 1
Vector = Any  # a numpy array outside a kernel, a register inside


def load(array: Array, number: int) -> Vector:
    """The vector with this number in an array of them."""
    return array[WIDTH * number : WIDTH * (number + 1)].copy()


def store(array: Array, number: int, vector: Vector) -> None:
    array[WIDTH * number : WIDTH * (number + 1)] = vector


def filled(value: int) -> Vector:
    return np.full(WIDTH, value, np.int32)


def plus(a: Vector, b: Vector) -> Vector:
    return a + b


def minus(a: Vector, b: Vector) -> Vector:
    return a - b


def lowered(a: Vector, b: Vector, chosen: int) -> Vector:
    """The smaller of the two in the chosen places, and `a` in the others."""
    return np.where((int(chosen) >> np.arange(WIDTH)) & 1, np.minimum(a, b), a)


def raised(a: Vector, b: Vector, chosen: int) -> Vector:
    """The larger of the two in the chosen places, and `a` in the others."""
    return np.where((int(chosen) >> np.arange(WIDTH)) & 1, np.maximum(a, b), a)


def largest(vector: Vector) -> int:
    return int(vector.max())


# The compiled forms.

_INT32 = ir.IntType(32)
_REGISTER = ir.VectorType(_INT32, WIDTH)
_POINTER = types.CPointer(types.int32)


class _VectorType(types.Type):  # type: ignore[misc]
    """numba's type for a vector. It has a class of its own, since that is what a data model is registered for."""


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _REGISTER)


def _compile_as(function: Callable[..., Any], signature: Any, emit: Callable[..., Any]) -> None:
    """Let kernels call the function. `emit` is given LLVM's builder and the arguments, and returns the result."""

    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else result

    @wraps(function)  # numba reads the parameters' names
    def signature_for(*_kinds: Any) -> Any:
        return signature

    type_callable(function)(lambda _typing: signature_for)
    lower_builtin(function, *signature.args)(lower)


def _address(builder: Any, pointer: Any, number: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _REGISTER.as_pointer()), [number])


def _emit_load(builder: Any, pointer: Any, number: Any) -> Any:
    return builder.load(_address(builder, pointer, number), align=4)


def _emit_store(builder: Any, pointer: Any, number: Any, vector: Any) -> Any:
    return builder.store(vector, _address(builder, pointer, number), align=4)


def _emit_filled(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_REGISTER(ir.Undefined), builder.trunc(value, _INT32), _INT32(0))
    return builder.shuffle_vector(first, first, _REGISTER(None))  # every place takes place 0


def _emit_where(builder: Any, relation: str, a: Any, b: Any, chosen: Any) -> Any:
    better = builder.select(builder.icmp_signed(relation, b, a), b, a)
    bits = builder.trunc(chosen, ir.IntType(WIDTH))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH)), better, a)


def _emit_largest(builder: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.smax.v{WIDTH}i32"
    reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT32, [_REGISTER]), name)
    return builder.sext(builder.call(reduce, [vector]), ir.IntType(64))


_compile_as(load, _VECTOR(_POINTER, types.int64), _emit_load)
_compile_as(store, types.none(_POINTER, types.int64, _VECTOR), _emit_store)
_compile_as(filled, _VECTOR(types.int64), _emit_filled)
_compile_as(plus, _VECTOR(_VECTOR, _VECTOR), ir.IRBuilder.add)
_compile_as(minus, _VECTOR(_VECTOR, _VECTOR), ir.IRBuilder.sub)
_compile_as(lowered, _VECTOR(_VECTOR, _VECTOR, types.int64), lambda builder, *rest: _emit_where(builder, "<", *rest))
_compile_as(raised, _VECTOR(_VECTOR, _VECTOR, types.int64), lambda builder, *rest: _emit_where(builder, ">", *rest))
_compile_as(largest, types.int64(_VECTOR), _emit_largest)
