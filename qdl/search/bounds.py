"""A lower bound for every node and every quantile.

With the best prediction in each leaf, a tree's loss is a minimum of lines in q, so it is concave in q, and so is the
least loss of any tree. Bounds at a few anchor quantiles therefore give, by their chords, bounds at all between. The
linear leaf rule never loses less than the best prediction, so the same bounds hold for it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from qdl.search.buckets import ROUNDING, Workspace, bound_splits, cut, subtract, tally, workspace
from qdl.search.budget import Budget
from qdl.search.covers import Bits, Data, Indices, accumulate, cover_of, intersect, leaf, rows_of
from qdl.search.lanes import LANES, Floats, kernel, least, load, store
from qdl.search.lattice import NO_SPLIT, Lattice, Level

ANCHORS = 16


class Bounds(NamedTuple):
    """The lattice down to the nodes with one split left, numbered from the root as one graph."""

    children: Indices  # [node, item], counted from the start of the next level
    starts: Indices  # by splits left: where the next level starts
    anchors: Floats  # ascending, padded with the last to a multiple of LANES
    lower: Floats  # [node, anchor]


def choose_anchors(quantiles: Floats) -> Floats:
    """Keep the ends, then always the quantile whose chord would be worst for a bell-shaped target. A heuristic."""
    shape, chosen = (quantiles * (1 - quantiles)) ** 0.8, sorted({0, len(quantiles) - 1})
    while len(chosen) < min(ANCHORS, len(quantiles)):
        gap = 1 - np.interp(quantiles, quantiles[chosen], shape[chosen]) / shape
        gap[chosen] = -np.inf
        chosen = sorted([*chosen, int(gap.argmax())])
    return np.pad(quantiles[chosen], (0, -len(chosen) % LANES), "edge")


def trivial_bounds(anchors: Floats) -> Bounds:
    """For a lone node with one split left."""
    return Bounds(np.empty((0, 0), np.int32), np.zeros(2, np.int32), anchors, np.zeros((1, len(anchors))))


def lower_bounds(lattice: Lattice, anchors: Floats, budget: Budget, stage: str) -> Bounds:
    """For trees one deeper than the lattice has levels."""
    data, levels = lattice.data, lattice.levels
    if not levels:
        return trivial_bounds(anchors)
    starts = np.cumsum([0, *(len(level.itemsets) for level in levels), len(lattice.frontier)])
    budget.afford(2 * lattice.nbytes + int(starts[-1]) * anchors.nbytes)
    lower = np.empty((starts[-1], len(anchors)))
    layers = np.split(lower, starts[1:-1])

    def last_two(start: int, stop: int) -> None:
        _bound_last_two(
            data, levels[-1], start, stop, anchors, layers[-1], data.bits[:2].copy(), workspace(data, anchors)
        )

    def fold(k: int, start: int, stop: int) -> None:
        _fold(
            data,
            levels[k],
            start,
            stop,
            anchors,
            layers[k + 1],
            layers[k],
            data.bits[-1].copy(),
            workspace(data, anchors),
        )

    budget.spread(stage, last_two, len(levels[-1].itemsets))
    for k in reversed(range(len(levels))):
        budget.spread(stage, partial(fold, k), len(layers[k]))
    children = np.concatenate([level.children for level in levels])
    return Bounds(children, np.array([0, *starts[:0:-1]], np.int32), anchors, lower)


@kernel
def _bound_last_two(
    data: Data, level: Level, start: int, stop: int, anchors: Floats, below: Floats, covers: Bits, work: Workspace
) -> None:
    """Bound the children of nodes with two splits left, each child from its first parent only.

    The children share their parent's buckets. So only one side of a split is tallied, the other being the difference;
    and a side that contains one of the split before, as with a column's next threshold, needs only its further rows.
    """
    cover, further = covers[0], covers[1]
    whole, sides = work.tallies[2], work.tallies[:2]
    for node in range(start, stop):
        own = level.first[node]
        if own == level.first[node + 1]:
            continue
        cover_of(data, level.itemsets[node], cover)
        rows = rows_of(cover, cover, work.rows)
        cuts = cut(data.y, rows, work)
        tally(data, rows, cuts, work, whole, True)
        held = -1  # the test whose two sides are in `sides`
        for test in range(data.tests):
            if data.halt[0]:
                return
            if max(level.children[node, 2 * test], level.children[node, 2 * test + 1]) < own:
                continue
            side, afresh = _cheapest_side(
                whole[cuts.buckets - 1, 0], sides[:, cuts.buckets - 1, 0], test, held, len(rows)
            )
            intersect(cover, data.bits[-1 if afresh else 2 * held + 1 - side], further)
            tally(data, rows_of(further, data.bits[2 * test + side], work.rows), cuts, work, sides[side], afresh)
            subtract(whole, sides[side], cuts, sides[1 - side])
            held = test
            for side in range(2):
                child = level.children[node, 2 * test + side]
                if child >= own:
                    bound_splits(data, sides[side], anchors, cuts, work, below[child])


@kernel
def _cheapest_side(yes: Floats, yes_by_side: Floats, test: int, held: int, rows: int) -> tuple[int, bool]:
    """The side of `test` that takes the fewest rows to tally, and whether afresh or from that side of `held`."""
    smaller = min(yes[test], rows - yes[test])
    if held >= 0:
        if yes_by_side[0, test] == yes[held] and yes[test] - yes[held] < smaller:
            return 0, False
        if yes_by_side[1, test] == 0 and yes[held] - yes[test] < smaller:
            return 1, False
    return int(yes[test] > smaller), True


@kernel
def _fold(
    data: Data,
    level: Level,
    start: int,
    stop: int,
    anchors: Floats,
    below: Floats,
    lower: Floats,
    cover: Bits,
    work: Workspace,
) -> None:
    """Bound nodes by their children. With the best predictions a split never hurts, so a leaf counts only alone."""
    for node in range(start, stop):
        if data.halt[0]:
            return
        bound = lower[node]
        for a in range(len(anchors)):
            bound[a] = np.inf
        for item in range(0, 2 * data.tests, 2):
            yes, no = level.children[node, item], level.children[node, item + 1]
            if yes != NO_SPLIT:
                for a in range(0, len(anchors), LANES):
                    store(bound, a, least(load(bound, a), load(below[yes], a) + load(below[no], a)))
        if bound[0] == np.inf:
            cover_of(data, level.itemsets[node], cover)
            rows = rows_of(cover, cover, work.rows)
            accumulate(data.y, rows, work.prefix)
            slack = ROUNDING * len(rows) * (data.y[rows[-1]] - data.y[rows[0]])
            for a in range(len(anchors)):
                bound[a] = max(leaf(data.y, rows, work.prefix, anchors[a], False)[1] - slack, 0.0)
