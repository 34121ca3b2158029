"""Witnesses that differ from a row in few variables, by greedy moves. The variables in which one differs are its core.

One sweep gives the gain of every single move from a point, because a move can only reach the leaves that the point
misses in exactly one variable.

All of it is a heuristic: callers evaluate the points.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditor.model.packing import unpack
from auditor.model.score import Point
from auditor.solvers.search.bits import holds, lowest_slot, without_lowest
from auditor.solvers.search.leaf_index import LeafIndex, allows, cell_count, first_loose, need
from auditor.solvers.search.native import Array, bare, entry, kernel, shifted, step
from auditor.solvers.search.node import keep_cell
from auditor.solvers.search.work import zeros

_FAR = 1 << 61  # beyond every sum of scores
_WALKERS = 2  # only shrinking uses the second
_FIRST = 0  # the walker that climbs, whose part of each array comes first
_NO_VARIABLE = -1
_SHRINK, _CLIMB, _HARVEST_DISJOINT, _HARVEST_OVERLAPPING = range(4)  # the jobs of `_run`


class Walkers(NamedTuple):
    """Points that move, each for one score."""

    row: Array
    held: Array  # per variable: whether it must keep the row's cell
    score: Array  # per walker
    point: Array  # per walker and variable
    allowed: Array  # per walker and variable: the mask of the leaves that allow its cell
    gain: Array  # per walker and flat cell: the change in score from moving there
    missed: Array  # the mask of the leaves that some variable rules out
    missed_twice: Array  # and of those that two or more do
    reached_value: Array  # per head: the value of the leaf that the point reaches
    found: Array  # the points of a harvest


class Shrinker:
    """The compiled twin of `auditor.algorithms.cores.PlainShrinker`."""

    def __init__(self, index: LeafIndex) -> None:
        self._index = index
        self._walkers = Walkers(
            row=zeros(index.variables),
            held=zeros(index.variables),
            score=zeros(_WALKERS),
            point=zeros(_WALKERS * index.variables),
            allowed=zeros(_WALKERS * index.variables * index.words),
            gain=zeros(_WALKERS * index.cells),
            missed=zeros(index.words),
            missed_twice=zeros(index.words),
            reached_value=zeros(index.words),
            found=zeros(index.variables * index.variables),
        )
        self._points = self._walkers.point.reshape(_WALKERS, index.variables)
        self._found = self._walkers.found.reshape(index.variables, index.variables)
        _run(index, self._walkers, _SHRINK, 1, _FAR)  # compile now, before any clock runs

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        """The points, one per score, with variables moved back to the row while the scores' sum passes `limit`."""
        self._walkers.row[:] = row
        for walker, (which, point) in enumerate(points.items()):
            self._walkers.score[walker] = which
            self._points[walker] = point
        _run(self._index, self._walkers, _SHRINK, len(points), _clamped(limit))
        return _as_points(self._points[: len(points)])

    def climb(self, row: Point, held: int, which: int) -> Point:
        """A local peak of the score, reached from the row without moving the variables whose bits are in `held`."""
        self._walk_from_row(row, held, which, _CLIMB, _FAR)
        return tuple(self._points[_FIRST].tolist())

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        """Several shrunken points that pass `limit` and keep `held`. If `disjoint`, their cores share no variable."""
        job = _HARVEST_DISJOINT if disjoint else _HARVEST_OVERLAPPING
        count = self._walk_from_row(row, held, which, job, _clamped(limit))
        return _as_points(self._found[:count])

    def _walk_from_row(self, row: Point, held: int, which: int, job: int, limit: int) -> int:
        walkers = self._walkers
        walkers.row[:] = row
        walkers.held[:] = unpack(held, self._index.variables)
        walkers.score[_FIRST] = which
        self._points[_FIRST] = walkers.row
        return _run(self._index, walkers, job, 1, limit)


def _clamped(limit: int) -> int:
    return max(-_FAR, min(limit, _FAR))


def _as_points(matrix: Array) -> list[Point]:
    points: Sequence[list[int]] = matrix.tolist()
    return list(map(tuple, points))


@entry
def _run(index: LeafIndex, walkers: Walkers, job: int, count: int, limit: int) -> int:
    """Do a job with the first `count` walkers. Returns how many points it has put into `found`.

    A harvest climbs past the limit, shrinks, keeps the point, and starts again with more variables held. _CLIMB is a
    harvest whose limit cannot be passed, which leaves the walker at a peak.
    """
    index, walkers = bare(index), bare(walkers)
    for walker in range(count):
        for v in range(index.variables):
            _move(index, walkers, walker, v, walkers.point[walker * index.variables + v])
    if job == _SHRINK:
        _shrink(index, walkers, count, limit)
        return 0
    found = 0
    while found < index.variables:
        strongest = _climb(index, walkers, limit)
        if strongest == _NO_VARIABLE:
            break
        _shrink(index, walkers, count, limit)
        # Holding only the strongest variable lets the next core overlap this one, if that variable is still in it.
        hold_all = job == _HARVEST_DISJOINT or walkers.point[strongest] == walkers.row[strongest]
        for v in range(index.variables):
            walkers.found[found * index.variables + v] = walkers.point[v]
            if walkers.point[v] != walkers.row[v]:
                walkers.held[v] = hold_all or v == strongest
                _move(index, walkers, _FIRST, v, walkers.row[v])
        found += 1
    return found


