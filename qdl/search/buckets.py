"""Lower bounds on the loss of every split of a node, from one pass over its rows.

Cut the rows into a few buckets by target, and move each row of a leaf to the weighted mean of that leaf's rows in its
bucket. The pinball loss is convex in the target, so this cannot raise any prediction's loss (Jensen). What is left has
one candidate prediction per bucket, whose loss is a line in q; the lowest line is the bound. It bounds the best
prediction's loss, so it holds for both leaf rules. Where the buckets are cut changes only how tight it is.
"""

import math
from typing import NamedTuple

import numpy as np

from qdl.search.covers import FLAG_BYTES, NO, YES, Data, Indices
from qdl.search.lanes import (
    LANES,
    Floats,
    aligned,
    inlined,
    kernel,
    least,
    load,
    look_up,
    most,
    multiply_add,
    splat,
    store,
)
from qdl.search.leaves import room_for_sums

BUCKETS = 32
_ROUNDING = 2.0**-46  # taken off a bound, per row and unit of the target's range


# A tally is [bucket, WEIGHT or SUM, test]: of the rows up to that bucket that answer yes, their weight and the weighted
# sum of their targets above the origin. After the last test comes one that is always true, which tallies the node
# itself. After the last bucket comes [ROWS, test]: how many rows answer yes, which is never rounded.
WEIGHT, SUM = 0, 1
ROWS = 0
WHOLE = 2  # the tally of a node, after those of its YES and NO sides
_SLOPE, _INTERCEPT = 0, 1
_LINE_FLOATS_PER_BUCKET = 2 * 2 * LANES  # two sides, each with a slope and an intercept


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    rows: Indices
    sums: Floats  # see `accumulate`
    ends: Indices  # bucket b holds the rows from ends[b - 1] up to ends[b]
    floors: Floats  # each bucket's least target and at last the greatest of all, less the origin
    tallies: Floats  # three of them: YES, NO and WHOLE
    lines: Floats  # [bucket, side, _SLOPE or _INTERCEPT, lane], flattened
    # [test, anchor]: the bounds; infinite at anchor 0 for a test without support. The last test stands for the leaf.
    splits: Floats


def workspace(data: Data, anchors: Floats) -> Workspace:
    rows = len(data.y)
    padded_tests = LANES * len(data.flags)
    return Workspace(
        rows=np.empty(rows, np.int32),
        sums=room_for_sums(data),
        ends=np.empty(BUCKETS, np.int32),
        floors=np.empty(BUCKETS + 1),
        tallies=aligned(3, BUCKETS + 1, 2, padded_tests),
        lines=aligned(BUCKETS * _LINE_FLOATS_PER_BUCKET),
        splits=aligned(data.tests + 1, len(anchors)),
    )


class Cuts(NamedTuple):
    buckets: int
    origin: float  # the node's least target
    slack: float  # more than rounding can have added to a bound


@kernel
def slack(data: Data, rows: Indices) -> float:
    """More than rounding can add to a bound on these rows or on some of them.

    With weights, every row that is added may round by a share of the whole weight, however light it is itself.
    """
    weight = 1.0
    if data.weighted:
        for row in rows:
            weight += data.weights[np.uint32(row)]
    return float(_ROUNDING * len(rows) * weight * (data.y[rows[-1]] - data.y[rows[0]]))


@kernel
def cut(data: Data, rows: Indices, work: Workspace) -> Cuts:
    """Buckets for a node and its descendants: finer in the tails, and never between equal targets. A heuristic."""
    y = data.y
    n = len(rows)
    origin = y[rows[0]]
    buckets = 0
    start = 0
    for b in range(1, BUCKETS + 1):
        share = b**2 / (b**2 + (BUCKETS - b) ** 2)  # an S-curve from 0 to 1
        end = math.ceil(n * share)
        if end <= start:
            continue
        if end < n:  # move to the nearer end of the run of equal targets, but leave the bucket some rows
            run_start = _first_above(y, rows, y[rows[end]], strictly=False)
            run_end = _first_above(y, rows, y[rows[end]], strictly=True)
            end = run_start if run_start > start and end - run_start < run_end - end else run_end
        work.floors[buckets] = y[rows[start]] - origin
        work.ends[buckets] = rows[end - 1] + 1
        buckets += 1
        start = end
    work.floors[buckets] = y[rows[-1]] - origin
    return Cuts(buckets, origin, slack(data, rows))


@kernel
def _first_above(y: Floats, rows: Indices, target: float, strictly: bool) -> int:
    """The first place in `rows` whose target is above this one or, unless `strictly`, equal to it."""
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
    """Add `rows` to the tally `totals`, or start it `afresh` with them, for LANES tests at a time."""
    if data.weighted:
        _tally(data, rows, cuts, work, totals, afresh, True)
    else:
        _tally(data, rows, cuts, work, totals, afresh, False)


