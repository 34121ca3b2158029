"""A score along one variable, for many points at once.

A point goes down both sides of each split on that variable. A leaf adds its value to the runs of cells that its path
allows, as a step up and a step down, and a running sum turns the steps into the line.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.score import Ints, Score, Split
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
        first_run, runs = _runs_to_leaves(score, self._variable, self.size)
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


def _runs_to_leaves(score: Score, along: int, size: int) -> tuple[Ints, Ints]:
    """The `first_run` and `runs` of _Trees, for the variable `along`, which has `size` cells."""
    first_run = [0]
    runs: list[int] = []
    for tree in score.trees():
        waiting = [(1 << size) - 1]  # the cells that reach each node still to come, the next one last
        for node in tree:
            cells = waiting.pop()
            if not isinstance(node, Split):
                runs += cells_in(cells ^ (cells << 1))  # the cells that differ from the one before: starts and ends
            elif node.variable == along:
                yes = score.yes(node)
                waiting += [cells & ~yes, cells & yes]
            else:
                waiting += [cells, cells]
            first_run.append(len(runs))
    return np.array(first_run), np.array(runs, np.int64)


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
