"""What it costs to change a row's values, where a move inside a cell can matter because a computed feature follows it.

Costs are whole multiples of `unit`, so that sums and comparisons have no rounding. All of this carries the truth, and
the checker works out the same costs from the claim.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from auditor.algorithms.costs import Weights
from auditor.model.feature import LARGEST, Value, above, below
from auditor.model.regions import Region
from auditor.model.space import Row, Space
from auditor.model.spans import Ends
from auditor.model.variable import lowest

_FINEST = 1074  # every float is a multiple of 2^-1074


def _exactly(x: float) -> int:
    numerator, denominator = x.as_integer_ratio()
    return (numerator << _FINEST) // denominator


class RealCosts:
    """A feature that changes costs its weight. With `by_distance`, a number costs its weight times the distance moved.

    A computed feature costs nothing.
    """

    def __init__(self, space: Space, row: Row, weights: Weights, by_distance: bool) -> None:
        self.row = row
        self.point = space.point(row)
        self.by_distance = by_distance
        self.unit = weights.unit / (1 << _FINEST)
        self.changeable = [v for v, variable in enumerate(space.variables) if not variable.formula]
        self._variables = space.variables
        self._weights = weights.whole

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

    def cheapest(self, region: Region) -> list[Value]:
        """The cheapest values of the region, each on its own. Those of computed variables are the row's."""
        values = list(self.row)
        for v in self.changeable:
            values[v] = self._cheapest(v, region)
        return values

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
        length = Fraction(cost, self._weights[v] << _FINEST)
        if abs(Fraction(own)) + length >= LARGEST["float64"]:
            return -math.inf, math.inf
        low, high = float(Fraction(own) - length), float(Fraction(own) + length)  # each within a float of the limit
        return (above(low) if self.of(v, low) >= cost else low), (below(high) if self.of(v, high) >= cost else high)
