"""Between a set of cells as the bits of a Python integer, and the same set as an array with a flag for each cell."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def unpack(bits: int, count: int) -> NDArray[np.uint8]:
    """The lowest `count` bits of a Python integer, a byte each."""
    raw = bits.to_bytes(max(count, bits.bit_length()) // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little")


def pack(flags: NDArray[np.uint8] | NDArray[np.bool_]) -> int:
    """The inverse of `unpack`."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
