"""What would change it: the cheapest change to a row that leaves a goal, or reaches one.

The library's rounding makes that two searches. The first is for whatever may do it in the library, so its lower bound
holds there. The change that is shown must surely do it. The first search's best nearly always does, and if not, a
second search finds one that does.

`_ways` carries the truth here, and cheapest.py has the search.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from auditor.algorithms.bitsets import set_of
from auditor.algorithms.cheapest import CheapestSearch
from auditor.algorithms.context import Context
from auditor.algorithms.cores import holding, shrinker
from auditor.algorithms.costs import ChangeCosts, Weights, nearest_number
from auditor.algorithms.outcome import limits_by_direction, outcome, require
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle

_FIRST_SEARCH_SHARE = 0.9  # of the budget; a second search has the rest
_LARGEST_COST = Fraction(1e308)  # a larger one is shown as this, so that it fits a float


class CheapestChange:
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    def __init__(
        self,
        claim: dict[str, Any],
        row: Row,
        goal: Goal,
        possible: CheapestSearch,
        certain: CheapestSearch,
        budget_reason: str,
    ) -> None:
        """`possible` gives the lower bound and `certain` the change. They may be one search."""
        self._claim = claim
        self._row = row
        self._possible = possible
        self._space = possible.context.space
        self._costs = possible.costs

        self.impossible = possible.least == math.inf
        self.least = math.inf if self.impossible else self._real(possible.least)
        self.smallest = certain.best is not None and certain.best_cost == possible.least
        self.reason: str | None = None
        if not self.smallest and not self.impossible:
            self.reason = "rounding" if possible.finished and certain.finished else budget_reason

        self.cost: float | None = None
        self.prediction: float | None = None
        self._input: Row | None = None
        if certain.best is not None:
            self.cost = self._real(certain.best_cost)
            self.prediction = outcome(possible.context, goal, certain.best).prediction
            self._input = self._input_at(certain.best)

    def _real(self, cost: float) -> float:
        """A search's cost in the user's units."""
        return float(min(int(cost) * self._costs.unit, _LARGEST_COST))

    def _input_at(self, point: Point) -> Row:
        """A real input in the point's cells. Where distance is the cost, it has the nearest number of each."""
        values = list(self._space.witness(point, near=self._row))
        if self._costs.by_distance:
            for v, variable in enumerate(self._space.variables):
                number = nearest_number(variable, self._costs.point[v], point[v])
                if number is not None:
                    values[v] = number
        return tuple(values)

    @property
    def witness(self) -> dict[str, Value] | None:
        return None if self._input is None else self._space.named(self._input)

    @property
    def changes(self) -> dict[str, Value] | None:
        """The features that change, with their new values."""
        if self._input is None:
            return None
        (changes,) = chain(self._space, [self._input], self._row)
        return changes

    @cached_property
    def certificate(self) -> Certificate:
        least = None if self.impossible else str(int(self._possible.least) * self._costs.unit)
        proofs = self._possible.proofs()
        witnesses = [] if self.changes is None else [self.changes]
        return Certificate(self._space, {**self._claim, "least": least}, proofs, {"witnesses": witnesses})


def contrast_oracle(context: Context, goal: Goal, reach: bool) -> Oracle:
    """The oracle for the goal's directions or, to `reach` it, for their negations.

    Call this before any clock starts, since it may compile.
    """
    directions = context.directions(goal)
    oracle = directions
    if reach:
        oracle = context.oracle(("reach", goal.output, goal.rivals), lambda: [-score for score in directions.scores])
    shrinker(context, oracle)
    return oracle


class _Ways(NamedTuple):
    """Each way is some limits on the scores of `contrast_oracle`, which a change must pass all at once."""

    possible: list[Limits]  # it may then do it in the library
    certain: list[Limits]  # it then surely does


def _ways(goal: Goal, reach: bool) -> _Ways:
    """To leave a goal, a change breaks any one limit. To reach it, a change meets them all."""
    limits = limits_by_direction(goal).items()
    if reach:  # score ≤ limit is −score > −limit − 1
        return _Ways(
            possible=[{direction: -limit.sure - 1 for direction, limit in limits}],
            certain=[{direction: -limit.safe - 1 for direction, limit in limits}],
        )
    return _Ways(
        possible=[{direction: limit.safe} for direction, limit in limits],
        certain=[{direction: limit.sure} for direction, limit in limits],
    )


def contrast(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    *,
    reach: bool = False,
    nearest: bool = False,
    fixed: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
) -> CheapestChange:
    """The cheapest change that the budget finds, which leaves the `fixed` features alone, and a bound on all others.

    A feature that changes costs its weight; with `nearest`, a number costs its weight times the distance moved.
    """
    space = context.space
    given = Weights(space, weights)
    costs = ChangeCosts(space, row, given, by_distance=nearest)
    oracle = contrast_oracle(context, goal, reach)
    held = sorted(map(space.index, fixed))
    box = holding(space.layout, costs.point, set_of(held))
    if not reach:
        require(context, goal, costs.point)

    ways = _ways(goal, reach)
    possible = CheapestSearch(context, oracle, ways.possible, costs, box)
    possible.run(budget.share(_FIRST_SEARCH_SHARE))
    certain = possible
    if possible.best and not any(possible.passes(possible.best, limits) for limits in ways.certain):
        certain = CheapestSearch(context, oracle, ways.certain, costs, box)
        certain.run(budget)

    claim = {
        "kind": "contrast",
        "row": space.named(row),
        "goal": goal.to_json(),
        "aim": "reach" if reach else "leave",
        "fixed": [space.names[v] for v in held],
        "metric": "distance" if nearest else "features",
        "weights": given.named,
    }
    return CheapestChange(claim, row, goal, possible, certain, budget.reason)
