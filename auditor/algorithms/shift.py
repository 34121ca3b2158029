"""By how much can the prediction differ between the two inputs of a pair, in its own units or in percent?

Under a link that depends on where the scores lie, and not only on their difference. So it is a curve of the scores
(model/curves.py), which highest.py bounds. Its leading sums are differences, in which shared paths cancel.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from auditor.algorithms.comparison import Comparison, PairWitness, example, grid_of, inputs, scope_of
from auditor.algorithms.context import Context
from auditor.algorithms.highest import Highest
from auditor.algorithms.kept import new_oracle
from auditor.algorithms.sample import Encoded, Sample, Tried, in_order
from auditor.algorithms.sample_pairs import worst_pair
from auditor.algorithms.staircase import Staircase
from auditor.algorithms.turns import lateness
from auditor.evidence.certificate import Certificate, chain
from auditor.model.curves import Curve, Sum, percent_curve, rise_curve
from auditor.model.pair import Differences, Pair
from auditor.model.product import FIRST, SECOND
from auditor.model.score import Box, Ints, Score
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.monitor import Closing

_VERDICT_SHARE = 0.75  # of the budget; the range has the rest
_BOTH_WAYS = ((FIRST, SECOND), (SECOND, FIRST))  # the side with the lower prediction, and that with the higher


@dataclass(frozen=True)
class Shift:
    """The change in prediction to measure, between the two inputs of a pair."""

    pair: Pair
    term: Term
    outputs: tuple[int, int]  # per side
    units: str  # output or percent
    at_most: float | None

    @property
    def has_one_model(self) -> bool:
        return len(self.pair.space.models) == 1

    @property
    def curves(self) -> list[Curve]:
        """The rise from the first side to the second, and the fall. A percentage is of the previous model's."""
        space = self.pair.space
        if self.units == "percent":
            base = FIRST if self.has_one_model else SECOND
            return [percent_curve(space, self.outputs, *way, base) for way in _BOTH_WAYS]
        return [rise_curve(space, self.outputs, *way) for way in _BOTH_WAYS]


def shift(
    context: Context, change: Shift, budget: Budget, rows: Encoded | None = None, exact: bool = True
) -> Comparison:
    """The verdict on the limit, which holds in the library, and a range that holds the largest change.

    Real `rows` are tried first. With `exact`, or with no limit, it goes on after the verdict to close that range.
    """
    pair, limit = change.pair, change.at_most
    tried = None if rows is None else try_rows(change, rows, budget)
    worst = tried.worst if tried else None
    box = pair.double(pair.space.box(change.term))
    scope = scope_of(context, pair, change.term)
    curves = change.curves[:1] if change.has_one_model else change.curves  # a fall is the swapped pair's rise
    scores = _Scores(pair, box, budget)
    oracles = (new_oracle(context, list(map(scores.of, curve.sums)), budget, among=len(curves)) for curve in curves)
    staircases = [Staircase(curve, context.refined(oracle, scope), box) for curve, oracle in zip(curves, oracles)]
    highest = Highest(staircases, lambda low, high: Closing("change", low, high, change.units), floor=Decimal(0))
    if worst:
        highest.note(worst.point)
    if worst and change.has_one_model:
        highest.note(pair.swapped(worst.point))
    of_rows, rows_point = highest.best()

    if limit is not None:
        highest.settle(limit, budget.share(_VERDICT_SHARE))
    if limit is None or exact or highest.status(limit) == "undecided":
        highest.maximise(budget)
    status, reason = _verdict(change, highest, budget, exact)

    value, point = highest.best()
    shown: list[PairWitness] = [worst] if worst else []
    if point and value > of_rows:
        shown.append(point)
    witnesses = [inputs(pair, change.term, each) for each in shown]
    if worst and rows_point != worst.point:  # the row falls, and only rises are claimed
        witnesses[0].reverse()
    _, surest = highest.best(rounding=-1)
    if status == "refuted" and surest and surest != point:  # rounding moves some predictions further than others
        witnesses.append(inputs(pair, change.term, surest))
    examples = [example(pair, change.term, change.outputs, each) for each in shown]
    ceiling = float(highest.ceiling())
    return Comparison(
        status=status,
        _certify=lambda: _certificate(context, change, highest, witnesses, scores.pairs),
        allowance=pair.space.grid.real(
            sum(grid_of(pair, side).deltas[each] for side, each in enumerate(change.outputs))
        ),
        reason=reason,
        witness=examples[-1] if examples else None,
        example=examples[0] if worst else None,
        tried=tried,
        lower=float(value),
        upper=ceiling if math.isfinite(ceiling) else None,
        exact=highest.exact,
        limit=limit,
        units=change.units,
    )


