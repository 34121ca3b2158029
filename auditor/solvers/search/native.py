"""The few machine-level tools that the kernels use. Each has a plain twin for NUMBA_DISABLE_JIT=1.

Kernels allocate nothing and see arrays as bare pointers. That spares numba's reference counts and its checks for
negative indices, which otherwise cost more than the search itself. Nothing checks a pointer's bounds, so the tests
also run with the compiler off, where every array is numpy's. pipeline.py says which Python a kernel may use.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from auditor.solvers.search.pipeline import Pipeline, register_part
from qdl.compiling import compiled

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Array = Any  # a numpy array outside a kernel, a pointer inside


def entry(function: F) -> F:
    """A kernel that Python calls. It gets its own machine code for all the kernels that it calls."""
    return compiled(pipeline_class=Pipeline, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)


def kernel(function: F) -> F:
    """A kernel that only kernels call. It stays a function, so more callers cost no more time to compile."""
    register_part(function, "noinline")
    return function


def inline(function: F) -> F:
    """A kernel that is copied into each of its callers. So it should be small, or have one caller."""
    register_part(function, "alwaysinline")
    return function


step = inline  # for a part of one kernel


def bare(arrays: T) -> T:
    """A tuple with a pointer in place of each array.

    Only an entry may call this, since a named tuple then lies on the caller's stack, and is itself handed on as one
    pointer. Its fields can be read by name only.
    """
    return arrays


def shifted(array: Array, offset: int) -> Array:
    """The same memory, from `offset` on."""
    return array[offset:]


def low_bit(word: int) -> int:
    """The position of the lowest set bit, which is the only bit that a number shares with its negative."""
    return (int(word) & -int(word)).bit_length() - 1


def high_bit(word: int) -> int:
    """The position of the highest set bit."""
    return int(word).bit_length() - 1


def bit_count(word: int) -> int:
    """How many bits are set. The word must not be negative."""
    return int(word).bit_count()


# The compiled forms of the five functions above: for each, a function that emits its LLVM code, and its type.


class _Fields(types.Type):  # type: ignore[misc]
    """numba's type for a pointer to a named tuple."""

    def __init__(self, named: Any) -> None:
        self.named = named
        super().__init__(f"Fields({named.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.named


@register_model(_Fields)
class _FieldsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Fields) -> None:
        fields = [manager.lookup(field).get_value_type() for field in kind.named]
        super().__init__(manager, kind, ir.LiteralStructType(fields).as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _Fields

    def generic_resolve(self, kind: _Fields, name: str) -> Any:
        return dict(zip(kind.named.fields, kind.named)).get(name)


def _emit_field(_context: Any, builder: Any, kind: _Fields, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, kind.named.fields.index(name)))


def _type_of_bare(given: Any) -> Any:
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in given]
    if isinstance(given, types.BaseNamedTuple):
        return _Fields(types.BaseTuple.from_types(kinds, given.instance_class))
    return types.BaseTuple.from_types(kinds)


def _emit_bare(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    fields = [
        context.data_model_manager[kind].get(builder, field, "data") if isinstance(kind, types.Array) else field
        for kind, field in zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]))
    ]
    if isinstance(signature.return_type, _Fields):
        return cgutils.alloca_once_value(builder, cgutils.pack_struct(builder, fields))
    return context.make_tuple(builder, signature.return_type, fields)


def _emit_shifted(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    pointer, offset = arguments
    return builder.gep(pointer, [offset])


def _emit_low_bit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    (word,) = arguments
    return builder.cttz(word, cgutils.false_bit)


def _emit_high_bit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    (word,) = arguments
    return builder.sub(word.type(63), builder.ctlz(word, cgutils.false_bit))


def _emit_bit_count(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    (word,) = arguments
    return builder.ctpop(word)


lower_getattr_generic(_Fields)(_emit_field)
lower_builtin(bare, types.BaseTuple)(_emit_bare)
lower_builtin(shifted, types.CPointer, types.intp)(_emit_shifted)
lower_builtin(low_bit, types.int64)(_emit_low_bit)
lower_builtin(high_bit, types.int64)(_emit_high_bit)
lower_builtin(bit_count, types.int64)(_emit_bit_count)

# `type_callable` takes a function that returns one from the arguments' types to the result's, or to a signature.
type_callable(bare)(lambda _typing: _type_of_bare)
type_callable(shifted)(lambda _typing: lambda array, offset: array(array, types.intp))
type_callable(low_bit)(lambda _typing: lambda word: types.int64(types.int64))
type_callable(high_bit)(lambda _typing: lambda word: types.int64(types.int64))
type_callable(bit_count)(lambda _typing: lambda word: types.int64(types.int64))
