"""Local search for a point that passes several limits at once: coordinate descent on the sum of its shortfalls.

A heuristic, as climb.py is: the excess that it reports is the true excess of a true point.
"""

from __future__ import annotations

from auditor.solvers.search.climb import (
    BEFORE,
    FREE,
    FROM,
    HERE,
    LINE,
    SPARE_LAYER,
    Climb,
    best_on_line,
    kick,
    list_free,
    start_round,
    sweep_line,
)
from auditor.solvers.search.leaf_index import LeafIndex, cell_count
from auditor.solvers.search.native import Array, bare, entry, shifted, step
from auditor.solvers.search.node import bound, copy, in_box, keep_cell, least_excess, load_root
from auditor.solvers.search.work import ALWAYS, ASKED, NEVER, NODES, WORD_FROM, WORD_TO, Work

_WEIGHT_OF_HARDEST = 64  # or what is hard to gain on that score is traded for what is easy to gain on another
_MOST_SHORTFALL = ALWAYS >> 1  # a sum of shortfalls stops here, and so never overflows


@entry
def balance(index: LeafIndex, work: Work, climb: Climb, flags: Array, score: int, kicks: int) -> int:
    """Start from `climb.best`, a point of the box, and then from kicks that favour one score.

    Returns the least excess of the asked scores at the last point, `climb.point`. It stops once that is positive.
    """
    index, work, climb = bare(index), bare(work), bare(climb)
    (box,) = bare((flags,))
    work.reg[NODES] = 0
    load_root(index, work, box)
    list_free(index, work, climb, 0)
    least = ALWAYS
    excess = NEVER
    for attempt in range(kicks + 1):
        copy(climb.point, climb.best, index.variables)
        if attempt and climb.reg[FREE] and index.trees[score]:
            kick(index, work, climb, score)
        shortfall = _settle(index, work, climb, score)
        excess = least_excess(index, work, shifted(climb.layers, HERE * index.words))
        if excess > 0:
            break
        if shortfall <= least:
            least = shortfall
            copy(climb.best, climb.point, index.variables)
    return excess


@step
def _settle(index: LeafIndex, work: Work, climb: Climb, hardest: int) -> int:
    """Move the point along each free variable in turn, until none lessens its shortfall, which is returned."""
    start, end = work.reg[WORD_FROM], work.reg[WORD_TO]
    here = shifted(climb.layers, HERE * index.words)
    line = shifted(climb.layers, LINE * index.words)
    before = shifted(climb.layers, BEFORE * index.words)
    spare = shifted(climb.layers, SPARE_LAYER * index.words)
    shortfall = 0
    moved = True
    while moved:
        moved = False
        start_round(index, work, climb, before, start, end)
        _evaluate(index, work, climb, here)
        for place in range(climb.reg[FREE]):
            v = climb.free[place]
            after = shifted(climb.layers, (FROM + place + 1) * index.words)
            for word in range(start, end):
                line[word] = before[word] & after[word]
            cell = _least_short_on_line(index, work, climb, v, hardest)
            shortfall = climb.shortfall[cell]
            if cell != climb.point[v]:
                moved = True
                climb.point[v] = cell
                keep_cell(index, here, line, v, cell, start, end)
                _evaluate(index, work, climb, here)
            if shortfall == 0:
                return 0
            keep_cell(index, spare, before, v, cell, start, end)
            before, spare = spare, before
    return shortfall


@step
def _evaluate(index: LeafIndex, work: Work, climb: Climb, here: Array) -> None:
    for place in range(work.reg[ASKED]):
        climb.values[place] = bound(index, here, work.asked[place])


@step
def _least_short_on_line(index: LeafIndex, work: Work, climb: Climb, v: int, hardest: int) -> int:
    """Fill `shortfall` for the cells of `v` in the box, and return the best; the point's own if none is better."""
    size = cell_count(index, v)
    for cell in range(size):
        climb.shortfall[cell] = 0
    for place in range(work.reg[ASKED]):
        score = work.asked[place]
        sweep_line(index, work, climb, v, index.first_word[score], index.first_word[score + 1])
        best_on_line(index, work, climb, v)
        weight = _WEIGHT_OF_HARDEST if score == hardest else 1
        lacking = work.limit[score] + 1 - climb.values[place]
        for cell in range(size):
            if in_box(index, work, v, cell):
                short = weight * min(max(lacking - climb.gain[cell], 0), _MOST_SHORTFALL // _WEIGHT_OF_HARDEST)
                climb.shortfall[cell] = min(climb.shortfall[cell] + short, _MOST_SHORTFALL)
    best = climb.point[v]
    for cell in range(size):
        if in_box(index, work, v, cell) and climb.shortfall[cell] < climb.shortfall[best]:
            best = cell
    return int(best)
