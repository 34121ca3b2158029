"""Depth-first branch and bound. The tree of splits that it walks is the proof.

A node is closed when some asked score's bound is within its limit. Otherwise it is split in two on one variable, and
the children share its cells between them. So when every node is closed, no point of the root passes all the limits.

To maximise, the limit rises to each better point that is found. A node that was closed under a lower limit is closed
under the final one too, so the same tree proves the maximum.

This file carries the truth. It takes branch.py's advice on where to split, and evaluates every point that it reports.
"""

from __future__ import annotations

from auditor.solvers.search.branch import NO_SPLIT, choose_split, guided_side, propose_point, split_off_point
from auditor.solvers.search.leaf_index import LeafIndex, first_loose
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.node import SPARE, bound, keep_point, least_excess, mask_at, narrow
from auditor.solvers.search.proof_text import (
    CELLS_FOLLOW,
    CLOSED_BY_BOUND,
    COMMA,
    END_OF_STEP,
    THROUGH,
    write_character,
    write_field,
    write_number,
)
from auditor.solvers.search.work import (
    ASKED,
    CLOSEST,
    CUT,
    DEEPEST,
    DEPTH,
    FOUND,
    FRAME_SIZE,
    GUIDED,
    IN_BOX,
    IN_SECOND,
    MOST_RISE,
    NEVER,
    NODES,
    PARENT_HI,
    PARENT_LO,
    PAUSED,
    PROOF_BYTES,
    PROVE,
    RISE,
    SAFE,
    SECOND_HI,
    SECOND_LO,
    SKIP,
    TOO_LARGE,
    VARIABLE,
    WITNESS,
    WORD_FROM,
    WORD_TO,
    WRITTEN,
    Work,
)


@kernel
def descend(index: LeafIndex, work: Work, nodes: int) -> int:
    """Search on from the current node, at most until NODES reaches `nodes`. Returns how the batch ended."""
    while work.reg[NODES] < nodes and work.reg[WRITTEN] < PROOF_BYTES:
        work.reg[NODES] += 1
        mask = mask_at(index, work, work.reg[DEPTH])
        excess = NEVER
        if not work.reg[SKIP]:
            excess = least_excess(index, work, mask)
        if excess > work.reg[RISE]:
            v, first_side = choose_split(index, work, mask, work.asked[work.reg[CLOSEST]])
            if v == NO_SPLIT:
                v = _try_point(index, work, mask)
            if v != NO_SPLIT:
                if work.reg[DEPTH] >= DEEPEST or not _has_two_sides(index, work, v):
                    return TOO_LARGE
                _split(index, work, v, guided_side(index, work, v) if work.reg[GUIDED] else first_side)
                continue
            work.reg[RISE] = excess  # `witness` attains the bound
            work.reg[FOUND] = 1
            if excess > work.reg[MOST_RISE]:
                return WITNESS
        if work.reg[PROVE] and not work.reg[SKIP]:
            _write_closed(work)
        work.reg[SKIP] = 0
        if not _backtrack(index, work):
            return SAFE
    return PAUSED


@kernel
def unwind(index: LeafIndex, work: Work) -> None:
    """Give up the search, and restore the root's box."""
    for depth in range(work.reg[DEPTH]):
        work.frames[FRAME_SIZE * depth + IN_SECOND] = 1
    _backtrack(index, work)


@kernel
def _try_point(index: LeafIndex, work: Work, mask: Array) -> int:
    """Evaluate the point on which the best leaves seem to agree, which is left in `witness`.

    Returns NO_SPLIT if it attains the bound of the CLOSEST score and passes every other limit, and otherwise a
    variable to split.
    """
    propose_point(index, work, work.asked[work.reg[CLOSEST]])
    reached = mask_at(index, work, work.reg[DEPTH] + 1)
    keep_point(index, reached, mask_at(index, work, SPARE), work.witness, work.reg[WORD_FROM], work.reg[WORD_TO])
    for place in range(work.reg[ASKED]):
        score = work.asked[place]
        value = bound(index, reached, score)
        if value < bound(index, mask, score) and (place == work.reg[CLOSEST] or value <= work.limit[score]):
            return split_off_point(index, work, mask, reached, score)
    return NO_SPLIT


