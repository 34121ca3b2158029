"""Do the two inputs of a pair always get the same decision?

Each way to disagree is one question to the oracle: can every lead of both decisions be positive at once? Their sum, a
difference in which shared paths cancel, is implied by them and is asked with them, since it is what closes the search.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

import numpy as np

from auditor.algorithms.comparison import Comparison, example, inputs
from auditor.algorithms.context import Context
from auditor.algorithms.largest import lateness, turns
from auditor.algorithms.sample import NEVER, Encoded, Found, Sample
from auditor.evidence.certificate import Certificate, chain
from auditor.model import goal as goals
from auditor.model.feature import Label
from auditor.model.goal import Goal
from auditor.model.pair import Pair
from auditor.model.score import Ints, Point, Score
from auditor.model.term import Term
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle
from auditor.solvers.proof import Proof


@dataclass(frozen=True)
class Rule:
    """How each side decides: by the largest score (no outputs), or by whether one output is above a cut-off."""

    pair: Pair
    outputs: tuple[int, ...] | None = None
    cutoffs: tuple[float, ...] | None = None

    @property
    def choices(self) -> range:
        return range(2 if self.outputs else len(self.pair.space.model.outputs))

    def read(self, side: int) -> list[int]:
        return [self.outputs[side]] if self.outputs else list(self.choices)

    def goal(self, side: int, choice: int) -> Goal:
        grid = self.pair.space.grids[-side]
        if self.outputs and self.cutoffs:
            return goals.side_of(grid, self.outputs[side], bool(choice), self.cutoffs[side])
        return goals.winner(grid, choice)

    def leads(self, side: int, choice: int) -> list[Score]:
        own = self.pair.score(side, self.outputs[side] if self.outputs else choice)
        if self.outputs:
            return [own if choice else -own]
        return [own + -self.pair.score(side, rival) for rival in self.choices if rival != choice]

    def on_grid(self, side: int, choice: int) -> list[int]:
        """The side makes this choice when each lead is above its limit. The first of the largest scores wins."""
        if not self.cutoffs:
            return [0 if rival < choice else -1 for rival in self.choices if rival != choice]
        space = self.pair.space
        cut = math.floor(space.models[-side].link.inverse(Fraction(self.cutoffs[side]))[1] / space.grid.unit)
        return [cut if choice else -cut - 1]

    def surely(self, side: int, choice: int) -> list[int]:
        """The same, for the library too."""
        return [-limit.safe - 1 for limit in self.goal(side, choice).limits if limit]

    def margins(self, side: int, scores: Ints) -> tuple[Ints, Ints]:
        """For outputs × anything: the choice, and by how much it clears `surely`."""
        margins = []
        for choice in self.choices:
            leads = [scores[0] * (2 * choice - 1)] if self.outputs else np.delete(scores[choice] - scores, choice, 0)
            limits = (max(NEVER // 2, min(limit, -NEVER // 2)) for limit in self.surely(side, choice))
            margins.append(np.min([lead - limit for lead, limit in zip(leads, limits)], axis=0))
        return np.argmax(margins, axis=0), np.max(margins, axis=0)

    def label(self, side: int, choice: int) -> Label:
        model = self.pair.space.model
        if not self.cutoffs or (model.classes and len(model.outputs) == 1):
            return model.classes[choice]
        return f"{'above' if choice else 'below'} {self.cutoffs[side]:.9g}"


class _Way:
    """One way to disagree. The order of its scores is the checker's."""

    def __init__(self, rule: Rule, choices: tuple[int, ...], total: Score) -> None:
        self._rule, self._choices, self._total = rule, choices, total
        self._sides = (1, 0) if rule.outputs and choices[1] else (0, 1)
        self.open, self.safe = True, False
        self.proof: Proof | None = None

    def oracle(self, solver: str) -> Oracle:
        """Not kept, since many classes have many ways."""
        leads = [lead for side in self._sides for lead in self._rule.leads(side, self._choices[side])]
        return make_oracle(solver, [*leads, self._total])

    def limits(self, surely: bool) -> dict[int, int]:
        rule = self._rule
        limits = [x for s in self._sides for x in (rule.surely if surely else rule.on_grid)(s, self._choices[s])]
        return dict(enumerate([*limits, sum(limits) + 1 if rule.outputs else 0]))


def same_decision(context: Context, rule: Rule, term: Term, budget: Budget, rows: Encoded | None = None) -> Comparison:
    pair, space, count = rule.pair, context.space, None
    allowance = space.grid.real(sum(max(space.grids[-s].deltas[o] for o in rule.read(s)) for s in (0, 1)))
    claim = {"term": term.to_json(), "vary": [space.names[v] for v in pair.vary]}

    def clearance(own: Ints, other: Ints) -> Ints:
        (a, first), (b, second) = rule.margins(0, own), rule.margins(1, other)
        return np.where(a != b, np.minimum(first, second), NEVER)

    def refuted(at: Found | Point) -> Comparison:
        point, near = (at.point, at.row) if isinstance(at, Found) else (at, None)
        scores = [[pair.plain(s, o)(cells) for o in rule.read(s)] for s, cells in enumerate(pair.inputs(point))]
        choices = [int(rule.margins(s, np.array(scores[s]))[0]) for s in (0, 1)]
        shown = example(pair, term, rule.outputs or choices, at, tuple(map(rule.label, (0, 1), choices)))
        certificate = Certificate(
            space,
            {"kind": "changed_decision", **claim, "goals": [rule.goal(s, c).to_json() for s, c in enumerate(choices)]},
            (),
            {"witnesses": chain(space, inputs(pair, term, point, near))},
        )
        return Comparison("refuted", lambda: certificate, allowance, None, shown, shown if near else None, count)

    if rows is not None:
        count, found = Sample(space, term, rows).pairs(pair, [rule.read(0), rule.read(1)], clearance, 0)
        if found:
            return refuted(found)
    box, late = pair.double(space.box(term)), lateness(budget)
    made = [pair.differences(outputs, [box], late) for outputs in zip(rule.read(0), rule.read(1))]
    changes = [each.on[0].score for each in made]
    if rule.outputs:
        ways = [_Way(rule, (1, 0), -changes[0]), _Way(rule, (0, 1), changes[0])]
    else:
        ways = [_Way(rule, (a, b), changes[b] + -changes[a]) for a, b in permutations(rule.choices, 2)]
    for way, share in turns(ways, lambda way: way.open, budget):
        oracle = way.oracle(context.solver)
        answer = oracle.decide(box, way.limits(surely=False), share, prove=True)
        way.safe, way.proof, sure = answer.safe, answer.proof, way.limits(surely=True)
        if answer.witness and not all(map(int.__gt__, oracle.values(answer.witness), sure.values())):
            answer = oracle.decide(box, sure, share)
        if answer.witness:
            return refuted(answer.witness)
        way.open = not answer.decided
    if space.blurred or not all(way.safe for way in ways):
        reason = "blurred" if space.blurred else "rounding"
        if any(way.open for way in ways):
            reason = budget.reason
        return Comparison("undecided", lambda: None, allowance, reason, rows=count)

    def certify() -> Certificate:
        writer = Context(space, "search")
        proofs = [way.proof or writer.proof(way.oracle("search"), box, way.limits(surely=False)) for way in ways]
        whole = {"kind": "same_decision", **claim, "outputs": rule.outputs, "cutoffs": rule.cutoffs}
        return Certificate(space, whole, proofs, {"pairs": [p for each in made for p in each.pairs]})

    return Comparison("proven", certify, allowance, rows=count)
