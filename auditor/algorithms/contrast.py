"""What would change it: the cheapest change to a row that leaves a goal, or reaches one.

The library's rounding makes that two searches. The first is for whatever may do it in the library, so its lower bound
holds there. The change that is shown must surely do it. The first search's best nearly always does, and if not, a
second search finds one that does. Among changes of one cost, one that takes only known values is shown.

`ways_to` carries the truth here. cheapest.py has the search, and cheapest_real.py that under formulas and rules.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from auditor.algorithms.cheapest import CheapestSearch
from auditor.algorithms.cheapest_real import cheapest_real
from auditor.algorithms.context import DOWN, UP, Context
from auditor.algorithms.cores import shrinker
from auditor.algorithms.costs import ChangeCosts, Weights, nearest_numbers
from auditor.algorithms.nearby import near_the_row
from auditor.algorithms.outcome import limits_by_direction, outcome, require
from auditor.algorithms.real_costs import is_smallest, tolerance
from auditor.algorithms.trials import Trials
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.score import Point
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Labels, Numbers, Values, Variable
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle
from auditor.solvers.proof import Proof

_FIRST_SEARCH_SHARE = 0.9  # of the budget; a second search has the rest, if one is needed
_TIE_SHARE = 0.5  # of the budget left, for an equally cheap change that takes only known values
_TIE_NODES = 20_000  # and at most these, with as many again as the change itself took
_LARGEST_COST = Fraction(1e308)  # a larger one is shown as this, so that it fits a float


class Searched(Protocol):
    """What either search found. Costs are in the user's units."""

    @property
    def least(self) -> Fraction | None:
        """No change costs less. None if there is no change at all."""

    @property
    def cost(self) -> Fraction | None:
        """Of `input`."""

    @property
    def input(self) -> Row | None:
        """The cheapest that was found."""

    @property
    def finished(self) -> bool: ...

    def run(self, budget: Budget) -> None:
        """Go on from where it stopped."""

    def proofs(self) -> list[Proof]:
        """Of `least`, for each way."""


class Shown(NamedTuple):
    """A changed row that surely does it."""

    input: Row
    cost: Fraction
    prediction: float


class CheapestChange:
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    def __init__(
        self, space: Space, claim: dict[str, Any], row: Row, possible: Searched, shown: Shown | None, reason: str
    ) -> None:
        """`possible` gives the lower bound. `reason` is why, if the change is not proven to be a cheapest one."""
        self._space = space
        self._claim = claim
        self._row = row
        self._possible = possible
        self.shown = shown
        self.exact_least = possible.least
        self.impossible = possible.least is None
        self.least = math.inf if possible.least is None else as_float(possible.least)
        self.smallest = is_smallest(
            shown.cost if shown else None, possible.least, tolerance(space, claim["metric"] == "distance")
        )
        self.reason = None if self.smallest or self.impossible else reason
        self.cost = None if shown is None else as_float(shown.cost)
        self.prediction = None if shown is None else shown.prediction

    @property
    def witness(self) -> dict[str, Value] | None:
        return None if self.shown is None else self._space.named(self.shown.input)

    @property
    def changes(self) -> dict[str, Value] | None:
        """The features that change, with their new values. Computed ones only follow, and are left out."""
        if self.shown is None:
            return None
        values = zip(self._space.variables, self._row, self.shown.input)
        return {variable.name: new for variable, old, new in values if new != old and variable.formula is None}

    @cached_property
    def certificate(self) -> Certificate:
        least = None if self.impossible else str(self.exact_least)
        witnesses = [] if self.shown is None else chain(self._space, [self.shown.input], self._row)
        claim = {**self._claim, "least": least}
        return Certificate(self._space, claim, self._possible.proofs(), {"witnesses": witnesses})


def as_float(cost: Fraction) -> float:
    return float(min(cost, _LARGEST_COST))


def contrast_oracle(context: Context, goal: Goal, reach: bool) -> Oracle:
    """The oracle for the goal's directions or, to `reach` it, for their negations.

    Call this before any clock starts, since it may compile.
    """
    directions = context.directions(goal)
    oracle = directions
    if reach and goal.rivals:
        oracle = context.oracle(("reach", goal.output, goal.rivals), lambda: [-score for score in directions.scores])
    shrinker(context, oracle)
    return oracle


def negation_of(goal: Goal, direction: int) -> int:
    """Where the oracle for reaching the goal has minus this direction. One output's directions negate each other."""
    return direction if goal.rivals else DOWN + UP - direction


class Ways(NamedTuple):
    """Each way is some limits on the scores of `contrast_oracle`, which a change must pass all at once."""

    possible: list[Limits]  # it may then do it in the library
    certain: list[Limits]  # it then surely does


def ways_to(goal: Goal, reach: bool) -> Ways:
    """To leave a goal, a change breaks any one limit. To reach it, a change meets them all."""
    limits = limits_by_direction(goal).items()
    if reach:  # score ≤ limit is −score > −limit − 1
        return Ways(
            possible=[{negation_of(goal, direction): -limit.sure - 1 for direction, limit in limits}],
            certain=[{negation_of(goal, direction): -limit.safe - 1 for direction, limit in limits}],
        )
    return Ways(
        possible=[{direction: limit.safe} for direction, limit in limits],
        certain=[{direction: limit.sure} for direction, limit in limits],
    )


def only(variable: Variable, value: Value) -> Values:
    """The part of a term that holds a variable at this value."""
    if isinstance(value, float):
        return Numbers(value, value)
    return variable.values(1 << variable.cell(value))


