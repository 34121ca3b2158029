"""Drops the tolls that a closed node can do without, since they are most of a proof's size and of the checker's work.

A heuristic: tolls.py charges what is left afresh.
"""

from __future__ import annotations

from auditor.solvers.search.factors import VARIABLES, Joint, Lists, start_of
from auditor.solvers.search.native import Array, kernel, shifted, step
from auditor.solvers.search.open_factors import NO_LEAF
from auditor.solvers.search.tolls import add_steps, block_count, cleared
from auditor.solvers.search.vectors import EVERY_PLACE, WIDTH, filled, largest, load, plus, raised, store
from auditor.solvers.search.work import NEVER

_SHARES = 8  # of the margin, which one edge may use up. There is a share for each edge that is still to come


@kernel
def thin(lists: Lists, joint: Joint, level: int, margin: int) -> int:
    """Clear each edge's tolls in turn, if the bound rises by little of the margin. Returns what is left of that."""
    paid = joint.paid
    end_edge = lists.first_edge[start_of(joint, level + 1, VARIABLES)]
    for listed in range(start_of(joint, level, VARIABLES), start_of(joint, level + 1, VARIABLES)):
        blocks = block_count(lists, listed)
        refunds = cleared(joint.per_block, blocks)
        for edge in range(lists.first_edge[listed], lists.first_edge[listed + 1]):
            add_steps(lists, refunds, lists.toll, edge)
        highest = refunds[0]
        for block in range(1, blocks):
            refunds[block] += refunds[block - 1]
            highest = max(highest, refunds[block])

        for edge in range(lists.first_edge[listed], lists.first_edge[listed + 1]):
            first = lists.first_chunk[lists.tree[edge]]
            chunks = lists.first_chunk[lists.tree[edge] + 1] - first
            net = shifted(joint.net, WIDTH * first)
            without = _highest_without(lists, refunds, edge)
            rise = _gain_if_given_back(net, paid, chunks) + without - highest
            if rise <= _SHARES * margin // (end_edge - edge + _SHARES):
                margin -= rise
                highest = without
                _clear(lists, refunds, edge)
                for chunk in range(chunks):
                    store(net, chunk, plus(load(net, chunk), load(paid, chunk)))
            paid = shifted(paid, WIDTH * chunks)
    return margin


@step
def _gain_if_given_back(net: Array, paid: Array, chunks: int) -> int:
    """How much a tree's best leaf gains if its leaves get back what they paid on one edge."""
    before = after = filled(NO_LEAF)
    for chunk in range(chunks):
        before = raised(before, load(net, chunk), EVERY_PLACE)
        after = raised(after, plus(load(net, chunk), load(paid, chunk)), EVERY_PLACE)
    return largest(after) - largest(before)


@step
def _highest_without(lists: Lists, refunds: Array, edge: int) -> int:
    """The variable's best refund without the edge's tolls."""
    highest = NEVER
    for segment in range(lists.first_segment[edge], lists.first_segment[edge + 1]):
        for block in range(lists.start[segment], lists.end[segment]):
            highest = max(highest, refunds[block] - lists.toll[segment])
    return highest


@step
def _clear(lists: Lists, refunds: Array, edge: int) -> None:
    for segment in range(lists.first_segment[edge], lists.first_segment[edge + 1]):
        toll = lists.toll[segment]
        lists.toll[segment] = 0
        for block in range(lists.start[segment], lists.end[segment]):
            refunds[block] -= toll
