"""Is an output ever above the next one, in a list of outputs that should rise, such as quantiles?

For two neighbours, the lower minus the upper is a difference as in difference.py, on one input. The trees that all
outputs share are left out of it, and equal trees cancel. Its largest value is their crossing. Around the input with the
largest of all, G grows a region throughout which that difference stays above the limit.

The limit and the verdicts are those of difference.py. The shares of the budget are heuristics.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from auditor.algorithms import generate
from auditor.algorithms.comparison import scope_of
from auditor.algorithms.context import Context
from auditor.algorithms.difference import limit_of_change, verdict_on_limit
from auditor.algorithms.kept import Kept, new_oracle
from auditor.algorithms.largest import Largest
from auditor.algorithms.sample import NEVER, Encoded, Sample, Tried, WorstRow
from auditor.algorithms.turns import lateness, turns
from auditor.evidence import certificate
from auditor.evidence.certificate import Certificate
from auditor.model.goal import Limit
from auditor.model.pair import Difference, Pair
from auditor.model.scope import Scope
from auditor.model.score import Ints, Score, box_of
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Growth
from auditor.solvers.proof import Proof

_VERDICT_SHARE = 0.6  # of the budget
_SIZE_SHARE = 0.7  # of what the verdicts leave; the region has the rest
_SCORE = 0  # the index of the one score that the region's oracle has


@dataclass(frozen=True)
class Order:
    """Wherever the term holds, none of the outputs should be above the next by more than the tolerance."""

    space: Space
    term: Term
    outputs: Sequence[int]
    tolerance: float

    @cached_property
    def allowance(self) -> int:
        """The most that δ of two neighbours comes to, in steps of the grid."""
        deltas = self.space.grid.deltas
        return max(deltas[lower] + deltas[upper] for lower, upper in pairwise(self.outputs))

    @cached_property
    def limit(self) -> Limit:
        one_rounding = max(map(self.space.grid.one_rounding, self.outputs))
        return limit_of_change(self.space, self.tolerance, self.allowance, one_rounding, bool(self.space.model.stepped))


class _TwoOutputs(Pair):
    """Both sides are one model on one input, so the shared trees add the same to both."""

    def plain(self, side: int, output: int) -> Score:
        return self.space.unshared_score(output)


class RowsTried(NamedTuple):
    overall: Tried  # a row is affected if any two neighbours surely cross on it
    worst: list[WorstRow | None]  # for each two neighbours


def try_rows(order: Order, rows: Encoded, budget: Budget) -> RowsTried:
    from auditor.model.lines import Lines, compile_lines

    with budget.off_the_clock():
        compile_lines()
    sample = Sample(order.space, order.term, rows)

    def values(output: int) -> Ints:
        return Lines(order.space.unshared_score(output))(sample.points)[:, 0]

    largest = np.full(len(sample.points), NEVER)
    worst = []
    for lower, upper in pairwise(map(values, order.outputs)):
        np.maximum(largest, lower - upper, out=largest)
        worst.append(sample.tried(lower - upper, order.limit.sure).worst)
    return RowsTried(sample.tried(largest, order.limit.sure), worst)


class Neighbours:
    """Two outputs. The most by which the lower is above the upper, or 0 if that is more, is in `largest`."""

    def __init__(self, order: Order, place: int, largest: Largest, real_row: WorstRow | None) -> None:
        self.place = place
        self.lower, self.upper = order.outputs[place : place + 2]
        self.largest = largest
        self.difference: Difference | None = None  # stays so if the time ran out first
        self._order = order
        self._real_row = real_row
        if real_row:
            largest.note(real_row.excess, real_row.point)

    @property
    def verdict(self) -> tuple[str, str | None]:
        """The status and, if it is undecided although no budget would help, why."""
        return verdict_on_limit(self.largest, self._order.limit, self._order.space.blurred)

    @property
    def is_open(self) -> bool:
        return self.difference is not None and self.verdict == ("undecided", None)

    @property
    def is_inexact(self) -> bool:
        return self.difference is not None and self.largest.ceiling != self.largest.value

    @property
    def witness(self) -> Row | None:
        """An input that attains the largest crossing found."""
        if self.largest.point is None:
            return None
        if self._real_row and self._real_row.excess == self.largest.value:
            return self._real_row.row
        return self._order.space.witness(self.largest.point, self._order.term)


class Region(NamedTuple):
    """Throughout the term, the worst two neighbours surely cross."""

    term: Term
    proof: Proof


@dataclass(frozen=True)
class Crossings:
    order: Order
    neighbours: list[Neighbours]
    worst: Neighbours  # the first with the largest crossing found
    region: Region | None  # if those cross, and the budget lasted

    @property
    def ceiling(self) -> int | None:
        """On every crossing, if each has one."""
        ceilings = [each.largest.ceiling for each in self.neighbours if each.largest.ceiling is not None]
        return max(ceilings) if len(ceilings) == len(self.neighbours) else None

    @property
    def certificate(self) -> Certificate:
        space = self.order.space
        found = [each.largest for each in self.neighbours]
        claim = {
            "kind": "crossing",
            "term": self.order.term.to_json(),
            "outputs": list(self.order.outputs),
            "tolerance": self.order.tolerance,
            "ceilings": [None if each.ceiling is None else str(each.ceiling) for each in found],
            "attained": [None if each.point is None else str(each.value) for each in found],
            "region": self.region.term.to_json() if self.region else None,
        }
        witnesses = filter(None, (each.witness for each in self.neighbours))
        evidence = {
            "pairs": [trees for each in found for trees in each.pairs],
            "witnesses": certificate.chain(space, witnesses),
        }
        proofs = [proof for each in found for proof in each.proofs()]
        return Certificate(space, claim, [*proofs, self.region.proof] if self.region else proofs, evidence)


def crossings(
    context: Context, order: Order, budget: Budget, real_rows: Sequence[WorstRow | None] | None, exact: bool
) -> Crossings:
    """The verdict on each two neighbours and, if `exact`, their largest crossing. `real_rows` give first witnesses."""
    pair = _TwoOutputs(order.space)
    scope = scope_of(context, pair, order.term)
    kept = Kept(context)
    neighbours = [
        Neighbours(order, place, Largest(context, scope, kept=kept), real_rows[place] if real_rows else None)
        for place in range(len(order.outputs) - 1)
    ]
    box, is_late = order.space.box(order.term), lateness(budget)
    for each in neighbours:
        differences = pair.differences((each.upper, each.lower), [box], is_late)
        each.largest.work_on(differences, signs=[1])
        (each.difference,) = differences.on
        if budget.is_late:
            break

    for each, share in turns(neighbours, lambda each: each.is_open, budget.share(_VERDICT_SHARE)):
        each.largest.settle(max(order.limit.safe, 0), order.limit.sure, share)
    unfinished = [each for each in neighbours if (each.is_inexact if exact else each.is_open)]
    is_refuted = any(each.largest.value > order.limit.sure for each in neighbours)
    rest = budget.share(_SIZE_SHARE if is_refuted else 1)
    for each, share in turns(unfinished, lambda each: each.is_inexact, rest):
        each.largest.maximise(share)

    worst = max(neighbours, key=lambda each: each.largest.value)
    has_region = worst.largest.value > order.limit.sure and not budget.spent
    return Crossings(order, neighbours, worst, _region(context, order, worst, scope, budget) if has_region else None)


def _region(context: Context, order: Order, worst: Neighbours, scope: Scope | None, budget: Budget) -> Region | None:
    """A term around the witness, within the order's, from which no literal can go if the budget lasts."""
    space, point = order.space, worst.largest.point
    if worst.difference is None or point is None:
        return None
    oracle = context.refined(new_oracle(context, [-worst.difference.score], budget), scope)
    limits = {_SCORE: -order.limit.sure - 1}
    task = Growth(point, box_of(point), limits, frame=worst.difference.box, rank=[0] * len(point), widen=True)
    grown = generate.grow(oracle, task, budget)
    peak = grown.peaks.get(_SCORE)
    known = peak.proof if peak and peak.ceiling <= limits[_SCORE] else None
    return Region(space.both(space.term(grown.box), order.term), context.proof(oracle, grown.box, limits, known))
