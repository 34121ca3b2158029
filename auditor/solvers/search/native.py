"""The few machine-level tools that the kernels use. Each has a plain twin for NUMBA_DISABLE_JIT=1.

Kernels allocate nothing and see arrays as bare pointers. That spares numba's reference counts and its checks for
negative indices, which otherwise cost more than the search itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Array = Any  # a numpy array outside a kernel, a pointer inside


_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def entry(function: F) -> F:
    """A kernel that Python calls."""
    return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))


def kernel(function: F) -> F:
    """A kernel that only kernels call. Unlike njit, this compiles it once, and not again for each constant argument."""
    return cast(F, register_jitable(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """A small kernel in a hot loop."""
    return cast(F, register_jitable(**_INLINE)(function))


def bare(arrays: T) -> T:
    """A named tuple with a pointer in place of each array."""
    return arrays


def shifted(array: Array, offset: int) -> Array:
    return array[offset:]


def low_bit(word: int) -> int:
    """The position of the lowest set bit."""
    return (int(word) & -int(word)).bit_length() - 1


def high_bit(word: int) -> int:
    return int(word).bit_length() - 1


@intrinsic  # type: ignore[untyped-decorator]
def _bare(_: Any, given: Any) -> Any:
    kinds = [types.CPointer(t.dtype) if isinstance(t, types.Array) else t for t in given]
    result = types.BaseTuple.from_types(kinds, getattr(given, "instance_class", None))

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        fields = [
            context.make_array(t)(context, builder, field).data if isinstance(t, types.Array) else field
            for t, field in zip(given, cgutils.unpack_tuple(builder, arguments[0]))
        ]
        return context.make_tuple(builder, result, fields)

    return result(given), build


@intrinsic  # type: ignore[untyped-decorator]
def _shifted(_: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, types.intp), lambda _, builder, __, arguments: builder.gep(arguments[0], [arguments[1]])


overload(bare, jit_options=_INLINE)(lambda arrays: lambda arrays: _bare(arrays))
overload(shifted, jit_options=_INLINE)(lambda array, offset: lambda array, offset: _shifted(array, offset))
overload(low_bit, jit_options=_INLINE)(lambda word: lambda word: trailing_zeros(word))
overload(high_bit, jit_options=_INLINE)(lambda word: lambda word: 63 - leading_zeros(word))
