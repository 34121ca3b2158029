"""Marks: a leaf's path as a short list of numbered wishes, such as "cell 5 of variable 2, or a later one".

branch.py keeps a weight per mark, so adding a leaf's weight to all that its path wants takes a few additions. There are
two marks per flat cell, then two per variable, and then a block of padding. They serve only that heuristic.
"""

from __future__ import annotations

from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import step

BLOCK = 6  # a leaf's list is padded to whole blocks, so that the loop over it is unrolled


def mark_count(cells: int, variables: int) -> int:
    return 2 * cells + 2 * variables + BLOCK


@step
def at_least(flat: int) -> int:
    """Wants this ordered cell or a later one."""
    return flat


@step
def at_most(index: LeafIndex, flat: int) -> int:
    """Wants this ordered cell or an earlier one."""
    return index.cells + flat


@step
def bars(flat: int) -> int:
    """Rules out this loose cell."""
    return flat


@step
def spares(index: LeafIndex, flat: int) -> int:
    """Allows this loose cell, as an exception to `bars_all_loose`."""
    return index.cells + flat


@step
def bars_all_loose(index: LeafIndex, v: int) -> int:
    return 2 * index.cells + v


@step
def bars_all_ordered(index: LeafIndex, v: int) -> int:
    return 2 * index.cells + index.variables + v
