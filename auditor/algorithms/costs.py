"""What it costs to name a feature, or to change one.

Costs are whole multiples of a unit that is an exact fraction, so that sums and comparisons have no rounding. All of
this carries the truth, and the checker works out the same costs from the claim.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from operator import getitem
from typing import NamedTuple

from auditor.model.score import Box, Point
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, cells_in, highest, lowest


class Weights:
    """The user's cost per feature, 1 by default, as whole multiples of `unit`. 0.1 means one tenth exactly."""

    def __init__(self, space: Space, named: Mapping[str, float] | None = None) -> None:
        self.named = dict(named or {})
        exact = {name: Fraction(repr(weight)) for name, weight in self.named.items()}
        scale = math.lcm(*(weight.denominator for weight in exact.values()))
        self.unit = Fraction(1, scale)
        self.whole = [int(exact.get(name, 1) * scale) for name in space.names]  # per variable

    def above(self, weight: float) -> int:
        """The least whole number of units that is more than `weight`."""
        return math.floor(Fraction(repr(float(weight))) / self.unit) + 1


Ratio = tuple[int, int]  # a float, as a whole number over a power of two


class _Ratios(NamedTuple):
    start: Ratio
    nearest: dict[int, Ratio]  # by cell
    scale: int  # the largest denominator


def _ratios(variable: Variable, value: float, term: Term) -> _Ratios:
    start = value.as_integer_ratio()
    nearest = {cell: number.as_integer_ratio() for cell, number in nearest_numbers(variable, value, term).items()}
    return _Ratios(start, nearest, max(denominator for _, denominator in (start, *nearest.values())))


def _scaled(ratio: Ratio, scale: int) -> int:
    numerator, denominator = ratio
    return numerator * (scale // denominator)


class ChangeCosts:
    """What it costs to move each variable from the row to each cell, in whole multiples of `unit`.

    A feature that changes costs its weight. With `by_distance`, a number costs its weight times the distance moved.
    Only the values that `term` admits count, so even the row's own cell has a cost if the term leaves out its value.
    """

    def __init__(self, space: Space, row: Row, weights: Weights, by_distance: bool, term: Term | None = None) -> None:
        self.point = space.point(row)
        self.by_distance = by_distance
        term = term or Term({})
        ends = [  # per variable: the row's number and each cell's nearest, as ratios, where distance is the cost
            _ratios(variable, value, term) if by_distance and isinstance(value, float) else None
            for variable, value in zip(space.variables, row)
        ]
        scale = max((each.scale for each in ends if each), default=1)  # they are powers of two
        self.unit = weights.unit / scale
        self.of_cell: list[list[int]] = []  # per variable and cell
        for variable, own, value, weight, each in zip(space.variables, self.point, row, weights.whole, ends):
            costs = [weight * scale] * variable.size
            if term.admits(variable.name, value):
                costs[own] = 0
            if each:
                start = _scaled(each.start, scale)
                for cell, number in each.nearest.items():
                    costs[cell] = weight * abs(_scaled(number, scale) - start)
            self.of_cell.append(costs)
        self._order = cache(self._order_of)
        self.ranked = cache(self._ranked)

    def _order_of(self, v: int) -> list[int]:
        """All the cells of a variable, cheapest first, and among equals nearest first."""
        own, costs = self.point[v], self.of_cell[v]
        cells = range(len(costs))
        steps = [*range(own, 0, -1), *range(len(costs) - own)]
        return [cell for _, _, cell in sorted(zip(costs, steps, cells))]

    def _ranked(self, v: int, cells: int) -> list[int]:
        """These cells of a variable, in that order."""
        if cells == 1 << self.point[v]:  # it is held
            return [self.point[v]]
        listed = set(cells_in(cells))
        return [cell for cell in self._order(v) if cell in listed]

    def cheapest(self, box: Box) -> Point:
        """The box's cheapest point. Costs add up over the variables, so it has the cheapest cell of each."""
        return tuple([self.ranked(v, cells)[0] for v, cells in enumerate(box)])

    def __call__(self, point: Point) -> int:
        """The cost of changing the row to this point."""
        return sum(map(getitem, self.of_cell, point))


def allowed_numbers(variable: Variable, term: Term) -> Numbers:
    """From the least to the largest number that both the domain and the term admit."""
    allowed = Numbers(variable.low[0], variable.high[-1]) & term.parts.get(variable.name, Numbers())
    return Numbers(*variable.inward(allowed))


def nearest_numbers(variable: Variable, value: float, term: Term) -> dict[int, float]:
    """For each cell of numbers that meets the term, the number of both that is nearest to `value`."""
    allowed = allowed_numbers(variable, term)
    cells = variable.cells(allowed)
    if not cells:
        return {}
    start = min(max(value, allowed.low), allowed.high)
    middle = bisect_left(variable.high, start)  # the cells before this one lie below `start`
    nearest = {cell: variable.high[cell] for cell in range(lowest(cells), middle)}
    nearest |= {cell: variable.low[cell] for cell in range(middle, highest(cells) + 1)}
    nearest[middle] = max(start, nearest[middle])
    return nearest
