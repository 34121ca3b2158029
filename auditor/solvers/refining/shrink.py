"""Inputs that pass a limit and differ from the row in few variables. It is all a heuristic, as any shrinker is.

Every point here is a RealPoint.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from auditor.model.feature import Value
from auditor.model.links import RealPoint
from auditor.model.realising import Lead
from auditor.model.regions import Region, confine
from auditor.model.score import Point, with_cells
from auditor.model.variable import run_of

if TYPE_CHECKING:
    from auditor.solvers.refining.oracle import Refining

Climb = Callable[[Point, int, int], Point]
Harvest = Callable[[Point, int, int, int, bool], list[Point]]


class TiedShrinker:
    """`climb` and `harvest` are those of the plain oracle's shrinker. Their points are kept if an input is found."""

    def __init__(self, oracle: Refining, climb: Climb, harvest: Harvest) -> None:
        self._oracle = oracle.over(oracle.scope)  # a copy, so that the shrinker does not keep its own key alive
        self._climb = climb
        self._harvest = harvest

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        for v, own in enumerate(row):
            nearer = {which: self.moved(row, point, v, own) for which, point in points.items()}
            found = {which: point for which, point in nearer.items() if point}
            if len(found) == len(points) and sum(map(self._value, found, found.values())) > limit:
                points = found
        return list(points.values())

    def moved(self, row: Point, point: Point, v: int, cell: int) -> Point | None:
        """An input with one variable in another cell, and the rest no farther from the row than at the point."""
        if point[v] == cell:
            return point
        assert isinstance(row, RealPoint) and isinstance(point, RealPoint)
        wanted = with_cells(point, v, cell)
        like = [own if a == b else other for own, other, a, b in zip(row.values, point.values, row, wanted)]
        found = None
        for found in self._inputs(row, wanted, like):
            if found == wanted:
                break
        return found if found and found[v] == cell else None

    def climb(self, row: Point, held: int, which: int) -> Point:
        assert isinstance(row, RealPoint)
        found = self._inputs(row, self._climb(row, held, which), row.values)
        return max([row, *found], key=lambda point: self._value(which, point))

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        assert isinstance(row, RealPoint)
        found: list[Point] = []
        for point in self._harvest(row, held, which, limit, disjoint):
            passing = (real for real in self._inputs(row, point, row.values) if self._value(which, real) > limit)
            if real := next(passing, None):
                found.append(real)
        return found

    def _value(self, which: int, point: Point) -> int:
        return self._oracle.values(point)[which]

    def _inputs(self, row: Point, point: Point, like: Sequence[Value]) -> Iterator[RealPoint]:
        """Inputs at the point, or whose computed cells lie between it and the row."""
        box = []
        for numbers, own, cell in zip(self._oracle.scores[0].layout.run, row, point):
            first, last = sorted((own, cell))
            box.append(run_of(first, last) if last < numbers else (1 << own) | (1 << cell))
        links = self._oracle.scope.links
        between = Region(tuple(box), {}, {})
        if at := confine(links, between):
            yield from self._oracle.inputs(Lead(links, at, point, like, serves=lambda _: False), between)
