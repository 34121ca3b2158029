"""Moves a change that works back towards the row, where computed features follow. It is all a heuristic."""

from __future__ import annotations

import math
from collections.abc import Callable

from auditor.algorithms.real_costs import RealCosts
from auditor.model.dividing import last_where
from auditor.model.feature import Value
from auditor.model.links import Links, RealPoint
from auditor.model.score import with_cells


class Puller:
    """`works` says whether an input still does what the change is for."""

    def __init__(self, links: Links, costs: RealCosts, works: Callable[[RealPoint], bool]) -> None:
        self._links = links
        self._costs = costs
        self._works = works

    def undone(self, real: RealPoint) -> RealPoint:
        """Without the changes that it can do without, of which the dearest are tried first."""
        for v in self._changed(real):
            real = self._with(real, v, self._costs.row[v]) or real
        return real

    def nearer(self, real: RealPoint) -> RealPoint:
        """With each number that changes as near to the row's as bisection gets it."""
        for v in self._changed(real):
            real = self._with(real, v, self._costs.row[v]) or self._nearest(real, v)
        return real

    def _changed(self, real: RealPoint) -> list[int]:
        changed = [v for v in self._costs.changeable if real.values[v] != self._costs.row[v]]
        return sorted(changed, key=lambda v: -self._costs.of(v, real.values[v]))

    def _with(self, real: RealPoint, v: int, value: Value) -> RealPoint | None:
        """The input with one other value, if that works."""
        cell = self._links.variables[v].find(value)
        if cell is None:
            return None
        found = self._links.real(with_cells(real, v, cell), (*real.values[:v], value, *real.values[v + 1 :]))
        return found if found and self._works(found) else None

    def _nearest(self, real: RealPoint, v: int) -> RealPoint:
        variable = self._links.variables[v]
        own, value = self._costs.row[v], real.values[v]
        if not (isinstance(own, float) and isinstance(value, float)):
            return real
        if v in self._links.linked:
            value = last_where(lambda x: self._with(real, v, x) is not None, value, own, variable.integer)
            return self._with(real, v, value) or real
        near_ends = variable.low if value > own else variable.high  # nothing follows, so only its cell matters

        def at(cell: float) -> RealPoint | None:
            return self._with(real, v, near_ends[math.floor(cell)])

        return at(last_where(lambda cell: at(cell) is not None, real[v], self._costs.point[v], whole=True)) or real
