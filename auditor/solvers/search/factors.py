"""One score on the root's box, laid out for joint.py as flat lists that are sorted by variable.

Only the trees that the box leaves a choice of leaves are listed, and only their reachable leaves.

    need      a leaf whose path narrows a variable
    edge      a tree and a variable that it tests
    segment   a run of that variable's cells that the tree's own splits do not tell apart; an edge has at most 63
    group     the leaves of one edge that allow the same segments, and so pay the same toll
    link      a group and one segment that it allows

The links carry the truth: each group must have one for every segment in which its leaves allow a cell of the box. Where
the segments are cut is a heuristic, since coarser segments only loosen the bound.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.bits import WORD_BITS, lowest_slot, without_lowest
from auditor.solvers.search.leaf_index import LeafIndex, allows, cell_count, need
from auditor.solvers.search.native import Array, kernel, low_bit, shifted, step
from auditor.solvers.search.node import in_box
from auditor.solvers.search.work import Work, zeros

_MOST_ENTRIES = 1 << 21  # of each list
_ENTRIES_PER_NEED = 4  # a guess, since the links are not counted beforehand
_SPARE_ENTRIES = 4096
_MOST_SEGMENTS = WORD_BITS - 1  # of one edge, so that a set of them is a word
_RECENT_GROUPS = 64  # of one edge, among which a leaf looks for its own
LEAVES, TREES, EDGES, SEGMENTS, GROUPS, LINKS = range(6)  # registers: how many there are
_REGISTERS = 6
# What came before a loose cell, besides another loose cell that the leaf bars (0) or allows (1).
_NOTHING, _ORDERED_CELLS = -1, 2


class Factors(NamedTuple):
    """The lists. A factor is one listed tree, which the bound couples to the variables that it tests."""

    room: int  # the length of every list; a larger problem is left to the plain descent
    reg: Array
    slot: Array  # per leaf
    tree: Array  # per leaf
    first_leaf: Array  # per tree, and the end
    label: Array  # per tree: its name in proofs
    first_need: Array  # per variable, and the end
    first_edge: Array
    first_segment: Array
    first_link: Array
    need_leaf: Array
    need_number: Array  # its place among the needs of the LeafIndex
    need_group: Array
    edge_tree: Array
    segment_edge: Array
    segment_start: Array  # its first cell
    segment_end: Array  # the cell after its last
    link_group: Array
    link_segment: Array
    recent: Array  # per recent group of the edge being added: its segments, as bits


def new_factors(index: LeafIndex) -> Factors:
    needs = int(index.first_need[-1])
    slots = WORD_BITS * index.words
    room = min(_ENTRIES_PER_NEED * needs + slots + _SPARE_ENTRIES, _MOST_ENTRIES)

    def per_variable() -> Array:
        return np.zeros(index.variables + 2, np.int32)  # the end, and one more for `_list_needs`

    def per_entry() -> Array:
        return np.zeros(room + 1, np.int32)

    return Factors(
        room=room,
        reg=zeros(_REGISTERS),
        slot=per_entry(),
        tree=per_entry(),
        first_leaf=per_entry(),
        label=per_entry(),
        first_need=per_variable(),
        first_edge=per_variable(),
        first_segment=per_variable(),
        first_link=per_variable(),
        need_leaf=per_entry(),
        need_number=per_entry(),
        need_group=per_entry(),
        edge_tree=per_entry(),
        segment_edge=per_entry(),
        segment_start=per_entry(),
        segment_end=per_entry(),
        link_group=per_entry(),
        link_segment=per_entry(),
        recent=zeros(_RECENT_GROUPS),
    )


@kernel
def lay_out(index: LeafIndex, work: Work, factors: Factors, mask: Array, score: int) -> bool:
    """Fill the lists for the work's box, which reaches `mask`. Here and in each step, False means no room."""
    if not _list_leaves(index, factors, mask, score):
        return False
    if not _list_needs(index, work, factors):
        return False
    factors.reg[EDGES] = factors.reg[SEGMENTS] = factors.reg[GROUPS] = factors.reg[LINKS] = 0
    for v in range(index.variables):
        start = factors.first_need[v]
        stop = factors.first_need[v + 1]
        while start < stop:  # the needs of one tree are next to each other
            tree = factors.tree[factors.need_leaf[start]]
            end = start + 1
            while end < stop and factors.tree[factors.need_leaf[end]] == tree:
                end += 1
            if not _add_edge(index, work, factors, v, start, end):
                return False
            start = end
        factors.first_edge[v + 1] = factors.reg[EDGES]
        factors.first_segment[v + 1] = factors.reg[SEGMENTS]
        factors.first_link[v + 1] = factors.reg[LINKS]
    return True


@step
def _list_leaves(index: LeafIndex, factors: Factors, mask: Array, score: int) -> bool:
    """List the trees in which `mask` has more than one leaf, and those leaves."""
    leaves = trees = 0
    for head in range(index.first_word[score], index.first_word[score] + index.trees[score]):
        word = head
        while word >= 0:
            if leaves + WORD_BITS > factors.room:
                return False
            bits = mask[word]
            while bits:
                factors.slot[leaves] = lowest_slot(word, bits)
                factors.tree[leaves] = trees
                leaves += 1
                bits = without_lowest(bits)
            word = index.next_word[word]
        if leaves - factors.first_leaf[trees] == 1:  # the box has decided this tree
            leaves -= 1
        else:
            factors.label[trees] = index.label[head]
            trees += 1
            factors.first_leaf[trees] = leaves
    factors.reg[LEAVES] = leaves
    factors.reg[TREES] = trees
    return True


