"""Do the two inputs of a pair always get the same decision? Under a JumpRule, do they never get opposite ones?

Each way to disagree is one question to the oracle: can every lead of both decisions pass its limit at once? The lead of
each choice over the other adds up to a difference, in which shared paths cancel. A limit on that sum follows from the
others, so asking it too loses no witness, and it is what closes the search.

`_ways`, `_Way.limits` and `_Way.ask` carry the truth. How the ways share the budget is a heuristic.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from auditor.algorithms.comparison import Comparison, PairWitness, example, grid_of, inputs, point_of, scope_of
from auditor.algorithms.context import Context
from auditor.algorithms.decision_rule import ABOVE, BELOW, JumpRule, Rule
from auditor.algorithms.kept import Kept
from auditor.algorithms.sample import NEVER, Encoded, Sample, Tried, WorstRow
from auditor.algorithms.sample_pairs import worst_pair
from auditor.algorithms.turns import lateness, turns
from auditor.evidence.certificate import Certificate, chain
from auditor.model.pair import Difference, Differences
from auditor.model.product import FIRST, SECOND
from auditor.model.scope import Scope
from auditor.model.score import Box, Ints, Point, Score
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import passes
from auditor.solvers.proof import Proof

_SIDES = (FIRST, SECOND)
_NARROW = 10_000  # a link may leave undecided one part in so many of the scores, and still be said to round


class _Way:
    """One way to disagree: a choice for each side. `total` is the sum of the leads of each choice over the other."""

    def __init__(self, rule: Rule, choices: tuple[int, int], total: Callable[[], Score], scope: Scope | None) -> None:
        self._scope = scope
        self._rule = rule
        self._choices = choices
        self._total = total
        # The order of the scores is the checker's: with a cut-off, the side that is above it comes first.
        self._sides = (SECOND, FIRST) if rule.outputs and choices[SECOND] == ABOVE else (FIRST, SECOND)
        self.open = True  # more budget may tell more
        self.safe = False  # it is proven that no pair disagrees in this way
        self.proof: Proof | None = None

    def _scores(self) -> list[Score]:
        """The leads, and then their total."""
        leads = [lead for side in self._sides for lead in self._rule.leads(side, self._choices[side])]
        return [*leads, self._total()]

    def limits(self, surely: bool) -> dict[int, int]:
        """What the oracle's scores must pass for this disagreement: on the grid or, if `surely`, in the library."""
        limits_of = self._rule.surely if surely else self._rule.on_grid
        limits = [limit for side in self._sides for limit in limits_of(side, self._choices[side])]
        # With a cut-off, the two leads each pass their limit by at least 1. Among classes, neither of the two leads
        # is negative, and at most one can be a tie.
        on_total = sum(limits) + 1 if self._rule.outputs else 0
        return dict(enumerate([*limits, on_total]))

    def ask(self, context: Context, kept: Kept, box: Box, budget: Budget) -> Point | None:
        """A pair that surely disagrees in this way, if one is found. It updates `open`, `safe` and `proof`."""
        oracle = context.refined(kept.oracle(self, self._scores, budget), self._scope)
        answer = oracle.decide(box, self.limits(surely=False), budget, prove=True)
        self.safe = answer.safe
        self.proof = answer.proof
        if answer.witness:
            sure = self.limits(surely=True)
            if not passes(oracle, answer.witness, sure):
                answer = oracle.decide(box, sure, budget)
        self.open = not answer.decided
        return answer.witness


def same_decision(context: Context, rule: Rule, term: Term, budget: Budget, rows: Encoded | None = None) -> Comparison:
    """The verdict for all pairs within `term`. Real `rows` are tried first."""
    tried = None if rows is None else try_rows(rule, term, rows, budget)
    found = _refuted(rule, term, tried.worst) if tried and tried.worst else _decide(context, rule, term, budget)
    return replace(found, tried=tried)


def try_rows(rule: Rule, term: Term, rows: Encoded, budget: Budget) -> Tried:
    """Which real rows can surely get another decision. The worst is the one for which both are clearest."""

    def clearance(first: Ints, second: Ints) -> Ints:
        first_choice, first_margin = rule.choose(FIRST, first)
        second_choice, second_margin = rule.choose(SECOND, second)
        return np.where(first_choice != second_choice, np.minimum(first_margin, second_margin), NEVER)

    sample = Sample(rule.pair.space, term, rows)
    return worst_pair(
        sample, rule.pair, [rule.outputs_read(side) for side in _SIDES], clearance, above=0, budget=budget
    )


