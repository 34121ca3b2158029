"""A score along one variable, for many points at once.

A point goes down both sides of each split on that variable. A leaf adds its value to the runs of cells that its path
allows, as a step up and a step down, and a running sum turns the steps into the line.
"""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.narrowing import Cells, as_sets, counted_from
from auditor.model.score import Ints, Layout, Score
from auditor.model.variable import cells_in
from qdl.compiling import compiled

Points = NDArray[np.int32]  # rows × variables

_NO_VARIABLE = -2  # no node has it, not even a leaf
_BLOCK = 128  # points that go down one tree before the next, while it is in the cache


class _Trees(NamedTuple):
    """A score's trees for the kernel. The first four arrays are those of Score."""

    start: Ints
    variable: Ints
    number: Ints
    no: Ints
    ordered: Ints  # per variable
    flags_at: Ints  # per split: where its flags start
    flags: NDArray[np.uint8]  # its yes or no for each loose cell
    first_run: Ints  # per node, and the end: where its part of `runs` starts
    runs: Ints  # pairs: the first cell of a run that reaches a leaf, and the cell after its last


class Lines:
    """With no variable, a line is one value: the score at the point."""

    def __init__(self, score: Score, variable: int | None = None) -> None:
        layout = score.layout
        self.size = 1 if variable is None else layout.size[variable]
        self._base = score.base
        self._variable = _NO_VARIABLE if variable is None else variable
        bytes_per_set = max(size - ordered for size, ordered in zip(layout.size, layout.ordered)) // 8 + 1
        sets = b"".join(cells.to_bytes(bytes_per_set, "little") for cells in score.sets)
        first_run, runs = _runs_to_leaves(score, self._variable)
        self._trees = _Trees(
            start=score.start,
            variable=score.variable,
            number=score.number,
            no=score.no,
            ordered=np.array(layout.ordered),
            flags_at=8 * bytes_per_set * score.loose,
            flags=np.unpackbits(np.frombuffer(sets, np.uint8), bitorder="little"),
            first_run=first_run,
            runs=runs,
        )

    def __call__(self, points: Points) -> Ints:
        """Points × cells."""
        steps = np.zeros((len(points), self.size + 1), np.int64)
        steps[:, 0] = self._base
        _add_steps(self._trees, np.ascontiguousarray(points), self._variable, steps)
        return np.cumsum(steps[:, :-1], axis=1)


def compile_lines() -> None:
    """Score one point by a tree of one leaf, so that the kernel is compiled before any clock runs."""
    Lines(Score.of(Layout((1,), (1,), (1,)), 0, [[0]]))(np.zeros((1, 1), np.int32))


def _runs_to_leaves(score: Score, along: int) -> tuple[Ints, Ints]:
    """The `first_run` and `runs` of _Trees, for the variable `along`."""
    is_leaf = score.variable < 0
    if along == _NO_VARIABLE:
        return np.append(0, 2 * np.cumsum(is_leaf)), np.tile([0, 1], is_leaf.sum())
    first, end, loose = _cells_at_nodes(score, along)
    ordered = score.layout.ordered[along]
    has_ordered = is_leaf & (first < end)
    with_loose = np.flatnonzero(is_leaf & (loose != 0))
    sets, which = np.unique(loose[with_loose], return_inverse=True)
    # The cells that differ from the one before are the starts and the ends of runs.
    edges = [[ordered + cell for cell in cells_in(cells ^ (cells << 1))] for cells in sets.tolist()]
    edge_counts = np.array([len(each) for each in edges], np.int64)

    counts = 2 * has_ordered
    counts[with_loose] += edge_counts[which]
    first_run = np.append(0, np.cumsum(counts))
    runs = np.empty(first_run[-1], np.int64)
    runs[first_run[:-1][has_ordered]] = first[has_ordered]
    runs[first_run[:-1][has_ordered] + 1] = end[has_ordered]
    all_edges = np.fromiter(chain.from_iterable(edges), np.int64)
    own_edges = counted_from((np.cumsum(edge_counts) - edge_counts)[which], edge_counts[which])
    runs[counted_from(first_run[with_loose + 1] - edge_counts[which], edge_counts[which])] = all_edges[own_edges]
    return first_run, runs


def _cells_at_nodes(score: Score, along: int) -> Cells:
    """Per node, the cells of the variable that reach it, found a level at a time."""
    layout = score.layout
    sets = as_sets(score.sets, layout)
    every_loose = as_sets([layout.full[along] >> layout.ordered[along]], layout)
    count = len(score.variable)
    reaching = Cells(np.zeros(count, np.int64), np.full(count, layout.ordered[along]), every_loose.repeat(count))
    at = score.start[:-1]
    while len(at := at[score.variable[at] >= 0]):
        cells = reaching.only(at)
        divides = score.variable[at] == along
        children = at + 1, score.no[at]
        for child, part in zip(children, cells.divided(score.number[at], sets[score.loose[at]])):
            for field, narrowed, whole in zip(reaching, part, cells):
                field[child] = np.where(divides, narrowed, whole)
        at = np.concatenate(children)
    return reaching


@compiled()
def _add_steps(trees: _Trees, points: Points, along: int, steps: Ints) -> None:
    """Add to each point's steps those of every leaf on its line. It is one function, to spare reference counts."""
    start, variable, number, no, ordered, flags_at, flags, first_run, runs = trees
    waiting = np.empty(len(variable) + 1, np.int64)
    for block in range(0, len(points), _BLOCK):
        for tree in range(len(start) - 1):
            for row in range(block, min(block + _BLOCK, len(points))):
                waiting[0] = start[tree]
                count = 1
                while count:
                    count -= 1
                    at = waiting[count]
                    while variable[at] >= 0:
                        v = variable[at]
                        cell = points[row, v]
                        if v == along:  # yes now, and no later
                            waiting[count] = no[at]
                            count += 1
                            yes = True
                        elif cell < ordered[v]:
                            yes = cell < number[at]
                        else:
                            yes = flags[flags_at[at] + cell - ordered[v]] != 0
                        at = no[at] + yes * (at + 1 - no[at])  # at + 1 if yes, and otherwise no[at], without a branch
                    for run in range(first_run[at], first_run[at + 1], 2):
                        steps[row, runs[run]] += number[at]
                        steps[row, runs[run + 1]] -= number[at]
