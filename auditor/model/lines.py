"""A score along one variable, for many points at once.

A point goes down both sides of each split on that variable. A leaf adds its value to the runs of cells that its path
allows, as a step up and a step down, and a running sum turns the steps into the line.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from auditor.model.score import Ints, Score, Split
from auditor.model.variable import lowest

Points = NDArray[np.int32]  # rows × variables


class _Forest(NamedTuple):
    start: Ints
    variable: Ints
    number: Ints
    no: Ints
    ordered: Ints
    flags_at: Ints  # per split: where its yes or no for each loose cell starts
    flags: NDArray[np.uint8]
    first_edge: Ints  # per node, and the end
    edges: Ints  # pairs: a run's first cell and its end


class Lines:
    """With no variable, a line is one value: the score at the point."""

    def __init__(self, score: Score, variable: int | None = None) -> None:
        layout = score.layout
        self._base, self._variable = score.base, -2 if variable is None else variable
        self.size = 1 if variable is None else layout.size[variable]
        width = max(size - ordered for size, ordered in zip(layout.size, layout.ordered)) // 8 + 1
        sets = np.frombuffer(b"".join(s.to_bytes(width, "little") for s in score.sets), np.uint8)
        first_edge, edges = [0], []
        for tree in score.trees():
            waiting = [(1 << self.size) - 1]
            for node in tree:
                cells = waiting.pop()
                if isinstance(node, Split):
                    yes = score.yes(node)
                    waiting += [cells & ~yes, cells & yes] if node.variable == variable else [cells, cells]
                else:
                    cells ^= cells << 1
                    while cells:
                        edges.append(lowest(cells))
                        cells &= cells - 1
                first_edge.append(len(edges))
        self._forest = _Forest(
            score.start, score.variable, score.number, score.no, np.array(layout.ordered), 8 * width * score.loose,
            np.unpackbits(sets, bitorder="little"), np.array(first_edge), np.array(edges, np.int64),
        )  # fmt: skip

    def __call__(self, points: Points) -> Ints:
        """Points × cells."""
        steps = np.zeros((len(points), self.size + 1), np.int64)
        steps[:, 0] = self._base
        _add_steps(self._forest, np.ascontiguousarray(points), self._variable, steps)
        return np.cumsum(steps[:, :-1], axis=1)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _add_steps(f: _Forest, points: Points, along: int, steps: Ints) -> None:
    start, variable, number, no, ordered, flags_at, flags, first_edge, edges = f
    waiting = np.empty(len(variable) + 1, np.int64)
    for block in range(0, len(points), 128):
        for tree in range(len(start) - 1):
            for row in range(block, min(block + 128, len(points))):
                waiting[0], count = start[tree], 1
                while count:
                    count -= 1
                    i = waiting[count]
                    while variable[i] >= 0:
                        v = variable[i]
                        cell = points[row, v]
                        if v == along:
                            waiting[count], count, yes = no[i], count + 1, True
                        elif cell < ordered[v]:
                            yes = cell < number[i]
                        else:
                            yes = flags[flags_at[i] + cell - ordered[v]] != 0
                        i = no[i] + yes * (i + 1 - no[i])
                    for e in range(first_edge[i], first_edge[i + 1], 2):
                        steps[row, edges[e]] += number[i]
                        steps[row, edges[e + 1]] -= number[i]
