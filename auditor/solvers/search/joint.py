"""A bound on all trees jointly, by moving weight between them through the cells that they share.

Each edge has a toll per segment (factors.py has these words). A leaf pays the least toll among the segments that it
allows, and each cell gets back the tolls on it. No input loses by that, whatever the tolls, so the sum of each tree's
best leaf and each variable's best cell is a bound. Sweeps lower it by making the trees agree on each variable in turn:
block coordinate descent on the dual of the local polytope, as in Globerson and Jaakkola's MPLP (2007).

`_charge` and `_excess` carry the truth, in integers, and the checker repeats them. `_agree` only picks tolls.
"""

from __future__ import annotations

from auditor.solvers.search.factors import SEGMENTS, TREES, Factors, lay_out
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array, bare, entry, high_bit, inline, shifted, step
from auditor.solvers.search.node import ROOT, bound, in_box, mask_at
from auditor.solvers.search.open_factors import JOINT_EXCESS, LENGTH, PLAIN_EXCESS, SWEPT, UNIT, Joint, list_open
from auditor.solvers.search.proof_text import (
    CLOSED_BY_TOLLS,
    COMMA,
    END_OF_STEP,
    NEXT_EDGE,
    write_character,
    write_field,
)
from auditor.solvers.search.work import ALWAYS, DEPTH, NEVER, RISE, Work

OPEN = 0  # the sweeps did not close the node
CLOSED = 1  # they did, and the step is in `joint.text`
SKIPPED = 2  # the plain bound closes it, or there is no room for its tolls

_HUGE = 1 << 61  # above every bound, with room to add two
_OUTSIDE_BOX = -1e300  # the worth of such a cell
_LARGEST_CHANGE = 1e18  # of a toll; it fits an integer
_TOLL_BITS = 16  # a toll's unit is about the root's excess over 2^16, which keeps proofs short

# How the sweeps go. The root starts from no tolls, and so gets longer than a node that starts from its parent's.
_OVERSHOOT = 1.5  # tolls move this many times the way to agreement, once they are roughly right
_CAREFUL_SWEEPS, _ROOT_CAREFUL_SWEEPS = 1, 2  # before that
_SURE_SWEEPS, _ROOT_SURE_SWEEPS = 2, 8  # these are made however little they gain
_PATIENCE, _ROOT_PATIENCE = 20, 40  # they stop when this many more like the last would not close the node
_MOST_SWEEPS_PER_PATIENCE = 4


@entry
def tighten(index: LeafIndex, work: Work, factors: Factors, joint: Joint) -> int:
    """Try to close the descent's current node, starting from the tolls of its parent. Returns the outcome."""
    index, work, factors, joint = bare(index), bare(work), bare(factors), bare(joint)
    depth = work.reg[DEPTH]
    score = work.asked[0]
    mask = mask_at(index, work, depth)
    plain_excess = bound(index, mask, score) - (work.limit[score] + work.reg[RISE])
    joint.reg[SWEPT] = 0
    joint.reg[PLAIN_EXCESS] = joint.reg[JOINT_EXCESS] = plain_excess
    if plain_excess <= 0:
        return SKIPPED
    if depth == ROOT:
        if not lay_out(index, work, factors, mask, score):
            return SKIPPED
        joint.reg[UNIT] = max(high_bit(plain_excess) - _TOLL_BITS, 0)
    if (depth + 1) * factors.reg[SEGMENTS] > joint.most_tolls:
        return SKIPPED
    tolls = _inherit_tolls(joint, depth, factors.reg[SEGMENTS])
    fixed_excess = plain_excess - list_open(index, work, factors, joint, mask)
    if not _sweep_until_closed(index, work, factors, joint, tolls, fixed_excess):
        return OPEN
    _write_tolls(index, factors, joint, tolls)
    return CLOSED


@step
def _inherit_tolls(joint: Joint, depth: int, segments: int) -> Array:
    """The tolls of the node at this depth, set to its parent's, or to 0 at the root."""
    tolls = shifted(joint.tolls, depth * segments)
    parents = shifted(joint.tolls, max(depth - 1, 0) * segments)
    for segment in range(segments):
        tolls[segment] = 0 if depth == ROOT else parents[segment]
    return tolls


@step
def _sweep_until_closed(
    index: LeafIndex, work: Work, factors: Factors, joint: Joint, tolls: Array, fixed_excess: int
) -> bool:
    """Whether the sweeps bring the bound within the limit. Sweep 0 only charges the tolls that were inherited."""
    at_root = work.reg[DEPTH] == ROOT
    careful_sweeps = _ROOT_CAREFUL_SWEEPS if at_root else _CAREFUL_SWEEPS
    sure_sweeps = _ROOT_SURE_SWEEPS if at_root else _SURE_SWEEPS
    patience = _ROOT_PATIENCE if at_root else _PATIENCE
    previous = _HUGE
    for sweep in range(_MOST_SWEEPS_PER_PATIENCE * patience):
        pace = _OVERSHOOT if sweep > careful_sweeps else 1.0
        for v in range(index.variables):
            if joint.first_edge[v] < joint.first_edge[v + 1]:
                _set_aside(joint, v)
                if sweep > 0:
                    _agree(index, work, factors, joint, tolls, v, pace)
                _charge(index, work, factors, joint, tolls, v)
        excess = _excess(index, factors, joint, fixed_excess)
        joint.reg[SWEPT] += joint.first_need[index.variables]
        joint.reg[JOINT_EXCESS] = excess
        if excess <= 0:
            return True
        if sweep > sure_sweeps and previous - excess < excess // patience:
            break
        previous = excess
    return False


