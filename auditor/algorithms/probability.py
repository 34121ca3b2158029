"""The range of one class's probability under softmax, and whether it keeps limits.

The probability rises with the class's lead over each rival, so it is a curve (model/curves.py), which highest.py
bounds. The ceilings on the single leads give a sound range at once, and more budget narrows it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, partial

import numpy as np

from auditor.algorithms.bound import BoundAnswer
from auditor.algorithms.closing import closing_end
from auditor.algorithms.context import DOWN, SIGNS, UP, Context
from auditor.algorithms.existence import require_input
from auditor.algorithms.highest import Highest
from auditor.algorithms.sample import Encoded, Sample, Tried, in_order
from auditor.algorithms.staircase import Staircase
from auditor.algorithms.turns import equal_turns
from auditor.evidence.certificate import Certificate, chain
from auditor.model.curves import probability_curve
from auditor.model.feature import Value
from auditor.model.goal import Interval
from auditor.model.score import Score
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle

_VERDICT_SHARE = 0.75  # of the budget; the range has the rest
_PEAKS_SHARE = 0.2  # for the single leads, in each direction
_WHOLE_SPACE = ["."]  # the staircase that rules nothing out


class _Ends:
    """The highest values of minus the probability, and of the probability, on a term."""

    def __init__(self, context: Context, term: Term, output: int) -> None:
        self.context = context
        self.term = term
        self.output = output
        self.curves = [probability_curve(context.space, output, sign) for sign in SIGNS.values()]
        box, start = context.space.box(term), require_input(context, term)
        oracles = (context.within(leads(context, output, sign), term) for sign in SIGNS.values())
        self.highest = [
            Highest([Staircase(curve, oracle, box)], partial(closing_end, direction, "output"), start=start)
            for direction, curve, oracle in zip(SIGNS, self.curves, oracles)
        ]

    def maximise(self, budget: Budget) -> None:
        for highest in self.highest:
            highest.find_peaks(budget.share(_PEAKS_SHARE))
        for highest, share in equal_turns(self.highest, lambda highest: not highest.exact, budget):
            highest.maximise(share)

    def best_input(self, direction: int, rounding: int = 0) -> Row:
        highest = self.highest[direction]
        if highest.best()[1] is None:
            highest.find_peaks(Budget(nodes=0))
        _, point = highest.best(rounding)
        assert point
        return self.context.space.witness(point, self.term)

    def certificate(self, interval: Interval, directions: list[int], witness: Row | None = None) -> Certificate:
        """It has the staircases of these directions. A `witness` stands for both extremes."""
        context = self.context
        extremes = chain(context.space, [witness or self.best_input(direction) for direction in SIGNS])
        staircases = [_WHOLE_SPACE, _WHOLE_SPACE]
        proofs = []
        for direction in directions:
            staircases[direction], own = self.highest[direction].staircases[0].evidence(context)
            proofs += own
        claim = {"kind": "probability", "term": self.term.to_json(), "output": self.output, "interval": list(interval)}
        return Certificate(context.space, claim, proofs, {"extremes": extremes, "staircases": staircases})

    def probability_at(self, x: Row) -> float:
        return float(self._at(x, UP))

    def breaks(self, x: Row, limits: dict[int, float]) -> bool:
        """Whether the input surely passes one of the limits."""
        return any(self._at(x, direction, rounding=-1) > Decimal(limit) for direction, limit in limits.items())

    def _at(self, x: Row, direction: int, rounding: int = 0) -> Decimal:
        sums = leads(self.context, self.output, SIGNS[direction]).values(self.context.space.point(x))
        return self.curves[direction].exactly(sums, rounding)


def leads(context: Context, output: int, sign: int) -> Oracle:
    """The oracle for the class's lead over each rival, times the sign."""

    def scores() -> list[Score]:
        rivals = [rival for rival in range(len(context.space.model.outputs)) if rival != output]
        own = [context.score(output) + -context.score(rival) for rival in rivals]
        return own if sign > 0 else [-lead for lead in own]

    return context.oracle(("leads", output, sign), scores)


