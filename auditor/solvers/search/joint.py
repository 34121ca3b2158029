"""The descent with a bound on all trees jointly, which moves weight between them through the cells that they share.

At each node the lists of factors.py get a level, and sweeps.py looks for tolls. If those close the node, they are its
step in the proof. If not, the plain descent splits it. A node costs some hundred plain ones, and a hard question needs
about the square root of their number.

`_close` carries the truth. How long the sweeps go on is a heuristic.
"""

from __future__ import annotations

from auditor.solvers.search.descent import descend
from auditor.solvers.search.factors import (
    JOINT_EXCESS,
    LEVELS,
    MOST_TOLL,
    PLAIN_EXCESS,
    ROWS,
    SEGMENTS,
    SWEPT,
    TREES,
    UNIT,
    Joint,
    Lists,
    start_of,
)
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import bare, entry, high_bit, step
from auditor.solvers.search.node import ROOT, bound, least_excess, mask_at
from auditor.solvers.search.open_factors import add_level
from auditor.solvers.search.proof_text import CLOSED_BY_BOUND, END_OF_STEP, write_character, write_field
from auditor.solvers.search.sweeps import EVEN_PACE, sweep
from auditor.solvers.search.thinning import thin
from auditor.solvers.search.tolls import charge, write_tolls
from auditor.solvers.search.work import (
    DEPTH,
    GUIDED,
    NODES,
    PAUSED,
    PROOF_BYTES,
    PROVE,
    RISE,
    SKIP,
    TOLLED,
    WRITTEN,
    Work,
)

WORDS_OF_OVERHEAD = 100  # a plain node takes as long as going over its mask and this many more words
_WORDS_PER_ROW = 4  # and a sweep over a row as long as this many words
_SWEEPS_PER_LEVEL = 4  # making a level, and charging and writing its tolls, take as long as this many sweeps

# How the sweeps go. The root starts from no tolls, and so gets longer than a node that starts from its parent's.
_OVERSHOOT = 3  # the pace once the tolls are roughly right
_CAREFUL_SWEEPS, _ROOT_CAREFUL_SWEEPS = 1, 2  # before that
_SURE_SWEEPS, _ROOT_SURE_SWEEPS = 2, 8  # these are made however little they gain
_PATIENCE, _ROOT_PATIENCE = 10, 40  # they stop when this many more like the last would not close the node
_MOST_SWEEPS_PER_PATIENCE = 4


@entry
def search_jointly(index: LeafIndex, work: Work, lists: Lists, joint: Joint, nodes: int) -> int:
    """Resume a descent, and return how the batch ended. NODES counts its work as so many plain nodes."""
    index, work, lists, joint = bare(index), bare(work), bare(lists), bare(joint)
    work.reg[NODES] = work.reg[WRITTEN] = 0
    status = PAUSED
    while status == PAUSED and work.reg[NODES] < nodes and work.reg[WRITTEN] < PROOF_BYTES:
        joint.reg[SWEPT] = 0
        work.reg[GUIDED] = 0
        if not work.reg[SKIP]:
            work.reg[SKIP] = _tighten(index, work, lists, joint)
        work.reg[NODES] += _WORDS_PER_ROW * joint.reg[SWEPT] // (index.words + WORDS_OF_OVERHEAD)
        status = descend(index, work, work.reg[NODES] + 1)
    return status


@step
def _tighten(index: LeafIndex, work: Work, lists: Lists, joint: Joint) -> bool:
    """Whether tolls close the current node. Below a node for which the lists had no room, none are sought."""
    level = work.reg[DEPTH] + 1  # the root has level 1, which it makes from the layout
    score = work.asked[work.reg[TOLLED]]
    mask = mask_at(index, work, work.reg[DEPTH])
    if least_excess(index, work, mask) <= work.reg[RISE] or joint.reg[LEVELS] < level:
        return False
    joint.reg[LEVELS] = level
    if not add_level(index, work, lists, joint, mask, level):
        return False
    joint.reg[LEVELS] = level + 1
    work.reg[GUIDED] = 1

    excess = bound(index, mask, score) - (work.limit[score] + work.reg[RISE])
    excess = -(-excess >> joint.reg[UNIT])  # rounded up
    joint.reg[PLAIN_EXCESS] = excess
    joint.reg[JOINT_EXCESS] = _sweep_until_closed(work, lists, joint, level, excess)
    return joint.reg[JOINT_EXCESS] <= 0 and _close(index, work, lists, joint, level, excess)


@step
def _sweep_until_closed(work: Work, lists: Lists, joint: Joint, level: int, plain_excess: int) -> int:
    """The excess of the joint bound, once that is none, or the sweeps gain too little."""
    at_root = level == ROOT + 1
    careful_sweeps = _ROOT_CAREFUL_SWEEPS if at_root else _CAREFUL_SWEEPS
    sure_sweeps = _ROOT_SURE_SWEEPS if at_root else _SURE_SWEEPS
    patience = _ROOT_PATIENCE if at_root else _PATIENCE
    rows = start_of(joint, level + 1, ROWS) - start_of(joint, level, ROWS)
    joint.reg[SWEPT] += _SWEEPS_PER_LEVEL * rows
    excess = plain_excess + charge(lists, joint, level)
    for done in range(_MOST_SWEEPS_PER_PATIENCE * patience):
        if excess <= 0:
            break
        before = excess
        pace = EVEN_PACE if done < careful_sweeps else _OVERSHOOT
        excess = plain_excess + sweep(lists, joint, level, pace, work.guide)
        joint.reg[SWEPT] += rows
        if done >= sure_sweeps and patience * (before - excess) < excess:
            break
    return excess


@step
def _close(index: LeafIndex, work: Work, lists: Lists, joint: Joint, level: int, plain_excess: int) -> bool:
    """Whether the tolls, charged afresh, bring the bound within the limit. If so, they are written.

    They are first thinned, and rounded as coarsely as the margin allows, since they are most of a long proof.
    """
    margin = thin(lists, joint, level, -joint.reg[JOINT_EXCESS]) if work.reg[PROVE] else 0
    first, end = start_of(joint, level, SEGMENTS), start_of(joint, level + 1, SEGMENTS)
    exact_tolls = lists.offer  # which the sweeps are done with
    for segment in range(first, end):
        exact_tolls[segment] = lists.toll[segment]
    trees = start_of(joint, level + 1, TREES) - start_of(joint, level, TREES)
    shift = high_bit(1 + margin // max(trees, 1))
    while shift >= 0:
        half = (1 << shift) >> 1
        most = joint.reg[MOST_TOLL] >> shift
        for segment in range(first, end):
            lists.toll[segment] = min(max((exact_tolls[segment] + half) >> shift, -most), most) << shift
        if plain_excess + charge(lists, joint, level) <= 0:
            if work.reg[PROVE]:
                at = write_tolls(index, lists, joint, level, shift, work.proof, work.reg[WRITTEN])
                if work.reg[TOLLED]:
                    at = write_field(work.proof, at, CLOSED_BY_BOUND, work.reg[TOLLED])
                work.reg[WRITTEN] = write_character(work.proof, at, END_OF_STEP)
            return True
        shift -= 1
    return False