def _verdict(change: Shift, highest: Highest, budget: Budget, wants_exact: bool) -> tuple[str, str | None]:
    """The status, and why it is undecided or the range is not exact."""
    is_blurred = change.pair.space.blurred
    if change.at_most is not None:
        status = highest.status(change.at_most)
    else:
        status = "proven" if highest.exact and not is_blurred else "undecided"
    if status != "undecided" and (highest.exact or not wants_exact):
        return status, None
    reason = highest.reason(budget)
    return status, "blurred" if is_blurred and reason == "rounding" else reason


class _Scores:
    """A curve's sums as scores over pairs. A sum that reads both sides is made of differences."""

    def __init__(self, pair: Pair, box: Box, budget: Budget) -> None:
        self._pair = pair
        self._box = box
        self._late = lateness(budget)
        self._differences: dict[tuple[int, ...], Differences] = {}  # by the output of each side

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The trees that were multiplied out."""
        return [trees for each in self._differences.values() for trees in each.pairs]

    def of(self, total: Sum) -> Score:
        firsts, seconds = ([each for each in total if each.side == side] for side in (FIRST, SECOND))
        if firsts and seconds:
            parts = [(after.sign, self._rise(before.output, after.output)) for before, after in zip(firsts, seconds)]
        else:
            parts = [(sign, self._pair.score(side, output)) for sign, side, output in total]
        return Score.total([score if sign > 0 else -score for sign, score in parts])

    def _rise(self, *outputs: int) -> Score:
        if outputs not in self._differences:
            self._differences[outputs] = self._pair.differences(outputs, [self._box], self._late)
        return self._differences[outputs].on[0].score


def try_rows(change: Shift, rows: Encoded, budget: Budget) -> Tried:
    """Which real rows can surely change by more than the limit, or at all if there is none."""
    curves = change.curves
    space = change.pair.space

    def excess(first: Ints, second: Ints) -> Ints:
        least = np.max([curve.roughly(curve.corners([first, second]), rounding=-1) for curve in curves], axis=0)
        return in_order(least - (change.at_most or 0))

    outputs = [range(len(model.outputs)) for model in (space.models[0], space.models[-1])]
    return worst_pair(Sample(space, change.term, rows), change.pair, outputs, excess, above=0, budget=budget)


def _certificate(
    context: Context,
    change: Shift,
    highest: Highest,
    witnesses: list[list[Row]],
    pairs: list[tuple[int, int]],
) -> Certificate:
    space = change.pair.space
    claim = {
        "kind": "shift",
        "term": change.term.to_json(),
        "vary": [space.names[v] for v in change.pair.varied],
        "outputs": list(change.outputs),
        "units": change.units,
        "at_most": change.at_most,
    }
    staircases, proofs = zip(*(each.evidence(context) for each in highest.staircases))
    evidence = {
        "pairs": pairs,
        "witnesses": chain(space, [x for pair in witnesses for x in pair]),
        "staircases": staircases,
    }
    return Certificate(space, claim, [proof for each in proofs for proof in each], evidence)