@step
def _list_needs(index: LeafIndex, work: Work, factors: Factors) -> bool:
    """A counting sort, by variable, of the needs that may narrow the box.

    The counts are kept two places late. Summed, they make first_need[v + 1] the start of v's needs, and filling those
    in moves it on to their end, where it belongs.
    """
    first_need = factors.first_need
    for v in range(index.variables + 2):
        first_need[v] = 0
    for filling in range(2):
        for leaf in range(factors.reg[LEAVES]):
            slot = factors.slot[leaf]
            for number in range(index.first_need[slot], index.first_need[slot + 1]):
                v, first, last = need(index.needs, number)
                if not _may_narrow(work, v, first, last):
                    continue
                if filling:
                    factors.need_leaf[first_need[v + 1]] = leaf
                    factors.need_number[first_need[v + 1]] = number
                    first_need[v + 1] += 1
                else:
                    first_need[v + 2] += 1
        if not filling:
            for v in range(index.variables):
                first_need[v + 2] += first_need[v + 1]
            if first_need[index.variables + 1] > factors.room:
                return False
    return True


@step
def _may_narrow(work: Work, v: int, first: int, last: int) -> bool:
    """Whether a reachable leaf that allows these ordered cells may rule out some cell of the box."""
    if first > work.lo[v] or last < work.hi[v]:
        return True
    if work.lo[v] <= work.hi[v]:
        return bool(work.loose_left[v] > 0)
    return bool(work.loose_left[v] > 1)


@step
def _add_edge(index: LeafIndex, work: Work, factors: Factors, v: int, start: int, end: int) -> bool:
    """Add the edge, segments, groups and links of the needs from `start` to `end`, which are one tree's on `v`."""
    if factors.reg[SEGMENTS] + _MOST_SEGMENTS >= factors.room:
        return False
    segments = _cut_segments(index, work, factors, v, start, end)
    recent = 0  # how many groups are in `factors.recent`; they are the latest of all
    for i in range(start, end):
        allowed = _allowed_segments(index, work, factors, i, segments)
        place = 0
        while place < recent and factors.recent[place] != allowed:
            place += 1
        if place == recent:
            if factors.reg[LINKS] + segments > factors.room:
                return False
            if recent == _RECENT_GROUPS:  # forgetting them can only repeat a group
                place = recent = 0
            factors.recent[place] = allowed
            recent += 1
            _add_group(factors, allowed)
        factors.need_group[i] = factors.reg[GROUPS] - recent + place
    factors.edge_tree[factors.reg[EDGES]] = factors.tree[factors.need_leaf[start]]
    factors.reg[EDGES] += 1
    factors.reg[SEGMENTS] += segments
    return True


@step
def _cut_segments(index: LeafIndex, work: Work, factors: Factors, v: int, start: int, end: int) -> int:
    """Write the new edge's segments, cut wherever one of its leaves tells two cells apart. Returns how many."""
    first_segment = factors.reg[SEGMENTS]
    size = cell_count(index, v)
    cuts = shifted(factors.segment_start, first_segment)
    cuts[0] = 0
    count = 1
    for i in range(start, end):
        _, first, last = need(index.needs, factors.need_number[i])
        if work.lo[v] < first <= work.hi[v]:
            count = _insert_cut(cuts, count, first)
        if work.lo[v] <= last < work.hi[v]:
            count = _insert_cut(cuts, count, last + 1)
        if work.loose_left[v]:
            before = _ORDERED_CELLS if work.lo[v] <= work.hi[v] else _NOTHING
            for cell in range(index.ordered[v], size):
                if in_box(index, work, v, cell):
                    allowed = allows(index, v, cell, factors.slot[factors.need_leaf[i]])
                    if before != _NOTHING and before != allowed:
                        count = _insert_cut(cuts, count, cell)
                    before = allowed
    for i in range(count):
        factors.segment_edge[first_segment + i] = factors.reg[EDGES]
        factors.segment_end[first_segment + i] = cuts[i + 1] if i + 1 < count else size
    return count


@kernel
def _insert_cut(cuts: Array, count: int, cut: int) -> int:
    """Insert a cut in order, unless it is there or there is no room. Returns the new count."""
    at = count
    while cuts[at - 1] > cut:
        at -= 1
    if cuts[at - 1] == cut or count == _MOST_SEGMENTS:
        return count
    for i in range(count, at, -1):
        cuts[i] = cuts[i - 1]
    cuts[at] = cut
    return count + 1


@step
def _allowed_segments(index: LeafIndex, work: Work, factors: Factors, which_need: int, segments: int) -> int:
    """A bit for each segment of the new edge in which the need's leaf allows a cell of the box."""
    v, first, last = need(index.needs, factors.need_number[which_need])
    first, last = max(first, work.lo[v]), min(last, work.hi[v])
    slot = factors.slot[factors.need_leaf[which_need]]
    starts = shifted(factors.segment_start, factors.reg[SEGMENTS])
    ends = shifted(factors.segment_end, factors.reg[SEGMENTS])
    allowed = 0
    for i in range(segments):
        meets = (first <= last) & (first < ends[i]) & (last >= starts[i])
        if work.loose_left[v]:
            for cell in range(max(starts[i], index.ordered[v]), ends[i]):
                if in_box(index, work, v, cell) and allows(index, v, cell, slot):
                    meets = True
        allowed |= int(meets) << i
    return allowed


@step
def _add_group(factors: Factors, allowed: int) -> None:
    """Add a group with a link to each segment of the new edge that has a bit in `allowed`."""
    bits = allowed
    while bits:
        link = factors.reg[LINKS]
        factors.link_group[link] = factors.reg[GROUPS]
        factors.link_segment[link] = factors.reg[SEGMENTS] + low_bit(bits)
        factors.reg[LINKS] += 1
        bits = without_lowest(bits)
    factors.reg[GROUPS] += 1
