"""What a question may ask of the values of an input, besides its scores. All of it carries the truth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, TypeVar

from auditor.model.feature import Value
from auditor.model.space import Row
from auditor.solvers.formula.encoding import number
from auditor.solvers.formula.logic import conjunction, disjunction, equivalence, implication, negation
from auditor.solvers.formula.region import Region
from auditor.solvers.formula.solver import Solver
from auditor.solvers.formula.value_encoding import ValueEncoding

T = TypeVar("T")


class Demand(Protocol):
    @property
    def start(self) -> dict[int, Value]:
        """The values, by variable, to which an input had best stay near."""

    def state(self, values: ValueEncoding, solver: Solver) -> None:
        """Add facts that hold of every input which meets the demand."""

    def is_met(self, region: Region, values: Sequence[Value]) -> bool:
        """`values` are those of the variables and then the twins."""


@dataclass(frozen=True)
class Cheaper:
    """The change from a row costs less than `least`."""

    row: Row
    weights: Sequence[Fraction]  # per variable
    by_distance: bool  # a change between two numbers costs their distance times the weight, and not just the weight
    least: Fraction

    @property
    def start(self) -> dict[int, Value]:
        return dict(enumerate(self.row))

    def state(self, values: ValueEncoding, solver: Solver) -> None:
        """A variable costs at least what its cell does and, if it has a real, what that does."""
        region = values.region
        cells = [range(variable.size) for variable in region.variables]
        costs = [[self._cost(v, self._nearest(region, v, cell)) for cell in own] for v, own in enumerate(cells)]
        solver.cheaper_than(costs, self.least)
        arithmetic = values.arithmetic
        for v, real in values.reals.items():
            old = self.row[v]
            if not isinstance(old, float) or not self.weights[v]:
                continue
            start, weight = arithmetic.constant(old), number(self.weights[v])
            if self.by_distance:
                paid = conjunction(*(f"(>= c{v} (* {weight} (- {a} {b})))" for a, b in ((real, start), (start, real))))
            else:
                paid = implication(arithmetic.compared("!=", real, start), f"(>= c{v} {weight})")
            arithmetic.state(disjunction(values.missing(v), paid))

    def is_met(self, region: Region, values: Sequence[Value]) -> bool:
        return sum(self._cost(v, value) for v, value in enumerate(values)) < self.least

    def _nearest(self, region: Region, v: int, cell: int) -> Value:
        return region.value_in(v, cell, near=self.row[v])

    def _cost(self, v: int, new: Value) -> Fraction:
        old = self.row[v]
        if self.by_distance and isinstance(old, float) and isinstance(new, float):
            return self.weights[v] * abs(Fraction(new) - Fraction(old))
        return self.weights[v] * (old != new)


@dataclass(frozen=True)
class Strays:
    """From the first input of a pair to the second, a numeric variable changes its cell in a way that is not allowed.

    It is never allowed to become missing, or to stop being so.
    """

    v: int
    may_rise: bool
    may_fall: bool

    @property
    def start(self) -> dict[int, Value]:
        return {}

    def state(self, values: ValueEncoding, solver: Solver) -> None:
        arithmetic = values.arithmetic
        both = self.v, values.region.twins[self.v]
        ways = [negation(equivalence(*map(values.missing, both)))]
        present = negation(values.missing(*both))
        for lower, higher in self._barred(*map(values.real, both)):
            ends = values.region.variables[self.v].high[:-1]
            crossings = (
                conjunction(arithmetic.at_most(lower, t), negation(arithmetic.at_most(higher, t))) for t in ends
            )
            ways.append(conjunction(present, f"(< {lower} {higher})", disjunction(*crossings)))
        arithmetic.state(disjunction(*ways))

    def is_met(self, region: Region, values: Sequence[Value]) -> bool:
        both = values[self.v], values[region.twins[self.v]]
        if None in both:
            return both != (None, None)
        cells = map(region.variables[self.v].cell, both)
        return any(lower < higher for lower, higher in self._barred(*cells))

    def _barred(self, first: T, second: T) -> list[tuple[T, T]]:
        """The two in each order in which the former may not be below the latter."""
        orders = ((self.may_rise, (first, second)), (self.may_fall, (second, first)))
        return [order for allowed, order in orders if not allowed]