def _decide(context: Context, rule: Rule, term: Term, budget: Budget) -> Comparison:
    """The verdict from the oracle."""
    pair = rule.pair
    box = pair.double(pair.space.box(term))
    scope = scope_of(context, pair, term)
    late = lateness(budget)
    paired_outputs = zip(rule.outputs_read(FIRST), rule.outputs_read(SECOND))
    differences = [pair.differences(outputs, [box], late) for outputs in paired_outputs]
    ways = _ways(rule, [each.on[0] for each in differences], scope)
    kept = Kept(context)
    for way, share in turns(ways, lambda way: way.open, budget):
        witness = way.ask(context, kept, box, share)
        if witness:
            return _refuted(rule, term, witness)

    allows_for_the_grid = isinstance(rule, JumpRule) or not (pair.space.blurred or _doubt_is_wide(rule))
    if all(way.safe for way in ways) and allows_for_the_grid:
        return Comparison("proven", lambda: _certificate(rule, term, ways, differences), _allowance(rule))
    if any(way.open for way in ways):
        reason = budget.reason
    elif pair.space.blurred:
        reason = "blurred"
    else:
        reason = "rounding"
    return Comparison("undecided", lambda: None, _allowance(rule), reason)


def _doubt_is_wide(rule: Rule) -> bool:
    """Whether more than rounding lies between the two decisions: a stepped feature's error, or a level of a chain."""
    for side in _SIDES:
        grid = grid_of(rule.pair, side)
        if grid.model.stepped:
            return True
        if grid.model.link.stages and rule.outputs:
            output = rule.outputs[side]
            limits = [limit for choice in (ABOVE, BELOW) for limit in rule.goal(side, choice).limits if limit]
            of_link = max(limit.sure - limit.safe for limit in limits) - 2 * grid.deltas[output]
            if of_link * _NARROW > grid.magnitude(output):
                return True
    return False


def _ways(rule: Rule, rises: Sequence[Difference], scope: Scope | None) -> list[_Way]:
    """Every way to disagree. `rises` has the second side's score minus the first's, for each output that is read."""
    if rule.outputs:
        (rise,) = rises
        falling = _Way(rule, (ABOVE, BELOW), lambda: -rise.score, scope)
        rising = _Way(rule, (BELOW, ABOVE), lambda: rise.score, scope)
        is_symmetric = isinstance(rule, JumpRule) and len(rule.pair.space.models) == 1
        return [rising] if is_symmetric else [falling, rising]

    def total(first: int, second: int) -> Score:
        return rises[second].score + -rises[first].score

    ways = [(first, second) for first, second in permutations(rule.choices, 2)]
    return [_Way(rule, choices, partial(total, *choices), scope) for choices in ways]


def _allowance(rule: Rule) -> float:
    """The largest δ of each side, together, in score units."""
    steps = 0
    for side in _SIDES:
        deltas = grid_of(rule.pair, side).deltas
        steps += max(deltas[output] for output in rule.outputs_read(side))
    return rule.pair.space.grid.real(steps)


def _refuted(rule: Rule, term: Term, witness: PairWitness) -> Comparison:
    pair = rule.pair
    choices = []
    for side, point in enumerate(pair.inputs(point_of(witness))):
        scores = [pair.plain(side, output)(point) for output in rule.outputs_read(side)]
        choice, _ = rule.choose(side, np.array(scores))
        choices.append(int(choice))
    labels = tuple(rule.label(side, choices[side]) for side in _SIDES)
    shown = example(pair, term, rule.outputs or choices, witness, labels)
    if isinstance(rule, JumpRule):
        claim = _claim(rule, term)
    else:
        claim = {
            "kind": "changed_decision",
            "term": term.to_json(),
            "vary": [pair.space.names[v] for v in pair.varied],
            "goals": [rule.goal(side, choices[side]).to_json() for side in _SIDES],
        }
    certificate = Certificate(pair.space, claim, (), {"witnesses": chain(pair.space, inputs(pair, term, witness))})
    real = shown if isinstance(witness, WorstRow) else None
    return Comparison("refuted", lambda: certificate, _allowance(rule), witness=shown, example=real)


def _certificate(rule: Rule, term: Term, ways: list[_Way], differences: list[Differences]) -> Certificate:
    """That the decision never changes: a proof for each way, and the trees that were multiplied out."""
    space = rule.pair.space
    proofs = [way.proof for way in ways if way.proof]
    assert len(proofs) == len(ways)
    pairs = [trees for each in differences for trees in each.pairs]
    return Certificate(space, _claim(rule, term), proofs, {"pairs": pairs})


def _claim(rule: Rule, term: Term) -> dict[str, object]:
    return {
        "kind": "jump" if isinstance(rule, JumpRule) else "same_decision",
        "term": term.to_json(),
        "vary": [rule.pair.space.names[v] for v in rule.pair.varied],
        "outputs": rule.outputs,
        "cutoffs": rule.cutoffs,
    }