@step
def _climb(index: LeafIndex, walkers: Walkers, limit: int) -> int:
    """Take the best move until the score passes the limit. Returns the first variable moved, or _NO_VARIABLE if stuck.

    The last move is the weakest that is enough, which leaves the strong variables to later witnesses.
    """
    first_moved = _NO_VARIABLE
    while True:
        shortfall = limit - _sweep(index, walkers, _FIRST)
        chosen = _NO_VARIABLE
        chosen_cell = 0
        chosen_gain = 0
        for v in range(index.variables):
            if walkers.held[v]:
                continue
            cell, gain = _best_move(index, walkers, v)
            already_enough = chosen_gain > max(shortfall, 0)
            better = shortfall < gain < chosen_gain if already_enough else gain > chosen_gain
            if gain > 0 and better:
                chosen, chosen_cell, chosen_gain = v, cell, gain
        if chosen == _NO_VARIABLE:
            return _NO_VARIABLE
        _move(index, walkers, _FIRST, chosen, chosen_cell)
        if first_moved == _NO_VARIABLE:
            first_moved = chosen
        if chosen_gain > shortfall:
            return first_moved


@step
def _best_move(index: LeafIndex, walkers: Walkers, v: int) -> tuple[int, int]:
    """The cell of `v` that gains the first walker most, and that gain, which is 0 if no cell gains."""
    gain = shifted(walkers.gain, index.first_cell[v])
    best = most = 0
    for cell in range(cell_count(index, v)):
        if gain[cell] > most:
            best, most = cell, gain[cell]
    return best, most


@kernel
def _shrink(index: LeafIndex, walkers: Walkers, count: int, limit: int) -> None:
    """Return variables to the row, the cheapest first, while the walkers' scores add up to more than the limit."""
    while True:
        gain_to_beat = limit
        for walker in range(count):
            gain_to_beat -= _sweep(index, walkers, walker)
        chosen = _NO_VARIABLE
        for v in range(index.variables):
            gain = 0
            moved = False
            for walker in range(count):
                gain += walkers.gain[walker * index.cells + index.first_cell[v] + walkers.row[v]]
                moved |= walkers.point[walker * index.variables + v] != walkers.row[v]
            if moved and gain > gain_to_beat:
                chosen, gain_to_beat = v, gain
        if chosen == _NO_VARIABLE:
            return
        for walker in range(count):
            _move(index, walkers, walker, chosen, walkers.row[chosen])


@kernel
def _move(index: LeafIndex, walkers: Walkers, walker: int, v: int, cell: int) -> None:
    score = walkers.score[walker]
    place = walker * index.variables + v
    walkers.point[place] = cell
    allowed = shifted(walkers.allowed, place * index.words)
    keep_cell(index, allowed, index.full, v, cell, index.first_word[score], index.first_word[score + 1])


@kernel
def _sweep(index: LeafIndex, walkers: Walkers, walker: int) -> int:
    """Fill the walker's gains, and return its score."""
    score = walkers.score[walker]
    start, end = index.first_word[score], index.first_word[score + 1]
    allowed = shifted(walkers.allowed, walker * index.variables * index.words)
    _count_misses(index, walkers, allowed, start, end)

    total: int = index.base[score]
    for word in range(start, end):
        reached = index.full[word] & ~walkers.missed[word]
        if reached:
            value = index.value[lowest_slot(word, reached)]
            walkers.reached_value[index.head[word]] = value
            total += value

    gain = shifted(walkers.gain, walker * index.cells)
    for flat in range(index.cells):
        gain[flat] = 0
    for word in range(start, end):
        one_move_away = index.full[word] & walkers.missed[word] & ~walkers.missed_twice[word]
        while one_move_away:
            slot = lowest_slot(word, one_move_away)
            _credit(index, allowed, gain, slot, index.value[slot] - walkers.reached_value[index.head[word]])
            one_move_away = without_lowest(one_move_away)
    for v in range(index.variables):
        for flat in range(index.first_cell[v] + 1, first_loose(index, v)):
            gain[flat] += gain[flat - 1]
    return total


@step
def _count_misses(index: LeafIndex, walkers: Walkers, allowed: Array, start: int, end: int) -> None:
    """Fill `missed` and `missed_twice`: a counter for every leaf at once, which stops at two."""
    for word in range(start, end):
        walkers.missed[word] = walkers.missed_twice[word] = 0
    for v in range(index.variables):
        mask = shifted(allowed, v * index.words)
        for word in range(start, end):
            walkers.missed_twice[word] |= walkers.missed[word] & ~mask[word]
            walkers.missed[word] |= ~mask[word]


@step
def _credit(index: LeafIndex, allowed: Array, gain: Array, slot: int, change: int) -> None:
    """Add `change` to the cells that reach a leaf which one variable rules out; for ordered cells, as two steps."""
    number = index.first_need[slot]
    while True:
        v, first, last = need(index.needs, number)
        if not holds(shifted(allowed, v * index.words), slot):
            break
        number += 1
    own = shifted(gain, index.first_cell[v])
    if first <= last:
        own[first] += change
        if last + 1 < index.ordered[v]:
            own[last + 1] -= change
    for cell in range(index.ordered[v], cell_count(index, v)):
        own[cell] += change * allows(index, v, cell, slot)