@dataclass(frozen=True, eq=False)
class ProbabilityRange:
    """[lower, upper] holds the probability that the integer scores give. It is read as a `Range` is."""

    term: Term
    reason: str | None  # why it is not exact
    lower: float
    upper: float
    exact: bool
    attained: tuple[float, float]
    witnesses: list[dict[str, Value]]
    allowance: float  # the most that the library's rounding moves any one score
    _ends: _Ends = field(repr=False)

    units = "output"

    @classmethod
    def of(cls, ends: _Ends, budget: Budget) -> ProbabilityRange:
        space = ends.context.space
        witnesses = [space.named(ends.best_input(direction)) for direction in SIGNS]
        down, up = ends.highest
        exact = down.exact and up.exact
        return cls(
            term=ends.term,
            reason=None if exact else _reason([down, up], budget),
            lower=float(-down.ceiling()) + 0.0,
            upper=float(up.ceiling()),
            exact=exact,
            attained=(float(-down.value) + 0.0, float(up.value)),
            witnesses=witnesses,
            allowance=space.grid.real(max(space.grid.deltas)),
            _ends=ends,
        )

    @property
    def imprecision(self) -> float:
        return self.upper - self.lower

    @cached_property
    def certificate(self) -> Certificate:
        return self._ends.certificate((None, None), [DOWN, UP])


def probability_range(context: Context, term: Term, output: int, budget: Budget) -> ProbabilityRange:
    ends = _Ends(context, term, output)
    ends.maximise(budget)
    return ProbabilityRange.of(ends, budget)


def bound_probability(
    context: Context, term: Term, output: int, interval: Interval, budget: Budget, rows: Encoded | None, extremes: bool
) -> BoundAnswer:
    """Whether the probability stays in the interval, in the library. Real `rows` are tried first."""
    ends = _Ends(context, term, output)
    limits = {each: sign * y for (each, sign), y in zip(SIGNS.items(), interval) if y is not None}
    tried = None if rows is None else _try_rows(ends, limits, rows)
    worst = tried.worst if tried and tried.worst and ends.breaks(tried.worst.row, limits) else None
    if worst:
        ends.highest[DOWN].note(worst.point)
        ends.highest[UP].note(worst.point)

    def those(status: str) -> list[int]:
        return [direction for direction, limit in limits.items() if ends.highest[direction].status(limit) == status]

    def is_open(direction: int) -> bool:
        return not those("refuted") and direction in those("undecided") and not ends.highest[direction].exact

    for direction, share in equal_turns(list(limits), is_open, budget.share(_VERDICT_SHARE if extremes else 1)):
        if not those("refuted"):
            ends.highest[direction].settle(limits[direction], share)
    found = None
    if extremes:
        ends.maximise(budget)
        found = ProbabilityRange.of(ends, budget)
    if broken := those("refuted"):
        witness = worst.row if worst else ends.best_input(broken[0], rounding=-1)
        certificate = ends.certificate(interval, [], witness)
        named, place = context.space.named(witness), worst.place if worst else None
        return BoundAnswer("refuted", certificate, named, ends.probability_at(witness), None, found, tried, place)
    if undecided := those("undecided"):
        reason = _reason([ends.highest[direction] for direction in undecided], budget)
        return BoundAnswer("undecided", reason=reason, range=found, tried=tried)
    return BoundAnswer("proven", ends.certificate(interval, list(limits)), range=found, tried=tried)


def _reason(unfinished: list[Highest], budget: Budget) -> str:
    return "rounding" if all(each.exact for each in unfinished) else budget.reason


def _try_rows(ends: _Ends, limits: dict[int, float], rows: Encoded) -> Tried:
    space = ends.context.space
    sample = Sample(space, ends.term, rows)
    scores = np.stack([sample.values(ends.context.score(output)) for output in range(len(space.model.outputs))])
    excesses = []
    for direction, limit in limits.items():
        curve = ends.curves[direction]
        excesses.append(curve.roughly(curve.corners([scores]), rounding=-1) - limit)
    return sample.tried(in_order(np.max(excesses, axis=0)), above=0)
