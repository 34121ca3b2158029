"""A bound on all trees jointly, by moving weight between them through the cells that they share.

Each edge has a toll per segment. A leaf pays the least toll among the segments that it allows, and each cell gets back
the tolls on it. No input loses by that, whatever the tolls, so the sum of each tree's best leaf and each variable's
best cell is a bound. Sweeps lower it by making the trees agree on each variable in turn: block coordinate descent on
the dual of the local polytope, as in Globerson and Jaakkola's MPLP (2007).

`_charge` and `_excess` carry the truth, in integers, and the checker repeats them. `_agree` only picks tolls.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.factors import (
    EDGES,
    EXCESS,
    GROUPS,
    LENGTH,
    PLAIN,
    SEGMENTS,
    SWEPT,
    TREES,
    UNIT,
    Factors,
    lay_out,
)
from auditor.solvers.search.native import Array, bare, entry, high_bit, inline, kernel, shifted
from auditor.solvers.search.node import DEPTH, FLOOR, NEVER, Work, bound, in_box, write
from auditor.solvers.search.tables import Tables

OPEN, CLOSED, SKIPPED = range(3)
_STACK = 1 << 23  # tolls kept for the nodes on the path; deeper nodes are left to the plain descent
_HUGE = 1 << 61
_OVERSHOOT = 1.5  # once the tolls are roughly right
_PATIENCE = 20  # sweeps stop when this many more like the last would not close the node; twice that at the root


class Joint(NamedTuple):
    """The part of the factors that the node's box leaves open, and the state of the sweeps."""

    first: Array  # as in Factors, for the lists below
    need_leaf: Array
    need_group: Array
    edges: Array
    segments: Array
    link_group: Array
    link_segment: Array
    span: Array  # per variable: its first cell in the box, and the end
    net: Array  # per leaf: its value less what it pays
    aside: Array  # per need: its leaf's net value, while `net` is blanked
    paid: Array  # per group
    group_work: Array
    edge_work: Array
    segment_work: Array
    tolls: Array  # per depth and segment, in steps of 2^UNIT
    refund: Array  # per variable: the most that one of its cells gets back
    sums: Array  # per cell of one variable
    peaks: Array  # per level and cell of one variable: the most in a run of 2^level cells
    point: Array  # each variable's most promising cell
    text: Array


def new_joint(t: Tables, f: Factors) -> Joint:
    cells = int(np.diff(t.first_cell).max()) + 1
    lists = ("need_leaf", "need_group", "edges", "segments", "link_group", "link_segment")
    values = ("net", "aside", "paid", "group_work", "edge_work", "segment_work")
    return Joint(
        first=np.zeros_like(f.first),
        tolls=np.zeros(_STACK, np.int64),
        sums=np.zeros(cells, np.int64),
        peaks=np.zeros(cells * (cells.bit_length() + 1)),
        text=np.zeros(32 * f.room, np.uint8),
        **{name: np.zeros(f.room + 1, np.int32) for name in lists},
        **{name: np.zeros(f.room + 1, np.int64) for name in values},
        **{name: np.zeros(2 * t.variables, np.int64) for name in ("span", "refund", "point")},
    )


@entry
def tighten(tables: Tables, work: Work, factors: Factors, joint: Joint) -> int:
    """Try to close the descent's current node, starting from the tolls of its parent."""
    t, w, f, j = bare(tables), bare(work), bare(factors), bare(joint)
    depth, score = w.reg[DEPTH], w.asked[0]
    mask, limit = shifted(w.masks, (depth + 1) * t.words), w.limit[score] + w.reg[FLOOR]
    over = bound(t, mask, score) - limit
    f.reg[SWEPT], f.reg[EXCESS], f.reg[PLAIN] = 0, over, over
    if over <= 0 or (depth == 0 and not lay_out(t, w, f, mask, score)) or (depth + 1) * f.reg[SEGMENTS] > _STACK:
        return SKIPPED
    tolls, inherited = shifted(j.tolls, depth * f.reg[SEGMENTS]), shifted(j.tolls, max(depth - 1, 0) * f.reg[SEGMENTS])
    for s in range(f.reg[SEGMENTS]):
        tolls[s] = inherited[s] if depth else 0
    if depth == 0:
        f.reg[UNIT] = max(high_bit(over) - 16, 0)
    over = _select(t, w, f, j, mask, over)
    last, patience = _HUGE, _PATIENCE if depth else 2 * _PATIENCE
    for sweep in range(4 * patience):
        for v in range(t.variables):
            if j.first[4 * v + 1] < j.first[4 * v + 5]:
                _blank(j, v)
                if sweep:
                    _agree(t, w, f, j, tolls, v, _OVERSHOOT if sweep > (1 if depth else 2) else 1.0)
                _charge(t, w, f, j, tolls, v)
        f.reg[SWEPT] += j.first[4 * t.variables]
        f.reg[EXCESS] = excess = _excess(t, f, j, over)
        if excess <= 0:
            _write_tolls(t, f, j, tolls)
            return CLOSED
        if sweep > (2 if depth else 8) and last - excess < excess // patience:
            break
        last = excess
    return OPEN


