"""Walks every tree, and writes what the path to each leaf allows into the LeafIndex: needs, filters and marks.

The nodes are in preorder, so one pass with a stack of the splits above the current node sees every path. The needs and
filters carry the truth.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.model.packing import unpack
from auditor.model.score import Score
from auditor.solvers.search.bits import bit_of, word_of
from auditor.solvers.search.leaf_index import (
    NEED_FIRST,
    NEED_LAST,
    NEED_SIZE,
    NEED_VARIABLE,
    ONWARD,
    PAIR,
    UP_TO,
    LeafIndex,
    block_filter,
    cell_count,
    first_loose,
    loose_filter,
)
from auditor.solvers.search.marks import BLOCK, at_least, at_most, bars, bars_all_loose, bars_all_ordered, spares
from auditor.solvers.search.native import Array, bare, entry, kernel, shifted, step

_NO, _YES = range(2)
# A frame is one split on the path: its node, the branch taken, and its variable's first and last cell above it.
_NODE, _BRANCH, _FIRST_ABOVE, _LAST_ABOVE = range(4)
_FRAME_SIZE = 4


class Walk(NamedTuple):
    """All the scores' nodes, and what the path to the current one allows."""

    nodes: int
    variable: Array  # per node, as in Score
    number: Array
    flags_at: Array  # per split: where its flags start
    flags: Array  # _YES or _NO for each loose cell
    slot: Array  # per leaf
    frames: Array
    first: Array  # per variable: the first ordered cell that the path allows
    last: Array
    uses: Array  # per variable: how many splits on the path test it
    used: Array  # the variables that the path tests, in the order of their first splits
    blocked: Array  # per flat loose cell: how many splits on the path rule it out
    spare_marks: Array  # where marks go while they are only being counted


def new_walk(scores: Sequence[Score], slot: Array) -> Walk:
    layout = scores[0].layout
    variables = len(layout.size)
    variable = np.concatenate([score.variable for score in scores])
    flags_at, flags = _loose_flags(scores)
    largest_tree = max(int(np.diff(score.start).max(initial=1)) for score in scores)
    return Walk(
        nodes=len(variable),
        variable=variable,
        number=np.concatenate([score.number for score in scores]),
        flags_at=flags_at,
        flags=flags,
        slot=slot,
        frames=np.zeros(_FRAME_SIZE * largest_tree, np.int64),
        first=np.zeros(variables, np.int64),
        last=np.array(layout.ordered) - 1,
        uses=np.zeros(variables, np.int64),
        used=np.zeros(variables, np.int64),
        blocked=np.zeros(sum(layout.size), np.int64),
        spare_marks=np.zeros(max(layout.size) + 3, np.int32),  # one per loose cell, and at most three others
    )


def _loose_flags(scores: Sequence[Score]) -> tuple[Array, Array]:
    """Walk's `flags_at` and `flags`. Each set of loose cells is unpacked once, as wide as its widest variable."""
    layout = scores[0].layout
    loose_count = np.subtract(layout.size, layout.ordered)
    flags_at: list[Array] = []
    flags: list[Array] = []
    for score in scores:
        widths = np.ones(len(score.sets), np.int64)
        np.maximum.at(widths, score.loose, np.where(score.variable < 0, 0, loose_count[score.variable]))
        starts = sum(map(len, flags)) + np.cumsum(widths) - widths
        flags_at.append(starts[score.loose])
        flags += [unpack(cells, int(width)) for cells, width in zip(score.sets, widths)]
    return np.concatenate(flags_at), np.concatenate(flags)


@entry
def visit_leaves(index: LeafIndex, walk: Walk, write: bool) -> None:
    """Count each leaf's needs and marks, into `first_need` and `first_mark`. Or `write` them, and its filters."""
    index, walk = bare(index), bare(walk)
    depth = 0
    used = 0  # the length of `walk.used`
    for node in range(walk.nodes):
        v = walk.variable[node]
        if v >= 0:
            frame = shifted(walk.frames, _FRAME_SIZE * depth)
            frame[_NODE] = node
            frame[_FIRST_ABOVE], frame[_LAST_ABOVE] = walk.first[v], walk.last[v]
            _take_branch(index, walk, frame, _YES)
            if walk.uses[v] == 0:
                walk.used[used] = v
                used += 1
            walk.uses[v] += 1
            depth += 1
            continue
        _visit_leaf(index, walk, walk.slot[node], used, write)
        while depth:  # back to the nearest split whose no branch is still to come
            frame = shifted(walk.frames, _FRAME_SIZE * (depth - 1))
            _undo_branch(index, walk, frame)
            if frame[_BRANCH] == _YES:
                _take_branch(index, walk, frame, _NO)
                break
            depth -= 1
            v = walk.variable[frame[_NODE]]
            walk.uses[v] -= 1
            if walk.uses[v] == 0:
                used -= 1


