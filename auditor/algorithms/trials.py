"""Tries single inputs, to see how far one number can go before a change stops doing what it must.

`Trials.works` carries the truth, since an input that passes it may be shown as a witness. The rest is heuristics.
"""

from __future__ import annotations

import math

from auditor.errors import InputError
from auditor.model.feature import Value
from auditor.model.numbers import rounded
from auditor.model.score import Point, box_of, with_cells
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle

_LINE_NODES = 2000
_FAR = 100  # a value this many times larger than another is approached by ratios, and not by halves


def replaced(row: Row, v: int, value: Value) -> Row:
    """The row with another value of one variable."""
    return (*row[:v], value, *row[v + 1 :])


class Trials:
    """An input works if it lies in the domain and in `term`, and passes all the limits of one of the `ways`."""

    def __init__(self, space: Space, oracle: Oracle, ways: list[Limits], term: Term) -> None:
        self.space = space
        self.term = term
        self._oracle = oracle
        self._ways = ways
        self._confined = [(space.names.index(name), name) for name in term.parts]

    def is_linked(self, v: int) -> bool:
        """Whether a formula or a rule reads the variable. If not, all the values of one cell work alike."""
        return self.space.links is not None and v in self.space.links.linked

    def completed(self, row: Row) -> Row:
        """The row with its computed values as their formulas give them."""
        return self.space.links.completed(row) if self.space.links else row

    def passes(self, point: Point) -> bool:
        values = self._oracle.values(point)
        return any(all(values[which] > limit for which, limit in limits.items()) for limits in self._ways)

    def may_pass(self, point: Point, v: int, cells: int) -> bool:
        """False if the oracle quickly shows that the point passes with none of these cells of `v`."""
        if self.space.links:
            return True
        box = with_cells(box_of(point), v, cells)
        return not all(self._oracle.decide(box, limits, Budget(nodes=_LINE_NODES)).safe for limits in self._ways)

    def works(self, row: Row) -> bool:
        """The row's computed values are ignored, and worked out again."""
        try:
            row = self.completed(row)
            point = self.space.point(row)
        except InputError:
            return False
        return all(self.term.admits(name, row[v]) for v, name in self._confined) and self.passes(point)

    def last_working(self, row: Row, v: int, good: float, bad: float, place: int) -> float:
        """A value of `v` from `good` towards `bad` that works in the row, and beside which one does not.

        It is the end of a cell or, for a linked variable, perhaps a multiple of 10^place.
        """
        while (middle := self._between(v, good, bad, place)) is not None:
            if self.works(replaced(row, v, middle)):
                good = middle
            else:
                bad = middle
        return good

    def _between(self, v: int, good: float, bad: float, place: int) -> float | None:
        """The next value to try: the end of a cell halfway between the two, or else a short number."""
        variable = self.space.variables[v]
        first, last = variable.cell(good), variable.cell(bad)
        if first != last:
            end = variable.high[(first + last) // 2] if good < bad else variable.low[(first + last + 1) // 2]
            if end != good:
                return end
        if not self.is_linked(v):
            return None
        size = max(abs(good), 10.0**place)
        if abs(bad) > _FAR * size:
            middle = good + math.copysign(math.sqrt(size) * math.sqrt(abs(bad)), bad)
        else:
            middle = good / 2 + bad / 2
        middle = rounded(middle, place)
        return middle if min(good, bad) < middle < max(good, bad) else None
