"""The bound that tolls give, and the step of a proof that states them. factors.py has the words.

A leaf pays, on each edge of its tree, the least toll among the segments that it allows. Each block gets back the tolls
on it. No input loses by that, whatever the tolls, so the sum of each tree's best leaf and each variable's best block is
a bound. Adding a number to all the tolls of an edge changes nothing: its leaves pay that, and its blocks get it back.

This file carries the truth, in integers, and the checker repeats it. Values lie within PAYMENTS below 0, and tolls
within MOST_TOLL of 0, so nothing here overflows.
"""

from __future__ import annotations

from auditor.solvers.search.factors import CHUNKS, MOST_TOLL, TREES, UNIT, VARIABLES, Joint, Lists, start_of
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.open_factors import NO_LEAF
from auditor.solvers.search.proof_text import (
    CLOSED_BY_TOLLS,
    COMMA,
    NEXT_EDGE,
    write_field,
)
from auditor.solvers.search.vectors import EVERY_PLACE, WIDTH, filled, largest, load, lowered, minus, raised, store
from auditor.solvers.search.work import NEVER


@kernel
def charge(lists: Lists, joint: Joint, level: int) -> int:
    """What the level's tolls add to the plain bound, in units; the less, the better. It fills `net` and `paid`."""
    for chunk in range(start_of(joint, level, CHUNKS), start_of(joint, level + 1, CHUNKS)):
        store(joint.net, chunk, load(joint.value, chunk))
    refunds = 0
    paid = joint.paid
    for listed in range(start_of(joint, level, VARIABLES), start_of(joint, level + 1, VARIABLES)):
        steps = cleared(joint.per_block, block_count(lists, listed))
        for edge in range(lists.first_edge[listed], lists.first_edge[listed + 1]):
            paid = pay(lists, joint, edge, paid)
            add_steps(lists, steps, lists.toll, edge)
        refunds += highest_total(steps, block_count(lists, listed))
    return refunds + best_leaves(lists, joint, level)


@inline
def block_count(lists: Lists, listed: int) -> int:
    return int(lists.first_block[listed + 1] - lists.first_block[listed])


@inline
def pay(lists: Lists, joint: Joint, edge: int, paid: Array) -> Array:
    """Take from each leaf what it pays on the edge, and note that at `paid`. Returns the place for the next edge."""
    first = lists.first_chunk[lists.tree[edge]]
    chunks = lists.first_chunk[lists.tree[edge] + 1] - first
    net = shifted(joint.net, WIDTH * first)
    if chunks == 1:  # as most trees have. The compiler then drops a loop
        _pay_chunks(lists, joint, edge, net, paid, 1)
    else:
        _pay_chunks(lists, joint, edge, net, paid, chunks)
    return shifted(paid, WIDTH * chunks)


@inline
def _pay_chunks(lists: Lists, joint: Joint, edge: int, net: Array, paid: Array, chunks: int) -> None:
    rows = shifted(lists.row, lists.first_row[edge])
    tolls = shifted(lists.toll, lists.first_segment[edge])
    segments = lists.first_segment[edge + 1] - lists.first_segment[edge]
    for chunk in range(chunks):
        least = filled(joint.reg[MOST_TOLL])
        for i in range(segments):
            least = lowered(least, filled(tolls[i]), rows[i * chunks + chunk])
        store(paid, chunk, least)
        store(net, chunk, minus(load(net, chunk), least))


@inline
def cleared(array: Array, count: int) -> Array:
    for i in range(count):
        array[i] = 0
    return array


@inline
def add_steps(lists: Lists, steps: Array, amounts: Array, edge: int) -> None:
    """Add an amount per segment to its blocks, as the change from each block to the next."""
    before = 0
    for segment in range(lists.first_segment[edge], lists.first_segment[edge + 1]):
        steps[lists.start[segment]] += amounts[segment] - before
        before = int(amounts[segment])


@inline
def highest_total(steps: Array, blocks: int) -> int:
    total = 0
    highest = NEVER
    for block in range(blocks):
        total += steps[block]
        highest = max(highest, total)
    return highest


@inline
def best_leaves(lists: Lists, joint: Joint, level: int) -> int:
    """The sum of each tree's best `net`."""
    total = 0
    for tree in range(start_of(joint, level, TREES), start_of(joint, level + 1, TREES)):
        best = filled(NO_LEAF)
        for chunk in range(lists.first_chunk[tree], lists.first_chunk[tree + 1]):
            best = raised(best, load(joint.net, chunk), EVERY_PLACE)
        total += largest(best)
    return total


@step
def write_tolls(index: LeafIndex, lists: Lists, joint: Joint, level: int, shift: int, text: Array, at: int) -> int:
    """Write `+unit`, and for each edge whose tolls differ `;tree,variable,toll`, with `,cell,toll` at each change.

    The tolls are multiples of 2^shift. Each edge's least is written as 0, which is what the checker has the leaves pay
    that do not test the variable.
    """
    at = write_field(text, at, CLOSED_BY_TOLLS, joint.reg[UNIT] + shift)
    for listed in range(start_of(joint, level, VARIABLES), start_of(joint, level + 1, VARIABLES)):
        first_cell = shifted(lists.first_cell, lists.first_block[listed])
        for edge in range(lists.first_edge[listed], lists.first_edge[listed + 1]):
            first, end = lists.first_segment[edge], lists.first_segment[edge + 1]
            least = most = lists.toll[first]
            for segment in range(first + 1, end):
                least, most = min(least, lists.toll[segment]), max(most, lists.toll[segment])
            if least == most:
                continue
            at = write_field(text, at, NEXT_EDGE, index.label[lists.head[lists.tree[edge]]])
            at = write_field(text, at, COMMA, lists.variable[listed])
            at = write_field(text, at, COMMA, (lists.toll[first] - least) >> shift)
            for segment in range(first + 1, end):
                if lists.toll[segment] != lists.toll[segment - 1]:
                    at = write_field(text, at, COMMA, first_cell[lists.start[segment]])
                    at = write_field(text, at, COMMA, (lists.toll[segment] - least) >> shift)
    return at
