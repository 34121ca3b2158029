"""The part of the root's factors that still matters at a deeper node, listed again so that sweeps skip the rest.

A segment is open if it has a cell in the node's box. A group is open if it has a reachable leaf and rules out an open
segment. An edge is open if it has an open group.

This carries the truth. A leaf whose group is not open pays nothing, which is right: it allows every open segment of its
edge, and joint.py makes the least of their tolls 0.

Lists are filled without branches: each candidate is written at the end, and the end moves on only if it belongs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.bits import holds
from auditor.solvers.search.factors import EDGES, GROUPS, TREES, Factors
from auditor.solvers.search.leaf_index import LeafIndex, cell_count
from auditor.solvers.search.native import Array, kernel, step
from auditor.solvers.search.node import in_box
from auditor.solvers.search.work import NEVER, Work, zeros

_MOST_TOLLS = 1 << 23  # of all the nodes on one path together
_BYTES_PER_SEGMENT = 32  # in the text of a step: a cell and a toll, at most
_OPEN_EDGE = -1  # in place of its count of open segments

# Registers
UNIT = 0  # a toll counts 2^UNIT steps of the grid
SWEPT = 1  # how many needs the last call went over, as a measure of its work
LENGTH = 2  # of the step in `text`
PLAIN_EXCESS = 3  # by how much the node's plain bound passes the limit
JOINT_EXCESS = 4  # and its joint bound
_REGISTERS = 5


class Joint(NamedTuple):
    """The open lists, and the state of joint.py's sweeps over them."""

    most_tolls: int  # the length of `tolls`; nodes too deep for it are left to the plain descent
    reg: Array
    first_need: Array  # per variable, and the end
    first_edge: Array
    first_segment: Array
    first_link: Array
    need_leaf: Array
    need_group: Array
    edges: Array
    segments: Array
    link_group: Array
    link_segment: Array
    box_start: Array  # per variable: its first cell in the box
    box_end: Array  # and the cell after its last
    tolls: Array  # per depth and segment
    net: Array  # per leaf: its value less all that it pays; NEVER if the box does not reach it
    paid: Array  # per group: what each of its leaves pays, in steps of the grid
    refund: Array  # per variable: the most that one of its cells gets back
    aside: Array  # per open need: its leaf's net value, while that variable's tolls are being set
    point: Array  # each variable's most promising cell
    text: Array  # the step of the proof that closes the node
    # Scratch, which each function names for what it keeps there.
    per_group: Array
    per_edge: Array
    per_segment: Array
    per_cell: Array
    peaks: Array  # per level and cell of one variable: the most in the run of 2^level cells that starts there


def new_joint(index: LeafIndex, factors: Factors) -> Joint:
    cells = int(np.diff(index.first_cell).max()) + 1
    entries = factors.room + 1
    return Joint(
        most_tolls=_MOST_TOLLS,
        reg=zeros(_REGISTERS),
        first_need=np.zeros_like(factors.first_need),
        first_edge=np.zeros_like(factors.first_edge),
        first_segment=np.zeros_like(factors.first_segment),
        first_link=np.zeros_like(factors.first_link),
        need_leaf=np.zeros(entries, np.int32),
        need_group=np.zeros(entries, np.int32),
        edges=np.zeros(entries, np.int32),
        segments=np.zeros(entries, np.int32),
        link_group=np.zeros(entries, np.int32),
        link_segment=np.zeros(entries, np.int32),
        box_start=zeros(index.variables),
        box_end=zeros(index.variables),
        tolls=zeros(_MOST_TOLLS),
        net=zeros(entries),
        paid=zeros(entries),
        refund=zeros(index.variables),
        aside=zeros(entries),
        point=zeros(index.variables),
        text=np.zeros(_BYTES_PER_SEGMENT * factors.room, np.uint8),
        per_group=zeros(entries),
        per_edge=zeros(entries),
        per_segment=zeros(entries),
        per_cell=zeros(cells),
        peaks=np.zeros(cells * (cells.bit_length() + 1)),
    )


@kernel
def list_open(index: LeafIndex, work: Work, factors: Factors, joint: Joint, mask: Array) -> int:
    """Fill the open lists for the work's box, which reaches `mask`, with nothing paid yet.

    Returns the sum of the listed trees' best leaves, which is their part of the plain bound.
    """
    best_leaves = _load_leaves(index, factors, joint, mask)
    for group in range(factors.reg[GROUPS]):
        joint.paid[group] = joint.per_group[group] = 0
    for edge in range(factors.reg[EDGES]):
        joint.per_edge[edge] = 0
    for v in range(index.variables):
        joint.refund[v] = 0
        _count_cells(index, work, joint, v)
        _count_open_segments(factors, joint, v)
        _list_open_groups(factors, joint, v)
        _list_open_edges(factors, joint, v)
    return best_leaves


