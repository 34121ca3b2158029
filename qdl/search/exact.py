"""Branch and bound over the lattice, for a vector of quantiles at once.

A cache entry holds, per quantile, either the optimum with its first test or only a lower bound. `_solve` promises, for
each quantile: afterwards the entry is solved, or its bound has reached the limit that the caller gave. A branch is
entered while any quantile can still gain from it; the others ride along with a limit of -inf.
"""

from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from qdl.search.bounds import Bounds
from qdl.search.buckets import Workspace, bound_splits, cut, tally, workspace
from qdl.search.budget import Exhausted
from qdl.search.covers import Bits, Data, Indices, accumulate, intersect, leaf, rows_of
from qdl.search.lanes import Floats, kernel
from qdl.search.lattice import NO_SPLIT

LEAF, OPEN = -1, -2
# Ties, which rounding would otherwise break at random. A split's loss counts a little more than it is, so that the
# shallower of two equal trees wins; and a tree must gain more than rounding can, so that equals need not be searched.
TOLL, GAIN = 1 + 5e-10, 1 - 1e-10


class Band(NamedTuple):
    """Some quantiles, each as a point on the chord between two anchors."""

    q: Floats
    left: Indices
    right: Indices
    weight: Floats  # of the right anchor


class Cache(NamedTuple):
    entry: Indices  # by node; 0 before the first visit
    used: Indices  # how many entries are in use; more than there are once the cache has overflowed
    loss: Floats  # [entry, quantile]
    test: Indices  # [entry, quantile]: a test, LEAF, or OPEN while `loss` is only a bound


class Stack(NamedTuple):
    """The state of the nodes on the current path, indexed by their splits left and then by quantile."""

    cover: Bits
    limit: Floats  # the caller has no use for a loss this large
    bar: Floats  # what a split must beat: the limit or the best so far
    floor: Floats  # the least bound of the trees turned down
    favourite: Indices  # the test with the lowest bound
    bound: Floats  # [splits left, test, quantile]


def solve(data: Data, bounds: Bounds, cover: Bits, quantiles: Floats, memory: float) -> tuple[list[list[int]], Floats]:
    """Each quantile's optimal tree on `cover`, as its tests in preorder, and its loss with the toll."""
    depth, nodes, n = len(bounds.starts) - 1, len(bounds.lower), len(quantiles)
    entries = 1 + int(min(nodes, max((memory - 4 * nodes) / (12 * n), 0)))
    cache = Cache(
        np.zeros(nodes, np.int32), np.ones(1, np.int32), np.empty((entries, n)), np.empty((entries, n), np.int32)
    )
    limit, bar, floor = np.full((3, depth + 1, n), np.inf)
    favourite, bound = np.empty((depth + 1, n), np.int32), np.empty((depth + 1, data.tests, n))
    stack = Stack(np.tile(cover, (depth + 1, 1)), limit, bar, floor, favourite, bound)
    band = _band(quantiles, bounds.anchors)
    root = _entry(bounds, band, cache, 0)
    if root:
        _solve(data, bounds, band, cache, stack, workspace(data, bounds.anchors), 0, depth)
    if data.halt[0]:
        raise CancelledError
    if cache.used[0] > entries:
        raise Exhausted("memory_limit")

    def tests(node: int, left: int, k: int) -> list[int]:
        test = cache.test.item(cache.entry.item(node), k)
        if test == LEAF:
            return [LEAF]
        if left == 1:
            return [test, LEAF, LEAF]
        yes, no = (bounds.starts.item(left) + bounds.children.item(node, 2 * test + side) for side in (0, 1))
        return [test, *tests(yes, left - 1, k), *tests(no, left - 1, k)]

    return [tests(0, depth, k) for k in range(n)], cache.loss[root].copy()


def _band(quantiles: Floats, anchors: Floats) -> Band:
    right = np.searchsorted(anchors, quantiles).astype(np.int32)
    left = right - (anchors[right] > quantiles)
    span = np.where(left < right, anchors[right] - anchors[left], 1.0)
    return Band(quantiles, left, right, (quantiles - anchors[left]) / span)


@kernel
def _chord(band: Band, at_anchors: Floats, k: int) -> float:
    return float((1 - band.weight[k]) * at_anchors[band.left[k]] + band.weight[k] * at_anchors[band.right[k]])


@kernel
def _entry(bounds: Bounds, band: Band, cache: Cache, node: int) -> int:
    """The node's entry, opened on the first visit; 0 if there is no room."""
    if not cache.entry[node]:
        entry = cache.used[0]
        cache.used[0] += 1
        if entry >= len(cache.loss):
            return 0
        cache.entry[node] = entry
        for k in range(len(band.q)):
            cache.loss[entry, k], cache.test[entry, k] = _chord(band, bounds.lower[node], k), OPEN
    return int(cache.entry[node])


@kernel
def _bound_by_children(bounds: Bounds, band: Band, node: int, depth: int, bound: Floats) -> None:
    below = bounds.lower[bounds.starts[depth] :]
    for test in range(len(bound)):
        yes, no = bounds.children[node, 2 * test], bounds.children[node, 2 * test + 1]
        for k in range(len(band.q)):
            bound[test, k] = np.inf if yes == NO_SPLIT else _chord(band, below[yes], k) + _chord(band, below[no], k)


