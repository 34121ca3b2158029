"""What it costs to change a row's values."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from auditor.trusted.cells import Variable, runs, span
from auditor.trusted.regions import ALL_NUMBERS
from auditor.trusted.space import Input


@dataclass(frozen=True, eq=False)
class Exemption:
    """An input is exempt from a question if changing the row to it costs `least` or more."""

    variables: list[Variable]
    row: Input
    weights: list[Fraction]  # of each variable
    metric: str
    least: Fraction

    def cheapest(self, v: int, cells: int, ends: tuple[float, float]) -> Fraction:
        """The least cost of giving v a value in these cells, each of which has one between the ends or is no number."""
        variable = self.variables[v]
        old = self.row[variable.name]
        own = 1 << variable.cell(old)
        distances = []
        if cells & ~variable.numbers:  # labels, or *missing*
            distances.append(Fraction(0 if cells & ~variable.numbers & own else 1))
        for run in runs(cells & variable.numbers):
            portion = variable.cut(span(*run), *ends)
            nearest = portion.low if old is None else min(max(old, portion.low), portion.high)
            distances.append(distance(variable, old, nearest, self.metric))
        return self.weights[v] * min(distances)

    @cached_property
    def costs(self) -> list[list[Fraction]]:
        """For each variable, the least cost of each whole cell. This is for a second opinion."""
        return [
            [self.cheapest(v, 1 << cell, ALL_NUMBERS) for cell in range(len(variable.values))]
            for v, variable in enumerate(self.variables)
        ]


def distance(variable: Variable, old: Any, new: Any, metric: str) -> Fraction:
    """What a change of one value costs, before its weight. Only between two numbers can it be other than 0 or 1."""
    if metric == "distance" and variable.low and old is not None and new is not None:
        return abs(Fraction(new) - Fraction(old))
    return Fraction(old != new)
