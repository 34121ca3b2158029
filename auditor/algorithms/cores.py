"""Cores. A witness differs from the row in some features, its core, and every explanation must name one of them.

That is because a term that covers the row, and names none of those features, covers the witness too. The smaller a
core, the more it says, so witnesses are moved back towards the row before they are used.

`core_of` and `holding` carry the truth. The rest is heuristics: they decide only how small the cores are.
Sets of features are ints with a bit per variable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol
from weakref import WeakKeyDictionary

from auditor.algorithms.bitsets import has, set_of
from auditor.algorithms.context import Context
from auditor.algorithms.hitting import compile_cover
from auditor.model.score import Box, Layout, Point
from auditor.model.variable import cells_in
from auditor.solvers.oracle import Oracle
from auditor.solvers.refining import Refining
from auditor.solvers.refining.shrink import TiedShrinker
from auditor.solvers.rough import Rough
from auditor.solvers.seconded import Seconded


def core_of(row: Point, point: Sequence[int]) -> int:
    """The features in which the point differs from the row."""
    return set_of([v for v, cell in enumerate(point) if cell != row[v]])


def holding(layout: Layout, row: Point, held: int) -> Box:
    """The box of the inputs that agree with the row on `held`."""
    box = list(layout.full)
    for v in cells_in(held):
        box[v] = 1 << row[v]
    return tuple(box)


def moved(point: Point, v: int, cell: int) -> Point:
    """The point with one variable in another cell."""
    return (*point[:v], cell, *point[v + 1 :])


def pulled(
    layout: Layout,
    row: Point,
    point: Point,
    good: Callable[[Point], bool],
    order: Iterable[int],
    move: Callable[[Point, int, int], Point | None] = moved,
) -> Point:
    """A good point nearer to the row. Each variable in turn goes back to its cell or, by bisection, towards it.

    `move` is as `moved`, but may find that no input lies there.
    """
    for v in order:
        if point[v] == row[v]:
            continue
        back = move(point, v, row[v])
        if back and good(back):
            point = back
        elif max(point[v], row[v]) < layout.run[v]:  # both cells are numbers
            too_near = row[v]
            while abs(point[v] - too_near) > 1:
                middle = (point[v] + too_near) // 2
                halfway = move(point, v, middle)
                if halfway and good(halfway):
                    point = halfway
                else:
                    too_near = middle
    return point


class Shrinks(Protocol):
    """Finds witnesses with small cores. `which`, and each key of `points`, is the index of an oracle's score."""

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        """The one or two points, with features returned to the row while their scores' sum passes the limit."""

    def climb(self, row: Point, held: int, which: int) -> Point:
        """A point with a high score that agrees with the row on `held`."""

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        """Points past the limit, with small cores outside `held`. It may miss some, or all."""


class PlainShrinker:
    """Shrinks by evaluating the trees at one point after another, so it serves any oracle."""

    def __init__(self, oracle: Oracle) -> None:
        self._scores = oracle.scores

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        while True:
            options = [
                {which: moved(point, v, own) for which, point in points.items()}
                for v, own in enumerate(row)
                if any(point[v] != own for point in points.values())
            ]
            best = max(options, key=self._total, default=None)
            if best is None or self._total(best) <= limit:
                return list(points.values())
            points = best

    def _total(self, points: Mapping[int, Point]) -> int:
        return sum(self._scores[which](point) for which, point in points.items())

    def climb(self, row: Point, held: int, which: int) -> Point:
        score = self._scores[which]
        point = row
        for v, size in enumerate(score.layout.size):
            if not has(held, v):
                options = [moved(point, v, cell) for cell in range(size)]
                point = max([point, *options], key=score)  # on a tie it stays where it is
        return point

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        """Its cores are always disjoint."""
        score = self._scores[which]
        if score(row) > limit:
            return []
        found = []
        while score(peak := self.climb(row, held, which)) > limit:
            (witness,) = self.shrink(row, {which: peak}, limit)
            found.append(witness)
            held |= core_of(row, witness)
        return found


class IdleShrinker:
    """For scores that are too large to index. It moves nothing, since no budget could stop it if it did."""

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        return list(points.values())

    def climb(self, row: Point, held: int, which: int) -> Point:
        return row

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        return []


_SHRINKERS: WeakKeyDictionary[Oracle, Shrinks] = WeakKeyDictionary()


def shrinker(context: Context, oracle: Oracle) -> Shrinks:
    """The shrinker, which is kept as long as the oracle. Call this before any clock starts, since it may compile."""
    if oracle not in _SHRINKERS:
        compile_cover()
        if isinstance(oracle, Refining):
            plain = shrinker(context, oracle.plain)
            _SHRINKERS[oracle] = TiedShrinker(oracle, plain.climb, plain.harvest)
        elif isinstance(oracle, Rough):
            _SHRINKERS[oracle] = IdleShrinker()
        else:
            from auditor.solvers.search import Search
            from auditor.solvers.search.shrink import Shrinker

            search = oracle.search if isinstance(oracle, Seconded) else oracle
            assert isinstance(search, Search)
            _SHRINKERS[oracle] = Shrinker(search.index)
    return _SHRINKERS[oracle]
