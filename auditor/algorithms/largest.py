"""The largest of several differences, each on its own box. It can stop at any time, with a range that holds.

The best witness so far is the bottom of that range. Each part has a proven ceiling, at first the cheap bound, and the
highest of them is the top. `_ask` and `maximise` carry the truth, as the only places where the oracle lowers a ceiling.
The order of the parts and their shares of the budget are heuristics.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

from auditor.algorithms.context import Context
from auditor.algorithms.turns import turns
from auditor.model.pair import Difference, Differences
from auditor.model.scope import Scope
from auditor.model.score import Box, Point, inside
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle, Peak
from auditor.solvers.proof import Proof
from auditor.solvers.refining import Refining

_SCORE = 0  # the index of the one score that a part's oracle has
BY_CHEAP_BOUND = b". "  # the whole proof of a difference's first ceiling
_ORACLES_KEPT = 4  # each can be large
_RULE_OUT_SHARE = 0.25  # of a part's turn, for showing that it cannot beat the best witness


class _Part:
    """sign · difference is at most `ceiling` on its box."""

    def __init__(self, difference: Difference, sign: int, box: Box) -> None:
        self.signed = difference, sign
        self.box = box
        self.ceiling = difference.ceiling(sign)
        self.proof: Proof | None = Proof(BY_CHEAP_BOUND)  # None if it has yet to be written

    def lower_ceiling(self, ceiling: int, proof: Proof | None) -> None:
        """Take a proven ceiling, if it is the lower one."""
        if ceiling < self.ceiling:
            self.ceiling = ceiling
            self.proof = proof


def _oracle(context: Context, scope: Scope | None, difference: Difference, sign: int) -> Oracle:
    score = difference.score
    return context.refined(make_oracle(context.solver, [score if sign > 0 else -score]), scope)


class Largest:
    """The largest difference, or 0 if that is more, lies in [value, ceiling]."""

    def __init__(self, context: Context, scope: Scope | None) -> None:
        self.value = 0
        self.point: Point | None = None  # attains `value`
        self.pairs: list[tuple[int, int]] = []  # the trees that were multiplied out
        self._context = context
        self._parts: list[_Part] | None = None  # in the checker's order
        self._scope = scope
        self._oracle = lru_cache(_ORACLES_KEPT)(partial(_oracle, context, scope))

    def work_on(
        self,
        differences: Differences,
        signs: Sequence[int],
        proven: int | None = None,
        boxes: Sequence[Box] | None = None,
    ) -> None:
        """Make these the parts, and keep the best witness. `proven` is a ceiling that is known to hold for them all.

        `boxes`, if given, lie in the box of the one difference, and share it.
        """
        self._parts = [
            _Part(difference, sign, box)
            for sign in signs
            for difference in differences.on
            for box in ([difference.box] if boxes is None else boxes)
        ]
        self.pairs = differences.pairs
        if proven is not None:
            for part in self._parts:
                part.lower_ceiling(proven, proof=None)

    def forget_parts(self) -> None:
        """Keep the best witness, but have no ceiling."""
        self._parts = None

    @property
    def ceiling(self) -> int | None:
        """None while there are no parts to work on."""
        if self._parts is None:
            return None
        return max([0, *(part.ceiling for part in self._parts)])

    def proofs(self, ceiling: int) -> list[Proof]:
        """For each part, that it is at most `ceiling`."""
        writer = Context(self._context.space, "search")
        return [
            part.proof or writer.proof(_oracle(writer, self._scope, *part.signed), part.box, {_SCORE: ceiling})
            for part in self._parts or ()
        ]

    def note(self, value: int, point: Point) -> None:
        """Keep a witness, if it is the best."""
        if value > self.value:
            self.value = value
            self.point = point

    def settle(self, safe: int, sure: int, budget: Budget) -> None:
        """Bring the ceiling down to `safe`, or find a value above `sure`, or show that neither can be done."""

        def limit() -> int:
            """Once a witness passes `safe`, all that is left to ask is whether one passes `sure`."""
            return safe if self.value <= safe else sure

        def is_open(part: _Part) -> bool:
            return self.value <= sure and part.ceiling > limit()

        for part, share in turns(self._highest_first(), is_open, budget):
            decided = True
            while decided and is_open(part):
                decided = self._ask(part, limit(), share)

    def maximise(self, budget: Budget) -> None:
        """Close the range. A part that does not hold the best witness need only be brought down to its value."""

        def is_open(part: _Part) -> bool:
            return part.ceiling > self.value

        for part, share in turns(self._highest_first(), is_open, budget):
            oracle = self._oracle(*part.signed)
            if isinstance(oracle, Refining):  # which rules out all that it can as it goes
                self._take(part, oracle.maximise(_SCORE, part.box, share, floor=self.value))
                continue
            if self.point and not self._attains_best(part, self.point):
                self._ask(part, self.value, share.share(_RULE_OUT_SHARE))
            if is_open(part):
                self._take(part, oracle.maximise(_SCORE, part.box, share, self.point))

    def _take(self, part: _Part, peak: Peak) -> None:
        self.note(peak.value, peak.witness)
        part.lower_ceiling(peak.ceiling, peak.proof)

    def _attains_best(self, part: _Part, point: Point) -> bool:
        return inside(point, part.box) and self._oracle(*part.signed).values(point)[_SCORE] == self.value

    def _highest_first(self) -> list[_Part]:
        return sorted(self._parts or [], key=lambda part: -part.ceiling)

    def _ask(self, part: _Part, limit: int, budget: Budget) -> bool:
        """Find a witness above the limit, or bring the part's ceiling down to it. Returns whether either was done."""
        oracle = self._oracle(*part.signed)
        answer = oracle.decide(part.box, {_SCORE: limit}, budget, prove=True)
        if answer.witness:
            value = oracle.values(answer.witness)[_SCORE]
            if value <= limit:
                raise RuntimeError("the oracle's witness does not pass the limit; please report this model")
            self.note(value, answer.witness)
        elif answer.decided:
            part.lower_ceiling(limit, answer.proof)
        return answer.decided
