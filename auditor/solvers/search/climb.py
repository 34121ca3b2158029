"""Local search for good points of the box: coordinate ascent, restarted from earlier finds and from kicks.

A heuristic: the values that it reports are true values of true points, but it never shows that nothing is better.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.native import Array, inline, kernel, low_bit, shifted
from auditor.solvers.search.node import NEVER, NODES, SEED, Work, best_slot, bound, first_loose, keep_cell, row
from auditor.solvers.search.tables import Tables

POOL = 16  # points remembered per score


class Climb(NamedTuple):
    free: Array  # how many variables have a choice, and then those
    layers: Array  # masks: the leaves of the point, of its line, of the variables before, a spare, then those after
    gain: Array  # per cell of the line: its value less the point's
    point: Array
    best: Array
    pool: Array
    pooled: Array  # per score: how many points it has been given
    worth: Array  # per place in a pool


def new_climb(t: Tables) -> Climb:
    sizes = (t.variables + 1, (t.variables + 5) * t.words, np.diff(t.first_cell).max() + 1, t.variables, t.variables)
    return Climb(*(np.zeros(n, np.int64) for n in (*sizes, len(t.base) * POOL * t.variables, len(t.base), POOL)))


@kernel
def copy(into: Array, source: Array, count: int) -> None:
    for i in range(count):
        into[i] = source[i]


@inline
def pool_point(t: Tables, c: Climb, score: int, place: int) -> Array:
    return shifted(c.pool, (score * POOL + place) * t.variables)


@kernel
def remember(t: Tables, c: Climb, score: int, point: Array) -> None:
    """Place 0 is the caller's to keep; the others are reused in turn."""
    for place in range(min(c.pooled[score], POOL)):
        same, other = 0, pool_point(t, c, score, place)
        for v in range(t.variables):
            same += other[v] == point[v]
        if same == t.variables:
            return
    copy(pool_point(t, c, score, 1 + (c.pooled[score] - 1) % (POOL - 1)), point, t.variables)
    c.pooled[score] += 1


@kernel
def survey(t: Tables, w: Work, c: Climb, first: int) -> None:
    """List the variables that have a choice, starting at `first`."""
    c.free[0] = 0
    for i in range(t.variables):
        v = (first + i) % t.variables
        if max(w.hi[v] - w.lo[v] + 1, 0) + w.loose_left[v] > 1:
            c.free[0] += 1
            c.free[c.free[0]] = v


@kernel
def start_from(t: Tables, w: Work, c: Climb, source: Array) -> None:
    """Put the point at the nearest to `source` in the box."""
    for v in range(t.variables):
        cell = source[v]
        if cell < t.ordered[v] or w.gone[t.first_cell[v] + cell]:
            cell = min(max(cell, w.lo[v]), w.hi[v])
            if w.lo[v] > w.hi[v]:
                cell = t.ordered[v]
                while w.gone[t.first_cell[v] + cell]:
                    cell += 1
        c.point[v] = cell


@kernel
def ascend(t: Tables, w: Work, c: Climb, score: int, enough: int, sweeps: int) -> int:
    """Improve the point one variable at a time, until none helps, `sweeps` are used, or its value passes `enough`."""
    start, end, count = t.first_word[score], t.first_word[score + 1], c.free[0]
    here, line, before = c.layers, shifted(c.layers, t.words), shifted(c.layers, 2 * t.words)
    spare, after, idle = shifted(c.layers, 3 * t.words), shifted(c.layers, 4 * t.words), 0
    while True:
        copy(shifted(after, count * t.words + start), shifted(w.masks, t.words + start), end - start)
        for i in range(count - 1, -1, -1):
            v = c.free[i + 1]
            keep_cell(t, shifted(after, i * t.words), shifted(after, (i + 1) * t.words), v, c.point[v], start, end)
        for word in range(start, end):
            here[word], before[word] = after[word], -1
        value = bound(t, here, score)
        w.reg[NODES] += 1
        for i in range(count + 1):
            if idle >= count or sweeps == 0 or value > enough:
                return value
            if i == count:
                break
            v, rest = c.free[i + 1], shifted(after, (i + 1) * t.words)
            for word in range(start, end):
                line[word] = before[word] & rest[word]
            cell = _sweep(t, w, c, v, start, end)
            sweeps, idle = sweeps - 1, idle + 1
            if c.gain[cell] > 0:
                value, c.point[v], idle = value + c.gain[cell], cell, 1
                keep_cell(t, here, line, v, cell, start, end)
            keep_cell(t, spare, before, v, c.point[v], start, end)
            before, spare = spare, before