@step
def _set_aside(joint: Joint, v: int) -> None:
    """Take the leaves that narrow `v` out of `net`, give back what they paid for it, and note each group's best."""
    best_in_group = joint.per_group
    for link in range(joint.first_link[v], joint.first_link[v + 1]):
        best_in_group[joint.link_group[link]] = NEVER
    for i in range(joint.first_need[v], joint.first_need[v + 1]):
        leaf, group = joint.need_leaf[i], joint.need_group[i]
        value = joint.net[leaf] + joint.paid[group]
        best = max(best_in_group[group], value)
        joint.aside[i] = value
        joint.net[leaf] = NEVER
        best_in_group[group] = best


@inline
def _agree(index: LeafIndex, work: Work, factors: Factors, joint: Joint, tolls: Array, v: int, pace: float) -> None:
    """Move the tolls of `v` towards those with which every tree sees the average of what the trees can get per cell."""
    best_in_segment = _find_best_in_segments(factors, joint, v)
    lo = joint.box_start[v]
    width = joint.box_end[v] - lo
    _total_per_cell(index, work, factors, joint, v)
    _fill_peaks(joint.peaks, width)
    per_tree = 1.0 / (joint.first_edge[v + 1] - joint.first_edge[v])
    per_unit = 1.0 / (1 << joint.reg[UNIT])
    for i in range(joint.first_segment[v], joint.first_segment[v + 1]):
        segment = joint.segments[i]
        start, end = _span(factors, segment, lo, width)
        average = _peak(joint.peaks, width, start, end) * per_tree
        wanted = (best_in_segment[segment] - average) * per_unit
        change = pace * (wanted - tolls[segment])
        tolls[segment] += int(change if -_LARGEST_CHANGE < change < _LARGEST_CHANGE else 0.0)


@step
def _find_best_in_segments(factors: Factors, joint: Joint, v: int) -> Array:
    """Per segment of `v`, the best net leaf of its tree that allows it. They are left in `per_segment`."""
    best_in_group = joint.per_group
    best_indifferent = joint.per_edge  # among the leaves that do not narrow `v`, which are all that is left in `net`
    best_in_segment = joint.per_segment
    for i in range(joint.first_edge[v], joint.first_edge[v + 1]):
        edge = joint.edges[i]
        best_indifferent[edge] = _best_net(factors, joint, factors.edge_tree[edge])
    for i in range(joint.first_segment[v], joint.first_segment[v + 1]):
        segment = joint.segments[i]
        best_in_segment[segment] = best_indifferent[factors.segment_edge[segment]]
    for link in range(joint.first_link[v], joint.first_link[v + 1]):
        segment = joint.link_segment[link]
        best_in_segment[segment] = max(best_in_segment[segment], best_in_group[joint.link_group[link]])
    return best_in_segment


@step
def _total_per_cell(index: LeafIndex, work: Work, factors: Factors, joint: Joint, v: int) -> None:
    """Put what all the trees can get in each cell into level 0 of `peaks`, and the best cell into `point`."""
    best_in_segment = joint.per_segment
    lo = joint.box_start[v]
    width = joint.box_end[v] - lo
    for cell in range(width + 1):
        joint.peaks[cell] = 0.0
    for i in range(joint.first_segment[v], joint.first_segment[v + 1]):  # as steps up and down, summed below
        segment = joint.segments[i]
        start, end = _span(factors, segment, lo, width)
        joint.peaks[start] += best_in_segment[segment]
        joint.peaks[end] -= best_in_segment[segment]
    total = 0.0
    most = _OUTSIDE_BOX
    for cell in range(width):
        total += joint.peaks[cell]
        joint.peaks[cell] = total if in_box(index, work, v, lo + cell) else _OUTSIDE_BOX
        if joint.peaks[cell] > most:
            most = total
            joint.point[v] = lo + cell


@step
def _fill_peaks(peaks: Array, width: int) -> None:
    """Fill the higher levels from level 0: a run of 2^(level + 1) cells is two runs of 2^level."""
    for level in range(high_bit(width)):
        below = shifted(peaks, level * width)
        above = shifted(peaks, (level + 1) * width)
        half = 1 << level
        for cell in range(width - 2 * half + 1):
            above[cell] = _larger(below[cell], below[cell + half])


@step
def _peak(peaks: Array, width: int, start: int, end: int) -> float:
    """The most in the cells from `start` to just before `end`, which two overlapping runs of one level cover."""
    level = high_bit(end - start)
    runs = shifted(peaks, level * width)
    return _larger(runs[start], runs[end - (1 << level)])