def narrowed(space: Space, term: Term, parts: Mapping[str, Values]) -> Term:
    """The inputs of the term that these further parts admit too."""
    both = dict(term.parts)
    for name, values in parts.items():
        both[name] = both[name] & values if name in both else values
    return Term({variable: both[variable.name] for variable in space.variables if variable.name in both}, space.names)


@dataclass(frozen=True)
class _Problem:
    """All that the searches for one change share."""

    context: Context
    row: Row
    goal: Goal
    oracle: Oracle
    weights: Weights
    by_distance: bool

    def search(self, ways: list[Limits], term: Term, budget: Budget, at_most: Fraction | None = None) -> Searched:
        """For the cheapest input of the term. It need not look for one that costs more than `at_most`."""
        if self.context.space.links is None:
            return _OnCells(self, ways, term, budget, at_most)
        return cheapest_real(self.context, self.row, budget, ways, self.oracle, self.weights, self.by_distance, term)


class _OnCells:
    """The search where no variable is linked, so that each point of a box has real inputs."""

    def __init__(
        self, problem: _Problem, ways: list[Limits], term: Term, budget: Budget, at_most: Fraction | None
    ) -> None:
        space = problem.context.space
        self._problem = problem
        self._term = term
        self._costs = ChangeCosts(space, problem.row, problem.weights, problem.by_distance, term)
        below = math.inf if at_most is None else at_most // self._costs.unit + 1
        self._search = CheapestSearch(problem.context, problem.oracle, ways, self._costs, space.box(term), below)
        self.proofs = self._search.proofs
        self.run(budget)

    def run(self, budget: Budget) -> None:
        search, unit = self._search, self._costs.unit
        search.run(budget)
        self.finished = search.finished
        self.least = None if search.least == math.inf else int(search.least) * unit
        self.cost = None if search.best is None else int(search.best_cost) * unit
        self.input = None if search.best is None else _input_at(self._problem, search.best, self._term)


def _input_at(problem: _Problem, point: Point, term: Term) -> Row:
    """A real input of the term in the point's cells. Where distance is the cost, it has the nearest number of each."""
    space = problem.context.space
    values = list(space.witness(point, term, near=problem.row))
    if problem.by_distance:
        for v, (old, new) in enumerate(zip(problem.row, values)):
            if isinstance(old, float) and isinstance(new, float) and old != new:
                values[v] = nearest_numbers(space.variables[v], old, term)[point[v]]
    return tuple(values)


def _is_unknown(variable: Variable, value: Value) -> bool:
    """Whether the value is missing, or a label that the model has not seen. Nobody can be advised to take either."""
    return value is None or (not variable.low and value not in variable.feature.categories)


def _with_known_values(problem: _Problem, found: Searched, ways: list[Limits], term: Term, budget: Budget) -> Searched:
    """If the change takes an unknown value, one that costs no more and takes none. Failing that, the same change."""
    if found.input is None or found.cost is None:
        return found
    space = problem.context.space
    known: dict[str, Values] = {}
    takes_unknown = False
    for variable, old, new in zip(space.variables, problem.row, found.input):
        if variable.formula is None and not _is_unknown(variable, old):
            known[variable.name] = Numbers() if variable.low else Labels(variable.feature.categories)
            takes_unknown = takes_unknown or _is_unknown(variable, new)
    if not takes_unknown:
        return found
    term = narrowed(space, term, known)
    if not all(space.box(term)):
        return found
    other = problem.search(ways, term, budget.share(_TIE_SHARE, _TIE_NODES + budget.used), at_most=found.cost)
    return other if other.cost is not None and other.cost <= found.cost else found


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
    term: Term | None = None,
) -> CheapestChange:
    """The cheapest change that the budget finds, which leaves the `fixed` features alone, and a bound on all others.

    A feature that changes costs its weight; with `nearest`, a number costs its weight times the distance moved. The
    changed row satisfies `term`, which must leave each variable a value, and each fixed one its own.
    """
    space = context.space
    problem = _Problem(context, row, goal, contrast_oracle(context, goal, reach), Weights(space, weights), nearest)
    point = space.point(row)
    if not reach:
        require(context, goal, point)
    term = term or Term({})
    held = {space.names[v]: only(space.variables[v], row[v]) for v in sorted(map(space.input_index, fixed))}
    allowed = narrowed(space, term, held)

    ways = ways_to(goal, reach)
    trials = Trials(space, problem.oracle, ways.certain, allowed)

    def needs_second_search() -> bool:
        return possible.input is not None and not trials.passes(space.point(possible.input))

    possible = certain = problem.search(ways.possible, allowed, budget.share(_FIRST_SEARCH_SHARE))
    if not needs_second_search():
        possible.run(budget)
    if needs_second_search():
        certain = problem.search(ways.certain, allowed, budget)
    reason = "rounding" if possible.finished and certain.finished else budget.reason

    shown = None
    best = _with_known_values(problem, certain, ways.certain, allowed, budget)
    if best.input is not None and best.cost is not None:
        changed = best.input if nearest else near_the_row(trials, row, best.input)
        shown = Shown(changed, best.cost, outcome(context, goal, space.point(changed)).prediction)

    claim = {
        "kind": "contrast",
        "row": space.named(row),
        "goal": goal.to_json(),
        "aim": "reach" if reach else "leave",
        "fixed": list(held),
        "metric": "distance" if nearest else "features",
        "weights": problem.weights.named,
    }
    if term.parts:
        claim["term"] = term.to_json()
    return CheapestChange(space, claim, row, possible, shown, reason)
