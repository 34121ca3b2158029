"""Branch and bound over the lattice, for a vector of quantiles at once.

A cache entry holds, per quantile, either the optimum with its first test or only a lower bound. `_solve` promises, for
each quantile: afterwards the entry is solved, or its bound has reached the limit that the caller gave. A branch is
entered while any quantile can still gain from it; the others ride along with a limit of -inf.

Throughout, `k` is a quantile's place in the band, and `depth` is how many splits a node has left. The order in which
splits are tried is a heuristic; the rest carries the truth.

A search may be given a number of tries. Once they are spent, each quantile follows only the split with the lowest
bound. That soon ends in good trees, but they are not proven optimal, and the cache's bounds no longer hold.
"""

import math
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.bounds import Bounds, padded
from qdl.search.buckets import AFRESH, WHOLE, Workspace, bound_splits, cut, list_splits, tally, workspace
from qdl.search.budget import Exhausted
from qdl.search.covers import INDEX_BYTES, NO, YES, Bits, Data, Indices, intersect, item_of, rows_of
from qdl.search.lanes import Floats, kernel
from qdl.search.lattice import NO_SPLIT
from qdl.search.leaves import accumulate, leaf

LEAF, OPEN = -1, -2  # in place of a test
ROOT = 0
NO_ENTRY = 0  # so the first row of the cache is never used
_ENTRY_BYTES_PER_QUANTILE = 8 + INDEX_BYTES  # a loss and a test
_LAST_SPLIT_BUCKETS = 64  # the most for a node with one split left
# Ties, which rounding would otherwise break at random. A split's loss counts a little more than it is, so that the
# shallower of two equal trees wins. Of two splits that differ by no more than rounding can, the earlier test wins.
SPLIT_PENALTY = 1 + 5e-10
LEAST_GAIN = 1 - 1e-10
_TIE = 1 / LEAST_GAIN**2  # from just under a loss to just over it
_LEAST_LOSS = 1e-300  # so that a loss of zero can tie too


class Band(NamedTuple):
    """Some quantiles, each as a point on the chord between two anchors."""

    q: Floats
    padded: Floats  # the same, to serve as anchors
    left: Indices
    right: Indices
    weight: Floats  # of the right anchor


class Cache(NamedTuple):
    entry: Indices  # by node; NO_ENTRY before the first visit
    used: Indices  # how many entries are in use; more than there are once the cache has overflowed
    loss: Floats  # [entry, quantile]
    test: Indices  # [entry, quantile]: a test, LEAF, or OPEN while `loss` is only a bound


class Stack(NamedTuple):
    """The state of the nodes on the current path, indexed by their splits left and then by quantile."""

    cover: Bits
    limit: Floats  # the caller has no use for a loss this large
    bar: Floats  # what a split must beat: the limit or the best so far
    best: Indices  # the test of the best tree so far, or LEAF
    floor: Floats  # the least bound of the trees turned down
    favourite: Indices  # the test with the lowest bound
    bound: Floats  # [splits left, test, quantile]
    tries: Floats  # one number for the whole search: how many more splits it may try besides the favourites


Shape = list[int]  # a tree without its predictions: its tests in preorder, with LEAF at the leaves


class Solved(NamedTuple):
    """The best tree found for each quantile."""

    shapes: list[Shape]
    losses: Floats  # with SPLIT_PENALTY
    optimal: NDArray[np.bool_]  # false where the search ran out of tries


def solve(data: Data, bounds: Bounds, cover: Bits, quantiles: Floats, memory: float, tries: float = math.inf) -> Solved:
    """The best trees on the rows of `cover`, using at most `memory` bytes for the cache."""
    depth = len(bounds.starts) - 1
    band = _band(quantiles, bounds.anchors)
    cache = _new_cache(len(bounds.lower), len(quantiles), memory)
    stack = _new_stack(cover, depth, data.tests, len(quantiles), tries)
    root_entry = _entry(bounds, band, cache, ROOT)
    if root_entry != NO_ENTRY:
        _solve(data, bounds, band, cache, stack, workspace(data, band.padded, _LAST_SPLIT_BUCKETS), ROOT, depth)
    if data.halt[0]:
        raise CancelledError
    if cache.used[0] > len(cache.loss):
        raise Exhausted("memory_limit")
    shapes = [_shape(bounds, cache, ROOT, depth, k) for k in range(len(quantiles))]
    return Solved(shapes, cache.loss[root_entry].copy(), np.full(len(quantiles), stack.tries[0] >= 0))


