"""What it costs to name a feature, or to change one.

Costs are whole multiples of a unit that is an exact fraction, so that sums and comparisons have no rounding. All of
this carries the truth, and the checker works out the same costs from the claim.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from operator import getitem

from auditor.model.feature import Value
from auditor.model.score import Box, Point
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, cells_in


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


class ChangeCosts:
    """What it costs to move each variable from the row to each cell, in whole multiples of `unit`.

    A feature that changes costs its weight. With `by_distance`, a number costs its weight times the distance moved.
    Only the values that `term` admits count, so even the row's own cell has a cost if the term leaves out its value.
    """

    def __init__(self, space: Space, row: Row, weights: Weights, by_distance: bool, term: Term | None = None) -> None:
        self.point = space.point(row)
        self.by_distance = by_distance
        self._term = term or Term({})
        lengths = [self._lengths(*each) for each in zip(space.variables, self.point, row)]
        scale = math.lcm(*{length.denominator for per_cell in lengths for length in per_cell})
        self.unit = weights.unit / scale
        self.of_cell = [  # per variable and cell
            [weight * length.numerator * (scale // length.denominator) for length in per_cell]
            for weight, per_cell in zip(weights.whole, lengths)
        ]
        self.ranked = cache(self._ranked)

    def _lengths(self, variable: Variable, own: int, value: Value) -> list[Fraction | int]:
        """Per cell, the length of the move there from the row's `value`, which lies in the cell `own`."""
        lengths: list[Fraction | int] = [1] * variable.size
        if self._term.admits(variable.name, value):
            lengths[own] = 0
        if self.by_distance and isinstance(value, float):
            start = Fraction(value)
            for cell, number in nearest_numbers(variable, value, self._term).items():
                lengths[cell] = abs(Fraction(number) - start)
        return lengths

    def _ranked(self, v: int, cells: int) -> list[int]:
        """These cells of a variable, cheapest first, and among equals nearest first."""
        return sorted(cells_in(cells), key=lambda cell: (self.of_cell[v][cell], abs(cell - self.point[v])))

    def cheapest(self, box: Box) -> Point:
        """The box's cheapest point. Costs add up over the variables, so it has the cheapest cell of each."""
        return tuple(self.ranked(v, cells)[0] for v, cells in enumerate(box))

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
    nearest = min(max(value, allowed.low), allowed.high)
    return {
        cell: min(max(nearest, variable.low[cell]), variable.high[cell]) for cell in cells_in(variable.cells(allowed))
    }