@kernel
def _take_branch(index: LeafIndex, walk: Walk, frame: Array, branch: int) -> None:
    frame[_BRANCH] = branch
    v = walk.variable[frame[_NODE]]
    cut = walk.number[frame[_NODE]]
    if branch == _YES:
        walk.last[v] = min(walk.last[v], cut - 1)
    else:
        walk.first[v] = max(walk.first[v], cut)
    _count_blocked(index, walk, frame, 1)


@step
def _undo_branch(index: LeafIndex, walk: Walk, frame: Array) -> None:
    v = walk.variable[frame[_NODE]]
    walk.first[v], walk.last[v] = frame[_FIRST_ABOVE], frame[_LAST_ABOVE]
    _count_blocked(index, walk, frame, -1)


@kernel
def _count_blocked(index: LeafIndex, walk: Walk, frame: Array, change: int) -> None:
    """Add `change` to `blocked` for each loose cell that the frame's split sends the other way."""
    v = walk.variable[frame[_NODE]]
    flags = shifted(walk.flags, walk.flags_at[frame[_NODE]])
    start = first_loose(index, v)
    for i in range(index.first_cell[v + 1] - start):
        if flags[i] != frame[_BRANCH]:
            walk.blocked[start + i] += change


@step
def _visit_leaf(index: LeafIndex, walk: Walk, slot: int, used: int, write: bool) -> None:
    marks = 0
    for i in range(used):
        into = walk.spare_marks
        if write:
            _write_need(index, walk, slot, walk.used[i], index.first_need[slot] + i)
            into = shifted(index.marks, index.first_mark[slot] + marks)
        marks += _write_marks(index, walk, walk.used[i], into)
    if not write:
        index.first_need[slot + 1] = used
        index.first_mark[slot + 1] = (marks + BLOCK - 1) // BLOCK * BLOCK


@step
def _write_need(index: LeafIndex, walk: Walk, slot: int, v: int, number: int) -> None:
    """Write the leaf's need of `v`, and set its bit in the nearest filters that it fails; indexing.py does the rest."""
    blocks = (index.first_loose_filter[v] - index.first_filter[v]) // PAIR
    first, last = walk.first[v], walk.last[v]
    block_below = (first >> index.stride) - 1
    if first > last:  # it allows no ordered cell, so it fails every filter
        first, last = index.ordered[v], -1
        block_below = blocks - 1
    block_above = (last >> index.stride) + 1

    fields = shifted(index.needs, NEED_SIZE * number)
    fields[NEED_VARIABLE] = v
    fields[NEED_FIRST], fields[NEED_LAST] = first, last

    word, bit = word_of(slot), bit_of(slot)
    if block_below >= 0:
        block_filter(index, v, block_below, UP_TO)[word] |= bit
    if block_above < blocks:
        block_filter(index, v, block_above, ONWARD)[word] |= bit
    for cell in range(index.ordered[v], cell_count(index, v)):
        if walk.blocked[index.first_cell[v] + cell]:
            loose_filter(index, v, cell)[word] |= bit


@kernel
def _write_marks(index: LeafIndex, walk: Walk, v: int, marks: Array) -> int:
    """Write the marks for what the path wants of `v`. Returns how many there are."""
    start, loose, end = index.first_cell[v], first_loose(index, v), index.first_cell[v + 1]
    count = 0
    if index.ordered[v] and walk.first[v] > walk.last[v]:
        marks[count] = bars_all_ordered(index, v)
        count += 1
    elif index.ordered[v]:
        if walk.first[v] > 0:
            marks[count] = at_least(start + walk.first[v])
            count += 1
        if walk.last[v] < index.ordered[v] - 1:
            marks[count] = at_most(index, start + walk.last[v])
            count += 1

    barred = 0
    for flat in range(loose, end):
        barred += walk.blocked[flat] > 0
    list_the_spared = barred > (end - loose - barred) + 1  # the shorter list of the two
    if list_the_spared:
        marks[count] = bars_all_loose(index, v)
        count += 1
    for flat in range(loose, end):
        if (walk.blocked[flat] > 0) != list_the_spared:
            marks[count] = spares(index, flat) if list_the_spared else bars(flat)
            count += 1
    return count