@inline
def _sweep(t: Tables, w: Work, c: Climb, v: int, start: int, end: int) -> int:
    """Fill `gain` for the cells of `v` in the box, from the other leaves on the point's line. Returns the best cell."""
    here, line, lo, hi, size = c.layers, shifted(c.layers, t.words), w.lo[v], w.hi[v], t.first_cell[v + 1]
    for cell in range(lo, hi + 1):
        c.gain[cell] = 0
    for cell in range(t.ordered[v], size - t.first_cell[v]):
        c.gain[cell] = 0
    w.reg[NODES] += 1
    for word in range(start, end):
        others = line[word] & ~here[word]
        while others:
            slot, others = 64 * word + low_bit(others), others & (others - 1)
            change = t.value[slot] - t.value[best_slot(t, here, t.head[word])]
            if lo <= hi:
                k = 3 * t.first_need[slot]
                while t.needs[k] != v:
                    k += 3
                a, b = max(t.needs[k + 1], lo), min(t.needs[k + 2], hi)
                if a <= b:
                    c.gain[a] += change
                    c.gain[min(b + 1, hi)] -= change if b < hi else 0
            if w.loose_left[v]:
                for i in range(size - first_loose(t, v)):
                    c.gain[t.ordered[v] + i] += change * (row(t, t.loose_row[v] + i)[word] >> (slot & 63) & 1)
    best, top, total = c.point[v], 0, 0
    for cell in range(lo, hi + 1):
        total += c.gain[cell]
        c.gain[cell] = total
        if total > top:
            best, top = cell, total
    for cell in range(t.ordered[v], size - t.first_cell[v]):
        if c.gain[cell] > top and w.gone[t.first_cell[v] + cell] == 0:
            best, top = cell, c.gain[cell]
    return int(best)


@inline
def _random(w: Work, count: int) -> int:
    w.reg[SEED] = (w.reg[SEED] * 48271 + 11) % 2147483647
    return w.reg[SEED] % count  # type: ignore[no-any-return]


@kernel
def _kick(t: Tables, w: Work, c: Climb, score: int) -> None:
    """Move the point, as little as it takes, into the best reachable leaf of a few random trees."""
    for _ in range(1 + _random(w, 4)):
        slot = best_slot(t, shifted(w.masks, t.words), t.first_word[score] + _random(w, t.trees[score]))
        for k in range(t.first_need[slot], t.first_need[slot + 1]):
            v = t.needs[3 * k]
            a, b = max(t.needs[3 * k + 1], w.lo[v]), min(t.needs[3 * k + 2], w.hi[v])
            if a <= b:
                c.point[v] = min(max(c.point[v], a), b)
                continue
            count = t.first_cell[v + 1] - first_loose(t, v)
            offset = c.point[v] - t.ordered[v]
            if offset < 0 or not row(t, t.loose_row[v] + offset)[slot >> 6] >> (slot & 63) & 1:
                offset = _random(w, count)
            for j in range(count):
                i = (offset + j) % count
                if w.gone[first_loose(t, v) + i] == 0 and row(t, t.loose_row[v] + i)[slot >> 6] >> (slot & 63) & 1:
                    c.point[v] = t.ordered[v] + i
                    break
    for i in range(c.free[0], 1, -1):
        first = 1 + _random(w, i)
        c.free[i], c.free[first] = c.free[first], c.free[i]


@kernel
def explore(t: Tables, w: Work, c: Climb, score: int, enough: int, starts: int, kicks: int) -> int:
    """Ascend from the pool's most promising points, then from kicks of the best. Leaves that in `best`."""
    places, top = min(c.pooled[score], POOL), NEVER
    for place in range(places):
        start_from(t, w, c, pool_point(t, c, score, place))
        c.worth[place] = ascend(t, w, c, score, enough, 0) if places > 1 else 0
    for attempt in range(min(starts, places) + (kicks if c.free[0] and t.trees[score] else 0)):
        if attempt < min(starts, places):
            chosen = 0
            for place in range(places):
                chosen = place if c.worth[place] > c.worth[chosen] else chosen
            start_from(t, w, c, pool_point(t, c, score, chosen))
            worth = c.worth[chosen]
            if worth == NEVER:
                continue
            for place in range(places):
                c.worth[place] = NEVER if c.worth[place] == worth else c.worth[place]
        else:
            copy(c.point, c.best, t.variables)
            _kick(t, w, c, score)
        value = ascend(t, w, c, score, enough, -1)
        if value >= top:
            top = value
            copy(c.best, c.point, t.variables)
            if top > enough:
                break
    remember(t, c, score, c.best)
    return top
