"""Witnesses that differ from a row in few variables, by greedy moves. All of it is heuristic: callers test the points.

One sweep gives the gain of every single move from a point, because a move can only reach the leaves that the point
misses in exactly one variable.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from auditor.model.score import Point
from auditor.solvers.search.native import Array, bare, entry, inline, kernel, low_bit, shifted
from auditor.solvers.search.node import keep_run
from auditor.solvers.search.tables import Tables, unpack

_FAR = 1 << 61


class Walkers(NamedTuple):
    """Two points that move, each for one score."""

    row: Array
    held: Array  # per variable
    which: Array  # per walker: its score
    point: Array  # per walker and variable
    allowed: Array  # per walker and variable: the mask of the leaves that allow its cell
    gain: Array  # per walker and cell: the change in score from moving there
    once: Array  # the leaves that some variable rules out
    twice: Array
    now: Array  # per head: the value of the leaf reached
    found: Array  # points


class Shrinker:
    """The compiled twin of `auditor.algorithms.cores.PlainShrinker`."""

    def __init__(self, tables: Tables) -> None:
        n, words, cells = tables.variables, tables.words, int(tables.first_cell[-1])
        sizes = (n, n, 2, 2 * n, 2 * n * words, 2 * cells, words, words, words, n * n)
        self._tables, self._walkers, self._n = tables, Walkers(*(np.zeros(size, np.int64) for size in sizes)), n
        _run(tables, self._walkers, _SHRINK, 1, _FAR)  # compile now, before any clock runs

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        w = self._walkers
        w.row[:] = row
        for m, (which, point) in enumerate(points.items()):
            w.which[m], w.point[m * self._n : (m + 1) * self._n] = which, point
        _run(self._tables, w, _SHRINK, len(points), max(-_FAR, min(limit, _FAR)))
        return self._points(w.point, len(points))

    def climb(self, row: Point, held: int, which: int) -> Point:
        self._walk(row, held, which, _CLIMB, _FAR)
        return self._points(self._walkers.point, 1)[0]

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        count = self._walk(row, held, which, _DISJOINT if disjoint else _OVERLAPPING, max(-_FAR, min(limit, _FAR)))
        return self._points(self._walkers.found, count)

    def _walk(self, row: Point, held: int, which: int, job: int, limit: int) -> int:
        w = self._walkers
        w.row[:], w.held[:], w.which[0] = row, unpack(held, self._n), which
        w.point[: self._n] = w.row
        return _run(self._tables, w, job, 1, limit)

    def _points(self, flat: Array, count: int) -> list[Point]:
        rows: Sequence[list[int]] = flat[: count * self._n].reshape(count, self._n).tolist()
        return list(map(tuple, rows))


_SHRINK, _CLIMB, _DISJOINT, _OVERLAPPING = range(4)


@entry
def _run(tables: Tables, walkers: Walkers, job: int, count: int, limit: int) -> int:
    t, w = bare(tables), bare(walkers)
    for m in range(count):
        for v in range(t.variables):
            _move(t, w, m, v, w.point[m * t.variables + v])
    if job == _SHRINK:
        _shrink(t, w, count, limit)
        return 0
    found = 0
    while found < t.variables:
        strongest = _climb(t, w, limit)
        if strongest < 0:
            break
        _shrink(t, w, count, limit)
        whole = job == _DISJOINT or w.point[strongest] == w.row[strongest]
        for v in range(t.variables):
            w.found[found * t.variables + v] = w.point[v]
            if w.point[v] != w.row[v]:
                w.held[v] = whole or v == strongest
                _move(t, w, 0, v, w.row[v])
        found += 1
    return found


@kernel
def _climb(t: Tables, w: Walkers, limit: int) -> int:
    """Take the best move until the score passes the limit. Returns the first variable moved, or -1 if it never does.

    The last move is the weakest that is enough, which leaves the strong variables to later witnesses.
    """
    first, m = -1, 0
    while True:
        short = limit - _sweep(t, w, m)
        best, variable, cell = 0, -1, 0
        for v in range(t.variables):
            if w.held[v]:
                continue
            gain, to = 0, 0
            for c in range(t.first_cell[v], t.first_cell[v + 1]):
                if w.gain[c] > gain:
                    gain, to = w.gain[c], c - t.first_cell[v]
            if gain > 0 and (short < gain < best if best > max(short, 0) else gain > best):
                best, variable, cell = gain, v, to
        if variable < 0:
            return -1
        _move(t, w, m, variable, cell)
        first = variable if first < 0 else first
        if best > short:
            return first


@kernel
def _shrink(t: Tables, w: Walkers, count: int, limit: int) -> None:
    """Return variables to the row, the least missed first, while the walkers' scores add up to more than the limit."""
    cells = t.first_cell[t.variables]
    while True:
        best, variable = limit, -1
        for m in range(count):
            best -= _sweep(t, w, m)
        for v in range(t.variables):
            gain, moved = 0, False
            for m in range(count):
                gain += w.gain[m * cells + t.first_cell[v] + w.row[v]]
                moved |= w.point[m * t.variables + v] != w.row[v]
            if moved and gain > best:
                best, variable = gain, v
        if variable < 0:
            return
        for m in range(count):
            _move(t, w, m, variable, w.row[variable])


