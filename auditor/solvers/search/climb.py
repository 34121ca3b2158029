"""Local search for good points of the root's box: coordinate ascent, restarted from earlier finds and from kicks.

A point's line along a variable is the points that differ from it in that variable alone. One sweep over the leaves that
the line reaches gives the score of every point on it. A kick is a random move, to get away from a local peak.

A heuristic: the values that it reports are true values of true points, but it never shows that nothing is better.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.bits import lowest_slot, without_lowest
from auditor.solvers.search.leaf_index import LeafIndex, allows, cell_count, first_loose, need
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.node import ROOT, best_slot, bound, copy, keep_cell, mask_at
from auditor.solvers.search.work import IN_BOX, NEVER, NODES, SEED, Work, zeros

POOL = 16  # points remembered per score
INCUMBENT = 0  # the place in a pool of the best point known, which the callers keep up to date
UNTIL_PEAK = -1  # in place of a number of sweeps

# Registers
FREE = 0  # how many variables are in `free`
STAY = 1  # an ascent only notes each variable's `most_gain`, and does not move
_REGISTERS = 2

# The masks in `Climb.layers`.
HERE = 0  # the leaves of the point
LINE = 1  # those of its line along the variable being swept
BEFORE = 2  # those that allow its cells of the free variables before that one
SPARE_LAYER = 3
FROM = 4  # one per place in `free`, and one more: the root's leaves that allow its cells from that place on
_ALL_LEAVES = -1  # a word with every bit set

_MOST_TREES_PER_KICK = 4
_MULTIPLIER, _INCREMENT, _MODULUS = 48271, 11, 2**31 - 1


class Climb(NamedTuple):
    """The point that moves, and the good points that were found before."""

    reg: Array
    free: Array  # the variables that have more than one cell in the box, in the order of the sweeps
    layers: Array
    gain: Array  # per cell of the line last swept: its value less the point's
    most_gain: Array  # per variable, when it was last swept
    point: Array
    best: Array  # the result of `explore`
    pool: Array  # per score and place: a point
    pooled: Array  # per score: how many points its pool has been given
    worth: Array  # per place in a pool: the value of its point, or NEVER once it has been tried
    # For balance.py.
    values: Array  # per asked score: the point's
    shortfall: Array  # per cell of the line last swept


def new_climb(index: LeafIndex) -> Climb:
    scores = len(index.base)
    return Climb(
        reg=zeros(_REGISTERS),
        free=zeros(index.variables),
        layers=zeros((FROM + index.variables + 1) * index.words),
        gain=zeros(np.diff(index.first_cell).max() + 1),
        most_gain=zeros(index.variables),
        point=zeros(index.variables),
        best=zeros(index.variables),
        pool=zeros(scores * POOL * index.variables),
        pooled=zeros(scores),
        worth=zeros(POOL),
        values=zeros(scores),
        shortfall=zeros(np.diff(index.first_cell).max()),
    )


@inline
def pool_point(index: LeafIndex, climb: Climb, score: int, place: int) -> Array:
    return shifted(climb.pool, (score * POOL + place) * index.variables)


@kernel
def remember(index: LeafIndex, climb: Climb, score: int, point: Array) -> None:
    """Put a point into the score's pool, unless it is there. The places after the INCUMBENT are reused in turn."""
    for place in range(min(climb.pooled[score], POOL)):
        other = pool_point(index, climb, score, place)
        same = 0
        for v in range(index.variables):
            same += other[v] == point[v]
        if same == index.variables:
            return
    oldest = 1 + (climb.pooled[score] - 1) % (POOL - 1)
    copy(pool_point(index, climb, score, oldest), point, index.variables)
    climb.pooled[score] += 1


@kernel
def list_free(index: LeafIndex, work: Work, climb: Climb, first: int) -> None:
    """Fill `free`, going round the variables from `first`."""
    count = 0
    for i in range(index.variables):
        v = (first + i) % index.variables
        ordered_left = max(work.hi[v] - work.lo[v] + 1, 0)
        if ordered_left + work.loose_left[v] > 1:
            climb.free[count] = v
            count += 1
    climb.reg[FREE] = count


@step
def swept_first(climb: Climb, v: int) -> bool:
    """Whether an ascent of one sweep moves along `v`."""
    return bool(climb.reg[FREE] > 0 and climb.free[0] == v)