def _band(quantiles: Floats, anchors: Floats) -> Band:
    right = np.searchsorted(anchors, quantiles).astype(np.int32)
    is_anchor = anchors[right] == quantiles
    left = np.where(is_anchor, right, right - 1)
    span = np.where(is_anchor, 1.0, anchors[right] - anchors[left])
    return Band(quantiles, padded(quantiles), left, right, (quantiles - anchors[left]) / span)


def _new_cache(nodes: int, quantiles: int, memory: float) -> Cache:
    affordable = (memory - INDEX_BYTES * nodes) / (_ENTRY_BYTES_PER_QUANTILE * quantiles)
    entries = 1 + int(min(nodes, max(affordable, 0)))
    return Cache(
        entry=np.zeros(nodes, np.int32),
        used=np.ones(1, np.int32),
        loss=np.empty((entries, quantiles)),
        test=np.empty((entries, quantiles), np.int32),
    )


def _new_stack(cover: Bits, depth: int, tests: int, quantiles: int, tries: float) -> Stack:
    shape = depth + 1, quantiles
    return Stack(
        cover=np.tile(cover, (depth + 1, 1)),
        limit=np.full(shape, np.inf),
        bar=np.full(shape, np.inf),
        best=np.empty(shape, np.int32),
        floor=np.full(shape, np.inf),
        favourite=np.empty(shape, np.int32),
        bound=np.empty((depth + 1, tests, quantiles)),
        tries=np.array([tries], np.float64),
    )


def _shape(bounds: Bounds, cache: Cache, node: int, depth: int, k: int) -> Shape:
    """The optimal tree of a node that is solved for this quantile."""
    test = cache.test.item(cache.entry.item(node), k)
    if test == LEAF:
        return [LEAF]
    if depth == 1:
        return [test, LEAF, LEAF]
    shape = [test]
    for side in (YES, NO):
        child = bounds.starts.item(depth) + bounds.children.item(node, item_of(test, side))
        shape += _shape(bounds, cache, child, depth - 1, k)
    return shape


@kernel
def _chord(band: Band, at_anchors: Floats, k: int) -> float:
    """A bound at quantile k, from the bounds at the anchors."""
    return float((1 - band.weight[k]) * at_anchors[band.left[k]] + band.weight[k] * at_anchors[band.right[k]])


@kernel
def _entry(bounds: Bounds, band: Band, cache: Cache, node: int) -> int:
    """The node's entry, opened on the first visit; NO_ENTRY if there is no room."""
    if cache.entry[node] == NO_ENTRY:
        entry = cache.used[0]
        cache.used[0] += 1
        if entry >= len(cache.loss):
            return NO_ENTRY
        cache.entry[node] = entry
        for k in range(len(band.q)):
            cache.loss[entry, k] = _chord(band, bounds.lower[node], k)
            cache.test[entry, k] = OPEN
    return int(cache.entry[node])


@kernel
def _bound_by_children(bounds: Bounds, band: Band, node: int, depth: int, bound: Floats) -> None:
    below = bounds.lower[bounds.starts[depth] :]
    for test in range(len(bound)):
        yes = bounds.children[node, item_of(test, YES)]
        no = bounds.children[node, item_of(test, NO)]
        for k in range(len(band.q)):
            bound[test, k] = np.inf if yes == NO_SPLIT else _chord(band, below[yes], k) + _chord(band, below[no], k)


