"""Advice as ranges: how far each changed feature may go, all at once, with the goal still met.

Each feature in turn is widened as far as single inputs suggest. `bound` then proves the whole box, or gives an input
that misses the goal, from which the end is drawn back. Only `bound` carries the truth.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product

from auditor.algorithms.bound import BoundAnswer, bound
from auditor.algorithms.context import Context
from auditor.algorithms.contrast import contrast_oracle, only, ways_to
from auditor.algorithms.costs import allowed_numbers
from auditor.algorithms.short_numbers import place_of, shortened
from auditor.algorithms.trials import Trials, replaced
from auditor.evidence.certificate import Certificate
from auditor.model.goal import Goal
from auditor.model.numbers import rounded
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Labels, Numbers, Values
from auditor.solvers.budget import Budget

_NODES = 200_000  # for all the ranges of one change, so that they repeat exactly unless the time is short
_STEP_SHARE = 0.25  # of the budget left, so that one hard step does not starve the rest
_ROUND_NODES = 500  # what one attempt is charged, besides its search
_MOST_CORNERS = 16
_AS_GOOD_AS_ENDLESS = 1e6  # times the largest number that matters to a feature


@dataclass(frozen=True)
class Ranges:
    """With the other features held, every input that satisfies `term` meets the goal."""

    term: Term  # on the changed features
    literals: list[str]  # the same, with its numbers rounded inward
    certificate: Certificate


def short_literals(space: Space, parts: Mapping[str, Values]) -> list[str]:
    """A phrase for each part, with short numbers."""
    return short_term(space, parts).literals


def short_term(space: Space, parts: Mapping[str, Values]) -> Term:
    """The parts with short numbers, only to be shown. It admits nothing that they do not."""
    short = {}
    for name, values in parts.items():
        variable = space.variables[space.index(name)]
        if isinstance(values, Numbers):
            values = shortened(variable, values)
            variable = replace(variable, integer=False)  # so that it reads "from 12", and not "above 11"
        short[variable] = values
    return Term(short)


def proven_ranges(
    context: Context, row: Row, changed: Row, goal: Goal, allowed: Term, exact: Collection[str], seconds: float
) -> Ranges | None:
    """Ranges within `allowed` around the values by which `changed` meets the goal. None if nothing changes.

    The features in `exact` keep their new values, and so does one that becomes missing.
    """
    space = context.space
    inputs = [v for v, variable in enumerate(space.variables) if variable.formula is None]
    moved = [v for v in inputs if changed[v] != row[v]]
    if not moved:
        return None
    box = _Widening(context, changed, goal, allowed, inputs, Budget(seconds, _NODES))
    for v in moved:
        old, new = row[v], changed[v]
        if new is None or space.names[v] in exact:
            continue
        if isinstance(new, float):
            box.widen_numbers(v, place_of(new, old if isinstance(old, float) else 0.0))
        else:
            box.widen_labels(v)
    certificate = box.certificate()
    if certificate is None:
        return None
    term = Term({space.variables[v]: box.parts[v] for v in moved}, space.names)
    return Ranges(term, short_literals(space, term.parts), certificate)


class _Widening:
    """`parts` has the values so far of each variable that is not computed. They only grow, each time with a proof."""

    def __init__(
        self, context: Context, changed: Row, goal: Goal, allowed: Term, inputs: list[int], budget: Budget
    ) -> None:
        self._context = context
        self._space = space = context.space
        self._changed = changed
        self._goal = goal
        self._allowed = allowed
        self._trials = Trials(space, contrast_oracle(context, goal, True), ways_to(goal, True).certain, allowed)
        self._budget = budget
        self._proven: Certificate | None = None
        self.parts = {v: only(space.variables[v], changed[v]) for v in inputs}

    def certificate(self) -> Certificate | None:
        return self._proven or self._ask(self.parts, Budget(nodes=_NODES)).certificate

    def _ask(self, parts: Mapping[int, Values], budget: Budget) -> BoundAnswer:
        term = Term({self._space.variables[v]: values for v, values in parts.items()})
        return bound(self._context, term, self._goal, budget, near=self._changed)

    def _attempt(self, v: int, values: Values) -> BoundAnswer:
        """Give the variable these values, if the whole box then meets the goal."""
        self._budget.charge(_ROUND_NODES)
        parts = self.parts | {v: values}
        answer = self._ask(parts, self._budget.share(_STEP_SHARE))
        if answer.status == "proven":
            self.parts = parts
            self._proven = answer.certificate
        return answer

    def widen_labels(self, v: int) -> None:
        """Add the known labels that work: all at once or, failing that, without each that a witness has."""
        variable = self._space.variables[v]
        known = variable.cells(Labels(variable.feature.categories))
        start = variable.cells(self.parts[v])
        cells = start
        for cell, label in enumerate(variable.labels):
            if known >> cell & 1 and self._trials.works(replaced(self._changed, v, label)):
                cells |= 1 << cell
        while cells != start and not self._budget.spent:
            witness = self._attempt(v, variable.values(cells)).witness
            if witness is None:
                return
            cells &= ~(1 << variable.cell(witness[variable.name])) | start

    def widen_numbers(self, v: int, place: int) -> None:
        """Move both ends out, and then back from each input that fails, until none does."""
        variable = self._space.variables[v]
        start = self._changed[v]
        assert isinstance(start, float)
        place = max(place, 0) if variable.integer else place
        allowed = allowed_numbers(variable, self._allowed)
        low = self._guess(v, start, allowed.low, place)
        high = self._guess(v, start, allowed.high, place)
        while low < high and not self._budget.spent:
            values = self._open_ended(v, low, high)
            failing = next(self._failing_corners(v, values), None)
            if failing is None:
                witness = self._attempt(v, values).witness
                if witness is None:
                    return
                failing = tuple(witness.values())
            bad = failing[v]
            assert isinstance(bad, float)
            if bad == start:
                return
            end = self._trials.last_working(failing, v, start, bad, place)
            low, high = (end, high) if bad < start else (low, end)

    def _guess(self, v: int, start: float, limit: float, place: int) -> float:
        """How far the variable seems able to go towards `limit`, while the others have their new values."""
        variable = self._space.variables[v]
        if limit == start:
            return start
        way = 1 if limit > start else -1
        far = limit
        if self._trials.is_linked(v):
            edge = start
            beside = rounded(start + way * 10.0**place, place)
            size = max(1.0, abs(start), *map(abs, variable.high[:-1]))
            far = way * min(way * limit, size * _AS_GOOD_AS_ENDLESS)
            far = rounded(far, 0) if variable.integer else far
        else:
            cell = variable.cell(start)
            edge = variable.high[cell] if way > 0 else variable.low[cell]
            if way * edge >= way * limit:
                return limit
            beside = variable.low[cell + 1] if way > 0 else variable.high[cell - 1]
        if way * beside < way * limit and not self._trials.works(replaced(self._changed, v, beside)):
            return edge
        if self._trials.works(replaced(self._changed, v, far)):
            return limit
        return self._trials.last_working(self._changed, v, edge, far, place)

    def _open_ended(self, v: int, low: float, high: float) -> Numbers:
        """The range, with no limit on a side where it reaches the end of the domain and the moves set none."""
        variable = self._space.variables[v]
        allowed = self._allowed.parts.get(variable.name, Numbers())
        assert isinstance(allowed, Numbers)
        if low == variable.low[0] and allowed.low == -math.inf:
            low = -math.inf
        if high == variable.high[-1] and allowed.high == math.inf:
            high = math.inf
        return Numbers(low, high)

    def _failing_corners(self, v: int, values: Numbers) -> Iterator[Row]:
        """Corners of the box in its linked numbers. One may break a rule, to which `bound` would not object."""
        if not self._trials.is_linked(v):
            return
        ends = {}
        for other, part in (self.parts | {v: values}).items():
            if isinstance(part, Numbers) and part.low < part.high and self._trials.is_linked(other):
                ends[other] = [end if math.isfinite(end) else self._changed[other] for end in (part.low, part.high)]
        if len(ends) < 2:  # the ends of one variable have been tried
            return
        for corner in islice(product(*ends.values()), _MOST_CORNERS):
            row = self._changed
            for other, end in zip(ends, corner):
                row = replaced(row, other, end)
            if row[v] != self._changed[v] and not self._trials.works(row):
                yield row
