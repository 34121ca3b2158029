"""Does every input that a term covers meet a goal?

It is proven if no direction can pass its `safe` limit on the term's box, and refuted by an input that passes a `sure`
one. If there are witnesses only between the two, the library's rounding decides, and it stays undecided.

`_Claim.decide` and `_known` carry the truth, and so do the witnesses that real rows give. The order of the work is a
heuristic.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from auditor.algorithms.context import SIGNS, Context
from auditor.algorithms.evaluate import AnyRange, Peaks, Range, find_peaks, range_of
from auditor.algorithms.existence import require_input
from auditor.algorithms.outcome import limits_by_direction, outcome
from auditor.algorithms.sample import FAR, Encoded, RowCount, Sample, Tried, clamped
from auditor.algorithms.turns import equal_turns
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal, eased_by_signs
from auditor.model.score import Ints, Point
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Answer
from auditor.solvers.proof import Proof

_VERDICT_SHARE = 0.75  # of the budget; the range has the rest, and all that the verdict leaves


@dataclass(frozen=True)
class BoundAnswer:
    status: str  # proven, refuted or undecided
    certificate: Certificate | None = None
    witness: dict[str, Value] | None = None
    prediction: float | None = None  # at the witness
    reason: str | None = None  # for undecided: rounding, timeout, nodes, memory or interrupted
    range: AnyRange | None = field(default=None, repr=False)  # the extremes and their witnesses, if asked for
    tried: Tried | None = field(default=None, repr=False)
    row: int | None = None  # the real row that is the witness
    score: float | None = None  # at the witness

    @property
    def rows(self) -> RowCount | None:
        return self.tried.count if self.tried else None


def bound(
    context: Context,
    term: Term,
    goal: Goal,
    budget: Budget,
    *,
    rows: Encoded | None = None,
    extremes: bool = False,
    near: Row | None = None,
) -> BoundAnswer:
    """The verdict, with its certificate.

    Real `rows` are tried first. `extremes` adds the range. A witness keeps what values it can of the row `near`.
    """
    claim = _Claim(context, term, goal, near)
    tried = None if rows is None else claim.try_rows(rows)
    worst = tried.worst if tried else None
    extent = None
    if extremes and not goal.rivals:
        if not worst:
            claim.settle(budget.share(_VERDICT_SHARE))
        extent = claim.find_range(budget)
    answer = claim.refuted(worst.point, worst.row, worst.place) if worst else claim.decide(budget)
    if extent is None and tried is None:
        return answer
    return replace(answer, range=extent, tried=tried)


class _Claim:
    """That every input of the term meets the goal."""

    def __init__(self, context: Context, term: Term, goal: Goal, near: Row | None) -> None:
        self._context = context
        self._space = context.space
        self._term = term
        self._goal = goal
        self._near = near
        self._some_input = require_input(context, term, near)
        self._oracle = context.within(context.directions(goal), term, near)
        self._box = context.space.box(term)
        self._limits = limits_by_direction(eased_by_signs(context.space.grid, goal))
        self._peaks: Peaks = ()  # once the range has been found
        self._answers: dict[tuple[int, int], Answer] = {}  # that the oracle has decided, by direction and limit

    def try_rows(self, rows: Encoded) -> Tried:
        """Which real rows surely break the goal."""
        sample = Sample(self._space, self._term, rows)
        excesses = [
            self._values(sample, direction) - clamped(limit.sure, FAR) for direction, limit in self._limits.items()
        ]
        return sample.tried(np.max(excesses, axis=0), above=0)

    def _values(self, sample: Sample, direction: int) -> Ints:
        """Each row's value of a direction. The two directions of an output take one pass over the rows."""
        if self._goal.rivals:
            return sample.values(self._oracle.scores[direction])
        return SIGNS[direction] * sample.values(self._context.score(self._goal.output))

    def find_range(self, budget: Budget) -> Range:
        """The term's range. Its peaks are kept, since they may already settle the verdict."""
        self._peaks = find_peaks(self._space, self._oracle, self._box, budget, self._some_input)
        return range_of(self._context, self._term, self._goal.output, self._peaks, budget)

    def settle(self, budget: Budget) -> None:
        """Ask the oracle until a witness is found or every direction is decided."""

        def is_open(direction: int) -> bool:
            return not self._witness() and self._open_limit(direction) is not None

        for direction, share in equal_turns(list(self._limits), is_open, budget):
            while is_open(direction):
                limit = self._open_limit(direction)
                assert limit is not None
                answer = self._oracle.decide(
                    self._box, {direction: limit}, share, limit == self._limits[direction].safe
                )
                if not answer.decided:
                    break
                self._answers[direction, limit] = answer
                sure = self._limits[direction].sure
                if answer.witness and self._oracle.values(answer.witness)[direction] > sure:
                    self._answers[direction, sure] = answer

    def decide(self, budget: Budget) -> BoundAnswer:
        """The verdict, once the oracle has had the budget for whatever is still open."""
        self.settle(budget)
        if witness := self._witness():
            return self.refuted(witness, self._space.witness(witness, self._term, self._near))
        answers = {direction: self._known(direction, limit.safe) for direction, limit in self._limits.items()}
        if all(answer.safe for answer in answers.values()):
            return self._proven({direction: answer.proof for direction, answer in answers.items()})
        is_open = any(self._open_limit(direction) is not None for direction in self._limits)
        return BoundAnswer("undecided", reason=budget.reason if is_open else "rounding")

    def _open_limit(self, direction: int) -> int | None:
        """The limit to ask about next: the safe one and, once a witness passes that, the sure one."""
        limit = self._limits[direction]
        about_safe = self._known(direction, limit.safe)
        if not about_safe.decided:
            return limit.safe
        return None if about_safe.safe or self._known(direction, limit.sure).decided else limit.sure

    def _witness(self) -> Point | None:
        """An input that is known to pass a sure limit."""
        witnesses = (self._known(direction, limit.sure).witness for direction, limit in self._limits.items())
        return next(filter(None, witnesses), None)

    def _known(self, direction: int, limit: int) -> Answer:
        """Can this direction pass the limit? Its peak has the worst witness, and the oracle the shortest proof."""
        peak = self._peaks[direction] if self._peaks else None
        if peak and peak.value > limit:
            return Answer(decided=True, witness=peak.witness)
        answer = self._answers.get((direction, limit), Answer(decided=False))
        if not answer.decided and peak and peak.ceiling <= limit:
            return Answer(decided=True, proof=peak.proof)
        return answer

    def _proven(self, known: dict[int, Proof | None]) -> BoundAnswer:
        proofs = [
            self._context.proof(self._oracle, self._box, {direction: limit.safe}, known[direction])
            for direction, limit in self._limits.items()
        ]
        return BoundAnswer("proven", Certificate(self._space, self._stated("bound"), proofs))

    def refuted(self, point: Point, witness: Row, place: int | None = None) -> BoundAnswer:
        """The answer for a witness, which lies at `point`. A real row has a `place` in the table."""
        evidence = {"witnesses": chain(self._space, [witness])}
        certificate = Certificate(self._space, self._stated("counterexample"), (), evidence)
        prediction = outcome(self._context, self._goal, point).prediction
        score = self._space.grid.real(self._context.at(self._goal.output, point)) if self._goal.raw else None
        return BoundAnswer("refuted", certificate, self._space.named(witness), prediction, row=place, score=score)

    def _stated(self, kind: str) -> dict[str, object]:
        return {"kind": kind, "term": self._term.to_json(), "goal": self._goal.to_json()}
