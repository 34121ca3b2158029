"""The compiled twin of predict's stepping, for many rows.

A block of rows goes down one tree a level at a time. Rows do not wait on each other and no step branches on the data,
so the processor overlaps them. Each feature is copied twice, with a missing value as +∞ and as −∞, and a split reads
the copy that sends a missing value its way. Indices are unsigned, which spares numba its test for negative ones.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from numpy.typing import NDArray

if TYPE_CHECKING:
    from auditor.model.predict import Forest

BLOCK = 256
Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def add_leaves(f: Forest, X: Floats, total: Floats) -> None:
    """Add each row's leaves to `total`."""
    block = np.empty((BLOCK, 2 * X.shape[1]))
    node, moving = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        rows = min(BLOCK, len(X) - start)
        for r in range(rows):
            for i in range(X.shape[1]):
                x = X[start + r, i]
                missing = np.isnan(x) | ((f.band[i, 0] <= x) & (x <= f.band[i, 1]))
                block[r, 2 * i] = np.inf if missing else x
                block[r, 2 * i + 1] = -np.inf if missing else x
        for tree in range(len(f.root)):
            for r in range(rows):
                node[r], moving[r] = f.root[tree], r
            count = rows
            while count:
                count = _step(f, block, node, moving, count)
            for r in range(rows):
                total[start + r, np.uint32(f.output[tree])] += f.value[node[r]]


@njit(cache=True, nogil=True, inline="always")  # type: ignore[untyped-decorator]
def _step(f: Forest, block: Floats, node: Indices, moving: Indices, count: int) -> int:
    """Take the first `count` rows of `moving` one level down, and keep there those that are not yet at a leaf."""
    kept, by_label = 0, len(f.bits) > 1
    for k in range(count):
        r = moving[k]
        at = node[r]
        x = block[r, f.column[at]]
        yes = x <= f.threshold[at]
        if by_label:
            bit = min(f.first[at] + np.uint64(min(max(x, 0.0), 2.0**31)), f.last[at])
            yes |= (x >= 0) & (f.bits[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & 1 == 1)
        no = np.int64(f.no[at])
        at = np.uint32(no + yes * (at + 1 - no))
        node[r] = at
        moving[np.uint32(kept)] = r
        kept += f.no[at] != at
    return kept
