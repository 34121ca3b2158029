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
from auditor.model.variable import Variable, cells_in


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
    """

    def __init__(self, space: Space, row: Row, weights: Weights, by_distance: bool) -> None:
        self.point = space.point(row)
        self.by_distance = by_distance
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
        lengths[own] = 0
        if self.by_distance:
            for cell in range(variable.size):
                number = nearest_number(variable, own, cell)
                if number is not None:
                    assert value is not None
                    lengths[cell] = abs(Fraction(number) - Fraction(value))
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


def nearest_number(variable: Variable, own: int, cell: int) -> float | None:
    """The number in `cell` that is nearest to the row's cell, `own`. None unless they are two cells of numbers."""
    if own == cell or max(own, cell) >= len(variable.low):
        return None
    return variable.low[cell] if cell > own else variable.high[cell]
