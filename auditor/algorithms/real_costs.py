"""What it costs to change a row's values, where a move inside a cell can matter because a computed feature follows it.

Costs are whole multiples of `unit`, so that sums and comparisons have no rounding. All of this carries the truth, and
the checker works out the same costs from the claim.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from auditor.algorithms.costs import Weights
from auditor.model.feature import LARGEST, Value, above, below
from auditor.model.regions import Region
from auditor.model.space import Row, Space
from auditor.model.spans import Ends
from auditor.model.variable import lowest

_FINEST = 1074  # every float is a multiple of 2^-1074
_TOLERANCE = Fraction(1, 1000)


def tolerance(space: Space, by_distance: bool) -> Fraction:
    """The share by which a change may cost more than the proven least, and still count as the smallest.

    Where formulas or rules read numbers that need not be whole, the nearest change can lie on a curve, such as that of
    a constant product. Boxes come ever closer to its cost, and never reach it.
    """
    if not by_distance or space.links is None:
        return Fraction(0)
    operands = (space.variables[v] for v in space.links.numeric if v not in space.links.computed)
    return Fraction(0) if all(variable.integer for variable in operands) else _TOLERANCE


def is_smallest(cost: Fraction | None, least: Fraction | None, share: Fraction) -> bool:
    """Whether a change of this cost is proven to be a cheapest one, to within a share."""
    return cost is not None and least is not None and cost <= least * (1 + share)


def _exactly(x: float) -> int:
    numerator, denominator = x.as_integer_ratio()
    return numerator << (_FINEST + 1 - denominator.bit_length())  # the denominator is a power of 2


class Corner(NamedTuple):
    """The cheapest value of each variable in a region, with its cost. A computed variable has the row's."""

    values: list[Value]
    costs: list[int]
    total: int


class RealCosts:
    """A feature that changes costs its weight. With `by_distance`, a number costs its weight times the distance moved.

    A computed feature costs nothing.
    """

    def __init__(self, space: Space, row: Row, weights: Weights, by_distance: bool) -> None:
        self.row = row
        self.point = space.point(row)
        self.by_distance = by_distance
        self.tolerance = tolerance(space, by_distance)
        self.unit = weights.unit / (1 << _FINEST)
        self.changeable = [v for v, variable in enumerate(space.variables) if not variable.formula]
        self._variables = space.variables
        self._weights = weights.whole
        self._known: dict[tuple[int, int, Ends | None], tuple[Value, int]] = {}

    def of(self, v: int, value: Value) -> int:
        """The cost of giving one variable this value."""
        own = self.row[v]
        if value == own:
            return 0
        if self.by_distance and isinstance(own, float) and isinstance(value, float):
            return self._weights[v] * abs(_exactly(value) - _exactly(own))
        return self.of_any_change(v)

    def of_any_change(self, v: int) -> int:
        """The cost of a change that has no length."""
        return self._weights[v] << _FINEST

    def __call__(self, values: Sequence[Value]) -> int:
        return sum(self.of(v, values[v]) for v in self.changeable)

    def cheapest(self, region: Region) -> Corner:
        values = list(self.row)
        costs = [0] * len(values)
        for v in self.changeable:
            key = v, region.box[v], region.ranges.get(v)
            if key not in self._known:
                value = self._cheapest(v, region)
                self._known[key] = value, self.of(v, value)
            values[v], costs[v] = self._known[key]
        return Corner(values, costs, sum(costs))

    def _cheapest(self, v: int, region: Region) -> Value:
        variable, own = self._variables[v], self.row[v]
        has_own_cell = (region.box[v] >> self.point[v]) & 1
        if not variable.low or own is None:
            return own if has_own_cell else self._example(v, region)
        span = region.span(v, variable)
        if not span.has_numbers:
            return None
        nearest = min(max(float(own), span.low), span.high)
        return None if span.missing and self.of(v, None) < self.of(v, nearest) else nearest

    def _example(self, v: int, region: Region) -> Value:
        return self._variables[v].example(lowest(region.box[v]), region.numbers(v))

    def affordable(self, v: int, cost: int) -> Ends:
        """A range outside which each number costs `cost` or more, for a variable whose own value is a number."""
        own = float(self.row[v] or 0)
        if not self.by_distance:
            return (own, own) if self.of_any_change(v) >= cost else (-math.inf, math.inf)
        if not self._weights[v]:
            return -math.inf, math.inf
        length = cost // self._weights[v]
        if abs(_exactly(own)) + length >= _exactly(LARGEST["float64"]):
            return -math.inf, math.inf
        low, high = ((_exactly(own) + way * length) / (1 << _FINEST) for way in (-1, 1))  # within a float of the limits
        return (above(low) if self.of(v, low) >= cost else low), (below(high) if self.of(v, high) >= cost else high)
