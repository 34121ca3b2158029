"""That raising a feature never moves the score the wrong way, where computed features follow it.

Say that each follower is known to rise with it, or known to fall. Then one input leads to the other by steps that each
move one variable by one cell, in its own direction. If no such step goes the wrong way, even with the variables taken
as free, neither does their sum. That is how a model with monotone constraints is proven. If some step does go the wrong
way, nothing follows, since the others may make up for it.

All of this file carries the truth.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from auditor.algorithms.context import Context
from auditor.algorithms.largest import Largest
from auditor.algorithms.turns import lateness
from auditor.model.pair import Pair
from auditor.model.regions import confine, trends_of
from auditor.model.scope import Scope
from auditor.model.score import Box, with_cells
from auditor.model.spans import RISES, SAME
from auditor.model.term import Term
from auditor.model.variable import cells_in, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.proof import Proof


class Chain(NamedTuple):
    steps: list[Largest]  # for each variable that moves, with a ceiling of 0
    pairs: list[tuple[int, int]]  # the trees that were multiplied out

    def proofs(self) -> list[Proof]:
        return [proof for step in self.steps for proof in step.proofs()]


def prove_by_chain(
    context: Context, pair: Pair, scope: Scope, term: Term, outputs: Sequence[int], signs: Sequence[int], budget: Budget
) -> Chain | None:
    """None if a follower has no known direction, or some step is not proven."""
    space = context.space
    box = space.box(term)
    trends = _trends(pair, scope, box)
    if trends is None:
        return None
    steps: list[Largest] = []
    for v, trend in trends.items():
        alone = Pair(space, [v], follow=False)
        step = Largest(context, scope=None)
        step.work_on(alone.differences(outputs, _neighbours(alone, box, trend), lateness(budget)), signs)
        step.settle(0, 0, budget)
        if step.ceiling != 0 or (steps and step.pairs != steps[0].pairs):  # a certificate has one list of pairs
            return None
        steps.append(step)
    return Chain(steps, steps[0].pairs)


def _trends(pair: Pair, scope: Scope, box: Box) -> dict[int, int] | None:
    """The direction of the varied variable, and of each follower that moves."""
    (v,) = pair.varied
    numbers = box[v] & run_of(0, pair.space.variables[v].present - 1)
    at = confine(scope.links, scope.region(pair.double(with_cells(box, v, numbers))))
    if at is None:
        return None
    found = trends_of(scope.links, at.region, at.spans)
    known = {each: trend for each in pair.vary if (trend := found[each]) is not None}
    if len(known) < len(pair.vary):
        return None
    return {each: trend for each, trend in known.items() if trend != SAME}


def _neighbours(alone: Pair, box: Box, trend: int) -> list[Box]:
    """For each two neighbouring numeric cells of the one varied variable, the step between them in this direction."""
    ((v, twin),) = alone.twins.items()
    cells = [1 << cell for cell in cells_in(box[v]) if cell < alone.space.variables[v].present]
    steps = [(lower, higher) if trend == RISES else (higher, lower) for lower, higher in pairwise(cells)]
    return [with_cells(with_cells(alone.double(box), v, start), twin, end) for start, end in steps]
