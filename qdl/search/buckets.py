"""Lower bounds on the loss of every split of a node, from one pass over its rows.

Cut the rows into a few buckets by target, and move each row of a leaf to the mean of that leaf's rows in its bucket.
The pinball loss is convex in the target, so this cannot raise any prediction's loss (Jensen). What is left has one
candidate prediction per bucket, whose loss is a line in q; the lowest line is the bound. It bounds the best
prediction's loss, so it holds for both leaf rules. Where the buckets are cut changes only how tight it is.
"""

import math
from typing import NamedTuple

import numpy as np

from qdl.search.covers import Data, Indices
from qdl.search.lanes import LANES, Floats, aligned, kernel, least, load, look_up, most, multiply_add, splat, store

BUCKETS = 32
ROUNDING = 2.0**-46  # taken off a bound, per row and unit of the target's range


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    rows: Indices
    prefix: Floats
    ends: Indices  # bucket b holds the rows from ends[b - 1] up to ends[b]
    floors: Floats  # each bucket's least target, less the origin
    tallies: Floats  # [3, bucket, 2, test]: running count and sum of the rows that answer yes, for three nodes
    lines: Floats  # [bucket, side, slope or intercept, lane], flattened
    splits: (
        Floats  # [test, anchor]: the bounds; infinite at anchor 0 without support. The last test stands for the leaf
    )


def workspace(data: Data, anchors: Floats) -> Workspace:
    n, width = len(data.y), LANES * len(data.flags)
    return Workspace(
        np.empty(n, np.int32),
        np.empty(n + 1),
        np.empty(BUCKETS, np.int32),
        np.empty(BUCKETS),
        aligned(3, BUCKETS, 2, width),
        aligned(BUCKETS * 2 * 2 * LANES),
        aligned(data.tests + 1, len(anchors)),
    )


class Cuts(NamedTuple):
    buckets: int
    origin: float  # the node's least target
    slack: float  # more than rounding can have added to a bound


@kernel
def cut(y: Floats, rows: Indices, work: Workspace) -> Cuts:
    """Buckets for a node and its descendants: finer in the tails, and never between equal targets."""
    n, origin, buckets, start = len(rows), y[rows[0]], 0, 0
    for b in range(1, BUCKETS + 1):
        end = math.ceil(n * (b**2 / (b**2 + (BUCKETS - b) ** 2)))
        if end <= start:
            continue
        if end < n:
            low, high = _first_above(y, rows, y[rows[end]], False), _first_above(y, rows, y[rows[end]], True)
            end = low if low > start and end - low < high - end else high
        work.floors[buckets] = y[rows[start]] - origin
        work.ends[buckets] = rows[end - 1] + 1
        buckets, start = buckets + 1, end
    return Cuts(buckets, origin, ROUNDING * n * (y[rows[-1]] - origin))


@kernel
def _first_above(y: Floats, rows: Indices, target: float, strictly: bool) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        if y[rows[middle]] > target or (y[rows[middle]] == target and not strictly):
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def tally(data: Data, rows: Indices, cuts: Cuts, work: Workspace, totals: Floats, afresh: bool) -> None:
    """Add `rows` to the running counts and sums, for LANES tests at a time."""
    width, n = totals.shape[2], np.uint64(len(rows))
    for test in range(0, width, LANES):
        counts, sums, i = splat(0.0), splat(0.0), np.uint64(0)
        for b in range(cuts.buckets):
            end = work.ends[b]
            while i < n and rows[i] < end:
                yes = look_up(data.unpacked, data.flags[test // LANES], 2 * int(rows[i]))
                counts = counts + yes
                sums = multiply_add(yes, splat(data.y[np.uint32(rows[i])] - cuts.origin), sums)
                i += np.uint64(1)
            at = 2 * b * width + test
            store(totals, at, counts if afresh else counts + load(totals, at))
            store(totals, at + width, sums if afresh else sums + load(totals, at + width))


@kernel
def subtract(whole: Floats, part: Floats, cuts: Cuts, rest: Floats) -> None:
    for at in range(0, cuts.buckets * 2 * whole.shape[2], LANES):
        store(rest, at, load(whole, at) - load(part, at))


@kernel
def _leaves(totals: Floats, b: int, test: int, ones: int, side: int) -> tuple[Floats, Floats]:
    """Count and sum, up to bucket b, of the leaves on one side of LANES tests."""
    counts, sums = load(totals[b, 0], test), load(totals[b, 1], test)
    return (splat(totals[b, 0, ones]) - counts, splat(totals[b, 1, ones]) - sums) if side else (counts, sums)


@kernel
def _draw_lines(totals: Floats, test: int, ones: int, side: int, cuts: Cuts, work: Workspace) -> None:
    """Slope and intercept in q of the loss of predicting each bucket's mean. An empty bucket offers its floor."""
    size, total = _leaves(totals, cuts.buckets - 1, test, ones, side)
    counts_before, sums_before = splat(0.0), splat(0.0)
    for b in range(cuts.buckets):
        counts, sums = _leaves(totals, b, test, ones, side)
        mean = most((sums - sums_before) / most(counts - counts_before, splat(1.0)), splat(work.floors[b]))
        store(work.lines, (4 * b + 2 * side) * LANES, total - size * mean)
        store(work.lines, (4 * b + 2 * side + 1) * LANES, counts * mean - sums)
        counts_before, sums_before = counts, sums


@kernel
def _lowest_lines(lines: Floats, buckets: int, lane: int, q: Floats) -> Floats:
    """The bound of one split: the lowest line of its yes leaf plus that of its no leaf."""
    yes, no = splat(np.inf), splat(np.inf)
    for at in range(lane, 4 * buckets * LANES, 4 * LANES):
        line = np.uint32(at)
        yes = least(yes, multiply_add(q, splat(lines[line]), splat(lines[line + LANES])))
        no = least(no, multiply_add(q, splat(lines[line + 2 * LANES]), splat(lines[line + 3 * LANES])))
    return yes + no


@kernel
def bound_splits(data: Data, totals: Floats, anchors: Floats, cuts: Cuts, work: Workspace, bound: Floats) -> None:
    """Fill `work.splits` for the node tallied in `totals`, and `bound` with the least of them."""
    sizes, drawn = totals[cuts.buckets - 1, 0], -1
    for a in range(len(anchors)):
        bound[a] = np.inf
    for test in range(data.tests + 1):
        supported = min(sizes[test], sizes[data.tests] - sizes[test]) >= data.support
        if not supported and (test < data.tests or drawn >= 0):
            work.splits[test, 0] = np.inf
            continue
        lane = test % LANES
        if drawn != test - lane:
            drawn = test - lane
            _draw_lines(totals, drawn, data.tests, 0, cuts, work)
            _draw_lines(totals, drawn, data.tests, 1, cuts, work)
        for a in range(0, len(anchors), LANES):
            both = most(_lowest_lines(work.lines, cuts.buckets, lane, load(anchors, a)) - splat(cuts.slack), splat(0.0))
            store(work.splits, test * len(anchors) + a, both)
            store(bound, a, least(load(bound, a), both))
