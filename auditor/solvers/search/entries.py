"""The kernels that Python calls for a single question."""

from __future__ import annotations

from auditor.solvers.search.climb import Climb, copy, explore, pool_point, survey
from auditor.solvers.search.descent import descend
from auditor.solvers.search.native import Array, bare, entry, shifted
from auditor.solvers.search.node import (
    DEPTH,
    FLOOR,
    NODES,
    ROOT_BOUND,
    SKIP,
    WORD_FROM,
    WORD_TO,
    WRITTEN,
    Work,
    at_point,
    bound,
    load,
)
from auditor.solvers.search.tables import Tables


@entry
def search(tables: Tables, work: Work, box: Array, fresh: bool, nodes: int) -> int:
    """One batch of the descent, which starts at the box if `fresh`."""
    t, w = bare(tables), bare(work)
    if fresh:
        load(t, w, bare((box,))[0])
        w.reg[DEPTH] = w.reg[FLOOR] = w.reg[SKIP] = 0
    w.reg[NODES] = w.reg[WRITTEN] = 0
    return descend(t, w, nodes)


@entry
def evaluate(tables: Tables, work: Work) -> None:
    """Every score at `witness`, into `limit`."""
    t, w = bare(tables), bare(work)
    at_point(t, w.masks, shifted(w.masks, t.words), w.witness, 0, t.words)
    for score in range(len(tables.base)):
        w.limit[score] = bound(t, w.masks, score)


@entry
def improve(tables: Tables, work: Work, climb: Climb, box: Array, score: int, enough: int, kicks: int) -> int:
    """Local search in the box. The best point found is left in `best`, and takes place 0 of the pool.

    ROOT_BOUND is left at the sum of each tree's best leaf.
    """
    t, w, c = bare(tables), bare(work), bare(climb)
    w.reg[NODES], w.reg[WORD_FROM], w.reg[WORD_TO] = 0, t.first_word[score], t.first_word[score + 1]
    load(t, w, bare((box,))[0])
    w.reg[ROOT_BOUND] = bound(t, shifted(w.masks, t.words), score)
    survey(t, w, c, 0)
    value = explore(t, w, c, score, enough, 1 + kicks // 2, kicks)
    copy(pool_point(t, c, score, 0), c.best, t.variables)
    return value