@inlined
def _tally(
    data: Data, rows: Indices, cuts: Cuts, work: Workspace, totals: Floats, afresh: bool, weighted: bool
) -> None:
    """Each copy of this has a constant `weighted`, so that rows without weights do not pay for them."""
    width = totals.shape[2]
    n = np.uint64(len(rows))
    for test in range(0, width, LANES):
        counts = splat(0.0)
        weights = splat(0.0)
        sums = splat(0.0)
        i = np.uint64(0)
        for b in range(cuts.buckets):
            end = work.ends[b]
            while i < n and rows[i] < end:
                row = np.uint32(rows[i])
                yes = look_up(data.unpacked, data.flags[test // LANES], FLAG_BYTES * int(rows[i]))
                if weighted:
                    counts = counts + yes
                    yes = yes * splat(data.weights[row])
                weights = weights + yes
                sums = multiply_add(yes, splat(data.y[row] - cuts.origin), sums)
                i += np.uint64(1)
            _record(totals, (2 * b + WEIGHT) * width + test, weights, afresh)
            _record(totals, (2 * b + SUM) * width + test, sums, afresh)
        _record(totals, (2 * cuts.buckets + ROWS) * width + test, counts if weighted else weights, afresh)


@kernel
def _record(totals: Floats, at: int, lanes: Floats, afresh: bool) -> None:
    store(totals, at, lanes if afresh else lanes + load(totals, at))


@kernel
def subtract(whole: Floats, part: Floats, cuts: Cuts, rest: Floats) -> None:
    """Fill the tally `rest` with that of the rows in `whole` but not in `part`."""
    for at in range(0, (2 * cuts.buckets + 1) * whole.shape[2], LANES):
        store(rest, at, load(whole, at) - load(part, at))


@kernel
def _leaves(totals: Floats, b: int, test: int, always_true: int, side: int) -> tuple[Floats, Floats]:
    """Weight and sum, up to bucket b, of the leaves on one side of LANES tests."""
    weights = load(totals[b, WEIGHT], test)
    sums = load(totals[b, SUM], test)
    if side == YES:
        return weights, sums
    return splat(totals[b, WEIGHT, always_true]) - weights, splat(totals[b, SUM, always_true]) - sums


@inlined
def _line_offset(side: int, coefficient: int) -> int:
    """Where the slopes or intercepts of one side lie within a bucket's part of `lines`."""
    return (2 * side + coefficient) * LANES


@kernel
def _draw_lines(totals: Floats, test: int, always_true: int, side: int, cuts: Cuts, work: Workspace) -> None:
    """Store the slope and intercept in q of the loss of predicting each bucket's mean, for one side of LANES tests.

    A bucket with rows weighs at least 1. If it is empty, or so light that its tally is mostly rounding, any prediction
    within it will do: the line is then wrong by at most the bucket's weight times its width.
    """
    size, total = _leaves(totals, cuts.buckets - 1, test, always_true, side)
    weights_before = splat(0.0)
    sums_before = splat(0.0)
    for b in range(cuts.buckets):
        weights, sums = _leaves(totals, b, test, always_true, side)
        mean = (sums - sums_before) / most(weights - weights_before, splat(1.0))
        prediction = least(most(mean, splat(work.floors[b])), splat(work.floors[b + 1]))
        at = b * _LINE_FLOATS_PER_BUCKET
        store(work.lines, at + _line_offset(side, _SLOPE), total - size * prediction)
        store(work.lines, at + _line_offset(side, _INTERCEPT), weights * prediction - sums)
        weights_before = weights
        sums_before = sums


@inlined
def _line_at(lines: Floats, at: np.uint32, side: int, q: Floats) -> Floats:
    slope = splat(lines[at + _line_offset(side, _SLOPE)])
    intercept = splat(lines[at + _line_offset(side, _INTERCEPT)])
    return multiply_add(q, slope, intercept)


@kernel
def _lowest_lines(lines: Floats, buckets: int, lane: int, q: Floats) -> Floats:
    """The bound of one split at LANES quantiles: the lowest line of its yes leaf plus that of its no leaf."""
    yes = splat(np.inf)
    no = splat(np.inf)
    for at in range(lane, buckets * _LINE_FLOATS_PER_BUCKET, _LINE_FLOATS_PER_BUCKET):
        yes = least(yes, _line_at(lines, np.uint32(at), YES, q))
        no = least(no, _line_at(lines, np.uint32(at), NO, q))
    return yes + no


@kernel
def bound_splits(data: Data, totals: Floats, anchors: Floats, cuts: Cuts, work: Workspace, bound: Floats) -> None:
    """Fill `work.splits` for the node tallied in `totals`, and `bound` with the least of them."""
    yes_rows = totals[cuts.buckets, ROWS]
    always_true = data.tests
    drawn = -1  # the first of the LANES tests whose lines are in `work.lines`, once there are any
    for a in range(len(anchors)):
        bound[a] = np.inf
    for test in range(data.tests + 1):
        supported = min(yes_rows[test], yes_rows[always_true] - yes_rows[test]) >= data.support
        # With the best predictions a split never hurts, so the leaf counts only if no split has support.
        lone_leaf = test == always_true and drawn < 0
        if not (supported or lone_leaf):
            work.splits[test, 0] = np.inf
            continue
        lane = test % LANES
        if drawn != test - lane:
            drawn = test - lane
            _draw_lines(totals, drawn, always_true, YES, cuts, work)
            _draw_lines(totals, drawn, always_true, NO, cuts, work)
        for a in range(0, len(anchors), LANES):
            lowest = _lowest_lines(work.lines, cuts.buckets, lane, load(anchors, a))
            safe = most(lowest - splat(cuts.slack), splat(0.0))
            store(work.splits, test * len(anchors) + a, safe)
            store(bound, a, least(load(bound, a), safe))