@kernel
def _move(t: Tables, w: Walkers, m: int, v: int, cell: int) -> None:
    start, end = t.first_word[w.which[m]], t.first_word[w.which[m] + 1]
    into, w.point[m * t.variables + v] = shifted(w.allowed, (m * t.variables + v) * t.words), cell
    if cell < t.ordered[v]:
        keep_run(t, into, t.full, v, cell, cell, start, end)
    else:
        for i in range(start, end):
            into[i] = t.rows[(t.loose_row[v] + cell - t.ordered[v]) * t.words + i]


@kernel
def _sweep(t: Tables, w: Walkers, m: int) -> int:
    """Fill the walker's gains, and return its score."""
    start, end, cells = t.first_word[w.which[m]], t.first_word[w.which[m] + 1], t.first_cell[t.variables]
    allowed, gain = shifted(w.allowed, m * t.variables * t.words), shifted(w.gain, m * cells)
    for i in range(start, end):
        w.once[i] = w.twice[i] = 0
    for v in range(t.variables):
        mask = shifted(allowed, v * t.words)
        for i in range(start, end):
            w.twice[i] |= w.once[i] & ~mask[i]
            w.once[i] |= ~mask[i]
    total: int = t.base[w.which[m]]
    for i in range(start, end):
        reached = t.full[i] & ~w.once[i]
        if reached:
            w.now[t.head[i]] = t.value[64 * i + low_bit(reached)]
            total += w.now[t.head[i]]
    for c in range(cells):
        gain[c] = 0
    for i in range(start, end):
        near = t.full[i] & w.once[i] & ~w.twice[i]
        while near != 0:
            _credit(t, allowed, gain, i, low_bit(near), w.now[t.head[i]])
            near &= near - 1
    for v in range(t.variables):
        for c in range(t.first_cell[v] + 1, t.first_cell[v] + t.ordered[v]):
            gain[c] += gain[c - 1]
    return total


@inline
def _credit(t: Tables, allowed: Array, gain: Array, word: int, bit: int, now: int) -> None:
    """Add a leaf's advantage to the cells that reach it; for ordered cells, as differences."""
    need, change = 3 * t.first_need[64 * word + bit], t.value[64 * word + bit] - now
    while allowed[t.needs[need] * t.words + word] >> bit & 1:
        need += 3
    v, first, last = t.needs[need], t.needs[need + 1], t.needs[need + 2]
    if first <= last:
        gain[t.first_cell[v] + first] += change
        if last + 1 < t.ordered[v]:
            gain[t.first_cell[v] + last + 1] -= change
    loose = t.first_cell[v] + t.ordered[v]
    for c in range(t.first_cell[v + 1] - loose):
        gain[loose + c] += change * (t.rows[(t.loose_row[v] + c) * t.words + word] >> bit & 1)