@step
def _load_leaves(index: LeafIndex, factors: Factors, joint: Joint, mask: Array) -> int:
    """Set `net` to the values of the reachable leaves. Returns the sum of each tree's best."""
    total = 0
    for tree in range(factors.reg[TREES]):
        best = NEVER
        for leaf in range(factors.first_leaf[tree], factors.first_leaf[tree + 1]):
            slot = factors.slot[leaf]
            joint.net[leaf] = index.value[slot] if holds(mask, slot) else NEVER
            best = max(best, joint.net[leaf])
        total += best
    return total


@step
def _count_cells(index: LeafIndex, work: Work, joint: Joint, v: int) -> None:
    """Count the box's cells before each cell of `v`, and note where they start and end."""
    cells_before = joint.per_cell
    cells_before[0] = 0
    start = end = 0
    for cell in range(cell_count(index, v)):
        inside = in_box(index, work, v, cell)
        cells_before[cell + 1] = cells_before[cell] + inside
        start += cells_before[cell + 1] == 0
        if inside:
            end = cell + 1
    joint.box_start[v], joint.box_end[v] = start, end
    joint.point[v] = start


@step
def _count_open_segments(factors: Factors, joint: Joint, v: int) -> None:
    """Flag the open segments of `v`. Count them for each edge, and for each group those that it allows."""
    cells_before = joint.per_cell
    segment_open = joint.per_segment
    for segment in range(factors.first_segment[v], factors.first_segment[v + 1]):
        start, end = factors.segment_start[segment], factors.segment_end[segment]
        segment_open[segment] = cells_before[end] > cells_before[start]
        joint.per_edge[factors.segment_edge[segment]] += segment_open[segment]
    for link in range(factors.first_link[v], factors.first_link[v + 1]):
        joint.per_group[factors.link_group[link]] += segment_open[factors.link_segment[link]]


@step
def _list_open_groups(factors: Factors, joint: Joint, v: int) -> None:
    """List the open groups' links to open segments, and their reachable leaves."""
    segment_open = joint.per_segment
    open_in_group = joint.per_group
    open_in_edge = joint.per_edge
    group_open = joint.paid  # borrowed, and cleared again at the end
    for i in range(factors.first_need[v], factors.first_need[v + 1]):
        group_open[factors.need_group[i]] |= joint.net[factors.need_leaf[i]] != NEVER

    links = int(joint.first_link[v])
    for link in range(factors.first_link[v], factors.first_link[v + 1]):
        group, segment = factors.link_group[link], factors.link_segment[link]
        group_open[group] &= open_in_group[group] < open_in_edge[factors.segment_edge[segment]]
        joint.link_group[links], joint.link_segment[links] = group, segment
        links += group_open[group] & segment_open[segment]
    joint.first_link[v + 1] = links

    needs = int(joint.first_need[v])
    for i in range(factors.first_need[v], factors.first_need[v + 1]):
        leaf, group = factors.need_leaf[i], factors.need_group[i]
        joint.need_leaf[needs], joint.need_group[needs] = leaf, group
        needs += group_open[group] & (joint.net[leaf] != NEVER)
    joint.first_need[v + 1] = needs

    for link in range(joint.first_link[v], links):
        open_in_edge[factors.segment_edge[joint.link_segment[link]]] = _OPEN_EDGE
        group_open[joint.link_group[link]] = 0


@step
def _list_open_edges(factors: Factors, joint: Joint, v: int) -> None:
    """List the open edges, and their open segments."""
    segment_open = joint.per_segment
    edges = int(joint.first_edge[v])
    for edge in range(factors.first_edge[v], factors.first_edge[v + 1]):
        joint.edges[edges] = edge
        edges += joint.per_edge[edge] == _OPEN_EDGE
    joint.first_edge[v + 1] = edges

    segments = int(joint.first_segment[v])
    for segment in range(factors.first_segment[v], factors.first_segment[v + 1]):
        joint.segments[segments] = segment
        segments += segment_open[segment] & (joint.per_edge[factors.segment_edge[segment]] == _OPEN_EDGE)
    joint.first_segment[v + 1] = segments