@kernel
def start_from(index: LeafIndex, work: Work, climb: Climb, source: Array) -> None:
    """Move the point to the one in the box that is nearest to `source`."""
    for v in range(index.variables):
        cell = source[v]
        gone = shifted(work.gone, index.first_cell[v])
        if cell < index.ordered[v] or gone[cell] != IN_BOX:
            if work.lo[v] <= work.hi[v]:
                cell = min(max(cell, work.lo[v]), work.hi[v])
            else:
                cell = index.ordered[v]
                while gone[cell] != IN_BOX:
                    cell += 1
        climb.point[v] = cell


@kernel
def ascend(index: LeafIndex, work: Work, climb: Climb, score: int, enough: int, sweeps: int) -> int:
    """Improve the point one variable at a time, and return its value.

    It stops when no variable helps, when `sweeps` are used, or when the value passes `enough`.
    """
    start, end = index.first_word[score], index.first_word[score + 1]
    free = climb.reg[FREE]
    here = shifted(climb.layers, HERE * index.words)
    line = shifted(climb.layers, LINE * index.words)
    before = shifted(climb.layers, BEFORE * index.words)
    spare = shifted(climb.layers, SPARE_LAYER * index.words)
    settled = 0  # how many variables in a row are at their best cell
    while True:
        start_round(index, work, climb, before, start, end)
        value = bound(index, here, score)
        work.reg[NODES] += 1
        for place in range(free + 1):
            if settled >= free or sweeps == 0 or value > enough:
                return value
            if place == free:
                break
            v = climb.free[place]
            after = shifted(climb.layers, (FROM + place + 1) * index.words)
            for word in range(start, end):
                line[word] = before[word] & after[word]
            sweep_line(index, work, climb, v, start, end)
            cell = best_on_line(index, work, climb, v)
            sweeps -= 1
            settled += 1
            climb.most_gain[v] = climb.gain[cell]
            if climb.gain[cell] > 0 and not climb.reg[STAY]:
                value += climb.gain[cell]
                climb.point[v] = cell
                settled = 1
                keep_cell(index, here, line, v, cell, start, end)
            keep_cell(index, spare, before, v, climb.point[v], start, end)
            before, spare = spare, before


@step
def start_round(index: LeafIndex, work: Work, climb: Climb, before: Array, start: int, end: int) -> None:
    """Compute the layers for a round of sweeps, so that each line then takes a single `&` per word."""
    free = climb.reg[FREE]
    layer = shifted(climb.layers, (FROM + free) * index.words)
    copy(shifted(layer, start), shifted(mask_at(index, work, ROOT), start), end - start)
    for place in range(free - 1, -1, -1):
        v = climb.free[place]
        later = layer
        layer = shifted(climb.layers, (FROM + place) * index.words)
        keep_cell(index, layer, later, v, climb.point[v], start, end)
    here = shifted(climb.layers, HERE * index.words)
    for word in range(start, end):
        here[word] = layer[word]
        before[word] = _ALL_LEAVES


@step
def sweep_line(index: LeafIndex, work: Work, climb: Climb, v: int, start: int, end: int) -> None:
    """Credit each other leaf on the line, less the point's own leaf of that tree, to the cells of `v` that reach it.

    For ordered cells `gain` is left as steps, which `best_on_line` adds up.
    """
    here = shifted(climb.layers, HERE * index.words)
    line = shifted(climb.layers, LINE * index.words)
    lo, hi = work.lo[v], work.hi[v]
    size = cell_count(index, v)
    for cell in range(lo, hi + 1):
        climb.gain[cell] = 0
    for cell in range(index.ordered[v], size):
        climb.gain[cell] = 0
    work.reg[NODES] += 1
    for word in range(start, end):
        others = line[word] & ~here[word]
        while others:
            slot = lowest_slot(word, others)
            others = without_lowest(others)
            change = index.value[slot] - index.value[best_slot(index, here, index.head[word])]
            if lo <= hi:
                first, last = _allowed_run(index, slot, v)
                first, last = max(first, lo), min(last, hi)
                if first <= last:
                    climb.gain[first] += change
                    climb.gain[min(last + 1, hi)] -= change if last < hi else 0  # no branch to mispredict
            if work.loose_left[v]:
                for cell in range(index.ordered[v], size):
                    climb.gain[cell] += change * allows(index, v, cell, slot)


@step
def _allowed_run(index: LeafIndex, slot: int, v: int) -> tuple[int, int]:
    """The first and last ordered cell of `v` that the leaf allows. Its path must test `v`."""
    number = index.first_need[slot]
    while True:
        variable, first, last = need(index.needs, number)
        if variable == v:
            return first, last
        number += 1


