"""Lower bounds on the loss of every split of a node, from one pass over its rows.

Cut the rows into a few buckets by target, and move each row of a leaf to the weighted mean of that leaf's rows in its
bucket. The pinball loss is convex in the target, so this cannot raise any prediction's loss (Jensen). What is left has
one candidate prediction per bucket, whose loss is a line in q; the lowest line is the bound. It bounds the best
prediction's loss, so it holds for both leaf rules. Where the buckets are cut changes only how tight it is.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from qdl.search.covers import FLAG_BYTES, NO, YES, Data, Indices
from qdl.search.lanes import (
    LANES,
    Floats,
    aligned,
    also_in_kernels,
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

ROUGH_BUCKETS, FINE_BUCKETS = 28, 1024  # the most that a node is cut into
_BUCKETS_PER_ROOT = 3  # of its number of rows
_ROUNDING = 2.0**-46  # taken off a bound, per row and unit of the target's range
_ERRORS_PER_BOUND = 16  # how many times the error of one tallied weight that allows for


# A tally is [bucket, WEIGHT or SUM, test]: of the rows up to that bucket that answer yes, their weight and the weighted
# sum of their targets above the origin. After the last test comes one that is always true, which tallies the node
# itself. After the last bucket comes [ROWS, test]: how many rows answer yes, which is never rounded.
WEIGHT, SUM = 0, 1
ROWS = 0
WHOLE = 2  # the tally of a node, after those of its YES and NO sides
AFRESH = cast(bool, np.True_)  # for a plain True, numba would compile `tally` a second time
# A bucket's lines for LANES leaves: their slopes, their intercepts, and each leaf's weight up to the bucket's end.
_SLOPE, _INTERCEPT, _REACHED = 0, LANES, 2 * LANES
_LINE_FLOATS = 3 * LANES


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    rows: Indices
    sums: Floats  # see `accumulate`
    ends: Indices  # bucket b holds the rows from ends[b - 1] up to ends[b]
    floors: Floats  # each bucket's least target, less the origin
    tallies: Floats  # three of them: YES, NO and WHOLE
    lines: Floats  # _LINE_FLOATS for each bucket
    tests: Indices  # see `list_splits`
    splits: Floats  # [place among the listed tests, anchor]: the bounds


def workspace(data: Data, anchors: Floats, most_buckets: int) -> Workspace:
    rows = len(data.y)
    buckets = _bucket_count(rows, most_buckets)
    padded_tests = LANES * len(data.flags)
    return Workspace(
        rows=np.empty(rows, np.int32),
        sums=room_for_sums(data),
        ends=np.empty(buckets, np.int32),
        floors=np.empty(buckets),
        tallies=aligned(3, buckets + 1, 2, padded_tests),
        lines=aligned(buckets * _LINE_FLOATS),
        tests=np.empty(data.tests + 1, np.int32),
        splits=aligned(data.tests + 1, len(anchors)),
    )


class Cuts(NamedTuple):
    buckets: int
    origin: float  # the node's least target
    lightest: float  # a bucket of less weight is empty, or its tally may be mostly rounding
    slack: float  # more than rounding can have added to a bound


@kernel
def weight_error(data: Data, rows: Indices) -> float:
    """A weight that, times the range of these rows' targets, is more than rounding can add to a bound on any of them.

    With weights, every row that is added may round by a share of the whole weight, however light it is itself.
    """
    weight = 1.0
    if data.weighted:
        for row in rows:
            weight += data.weights[np.uint32(row)]
    return float(_ROUNDING * len(rows) * weight)


@also_in_kernels
def _bucket_count(rows: int, most_buckets: int) -> int:
    """A bound falls short by about rows / buckets², while what a split gains by chance does not grow with the rows."""
    return min(most_buckets, math.ceil(_BUCKETS_PER_ROOT * math.sqrt(rows)))


@kernel
def _share_of_rows(b: int, buckets: int) -> float:
    """The share in the first b buckets: an S-curve from 0 to 1. Where buckets are few, the tails get more of them."""
    if buckets <= ROUGH_BUCKETS:
        return b**2 / (b**2 + (buckets - b) ** 2)
    return b**2 * (3 * buckets - 2 * b) / buckets**3


@kernel
def cut(data: Data, rows: Indices, work: Workspace) -> Cuts:
    """Buckets for a node and its descendants: finer in the tails, and never between equal targets. A heuristic."""
    y = data.y
    n = len(rows)
    origin = y[rows[0]]
    buckets = 0
    start = 0
    wanted = _bucket_count(n, len(work.ends))
    for b in range(1, wanted + 1):
        end = math.ceil(n * _share_of_rows(b, wanted))
        if end <= start:
            continue
        if end < n and y[rows[end - 1]] == y[rows[end]]:
            # Move to the nearer end of the run of equal targets, but leave the bucket some rows.
            run_start = _first_above(y, rows, y[rows[end]], strictly=False)
            run_end = _first_above(y, rows, y[rows[end]], strictly=True)
            end = run_start if run_start > start and end - run_start < run_end - end else run_end
        work.floors[buckets] = y[rows[start]] - origin
        work.ends[buckets] = rows[end - 1] + 1
        buckets += 1
        start = end
    error = weight_error(data, rows)
    return Cuts(buckets, origin, max(1.0, error / _ERRORS_PER_BOUND), error * (y[rows[-1]] - origin))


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


@kernel
def _draw_lines(totals: Floats, test: int, always_true: int, side: int, cuts: Cuts, work: Workspace) -> None:
    """Store the slope and intercept in q of the loss of predicting each bucket's mean, for one side of LANES tests.

    A bucket that is empty, or lighter than `cuts.lightest`, offers a prediction that is not its mean. Its line is then
    wrong by no more than its weight times that error, which the slack covers.
    """
    size, total = _leaves(totals, cuts.buckets - 1, test, always_true, side)
    minus_size = splat(0.0) - size
    weights_before = splat(0.0)
    sums_before = splat(0.0)
    for b in range(cuts.buckets):
        weights, sums = _leaves(totals, b, test, always_true, side)
        mean = (sums - sums_before) / most(weights - weights_before, splat(cuts.lightest))
        prediction = most(mean, splat(work.floors[b]))
        at = b * _LINE_FLOATS
        store(work.lines, at + _SLOPE, multiply_add(minus_size, prediction, total))
        store(work.lines, at + _INTERCEPT, weights * prediction - sums)
        store(work.lines, at + _REACHED, weights)
        weights_before = weights
        sums_before = sums
    store(work.lines, (cuts.buckets - 1) * _LINE_FLOATS + _REACHED, splat(np.inf))  # so that every walk ends here


@inlined
def _line_at(lines: Floats, at: int, q: Floats) -> Floats:
    return multiply_add(q, splat(lines[np.uint64(at + _SLOPE)]), splat(lines[np.uint64(at + _INTERCEPT)]))


@kernel
def _add_leaf(lines: Floats, lane: int, size: float, anchors: Floats, slack: float, split: Floats, side: int) -> None:
    """Start the bound of a split with the lowest lines of its YES leaf, or finish it with those of its NO leaf.

    The lowest line at q is that of the first bucket to reach q times the leaf's weight, its `size`. So one walk up
    the buckets serves all anchors, LANES at a time.
    """
    at = lane
    for a in range(0, len(anchors), LANES):
        q = load(anchors, a)
        # The last stretch goes on to the last bucket, as a branch that the processor can foresee is faster.
        wanted = anchors[np.uint64(a + LANES - 1)] * size if a + LANES < len(anchors) else np.inf
        lowest = _line_at(lines, at, q)
        while lines[np.uint64(at + _REACHED)] < wanted:
            at += _LINE_FLOATS
            lowest = least(lowest, _line_at(lines, at, q))
        if side == NO:
            lowest = most(load(split, a) + lowest - splat(slack), splat(0.0))
        store(split, a, lowest)


@inlined
def list_splits(data: Data, totals: Floats, cuts: Cuts, room: Indices) -> Indices:
    """The tests with support on both sides of the node tallied in `totals`, as a view of the start of `room`.

    With the best predictions a split never hurts. So the leaf, as the test that is always true, is listed only alone.
    """
    yes_rows = totals[cuts.buckets, ROWS]
    always_true = data.tests
    listed = 0
    for test in range(data.tests):
        room[listed] = test
        listed += min(yes_rows[test], yes_rows[always_true] - yes_rows[test]) >= data.support
    room[listed] = always_true
    return room[: max(listed, 1)]


@kernel
def bound_splits(data: Data, totals: Floats, tests: Indices, anchors: Floats, cuts: Cuts, work: Workspace) -> None:
    """Fill a row of `work.splits` for each of these tests, which ascend, at the node tallied in `totals`."""
    always_true = data.tests
    yes_weights = totals[cuts.buckets - 1, WEIGHT]
    start = 0
    while start < len(tests):
        first = tests[start] // LANES * LANES  # of the LANES tests whose lines are drawn together
        stop = start
        while stop < len(tests) and tests[stop] < first + LANES:
            stop += 1
        for side in range(2):
            _draw_lines(totals, first, always_true, side, cuts, work)
            for place in range(start, stop):
                test = np.uint32(tests[np.uint64(place)])
                size = yes_weights[test] if side == YES else yes_weights[always_true] - yes_weights[test]
                _add_leaf(work.lines, test - first, size, anchors, cuts.slack, work.splits[np.uint64(place)], side)
        start = stop


@kernel
def least_split(splits: Floats, bound: Floats) -> None:
    """Fill `bound` with the least of the splits' bounds at each anchor."""
    for a in range(0, len(bound), LANES):
        lowest = splat(np.inf)
        for place in range(len(splits)):
            lowest = least(lowest, load(splits, place * len(bound) + a))
        store(bound, a, lowest)
