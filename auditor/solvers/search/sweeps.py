"""Looks for tolls that lower the bound of tolls.py, by making the trees agree on each variable in turn.

This is block coordinate descent on the dual of the local polytope, as in Globerson and Jaakkola's MPLP (2007). It is a
heuristic: tolls.py charges the tolls afresh before they close a node.
"""

from __future__ import annotations

from auditor.solvers.search.factors import MOST_TOLL, VARIABLES, Joint, Lists, start_of
from auditor.solvers.search.native import Array, high_bit, inline, kernel, shifted, step
from auditor.solvers.search.open_factors import NO_LEAF
from auditor.solvers.search.tolls import best_leaves, block_count, cleared, highest_total, pay
from auditor.solvers.search.vectors import WIDTH, filled, largest, load, plus, raised, store

EVEN_PACE = 2  # a pace counts halves of the way to agreement


@kernel
def sweep(lists: Lists, joint: Joint, level: int, pace: int, guide: Array) -> int:
    """Improve the tolls of each variable, keeping `net` in step, and note its best cell in `guide`.

    Returns what `charge` would.
    """
    refunds = 0
    paid = joint.paid
    for listed in range(start_of(joint, level, VARIABLES), start_of(joint, level + 1, VARIABLES)):
        first_edge, end_edge = lists.first_edge[listed], lists.first_edge[listed + 1]
        blocks = block_count(lists, listed)
        steps = cleared(joint.per_block, blocks)
        to_give_back = paid
        for edge in range(first_edge, end_edge):
            to_give_back = _offer(lists, joint, edge, to_give_back, steps)
        best_block = _average(joint.peaks, steps, blocks, end_edge - first_edge)
        guide[lists.variable[listed]] = lists.first_cell[lists.first_block[listed] + best_block]
        _fill_peaks(joint.peaks, blocks)

        steps = cleared(joint.per_block, blocks)
        for edge in range(first_edge, end_edge):
            _agree(lists, joint, edge, blocks, pace, steps)
            paid = pay(lists, joint, edge, paid)
        refunds += highest_total(steps, blocks)
    return refunds + best_leaves(lists, joint, level)


@step
def _offer(lists: Lists, joint: Joint, edge: int, paid: Array, steps: Array) -> Array:
    """Give the leaves back what they `paid` on the edge. Note the best that allows each segment, and add it to `steps`.

    Returns what the leaves paid on the next edge.
    """
    first = lists.first_chunk[lists.tree[edge]]
    chunks = lists.first_chunk[lists.tree[edge] + 1] - first
    net = shifted(joint.net, WIDTH * first)
    if chunks == 1:  # as in `pay`
        _offer_chunks(lists, edge, net, paid, 1, steps)
    else:
        _offer_chunks(lists, edge, net, paid, chunks, steps)
    return shifted(paid, WIDTH * chunks)


@inline
def _offer_chunks(lists: Lists, edge: int, net: Array, paid: Array, chunks: int, steps: Array) -> None:
    leading = plus(load(net, 0), load(paid, 0))
    store(net, 0, leading)
    for chunk in range(1, chunks):
        store(net, chunk, plus(load(net, chunk), load(paid, chunk)))
    rows = shifted(lists.row, lists.first_row[edge])
    before = 0
    for segment in range(lists.first_segment[edge], lists.first_segment[edge + 1]):
        best = raised(filled(NO_LEAF), leading, rows[0])
        for chunk in range(1, chunks):
            best = raised(best, load(net, chunk), rows[chunk])
        rows = shifted(rows, chunks)
        offer = largest(best)
        lists.offer[segment] = offer
        steps[lists.start[segment]] += offer - before
        before = offer


@step
def _average(averages: Array, steps: Array, blocks: int, trees: int) -> int:
    """Write what a tree can get in each block, on average and but for a constant. Returns the best block."""
    per_tree = 1.0 / trees
    best = total = most = 0
    averages[0] = 0
    for block in range(1, blocks):
        total += steps[block]
        averages[block] = int(total * per_tree)
        if total > most:
            best, most = block, total
    return best


@step
def _fill_peaks(peaks: Array, blocks: int) -> None:
    """Given the values of the blocks, add for each height the most in every run of 2^height blocks."""
    for height in range(high_bit(blocks)):
        below = shifted(peaks, height * blocks)
        above = shifted(peaks, (height + 1) * blocks)
        half = 1 << height
        for block in range(blocks - 2 * half + 1):
            above[block] = max(below[block], below[block + half])


@step
def _peak(peaks: Array, blocks: int, start: int, end: int) -> int:
    """The most in the blocks from `start` to just before `end`, which two overlapping runs of one height cover."""
    height = high_bit(end - start)
    runs = shifted(peaks, height * blocks)
    return int(max(runs[start], runs[end - (1 << height)]))


@step
def _agree(lists: Lists, joint: Joint, edge: int, blocks: int, pace: int, steps: Array) -> None:
    """Move the edge's tolls towards those with which its tree sees the average, and add them to `steps`.

    Only their differences matter, so the first becomes 0.
    """
    first = lists.first_segment[edge]
    most = joint.reg[MOST_TOLL]
    zero = _moved(lists, joint, first, blocks, pace)
    lists.toll[first] = before = 0
    for segment in range(first + 1, lists.first_segment[edge + 1]):
        toll = min(max(_moved(lists, joint, segment, blocks, pace) - zero, -most), most)
        lists.toll[segment] = toll
        steps[lists.start[segment]] += toll - before
        before = toll


@step
def _moved(lists: Lists, joint: Joint, segment: int, blocks: int, pace: int) -> int:
    toll = int(lists.toll[segment])
    wanted = int(lists.offer[segment]) - _peak(joint.peaks, blocks, lists.start[segment], lists.end[segment])
    return toll + ((pace * (wanted - toll)) >> 1)
