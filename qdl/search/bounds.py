"""A lower bound for every node and every quantile.

With the best prediction in each leaf, a tree's loss is a minimum of lines in q, so it is concave in q, and so is the
least loss of any tree. Bounds at a few anchor quantiles therefore give, by their chords, bounds at all between. The
linear leaf rule never loses less than the best prediction, so the same bounds hold for it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from qdl.search.buckets import (
    AFRESH,
    ROWS,
    WHOLE,
    Workspace,
    bound_splits,
    cut,
    least_split,
    list_splits,
    subtract,
    tally,
    weight_error,
    workspace,
)
from qdl.search.budget import Budget
from qdl.search.covers import EVERY_ROW, NO, YES, Bits, Data, Indices, cover_of, intersect, item_of, rows_of
from qdl.search.lanes import LANES, Floats, kernel, least, load, store
from qdl.search.lattice import NO_SPLIT, Lattice, Level
from qdl.search.leaves import accumulate, leaf

_BELL_EXPONENT = 0.8  # a bell-shaped target's least loss is about (q · (1 − q)) to this power
_NO_TEST = -1


class Bounds(NamedTuple):
    """The lattice down to the nodes with one split left, numbered from the root as one graph."""

    children: Indices  # [node, item], counted from the start of the next level
    starts: Indices  # by splits left: where the next level starts
    anchors: Floats  # ascending, padded with the last to a multiple of LANES
    lower: Floats  # [node, anchor]


def choose_anchors(quantiles: Floats, most: int) -> Floats:
    """Some of the quantiles: the ends, then always the one whose chord would be worst. A heuristic."""
    typical_loss = (quantiles * (1 - quantiles)) ** _BELL_EXPONENT
    chosen = sorted({0, len(quantiles) - 1})
    while len(chosen) < min(most, len(quantiles)):
        gap = 1 - np.interp(quantiles, quantiles[chosen], typical_loss[chosen]) / typical_loss
        gap[chosen] = -np.inf
        chosen = sorted([*chosen, int(gap.argmax())])
    return padded(quantiles[chosen])


def padded(quantiles: Floats) -> Floats:
    """The quantiles, with the last repeated up to a multiple of LANES."""
    return np.pad(quantiles, (0, -len(quantiles) % LANES), "edge")


def trivial_bounds(quantiles: Floats) -> Bounds:
    """Bounds of zero, for a lone node with one split left."""
    anchors = padded(quantiles)
    return Bounds(np.empty((0, 0), np.int32), np.zeros(2, np.int32), anchors, np.zeros((1, len(anchors))))


def lower_bounds(lattice: Lattice, anchors: Floats, most_buckets: int, budget: Budget, stage: str) -> Bounds:
    """Bounds for trees one deeper than the lattice has levels: first at its frontier, and then up to the root."""
    data = lattice.data
    levels = lattice.levels
    starts = np.cumsum([0, *(len(level.itemsets) for level in levels), len(lattice.frontier)])
    nodes = int(starts[-1])
    budget.afford(2 * lattice.nbytes + nodes * anchors.nbytes)  # the lattice's links are copied below
    lower = np.empty((nodes, len(anchors)))
    lower_by_level = np.split(lower, starts[1:-1])

    def bound_frontier(start: int, stop: int) -> None:
        covers = np.empty((2, data.bits.shape[1]), np.uint64)
        work = workspace(data, anchors, most_buckets)
        _bound_frontier(data, levels[-1], start, stop, anchors, lower_by_level[-1], covers, work)

    def fold(k: int, start: int, stop: int) -> None:
        cover = data.bits[EVERY_ROW].copy()
        below = lower_by_level[k + 1]
        work = workspace(data, anchors, most_buckets=1)
        _fold(data, levels[k], start, stop, anchors, below, lower_by_level[k], cover, work)

    budget.spread(stage, bound_frontier, len(levels[-1].itemsets))
    for k in reversed(range(len(levels))):
        budget.spread(stage, partial(fold, k), len(lower_by_level[k]))
    children = np.concatenate([level.children for level in levels])
    starts_by_splits_left = np.array([0, *reversed(starts[1:])], np.int32)
    return Bounds(children, starts_by_splits_left, anchors, lower)


@kernel
def _bound_frontier(
    data: Data, level: Level, start: int, stop: int, anchors: Floats, below: Floats, covers: Bits, work: Workspace
) -> None:
    """Bound the children of nodes with two splits left, each child from its first parent only.

    The children share their parent's buckets. So only one side of a split is tallied, the other being the difference;
    and a side that contains one of the split before, as with a column's next threshold, needs only its further rows.
    """
    cover = covers[0]
    untallied = covers[1]
    whole = work.tallies[WHOLE]
    sides = work.tallies[:WHOLE]
    for node in range(start, stop):
        first_own_child = level.first[node]
        if first_own_child == level.first[node + 1]:
            continue
        cover_of(data, level.itemsets[node], cover)
        rows = rows_of(cover, cover, work.rows)
        cuts = cut(data, rows, work)
        tally(data, rows, cuts, work, whole, AFRESH)
        held = _NO_TEST  # the test whose two sides are in `sides`
        for test in range(data.tests):
            if data.halt[0]:
                return
            yes = level.children[node, item_of(test, YES)]
            no = level.children[node, item_of(test, NO)]
            if max(yes, no) < first_own_child:
                continue
            side, afresh = _cheapest_side(
                whole[cuts.buckets, ROWS], sides[:, cuts.buckets, ROWS], test, held, len(rows)
            )
            other_side = 1 - side
            intersect(cover, data.bits[EVERY_ROW if afresh else item_of(held, other_side)], untallied)
            further_rows = rows_of(untallied, data.bits[item_of(test, side)], work.rows)
            tally(data, further_rows, cuts, work, sides[side], afresh)
            subtract(whole, sides[side], cuts, sides[other_side])
            held = test
            for side in range(2):
                child = level.children[node, item_of(test, side)]
                if child >= first_own_child:
                    tests = list_splits(data, sides[side], cuts, work.tests)
                    bound_splits(data, sides[side], tests, anchors, cuts, work)
                    least_split(work.splits[: len(tests)], below[child])


@kernel
def _cheapest_side(yes: Floats, yes_by_side: Floats, test: int, held: int, rows: int) -> tuple[int, bool]:
    """The side of `test` that takes the fewest rows to tally, and whether afresh or from that side of `held`.

    `yes` counts the node's rows that answer yes to each test, and `yes_by_side` those on each side of `held`.
    """
    smaller = min(yes[test], rows - yes[test])
    if held != _NO_TEST:
        yes_side_grows = yes_by_side[YES, test] == yes[held]
        if yes_side_grows and yes[test] - yes[held] < smaller:
            return YES, False
        no_side_grows = yes_by_side[NO, test] == 0
        if no_side_grows and yes[held] - yes[test] < smaller:
            return NO, False
    return (NO if yes[test] > smaller else YES), True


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
        for test in range(data.tests):
            yes = level.children[node, item_of(test, YES)]
            no = level.children[node, item_of(test, NO)]
            if yes != NO_SPLIT:
                for a in range(0, len(anchors), LANES):
                    store(bound, a, least(load(bound, a), load(below[yes], a) + load(below[no], a)))
        if bound[0] == np.inf:
            cover_of(data, level.itemsets[node], cover)
            rows = rows_of(cover, cover, work.rows)
            accumulate(data, rows, work.sums)
            slack = weight_error(data, rows) * (data.y[rows[-1]] - data.y[rows[0]])
            for a in range(len(anchors)):
                _, loss = leaf(data, rows, work.sums, anchors[a], linear=False)
                bound[a] = max(loss - slack, 0.0)