@step
def _has_two_sides(index: LeafIndex, work: Work, v: int) -> bool:
    """Whether the split that branch.py advises leaves cells in both children. An empty box has no bound."""
    lo, hi, cut = work.lo[v], work.hi[v], work.reg[CUT]
    on_side_0 = lo <= hi and lo < cut
    on_side_1 = lo <= hi and cut <= hi
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        if work.gone[flat] == IN_BOX:
            on_side_0 |= work.side[flat] == 0
            on_side_1 |= work.side[flat] != 0
    return bool(on_side_0 and on_side_1)


@step
def _split(index: LeafIndex, work: Work, v: int, first_side: int) -> None:
    """Split the node on `v`, as CUT and `side` say, and enter the child on `first_side`."""
    depth = work.reg[DEPTH]
    cut = work.reg[CUT]
    frame = shifted(work.frames, FRAME_SIZE * depth)
    frame[VARIABLE] = v
    frame[PARENT_LO], frame[PARENT_HI] = work.lo[v], work.hi[v]
    frame[IN_SECOND] = 0
    if first_side:
        frame[SECOND_LO], frame[SECOND_HI] = work.lo[v], cut - 1
        work.lo[v] = cut
    else:
        frame[SECOND_LO], frame[SECOND_HI] = cut, work.hi[v]
        work.hi[v] = cut - 1
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        if work.gone[flat] == IN_BOX and work.side[flat] != first_side:
            work.gone[flat] = depth + 1
            work.loose_left[v] -= 1
    if work.reg[PROVE]:
        _write_split(index, work, v, first_side)
    _enter_child(index, work, v, depth)


@inline
def _backtrack(index: LeafIndex, work: Work) -> bool:
    """Enter the nearest second child that is still to be searched. False if there is none."""
    for depth in range(work.reg[DEPTH] - 1, -1, -1):
        frame = shifted(work.frames, FRAME_SIZE * depth)
        v = frame[VARIABLE]
        both_done = frame[IN_SECOND]
        work.loose_left[v] = 0
        for flat in range(first_loose(index, v), index.first_cell[v + 1]):
            if work.gone[flat] == depth + 1:  # this split took it out
                work.gone[flat] = IN_BOX
            elif work.gone[flat] == IN_BOX and not both_done:  # it was the first child's
                work.gone[flat] = depth + 1
            work.loose_left[v] += work.gone[flat] == IN_BOX
        if both_done:
            work.lo[v], work.hi[v] = frame[PARENT_LO], frame[PARENT_HI]
        else:
            work.lo[v], work.hi[v] = frame[SECOND_LO], frame[SECOND_HI]
            frame[IN_SECOND] = 1
            _enter_child(index, work, v, depth)
            return True
    work.reg[DEPTH] = 0
    return False


@step
def _enter_child(index: LeafIndex, work: Work, v: int, depth: int) -> None:
    """Compute the mask of a child of the node at `depth`, whose box differs from its parent's in `v` alone."""
    narrow(index, work, mask_at(index, work, depth + 1), mask_at(index, work, depth), v)
    work.reg[DEPTH] = depth + 1


@step
def _write_closed(work: Work) -> None:
    at = write_character(work.proof, work.reg[WRITTEN], CLOSED_BY_BOUND)
    if work.reg[CLOSEST]:
        at = write_number(work.proof, at, work.reg[CLOSEST])
    work.reg[WRITTEN] = write_character(work.proof, at, END_OF_STEP)


@inline
def _write_split(index: LeafIndex, work: Work, v: int, first_side: int) -> None:
    """Write `variable:cells`, with the cells of the first child.

    Its run is written out to the variable's first or last cell, so that the same cut always gives the same text.
    """
    at = write_number(work.proof, work.reg[WRITTEN], v)
    separator = CELLS_FOLLOW
    if work.lo[v] <= work.hi[v]:
        first = work.lo[v] if first_side else 0
        last = index.ordered[v] - 1 if first_side else work.hi[v]
        at = write_field(work.proof, at, separator, first)
        at = write_field(work.proof, at, THROUGH, last)
        separator = COMMA
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        if work.gone[flat] == IN_BOX:
            at = write_field(work.proof, at, separator, flat - index.first_cell[v])
            separator = COMMA
    work.reg[WRITTEN] = write_character(work.proof, at, END_OF_STEP)
