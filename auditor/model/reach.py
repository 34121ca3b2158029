"""The leaves that a box reaches, found in numpy a level at a time, and the two figures that follow from them.

All of this carries the truth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from auditor.model.narrowing import Ints, Paths, as_sets
from auditor.model.score import Box, Point, Score, box_of, with_cells

_NODES_AT_ONCE = 150_000


class _Walkers(NamedTuple):
    tree: Ints
    node: Ints
    path: Ints

    def only(self, places: Ints) -> _Walkers:
        return _Walkers(self.tree[places], self.node[places], self.path[places])


def ceiling(score: Score, box: Box, stop: Callable[[], bool] = lambda: False) -> int:
    """The cheap bound: the base plus each tree's best reachable leaf.

    In a large score, once `stop` says so, the trees that are left count with their best leaf of all.
    """
    lowest, best = (leaves.copy() for leaves in score.leaf_ranges)
    batches = np.array_split(np.arange(len(best)), len(score.variable) // _NODES_AT_ONCE + 1)
    paths = Paths(score.layout, [box])
    for trees in batches:
        if len(batches) > 1 and (box == score.layout.full or stop()):
            break
        paths.forget()
        best[trees] = lowest[trees]
        for leaves in _leaves(score, trees, paths):
            np.maximum.at(best, leaves.tree, score.number[leaves.node])
    return score.base + int(best.sum())


def line(score: Score, point: Point, v: int) -> Ints:
    """The score for each cell of one variable, with the others as in the point."""
    layout = score.layout
    ordered = layout.ordered[v]
    paths = Paths(layout, [with_cells(box_of(point), v, (1 << layout.size[v]) - 1)])
    leaves = _Walkers(*map(np.concatenate, zip(*_leaves(score, np.arange(len(score.label)), paths))))
    first, end, loose = paths.cells(leaves.path, np.full(len(leaves.path), v))
    values = score.number[leaves.node]

    steps = np.zeros(ordered + 1, np.int64)  # a leaf is a step up at the start of its run, and one down after it
    has_run = first < end
    np.add.at(steps, first[has_run], values[has_run])
    np.subtract.at(steps, end[has_run], values[has_run])
    of_loose = [values[(loose >> cell) & 1 != 0].sum() for cell in range(layout.size[v] - ordered)]
    return score.base + np.append(np.cumsum(steps[:-1]), np.array(of_loose, np.int64))


def _leaves(score: Score, trees: Ints, paths: Paths) -> Iterator[_Walkers]:
    """Those that the one box of `paths` reaches in these trees, in batches, of which there is at least one."""
    sets = as_sets(score.sets, score.layout)
    walkers = _Walkers(trees, score.start[trees], paths.begin(np.zeros(len(trees), np.int64)))
    while True:
        is_leaf = score.variable[walkers.node] < 0
        yield walkers.only(np.flatnonzero(is_leaf))
        if is_leaf.all():
            return
        tree, node, path = walkers.only(np.flatnonzero(~is_leaf))
        variable = score.variable[node]
        yes, no = paths.cells(path, variable).divided(score.number[node], sets[score.loose[node]])
        takes_yes = yes.has_any
        both = np.flatnonzero(takes_yes & no.has_any)  # any other split leaves the cells as they were
        no_paths = paths.extend(path[both], variable[both], no.only(both))
        path[both] = paths.extend(path[both], variable[both], yes.only(both))
        walkers = _Walkers(
            tree=np.append(tree, tree[both]),
            node=np.append(np.where(takes_yes, node + 1, score.no[node]), score.no[node[both]]),
            path=np.append(path, no_paths),
        )
