"""Puts trees into preorder whose nodes were made level by level, and drops each split between two equal leaves.

This carries the truth of the difference trees.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.model.narrowing import Flags, Ints
from auditor.model.score import Score

_NOWHERE = -1


class _Splits(NamedTuple):
    node: Ints
    variable: Ints
    cut: Ints
    loose: Ints
    yes: Ints  # the children
    no: Ints


class Assembly:
    """Nodes come in batches, under numbers of the caller's choosing. A child that splits comes in a later batch."""

    def __init__(self) -> None:
        self._leaves: list[tuple[Ints, Ints]] = []
        self._splits: list[_Splits] = []

    def add_leaves(self, nodes: Ints, values: Ints) -> None:
        self._leaves.append((nodes, values))

    def add_splits(self, nodes: Ints, variable: Ints, cut: Ints, loose: Ints, yes: Ints, no: Ints) -> None:
        self._splits.append(_Splits(nodes, variable, cut, loose, yes, no))

    def trees(self, count: int, roots: Ints, labels: Ints, like: Score) -> tuple[Score, Flags]:
        """The trees under these roots that are not just 0, and which those are. Every node's number is below `count`.

        The score has no base, and the layout and the sets of `like`.
        """
        size, value = self._collapsed(count)
        is_kept = (size[roots] > 1) | (value[roots] != 0)
        start = np.append(0, np.cumsum(size[roots[is_kept]]))
        place = np.full(count, _NOWHERE)
        place[roots[is_kept]] = start[:-1]
        variable = np.full(start[-1], -1)
        number, loose, no = (np.zeros(start[-1], np.int64) for _ in range(3))
        for batch in self._splits:
            kept = np.flatnonzero((place[batch.node] != _NOWHERE) & (size[batch.node] > 1))
            splits = _Splits(*(array[kept] for array in batch))
            at = place[splits.node]
            variable[at] = splits.variable
            number[at] = splits.cut
            loose[at] = splits.loose
            no[at] = at + 1 + size[splits.yes]
            place[splits.yes] = at + 1
            place[splits.no] = no[at]
        leaves = np.flatnonzero((place != _NOWHERE) & (size == 1))
        number[place[leaves]] = value[leaves]
        return Score(like.layout, 0, start, variable, number, loose, no, like.sets, labels[is_kept]), is_kept

    def _collapsed(self, count: int) -> tuple[Ints, Ints]:
        """Per node, the size of its subtree and, if that is 1, its value as a leaf."""
        size = np.ones(count, np.int64)
        value = np.zeros(count, np.int64)
        for nodes, values in self._leaves:
            value[nodes] = values
        for splits in reversed(self._splits):
            below = size[splits.yes] + size[splits.no]
            collapses = (below == 2) & (value[splits.yes] == value[splits.no])
            size[splits.node] = np.where(collapses, 1, 1 + below)
            value[splits.node] = value[splits.yes]
        return size, value
