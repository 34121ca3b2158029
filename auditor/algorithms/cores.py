"""Cores. A witness differs from the row in some features, its core, and every explanation must name one of them.

Sets of features are ints with a bit per variable.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Protocol
from weakref import WeakKeyDictionary

from auditor.algorithms.context import Context
from auditor.algorithms.hitting import compile_cover
from auditor.model.score import Box, Layout, Point
from auditor.model.space import Space
from auditor.solvers.oracle import Oracle


def core_of(row: Point, point: Sequence[int]) -> int:
    return sum(1 << v for v, cell in enumerate(point) if cell != row[v])


def holding(layout: Layout, row: Point, held: int) -> Box:
    """The box of the inputs that agree with the row on `held`."""
    return tuple(1 << cell if held >> v & 1 else (1 << layout.size[v]) - 1 for v, cell in enumerate(row))


def moved(point: Point, v: int, cell: int) -> Point:
    return (*point[:v], cell, *point[v + 1 :])


def pulled(layout: Layout, row: Point, point: Point, good: Callable[[Point], bool], order: Sequence[int]) -> Point:
    """Move each variable back to the row's cell or, by bisection, towards it, while the point stays good."""
    for v in order:
        if point[v] != row[v] and good(back := moved(point, v, row[v])):
            point = back
        near = row[v]
        while abs(point[v] - near) > 1 and max(point[v], near) < layout.run[v]:
            middle = (point[v] + near) // 2
            point, near = (closer, near) if good(closer := moved(point, v, middle)) else (point, middle)
    return point


class Weights:
    """The user's cost per feature, 1 by default, as whole multiples of `unit`. 0.1 means one tenth exactly."""

    def __init__(self, space: Space, named: Mapping[str, float] | None = None) -> None:
        self.named = dict(named or {})
        exact = {name: Fraction(repr(weight)) for name, weight in self.named.items()}
        scale = math.lcm(*(w.denominator for w in exact.values()))
        self.unit, self.whole = Fraction(1, scale), [int(exact.get(name, 1) * scale) for name in space.names]

    def above(self, weight: float) -> int:
        """The least whole number of units that is more than `weight`."""
        return math.floor(Fraction(repr(float(weight))) / self.unit) + 1


class Shrinks(Protocol):
    """Heuristics: they decide how small the cores are, and never what is true."""

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        """One or two points, each for a score. Return features to the row while the scores' sum passes the limit."""

    def climb(self, row: Point, held: int, which: int) -> Point:
        """A point with a high score that agrees with the row on `held`."""

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        """Points past the limit, with small cores outside `held`. It may miss some, or all."""


class PlainShrinker:
    """By evaluating the trees at one point after another."""

    def __init__(self, oracle: Oracle) -> None:
        self._scores = oracle.scores

    def shrink(self, row: Point, points: Mapping[int, Point], limit: int) -> list[Point]:
        while True:
            changed = [v for v, own in enumerate(row) if any(p[v] != own for p in points.values())]
            options = [{i: moved(p, v, row[v]) for i, p in points.items()} for v in changed]
            totals = [sum(self._scores[i](p) for i, p in option.items()) for option in options]
            if not totals or max(totals) <= limit:
                return list(points.values())
            points = options[totals.index(max(totals))]

    def climb(self, row: Point, held: int, which: int) -> Point:
        score, point = self._scores[which], row
        for v, size in enumerate(score.layout.size):
            if not held >> v & 1:
                point = max((point, *(moved(point, v, cell) for cell in range(size))), key=score)
        return point

    def harvest(self, row: Point, held: int, which: int, limit: int, disjoint: bool) -> list[Point]:
        found = []
        while self._scores[which](point := self.climb(row, held, which)) > limit >= self._scores[which](row):
            found += self.shrink(row, {which: point}, limit)
            held |= core_of(row, found[-1])
        return found


_SHRINKERS: WeakKeyDictionary[Oracle, Shrinks] = WeakKeyDictionary()


def shrinker(context: Context, oracle: Oracle) -> Shrinks:
    """Kept as long as the oracle. Call it once before any clock starts, since it may compile."""
    if oracle not in _SHRINKERS:
        compile_cover()
        if context.solver == "search":
            from auditor.solvers.search import Search
            from auditor.solvers.search.shrink import Shrinker

            assert isinstance(oracle, Search)
            _SHRINKERS[oracle] = Shrinker(oracle.index)
        else:
            _SHRINKERS[oracle] = PlainShrinker(oracle)
    return _SHRINKERS[oracle]
