"""The compiled twin of predict's stepping, for many rows.

A block of rows goes down one tree a level at a time. Rows do not wait on each other and no step branches on the data,
so the processor overlaps them. Each feature is copied twice, with a missing value as +∞ and as −∞, and a split reads
the copy that sends a missing value its way. Indices are unsigned, which spares numba its test for negative ones.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from auditor.model.forest import BEYOND_CATEGORIES, Forest
from auditor.model.model import SHARED
from qdl.compiling import compiled

BLOCK = 256  # rows
Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]


@compiled()
def add_leaves(forest: Forest, X: Floats, total: Floats) -> None:
    """Add each row's leaves to `total`."""
    block = np.empty((BLOCK, 2 * X.shape[1]))
    node = np.empty(BLOCK, np.uint32)
    moving = np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        rows = min(BLOCK, len(X) - start)
        for row in range(rows):
            for feature in range(X.shape[1]):
                x = X[start + row, feature]
                missing = np.isnan(x) | ((forest.band[feature, 0] <= x) & (x <= forest.band[feature, 1]))
                block[row, 2 * feature] = np.inf if missing else x
                block[row, 2 * feature + 1] = -np.inf if missing else x
        for tree in range(len(forest.root)):
            for row in range(rows):
                node[row] = forest.root[tree]
                moving[row] = row
            count = rows
            while count:
                count = _step(forest, block, node, moving, count)
            if forest.output[tree] == SHARED:
                for row in range(rows):
                    leaf = forest.value[node[row]]
                    for output in range(total.shape[1]):
                        total[start + row, output] += leaf
            else:
                for row in range(rows):
                    total[start + row, np.uint32(forest.output[tree])] += forest.value[node[row]]


@compiled(inline="always")
def _step(forest: Forest, block: Floats, node: Indices, moving: Indices, count: int) -> int:
    """Take the first `count` rows of `moving` one level down. Returns how many, now first, are not yet at a leaf."""
    has_categories = len(forest.bits) > 1
    kept = 0
    for i in range(count):
        row = moving[i]
        at = node[row]
        x = block[row, forest.column[at]]
        yes = x <= forest.threshold[at]
        if has_categories:
            category = np.uint64(min(max(x, 0.0), BEYOND_CATEGORIES))
            bit = min(forest.first[at] + category, forest.last[at])
            listed = (forest.bits[bit // np.uint64(8)] >> (bit % np.uint64(8))) & 1
            yes |= (x >= 0) & (listed == 1)
        no = np.int64(forest.no[at])
        at = np.uint32(no + yes * (at + 1 - no))  # at + 1 if yes, and otherwise no, without a branch
        node[row] = at
        moving[np.uint32(kept)] = row  # it stays only if `kept` moves on
        kept += forest.no[at] != at
    return kept