@kernel
def _bound_by_buckets(data: Data, band: Band, rows: Indices, work: Workspace, bound: Floats) -> None:
    cuts = cut(data, rows, work)
    tally(data, rows, cuts, work, work.tallies[WHOLE], AFRESH)
    tests = list_splits(data, work.tallies[WHOLE], cuts, work.tests)
    bound_splits(data, work.tallies[WHOLE], tests, band.padded, cuts, work)
    place = 0
    for test in range(len(bound)):
        listed = place < len(tests) and tests[place] == test
        for k in range(len(band.q)):
            bound[test, k] = work.splits[place, k] if listed else np.inf
        place += listed


@kernel
def _needs_search(cache: Cache, entry: int, k: int, limit: float) -> bool:
    """Whether the entry is neither solved nor known to reach the limit."""
    return bool(cache.test[entry, k] == OPEN and cache.loss[entry, k] < limit)


@kernel
def _begin(
    data: Data, bounds: Bounds, band: Band, cache: Cache, stack: Stack, work: Workspace, node: int, depth: int
) -> None:
    """Start from the leaf, and bound every split. A quantile with nothing to do here gets a bar of -inf."""
    entry = cache.entry[node]
    bound = stack.bound[depth]
    rows = rows_of(stack.cover[depth], stack.cover[depth], work.rows)
    accumulate(data, rows, work.sums)
    if depth > 1:
        _bound_by_children(bounds, band, node, depth, bound)
    else:
        _bound_by_buckets(data, band, rows, work, bound)
    for k in range(len(band.q)):
        stack.bar[depth, k] = -np.inf
        stack.best[depth, k] = LEAF
        stack.favourite[depth, k] = LEAF
        if not _needs_search(cache, entry, k, stack.limit[depth, k]):
            continue
        stack.bar[depth, k] = stack.limit[depth, k]
        stack.floor[depth, k] = np.inf
        _, loss = leaf(data, rows, work.sums, band.q[k], data.linear)
        _offer(cache, stack, entry, depth, k, LEAF, loss, exact=True)
        lowest = np.inf
        for test in range(len(bound)):
            if bound[test, k] < lowest:
                lowest = bound[test, k]
                stack.favourite[depth, k] = test


@kernel
def _bar(stack: Stack, depth: int, test: int, k: int) -> float:
    """What a split must beat. One that comes before the best so far need only tie with it."""
    bar = float(stack.bar[depth, k])
    return bar * _TIE + _LEAST_LOSS if test < stack.best[depth, k] else bar


@kernel
def _offer(cache: Cache, stack: Stack, entry: int, depth: int, k: int, test: int, loss: float, exact: bool) -> None:
    """Keep the tree that starts with `test` if it beats the bar. A loss that is not `exact` is only a bound."""
    if test != LEAF:
        loss *= SPLIT_PENALTY
    if exact and loss < _bar(stack, depth, test, k):
        cache.loss[entry, k] = loss
        cache.test[entry, k] = test
        stack.best[depth, k] = test
        stack.bar[depth, k] = loss * LEAST_GAIN
    stack.floor[depth, k] = min(stack.floor[depth, k], loss)


@kernel
def _try_last_split(data: Data, band: Band, cache: Cache, stack: Stack, work: Workspace, entry: int, test: int) -> None:
    """Offer every quantile this split, with a leaf on each side."""
    depth = 1
    losses = stack.limit[0]  # free to use, as no node without splits left is ever entered
    for side in range(2):
        rows = rows_of(stack.cover[depth], data.bits[item_of(test, side)], work.rows)
        accumulate(data, rows, work.sums)
        for k in range(len(band.q)):
            _, loss = leaf(data, rows, work.sums, band.q[k], data.linear)
            losses[k] = loss if side == YES else loss + losses[k]
    for k in range(len(band.q)):
        _offer(cache, stack, entry, depth, k, test, losses[k], exact=True)
        stack.bound[depth, test, k] = np.inf