@kernel
def _select(t: Tables, w: Work, f: Factors, j: Joint, mask: Array, over: int) -> int:
    """List what is still open at this node. Returns the excess without the open trees."""
    for tree in range(f.reg[TREES]):
        best = NEVER
        for leaf in range(f.first_leaf[tree], f.first_leaf[tree + 1]):
            j.net[leaf] = t.value[f.slot[leaf]] if mask[f.slot[leaf] >> 6] >> (f.slot[leaf] & 63) & 1 else NEVER
            best = max(best, j.net[leaf])
        over -= best
    for g in range(f.reg[GROUPS]):
        j.paid[g] = j.group_work[g] = 0
    for e in range(f.reg[EDGES]):
        j.edge_work[e] = 0
    needs = edges = segments = links = 0
    for v in range(t.variables):
        j.sums[0] = j.refund[v] = j.span[2 * v] = 0
        for cell in range(t.first_cell[v + 1] - t.first_cell[v]):
            j.sums[cell + 1] = j.sums[cell] + in_box(t, w, v, cell)
            j.span[2 * v] += j.sums[cell + 1] == 0
            j.span[2 * v + 1] = cell + 1 if j.sums[cell + 1] > j.sums[cell] else j.span[2 * v + 1]
        j.point[v] = j.span[2 * v]
        # An edge counts its open segments, and a group those that it bars; `paid` marks the groups with a leaf left.
        for s in range(f.first[4 * v + 2], f.first[4 * v + 6]):
            j.segment_work[s] = j.sums[f.segment_end[s]] > j.sums[f.segment_start[s]]
            j.edge_work[f.segment_edge[s]] += j.segment_work[s]
        for i in range(f.first[4 * v + 3], f.first[4 * v + 7]):
            j.group_work[f.link_group[i]] += j.segment_work[f.link_segment[i]]
        for i in range(f.first[4 * v], f.first[4 * v + 4]):
            j.paid[f.need_group[i]] |= j.net[f.need_leaf[i]] != NEVER
        for i in range(f.first[4 * v + 3], f.first[4 * v + 7]):
            g, s = f.link_group[i], f.link_segment[i]
            j.paid[g] &= j.group_work[g] < j.edge_work[f.segment_edge[s]]
            j.link_group[links], j.link_segment[links] = g, s
            links += j.paid[g] & j.segment_work[s]
        for i in range(f.first[4 * v], f.first[4 * v + 4]):
            j.need_leaf[needs], j.need_group[needs] = f.need_leaf[i], f.need_group[i]
            needs += j.paid[f.need_group[i]] & (j.net[f.need_leaf[i]] != NEVER)
        for i in range(j.first[4 * v + 3], links):
            j.edge_work[f.segment_edge[j.link_segment[i]]], j.paid[j.link_group[i]] = -1, 0
        for e in range(f.first[4 * v + 1], f.first[4 * v + 5]):
            j.edges[edges], edges = e, edges + (j.edge_work[e] < 0)
        for s in range(f.first[4 * v + 2], f.first[4 * v + 6]):
            j.segments[segments], segments = s, segments + (j.segment_work[s] & (j.edge_work[f.segment_edge[s]] < 0))
        j.first[4 * v + 4], j.first[4 * v + 5], j.first[4 * v + 6], j.first[4 * v + 7] = needs, edges, segments, links
    return over


@inline
def _blank(j: Joint, v: int) -> None:
    """Set aside the leaves that mind `v`, with what they pay for it returned, and note each group's best."""
    for i in range(j.first[4 * v + 3], j.first[4 * v + 7]):
        j.group_work[j.link_group[i]] = NEVER
    for i in range(j.first[4 * v], j.first[4 * v + 4]):
        leaf, g = j.need_leaf[i], j.need_group[i]
        value = j.net[leaf] + j.paid[g]
        j.aside[i], j.net[leaf], j.group_work[g] = value, NEVER, max(j.group_work[g], value)


