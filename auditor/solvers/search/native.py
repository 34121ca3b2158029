"""The few machine-level tools that the kernels use. Each has a plain twin for NUMBA_DISABLE_JIT=1.

Kernels allocate nothing and see arrays as bare pointers. That spares numba's reference counts and its checks for
negative indices, which otherwise cost more than the search itself. Nothing checks a pointer's bounds, so the tests
also run with the compiler off, where every array is numpy's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, overload, register_jitable

from qdl.compiling import compiled

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Array = Any  # a numpy array outside a kernel, a pointer inside


_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def entry(function: F) -> F:
    """A kernel that Python calls."""
    return compiled(**_OPTIONS)(function)


def kernel(function: F) -> F:
    """A kernel that only kernels call. Unlike njit, this compiles it once, and not again for each constant argument."""
    return cast(F, register_jitable(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """A small kernel with several callers. It is compiled once, and LLVM copies the result into each of them."""
    return cast(F, register_jitable(**_INLINE)(function))


def step(function: F) -> F:
    """A part of one kernel. numba pastes it into its caller, so that it is not also compiled on its own."""
    return cast(F, njit(inline="always", **_OPTIONS)(function))


def bare(arrays: T) -> T:
    """A named tuple with a pointer in place of each array."""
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


# The compiled forms of the four functions above. An intrinsic is given its arguments' types, and returns its signature
# and a function that emits its LLVM code.


@intrinsic  # type: ignore[untyped-decorator]
def _bare(_typing: Any, given: Any) -> Any:
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in given]
    result = types.BaseTuple.from_types(kinds, getattr(given, "instance_class", None))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        fields = [
            context.make_array(kind)(context, builder, field).data if isinstance(kind, types.Array) else field
            for kind, field in zip(given, cgutils.unpack_tuple(builder, arguments[0]))
        ]
        return context.make_tuple(builder, result, fields)

    return result(given), emit


@intrinsic  # type: ignore[untyped-decorator]
def _shifted(_typing: Any, pointer: Any, offset: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.intp), emit


# `overload` takes a function from the arguments' types to the code to compile, hence the two lambdas.
overload(bare, jit_options=_INLINE)(lambda arrays: lambda arrays: _bare(arrays))
overload(shifted, jit_options=_INLINE)(lambda array, offset: lambda array, offset: _shifted(array, offset))
overload(low_bit, jit_options=_INLINE)(lambda word: lambda word: trailing_zeros(word))
overload(high_bit, jit_options=_INLINE)(lambda word: lambda word: 63 - leading_zeros(word))