@step
def best_on_line(index: LeafIndex, work: Work, climb: Climb, v: int) -> int:
    """Finish `gain`, and return the cell of the box that gains most; the point's own if none gains."""
    best = climb.point[v]
    most = 0
    total = 0
    for cell in range(work.lo[v], work.hi[v] + 1):
        total += climb.gain[cell]
        climb.gain[cell] = total
        if total > most:
            best, most = cell, total
    for cell in range(index.ordered[v], cell_count(index, v)):
        if climb.gain[cell] > most and work.gone[index.first_cell[v] + cell] == IN_BOX:
            best, most = cell, climb.gain[cell]
    return int(best)


@kernel
def explore(index: LeafIndex, work: Work, climb: Climb, score: int, enough: int, starts: int, kicks: int) -> int:
    """Ascend from the pool's `starts` most promising points, and then from `kicks` kicks of the best so far.

    Returns the best value, and leaves its point in `best` and in the pool. It stops once a value passes `enough`.
    """
    places = min(climb.pooled[score], POOL)
    for place in range(places):
        start_from(index, work, climb, pool_point(index, climb, score, place))
        climb.worth[place] = ascend(index, work, climb, score, enough, 0) if places > 1 else 0
    starts = min(starts, places)
    if climb.reg[FREE] == 0 or index.trees[score] == 0:
        kicks = 0
    top = NEVER
    for attempt in range(starts + kicks):
        if attempt < starts:
            place = _take_most_promising(climb, places)
            if place < 0:
                continue
            start_from(index, work, climb, pool_point(index, climb, score, place))
        else:
            copy(climb.point, climb.best, index.variables)
            kick(index, work, climb, score)
        value = ascend(index, work, climb, score, enough, UNTIL_PEAK)
        if value >= top:
            top = value
            copy(climb.best, climb.point, index.variables)
            if top > enough:
                break
    remember(index, climb, score, climb.best)
    return top


@step
def _take_most_promising(climb: Climb, places: int) -> int:
    """The untried place of most worth, or -1. All of that worth then count as tried: they are likely the same point."""
    chosen = 0
    for place in range(places):
        if climb.worth[place] > climb.worth[chosen]:
            chosen = place
    worth = climb.worth[chosen]
    if worth == NEVER:
        return -1
    for place in range(places):
        if climb.worth[place] == worth:
            climb.worth[place] = NEVER
    return chosen


@kernel
def kick(index: LeafIndex, work: Work, climb: Climb, score: int) -> None:
    """Move the point, as little as it takes, into the best reachable leaf of a few random trees. Shuffle `free`."""
    for _ in range(1 + _random_below(work, _MOST_TREES_PER_KICK)):
        head = index.first_word[score] + _random_below(work, index.trees[score])
        slot = best_slot(index, mask_at(index, work, ROOT), head)
        for number in range(index.first_need[slot], index.first_need[slot + 1]):
            v, first, last = need(index.needs, number)
            first, last = max(first, work.lo[v]), min(last, work.hi[v])
            if first <= last:
                climb.point[v] = min(max(climb.point[v], first), last)
            else:
                _move_to_loose(index, work, climb, v, slot)
    for count in range(climb.reg[FREE], 1, -1):
        other = _random_below(work, count)
        climb.free[count - 1], climb.free[other] = climb.free[other], climb.free[count - 1]


@step
def _move_to_loose(index: LeafIndex, work: Work, climb: Climb, v: int, slot: int) -> None:
    """Give `v` a loose cell of the box that the leaf allows: the one it has, or the next after a random one."""
    count = index.first_cell[v + 1] - first_loose(index, v)
    offset = climb.point[v] - index.ordered[v]
    if offset < 0 or not allows(index, v, climb.point[v], slot):
        offset = _random_below(work, count)
    for i in range(count):
        cell = index.ordered[v] + (offset + i) % count
        if work.gone[index.first_cell[v] + cell] == IN_BOX and allows(index, v, cell, slot):
            climb.point[v] = cell
            break


@inline
def _random_below(work: Work, count: int) -> int:
    """A linear congruential generator of our own: its state is a register, so each question can reset it and repeat."""
    state: int = (work.reg[SEED] * _MULTIPLIER + _INCREMENT) % _MODULUS
    work.reg[SEED] = state
    return state % count