@step
def _larger(a: float, b: float) -> float:
    """One instruction, where `max` would also test for NaN."""
    return a if a > b else b


@step
def _span(factors: Factors, segment: int, lo: int, width: int) -> tuple[int, int]:
    """The segment's start and end within the `width` cells from `lo`, counted from there."""
    return max(factors.segment_start[segment] - lo, 0), min(factors.segment_end[segment] - lo, width)


@inline
def _charge(index: LeafIndex, work: Work, factors: Factors, joint: Joint, tolls: Array, v: int) -> None:
    """Shift each edge's least toll on `v` to 0, find the largest refund, and make the leaves set aside pay."""
    unit = joint.reg[UNIT]
    highest_toll = (_HUGE // max(index.variables, factors.reg[TREES])) >> unit  # so that no sum overflows
    least_toll = _find_least_tolls(factors, joint, tolls, v)
    lo = joint.box_start[v]
    width = joint.box_end[v] - lo
    refund_steps = joint.per_cell
    for cell in range(width + 1):
        refund_steps[cell] = 0
    for i in range(joint.first_segment[v], joint.first_segment[v + 1]):
        segment = joint.segments[i]
        toll = min(tolls[segment] - least_toll[factors.segment_edge[segment]], highest_toll)
        tolls[segment] = toll
        start, end = _span(factors, segment, lo, width)
        refund_steps[start] += toll
        refund_steps[end] -= toll
    refund = largest = 0
    for cell in range(width):
        refund += refund_steps[cell]
        largest = max(largest, refund if in_box(index, work, v, lo + cell) else 0)
    joint.refund[v] = largest << unit
    _pay(joint, tolls, v, unit)


@step
def _find_least_tolls(factors: Factors, joint: Joint, tolls: Array, v: int) -> Array:
    """Per edge of `v`, the least toll on its open segments."""
    least_toll = joint.per_edge
    for i in range(joint.first_edge[v], joint.first_edge[v + 1]):
        least_toll[joint.edges[i]] = ALWAYS
    for i in range(joint.first_segment[v], joint.first_segment[v + 1]):
        segment = joint.segments[i]
        edge = factors.segment_edge[segment]
        least_toll[edge] = min(least_toll[edge], tolls[segment])
    return least_toll


@step
def _pay(joint: Joint, tolls: Array, v: int, unit: int) -> None:
    """Each group pays the least toll among the segments that it allows, and its leaves go back into `net`."""
    for link in range(joint.first_link[v], joint.first_link[v + 1]):
        joint.paid[joint.link_group[link]] = _HUGE
    for link in range(joint.first_link[v], joint.first_link[v + 1]):
        group = joint.link_group[link]
        joint.paid[group] = min(joint.paid[group], tolls[joint.link_segment[link]] << unit)
    for i in range(joint.first_need[v], joint.first_need[v + 1]):
        joint.net[joint.need_leaf[i]] = joint.aside[i] - joint.paid[joint.need_group[i]]


@step
def _best_net(factors: Factors, joint: Joint, tree: int) -> int:
    best = NEVER
    for leaf in range(factors.first_leaf[tree], factors.first_leaf[tree + 1]):
        best = max(best, joint.net[leaf])
    return best


@step
def _excess(index: LeafIndex, factors: Factors, joint: Joint, fixed_excess: int) -> int:
    """By how much the joint bound passes the limit. Near overflow it errs upwards.

    `fixed_excess` is the part that tolls do not touch: the base and the trees that are not listed, less the limit.
    """
    total = fixed_excess
    for tree in range(factors.reg[TREES]):
        total = max(total + _best_net(factors, joint, tree), -_HUGE)
    for v in range(index.variables):
        total = min(total + joint.refund[v], _HUGE)
    return total


@step
def _write_tolls(index: LeafIndex, factors: Factors, joint: Joint, tolls: Array) -> None:
    """Write `+unit`, and for each edge whose tolls differ `;tree,variable,toll`, with `,cell,toll` at each change."""
    text = joint.text
    at = write_field(text, 0, CLOSED_BY_TOLLS, joint.reg[UNIT])
    for v in range(index.variables):
        edge = -1
        toll = 0
        edge_written = False
        for i in range(joint.first_segment[v], joint.first_segment[v + 1]):
            segment = joint.segments[i]
            if factors.segment_edge[segment] != edge:
                edge = factors.segment_edge[segment]
                edge_written = False
            elif tolls[segment] != toll:
                if not edge_written:
                    at = write_field(text, at, NEXT_EDGE, int(factors.label[factors.edge_tree[edge]]))
                    at = write_field(text, at, COMMA, v)
                    at = write_field(text, at, COMMA, toll)
                    edge_written = True
                at = write_field(text, at, COMMA, int(factors.segment_start[segment]))
                at = write_field(text, at, COMMA, tolls[segment])
            toll = tolls[segment]
    joint.reg[LENGTH] = write_character(text, at, END_OF_STEP)