@kernel
def _bound_by_buckets(data: Data, anchors: Floats, band: Band, rows: Indices, work: Workspace, bound: Floats) -> None:
    cuts = cut(data.y, rows, work)
    tally(data, rows, cuts, work, work.tallies[0], True)
    bound_splits(data, work.tallies[0], anchors, cuts, work, work.splits[-1])
    for test in range(len(bound)):
        for k in range(len(band.q)):
            bound[test, k] = np.inf if work.splits[test, 0] == np.inf else _chord(band, work.splits[test], k)


@kernel
def _begin(
    data: Data, bounds: Bounds, band: Band, cache: Cache, stack: Stack, work: Workspace, node: int, depth: int
) -> None:
    """Start from the leaf, and bound every split. A quantile with nothing to do here gets a bar of -inf."""
    entry, bound = cache.entry[node], stack.bound[depth]
    rows = rows_of(stack.cover[depth], stack.cover[depth], work.rows)
    accumulate(data.y, rows, work.prefix)
    if depth > 1:
        _bound_by_children(bounds, band, node, depth, bound)
    else:
        _bound_by_buckets(data, bounds.anchors, band, rows, work, bound)
    for k in range(len(band.q)):
        stack.bar[depth, k], stack.favourite[depth, k] = -np.inf, LEAF
        if cache.test[entry, k] == OPEN and cache.loss[entry, k] < stack.limit[depth, k]:
            stack.bar[depth, k] = stack.limit[depth, k]
            stack.floor[depth, k] = np.inf
            _offer(
                cache, stack, entry, depth, k, LEAF, leaf(data.y, rows, work.prefix, band.q[k], data.linear)[1], True
            )
            lowest = np.inf
            for test in range(len(bound)):
                if bound[test, k] < lowest:
                    lowest, stack.favourite[depth, k] = bound[test, k], test


@kernel
def _offer(cache: Cache, stack: Stack, entry: int, depth: int, k: int, test: int, loss: float, exact: bool) -> None:
    loss *= 1.0 if test == LEAF else TOLL
    if exact and loss < stack.bar[depth, k]:
        cache.loss[entry, k], cache.test[entry, k], stack.bar[depth, k] = loss, test, loss * GAIN
    stack.floor[depth, k] = min(stack.floor[depth, k], loss)


@kernel
def _try_last_split(data: Data, band: Band, cache: Cache, stack: Stack, work: Workspace, entry: int, test: int) -> None:
    losses = stack.limit[0]
    for side in range(2):
        rows = rows_of(stack.cover[1], data.bits[2 * test + side], work.rows)
        accumulate(data.y, rows, work.prefix)
        for k in range(len(band.q)):
            losses[k] = leaf(data.y, rows, work.prefix, band.q[k], data.linear)[1] + (losses[k] if side else 0.0)
    for k in range(len(band.q)):
        _offer(cache, stack, entry, 1, k, test, losses[k], True)
        stack.bound[1, test, k] = np.inf


@kernel
def _due(stack: Stack, depth: int, test: int, k: int, favourites: bool) -> bool:
    """Whether quantile k tries this split now. Each tries its favourite first, which nearly always sets a tight bar."""
    turn = (stack.favourite[depth, k] == test) == favourites
    return bool(turn and stack.bound[depth, test, k] * TOLL < stack.bar[depth, k])


@kernel
def _solve(
    data: Data, bounds: Bounds, band: Band, cache: Cache, stack: Stack, work: Workspace, node: int, depth: int
) -> None:
    entry, quantiles = cache.entry[node], range(len(band.q))
    _begin(data, bounds, band, cache, stack, work, node, depth)
    for favourites in (True, False):
        for test in range(data.tests):
            wanted = False
            for k in quantiles:
                wanted |= _due(stack, depth, test, k, favourites)
            if not wanted:
                continue
            if data.halt[0]:
                return
            if depth == 1:
                _try_last_split(data, band, cache, stack, work, entry, test)
                continue
            yes = bounds.starts[depth] + np.int64(bounds.children[node, 2 * test])
            no = bounds.starts[depth] + np.int64(bounds.children[node, 2 * test + 1])
            entries = _entry(bounds, band, cache, yes), _entry(bounds, band, cache, no)
            for side in range(2):
                if cache.used[0] > len(cache.loss):
                    return
                this, other, needed = entries[side], entries[1 - side], False
                for k in quantiles:
                    limit = (
                        stack.bar[depth, k] - cache.loss[other, k]
                        if _due(stack, depth, test, k, favourites)
                        else -np.inf
                    )
                    if side and cache.test[other, k] == OPEN:
                        limit = -np.inf
                    stack.limit[depth - 1, k] = limit
                    needed |= cache.test[this, k] == OPEN and cache.loss[this, k] < limit
                if needed:
                    intersect(stack.cover[depth], data.bits[2 * test + side], stack.cover[depth - 1])
                    _solve(data, bounds, band, cache, stack, work, no if side else yes, depth - 1)
            for k in quantiles:
                if _due(stack, depth, test, k, favourites):
                    exact = cache.test[entries[0], k] != OPEN and cache.test[entries[1], k] != OPEN
                    _offer(
                        cache,
                        stack,
                        entry,
                        depth,
                        k,
                        test,
                        cache.loss[entries[0], k] + cache.loss[entries[1], k],
                        exact,
                    )
                    stack.bound[depth, test, k] = np.inf
    for k in quantiles:
        if cache.test[entry, k] == OPEN and stack.bar[depth, k] > -np.inf:
            floor = stack.floor[depth, k]
            for test in range(data.tests):
                floor = min(floor, stack.bound[depth, test, k])
            cache.loss[entry, k] = max(floor, stack.limit[depth, k])