@inline
def _agree(t: Tables, w: Work, f: Factors, j: Joint, tolls: Array, v: int, stride: float) -> None:
    """Set the tolls so that every tree sees the same average of what the trees can get in each cell."""
    start, end, lo, width = j.first[4 * v + 2], j.first[4 * v + 6], j.span[2 * v], j.span[2 * v + 1] - j.span[2 * v]
    for i in range(j.first[4 * v + 1], j.first[4 * v + 5]):
        j.edge_work[j.edges[i]] = _best(f, j, f.edge_tree[j.edges[i]])
    for i in range(start, end):
        j.segment_work[j.segments[i]] = j.edge_work[f.segment_edge[j.segments[i]]]
    for i in range(j.first[4 * v + 3], j.first[4 * v + 7]):
        s = j.link_segment[i]
        j.segment_work[s] = max(j.segment_work[s], j.group_work[j.link_group[i]])
    for cell in range(width + 1):
        j.peaks[cell] = 0.0
    for i in range(start, end):
        s = j.segments[i]
        j.peaks[max(f.segment_start[s] - lo, 0)] += j.segment_work[s]
        j.peaks[min(f.segment_end[s] - lo, width)] -= j.segment_work[s]
    total, top = 0.0, -1e300
    for cell in range(width):
        total += j.peaks[cell]
        j.peaks[cell] = total if in_box(t, w, v, lo + cell) else -1e300
        if j.peaks[cell] > top:
            top, j.point[v] = total, lo + cell
    for level in range(high_bit(width)):
        below, above, half = shifted(j.peaks, level * width), shifted(j.peaks, (level + 1) * width), 1 << level
        for cell in range(width - 2 * half + 1):
            above[cell] = below[cell] if below[cell] > below[cell + half] else below[cell + half]
    share, unit = 1.0 / (j.first[4 * v + 5] - j.first[4 * v + 1]), 1.0 / (1 << f.reg[UNIT])
    for i in range(start, end):
        s = j.segments[i]
        a, b = max(f.segment_start[s] - lo, 0), min(f.segment_end[s] - lo, width)
        level = shifted(j.peaks, high_bit(b - a) * width)
        left, right = level[a], level[b - (1 << high_bit(b - a))]
        wanted = (j.segment_work[s] - (left if left > right else right) * share) * unit
        step = stride * (wanted - tolls[s])
        tolls[s] += int(step if -1e18 < step < 1e18 else 0.0)


@inline
def _charge(t: Tables, w: Work, f: Factors, j: Joint, tolls: Array, v: int) -> None:
    """Shift each edge's least toll to 0, let the blanked leaves pay, and find the largest refund."""
    start, end, lo, width = j.first[4 * v + 2], j.first[4 * v + 6], j.span[2 * v], j.span[2 * v + 1] - j.span[2 * v]
    unit = f.reg[UNIT]
    most = _HUGE // max(t.variables, f.reg[TREES]) >> unit  # so that no sum below overflows
    for i in range(j.first[4 * v + 1], j.first[4 * v + 5]):
        j.edge_work[j.edges[i]] = -NEVER
    for i in range(start, end):
        s = j.segments[i]
        j.edge_work[f.segment_edge[s]] = min(j.edge_work[f.segment_edge[s]], tolls[s])
    for cell in range(width + 1):
        j.sums[cell] = 0
    for i in range(start, end):
        s = j.segments[i]
        tolls[s] = toll = min(tolls[s] - j.edge_work[f.segment_edge[s]], most)
        j.sums[max(f.segment_start[s] - lo, 0)] += toll
        j.sums[min(f.segment_end[s] - lo, width)] -= toll
    total = top = 0
    for cell in range(width):
        total += j.sums[cell]
        top = max(top, total if in_box(t, w, v, lo + cell) else 0)
    j.refund[v] = top << unit
    for i in range(j.first[4 * v + 3], j.first[4 * v + 7]):
        j.paid[j.link_group[i]] = _HUGE
    for i in range(j.first[4 * v + 3], j.first[4 * v + 7]):
        j.paid[j.link_group[i]] = min(j.paid[j.link_group[i]], tolls[j.link_segment[i]] << unit)
    for i in range(j.first[4 * v], j.first[4 * v + 4]):
        j.net[j.need_leaf[i]] = j.aside[i] - j.paid[j.need_group[i]]


@inline
def _best(f: Factors, j: Joint, tree: int) -> int:
    best = NEVER
    for leaf in range(f.first_leaf[tree], f.first_leaf[tree + 1]):
        best = max(best, j.net[leaf])
    return best


@kernel
def _excess(t: Tables, f: Factors, j: Joint, total: int) -> int:
    """By how much the joint bound passes the limit. Near overflow it errs upwards."""
    for tree in range(f.reg[TREES]):
        total = max(total + _best(f, j, tree), -_HUGE)
    for v in range(t.variables):
        total = min(total + j.refund[v], _HUGE)
    return total


@kernel
def _write_tolls(t: Tables, f: Factors, j: Joint, tolls: Array) -> None:
    """`+unit`, and per edge `;tree,variable,toll`, and `,cell,toll` wherever the toll changes."""
    at = write(j.text, 0, 43, f.reg[UNIT])  # "+"
    for v in range(t.variables):
        edge, last, opened = -1, 0, False
        for i in range(j.first[4 * v + 2], j.first[4 * v + 6]):
            s = j.segments[i]
            if f.segment_edge[s] != edge:
                edge, last, opened = f.segment_edge[s], tolls[s], False
            elif tolls[s] != last:
                if not opened:
                    at = write(j.text, write(j.text, at, 59, f.label[f.edge_tree[edge]]), 44, v)  # ";" and ","
                    at, opened = write(j.text, at, 44, last), True
                at, last = write(j.text, write(j.text, at, 44, f.segment_start[s]), 44, tolls[s]), tolls[s]
    f.reg[LENGTH] = write(j.text, at, 32, -1)
