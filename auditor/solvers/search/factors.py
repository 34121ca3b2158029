"""One score on one box, laid out for joint.py as flat lists that are sorted by variable.

An edge joins a tree to a variable that it tests. The tree's own thresholds cut the variable's cells into at most 63
segments. A group is the leaves of one edge that allow the same segments.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.native import Array, inline, kernel, low_bit, shifted
from auditor.solvers.search.node import Work, allows, in_box
from auditor.solvers.search.tables import Tables

_MOST_ENTRIES = 1 << 21
LEAVES, TREES, EDGES, SEGMENTS, GROUPS, LINKS, UNIT, SWEPT, LENGTH, EXCESS, PLAIN = range(11)  # registers


class Factors(NamedTuple):
    room: int  # the length of every list; a larger problem is left to the plain descent
    reg: Array
    slot: Array  # per leaf
    tree: Array  # per leaf; only trees that the box leaves open are counted
    first_leaf: Array  # per tree, and the end
    label: Array  # per tree
    first: Array  # per variable, and the end: its first need, edge, segment and link
    need_leaf: Array
    need_group: Array
    edge_tree: Array
    segment_edge: Array
    segment_start: Array  # the first cell
    segment_end: Array
    link_group: Array  # a link says that a group allows a segment
    link_segment: Array


def new_factors(t: Tables) -> Factors:
    room = min(4 * int(t.first_need[-1]) + 64 * t.words + 4096, _MOST_ENTRIES)
    lists = [np.zeros(room + 1, np.int32) for _ in Factors._fields[2:]]
    return Factors(room, np.zeros(16, np.int64), *lists)._replace(first=np.zeros(4 * t.variables + 8, np.int32))


@kernel
def lay_out(t: Tables, w: Work, f: Factors, mask: Array, score: int) -> bool:
    """False if the problem is too large."""
    if not _list_leaves(t, f, mask, score):
        return False
    for i in range(4 * t.variables + 8):
        f.first[i] = 0
    for fill in range(2):  # a counting sort of the needs by variable; `need_group` holds each one's index for now
        for leaf in range(f.reg[LEAVES]):
            for k in range(t.first_need[f.slot[leaf]], t.first_need[f.slot[leaf] + 1]):
                v = t.needs[3 * k]
                narrower = t.needs[3 * k + 1] > w.lo[v] or t.needs[3 * k + 2] < w.hi[v]
                if narrower or w.loose_left[v] > (w.lo[v] > w.hi[v]):
                    if fill:
                        f.need_leaf[f.first[4 * v + 4]], f.need_group[f.first[4 * v + 4]] = leaf, k
                    f.first[4 * v + 8 - 4 * fill] += 1
        for v in range(0 if fill else t.variables):
            f.first[4 * v + 8] += f.first[4 * v + 4]
        if f.first[4 * t.variables + 4] > f.room:
            return False
    f.reg[EDGES] = f.reg[SEGMENTS] = f.reg[GROUPS] = f.reg[LINKS] = 0
    for v in range(t.variables):
        start = f.first[4 * v]
        for end in range(start + 1, f.first[4 * v + 4] + 1):
            if end == f.first[4 * v + 4] or f.tree[f.need_leaf[end]] != f.tree[f.need_leaf[start]]:
                if not _add_edge(t, w, f, v, start, end):
                    return False
                start = end
        f.first[4 * v + 5], f.first[4 * v + 6], f.first[4 * v + 7] = f.reg[EDGES], f.reg[SEGMENTS], f.reg[LINKS]
    return True


@inline
def _list_leaves(t: Tables, f: Factors, mask: Array, score: int) -> bool:
    leaves = trees = 0
    for head in range(t.first_word[score], t.first_word[score] + t.trees[score]):
        word = head
        while word >= 0:
            rest = mask[word]
            if leaves + 64 > f.room:
                return False
            while rest:
                f.slot[leaves], f.tree[leaves] = 64 * word + low_bit(rest), trees
                leaves, rest = leaves + 1, rest & rest - 1
            word = t.next_word[word]
        if leaves - f.first_leaf[trees] == 1:
            leaves -= 1
        else:
            f.label[trees], f.first_leaf[trees + 1], trees = t.label[head], leaves, trees + 1
    f.reg[LEAVES], f.reg[TREES] = leaves, trees
    return True


@inline
def _add_edge(t: Tables, w: Work, f: Factors, v: int, start: int, end: int) -> bool:
    """For these needs, which are those of one tree on one variable."""
    first, size = f.reg[SEGMENTS], t.first_cell[v + 1] - t.first_cell[v]
    if first + 64 > f.room:
        return False
    cuts, count = shifted(f.segment_start, first), 1
    cuts[0] = 0
    for i in range(start, end):
        a, b = t.needs[3 * f.need_group[i] + 1], t.needs[3 * f.need_group[i] + 2]
        if w.lo[v] < a <= w.hi[v]:
            count = _insert(cuts, count, a)
        if w.lo[v] <= b < w.hi[v]:
            count = _insert(cuts, count, b + 1)
        before = 2 if w.lo[v] <= w.hi[v] else -1
        for cell in range(t.ordered[v], size if w.loose_left[v] else 0):
            if in_box(t, w, v, cell):
                allowed = allows(t, v, cell, f.slot[f.need_leaf[i]])
                if before >= 0 and allowed != before:
                    count = _insert(cuts, count, cell)
                before = allowed
    for s in range(count):
        f.segment_edge[first + s], f.segment_end[first + s] = f.reg[EDGES], cuts[s + 1] if s + 1 < count else size
    groups = 0  # `w.changed` is free between nodes, and holds the segments of the edge's latest groups
    for i in range(start, end):
        a, b = max(t.needs[3 * f.need_group[i] + 1], w.lo[v]), min(t.needs[3 * f.need_group[i] + 2], w.hi[v])
        segments = 0
        for s in range(count):
            meets = (a <= b) & (a < f.segment_end[first + s]) & (b >= cuts[s])
            for cell in range(max(cuts[s], t.ordered[v]), f.segment_end[first + s] if w.loose_left[v] else 0):
                meets |= in_box(t, w, v, cell) and allows(t, v, cell, f.slot[f.need_leaf[i]]) == 1
            segments |= int(meets) << s
        known = 0
        while known < groups and w.changed[known] != segments:
            known += 1
        if known == groups:
            if f.reg[LINKS] + count > f.room:
                return False
            known = groups = groups & 63
            w.changed[known], groups = segments, groups + 1
            while segments:
                f.link_group[f.reg[LINKS]], f.link_segment[f.reg[LINKS]] = f.reg[GROUPS], first + low_bit(segments)
                f.reg[LINKS], segments = f.reg[LINKS] + 1, segments & segments - 1
            f.reg[GROUPS] += 1
        f.need_group[i] = f.reg[GROUPS] - groups + known
    f.edge_tree[f.reg[EDGES]] = f.tree[f.need_leaf[start]]
    f.reg[EDGES], f.reg[SEGMENTS] = f.reg[EDGES] + 1, first + count
    return True


@kernel
def _insert(cuts: Array, count: int, cut: int) -> int:
    """Leaving a cut out only makes the segments coarser."""
    at = count
    while cuts[at - 1] > cut:
        at -= 1
    if cuts[at - 1] == cut or count == 63:
        return count
    for i in range(count, at, -1):
        cuts[i] = cuts[i - 1]
    cuts[at] = cut
    return count + 1
