"""The kernels that Python calls for a single question. Each turns its arrays into pointers, and hands on.

A box comes as `flags`: a byte per flat cell.
"""

from __future__ import annotations

from auditor.solvers.search.climb import INCUMBENT, Climb, explore, list_free, pool_point
from auditor.solvers.search.descent import descend
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array, bare, entry
from auditor.solvers.search.node import ROOT, SPARE, bound, copy, keep_point, load_root, mask_at
from auditor.solvers.search.work import DEPTH, NODES, RISE, ROOT_BOUND, SKIP, WORD_FROM, WORD_TO, WRITTEN, Work


@entry
def search(index: LeafIndex, work: Work, flags: Array, fresh: bool, nodes: int) -> int:
    """Run one batch of the descent, and return how it ended. A `fresh` one starts at the box, and any other resumes."""
    index, work = bare(index), bare(work)
    if fresh:
        (box,) = bare((flags,))
        load_root(index, work, box)
        work.reg[DEPTH] = work.reg[RISE] = work.reg[SKIP] = 0
    work.reg[NODES] = work.reg[WRITTEN] = 0
    return descend(index, work, nodes)


@entry
def evaluate(index: LeafIndex, work: Work) -> None:
    """Put every score's value at `work.witness` into `work.limit`."""
    scores = len(index.base)
    index, work = bare(index), bare(work)
    reached = mask_at(index, work, SPARE)
    keep_point(index, reached, mask_at(index, work, ROOT), work.witness, 0, index.words)
    for score in range(scores):
        work.limit[score] = bound(index, reached, score)


@entry
def improve(index: LeafIndex, work: Work, climb: Climb, flags: Array, score: int, enough: int, kicks: int) -> int:
    """The best value that local search finds in the box. Its point is left in `climb.best`, and becomes the incumbent.

    ROOT_BOUND is left at the bound of the box.
    """
    index, work, climb = bare(index), bare(work), bare(climb)
    (box,) = bare((flags,))
    work.reg[NODES] = 0
    work.reg[WORD_FROM], work.reg[WORD_TO] = index.first_word[score], index.first_word[score + 1]
    load_root(index, work, box)
    work.reg[ROOT_BOUND] = bound(index, mask_at(index, work, ROOT), score)
    list_free(index, work, climb, 0)
    starts = 1 + kicks // 2
    value = explore(index, work, climb, score, enough, starts, kicks)
    copy(pool_point(index, climb, score, INCUMBENT), climb.best, index.variables)
    return value
