"""Does any input of a region take each score past its limit? Z3 answers, with the values of inputs as reals.

A no is Z3's word, on facts that every input satisfies. A yes counts only once its values, as floats, have been through
the product's own formulas, rules and trees. A model that fails there gives rise to further facts, and Z3 is asked
again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from auditor.model.feature import Value
from auditor.model.score import Point, Score
from auditor.solvers.budget import Budget
from auditor.solvers.formula import floats
from auditor.solvers.formula.demands import Demand
from auditor.solvers.formula.refinement import refine
from auditor.solvers.formula.region import Region
from auditor.solvers.formula.solver import Solver
from auditor.solvers.formula.value_encoding import ValueEncoding

# The last two: the budget ran out; or linear facts did not settle it, because each of their models was no input.
Finding = Literal["none", "found", "undecided", "beyond"]
MOST_ROUNDS = 300


def find_input(
    region: Region, scores: Sequence[Score], limits: Sequence[int], budget: Budget, demand: Demand | None = None
) -> Finding:
    """Whether some input of the region meets the demand, and has every score above its limit."""
    if not all(region.box):
        return "none"
    if budget.spent:
        return "undecided"
    solver = Solver(scores, region.box, region.layout)
    encoded = ValueEncoding(region, solver.encoding)
    start = demand.start if demand else {}
    if demand:
        demand.state(encoded, solver)

    for _ in range(MOST_ROUNDS):
        solver.state(encoded.arithmetic.take())
        answer = solver.decide(region.box, dict(enumerate(limits)), budget)
        if answer.witness is None:
            return "none" if answer.decided else "undecided"
        values = _values_at(region, answer.witness, start | _chosen(encoded, solver))
        point = region.point_of(values)
        passes = point is not None and all(score(point) > limit for score, limit in zip(scores, limits))
        if passes and (not demand or demand.is_met(region, values)):
            return "found"
        refine(encoded.arithmetic, encoded.in_use(answer.witness), solver.value)
        if not encoded.arithmetic.lines:
            break
    return "beyond"


def _chosen(encoded: ValueEncoding, solver: Solver) -> dict[int, Value]:
    """The float nearest to each variable's real in the latest model."""
    unknown = {v: real for v, real in encoded.reals.items() if real.constant is None}
    return {v: floats.nearest_finite(solver.value(real.term)) for v, real in unknown.items()}


def _values_at(region: Region, point: Point, wanted: Mapping[int, Value]) -> list[Value]:
    """The values of the variables and twins: computed, or else those at the point that are nearest to the wanted."""
    values = [region.value_in(v, cell, wanted.get(v)) for v, cell in enumerate(point)]
    if links := region.space.links:
        for side in region.sides:
            for v, value in zip(side, links.completed([values[v] for v in side])):
                values[v] = value
    return values