@kernel
def _due(stack: Stack, depth: int, test: int, k: int, favourites: bool) -> bool:
    """Whether quantile k tries this split now. Each tries its favourite first, which nearly always sets a tight bar."""
    turn = (stack.favourite[depth, k] == test) == favourites
    return bool(turn and stack.bound[depth, test, k] * SPLIT_PENALTY < _bar(stack, depth, test, k))


@kernel
def _any_due(band: Band, stack: Stack, depth: int, test: int, favourites: bool) -> bool:
    due = False
    for k in range(len(band.q)):
        due |= _due(stack, depth, test, k, favourites)
    return due


@kernel
def _limit_child(
    band: Band, cache: Cache, stack: Stack, depth: int, test: int, favourites: bool, side: int, child: int, sibling: int
) -> bool:
    """Set the limits for one side of a split, given the entries of both, and return whether it must be searched."""
    needed = False
    for k in range(len(band.q)):
        limit = -np.inf
        # The yes side goes first. If it is still open by now, it has reached its limit, and the split has lost.
        lost = side == NO and cache.test[sibling, k] == OPEN
        if _due(stack, depth, test, k, favourites) and not lost:
            limit = _bar(stack, depth, test, k) - cache.loss[sibling, k]
        stack.limit[depth - 1, k] = limit
        needed |= _needs_search(cache, child, k, limit)
    return needed


@kernel
def _offer_split(
    band: Band, cache: Cache, stack: Stack, depth: int, test: int, favourites: bool, entry: int, yes: int, no: int
) -> None:
    """Offer a split to the quantiles that tried it, given the entries of the node and of its two sides."""
    for k in range(len(band.q)):
        if _due(stack, depth, test, k, favourites):
            exact = cache.test[yes, k] != OPEN and cache.test[no, k] != OPEN
            _offer(cache, stack, entry, depth, k, test, cache.loss[yes, k] + cache.loss[no, k], exact)
            stack.bound[depth, test, k] = np.inf


@kernel
def _raise_bounds(data: Data, band: Band, cache: Cache, stack: Stack, entry: int, depth: int) -> None:
    """Where no tree beat the limit, record the least that any can lose: those turned down, and those never tried."""
    for k in range(len(band.q)):
        searched = stack.bar[depth, k] > -np.inf
        if searched and cache.test[entry, k] == OPEN:
            floor = stack.floor[depth, k]
            for test in range(data.tests):
                floor = min(floor, stack.bound[depth, test, k])
            cache.loss[entry, k] = max(floor, stack.limit[depth, k])


@kernel
def _solve(
    data: Data, bounds: Bounds, band: Band, cache: Cache, stack: Stack, work: Workspace, node: int, depth: int
) -> None:
    """Search a node, whose cover and limits are on the stack. It returns early on a halt, or if the cache is full."""
    entry = cache.entry[node]
    _begin(data, bounds, band, cache, stack, work, node, depth)
    for favourites in (True, False):
        for test in range(data.tests):
            if not _any_due(band, stack, depth, test, favourites):
                continue
            if data.halt[0]:
                return
            if not favourites:
                stack.tries[0] -= 1
                if stack.tries[0] < 0:
                    break
            if depth == 1:
                _try_last_split(data, band, cache, stack, work, entry, test)
                continue
            yes = bounds.starts[depth] + np.int64(bounds.children[node, item_of(test, YES)])
            no = bounds.starts[depth] + np.int64(bounds.children[node, item_of(test, NO)])
            children = yes, no
            entries = _entry(bounds, band, cache, yes), _entry(bounds, band, cache, no)
            for side in range(2):
                if cache.used[0] > len(cache.loss):
                    return
                if _limit_child(band, cache, stack, depth, test, favourites, side, entries[side], entries[1 - side]):
                    intersect(stack.cover[depth], data.bits[item_of(test, side)], stack.cover[depth - 1])
                    _solve(data, bounds, band, cache, stack, work, children[side], depth - 1)
            _offer_split(band, cache, stack, depth, test, favourites, entry, entries[YES], entries[NO])
    _raise_bounds(data, band, cache, stack, entry, depth)
