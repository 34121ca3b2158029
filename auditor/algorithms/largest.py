"""The largest of several differences, each on its own box. It can stop at any time, with a range that holds.

The best witness so far is the bottom of that range. Each part has a proven ceiling, at first the cheap bound, and the
highest of them is the top. `_ask` and `maximise` carry the truth, as the only places where the oracle lowers a ceiling.
The order of the parts and their shares of the budget are heuristics.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from auditor.algorithms.context import Context
from auditor.algorithms.kept import Kept
from auditor.algorithms.turns import turns
from auditor.model.pair import Difference, Differences
from auditor.model.scope import Scope
from auditor.model.score import Box, Point, inside
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle, Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof
from auditor.solvers.refining import Refining

_SCORE = 0  # the index of the one score that a part's oracle has
_RULE_OUT_SHARE = 0.25  # of a part's turn, for showing that it cannot beat the best witness
Show = Callable[[int, float], None]  # takes the two ends of the range, of which the top may be infinite


class _Part:
    """sign · difference is at most `ceiling` on its box."""

    def __init__(self, difference: Difference, sign: int, box: Box) -> None:
        self.signed = difference, sign
        self.box = box
        self.ceiling = difference.ceiling(sign)
        self.proof = Proof(BY_CHEAP_BOUND)

    def lower_ceiling(self, ceiling: int, proof: Proof | None) -> None:
        """Take a proven ceiling, if it is the lower one."""
        if ceiling < self.ceiling:
            assert proof
            self.ceiling = ceiling
            self.proof = proof


class Largest:
    """The largest difference, or 0 if that is more, lies in [value, ceiling]."""

    def __init__(
        self, context: Context, scope: Scope | None, show: Show | None = None, kept: Kept | None = None
    ) -> None:
        """Several that are worked on in turns can have their oracles `kept` together."""
        self.value = 0
        self.point: Point | None = None  # attains `value`
        self.pairs: list[tuple[int, int]] = []  # the trees that were multiplied out
        self._context = context
        self._parts: list[_Part] | None = None  # in the checker's order
        self._scope = scope
        self._kept = kept or Kept(context)
        self._show = show

    def work_on(self, differences: Differences, signs: Sequence[int], boxes: Sequence[Box] | None = None) -> None:
        """Make these the parts, and keep the best witness.

        `boxes`, if given, lie in the box of the one difference, and share it.
        """
        self._parts = [
            _Part(difference, sign, box)
            for sign in signs
            for difference in differences.on
            for box in ([difference.box] if boxes is None else boxes)
        ]
        self.pairs = differences.pairs

    def afresh(self) -> Largest:
        """Another over the same pairs, with no parts and no witness, which asks the search."""
        return Largest(Context(self._context.space, "search"), self._scope)

    def take_parts(self, other: Largest) -> None:
        self._parts = other._parts
        self.pairs = other.pairs

    def loosen(self, ceiling: int) -> None:
        """Claim no less than this of any part. The proof of a lower ceiling proves it too."""
        for part in self._parts or ():
            part.ceiling = max(part.ceiling, ceiling)

    def forget_parts(self) -> None:
        """Keep the best witness, but have no ceiling."""
        self._parts = None

    @property
    def ceiling(self) -> int | None:
        """None while there are no parts to work on."""
        if self._parts is None:
            return None
        return max([0, *(part.ceiling for part in self._parts)])

    def proofs(self) -> list[Proof]:
        """For each part, that it is at most `ceiling`."""
        return [part.proof for part in self._parts or ()]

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
            self._tell_of(part)
            decided = True
            while decided and is_open(part):
                decided = self._ask(part, limit(), share)

    def maximise(self, budget: Budget) -> None:
        """Close the range. A part that does not hold the best witness need only be brought down to its value."""

        def is_open(part: _Part) -> bool:
            return part.ceiling > self.value

        for part, share in turns(self._highest_first(), is_open, budget):
            self._tell_of(part)
            oracle = self._oracle(part, share)
            watched = partial(share.watched, partial(self._tell_of, part))
            if isinstance(oracle, Refining):  # which rules out all that it can as it goes
                self._take(part, oracle.maximise(_SCORE, part.box, watched(), floor=self.value))
                continue
            if self.point and not self._attains_best(oracle, part, self.point):
                self._ask(part, self.value, share.share(_RULE_OUT_SHARE))
            if is_open(part):
                self._take(part, oracle.maximise(_SCORE, part.box, watched(), self.point))

    def _oracle(self, part: _Part, budget: Budget) -> Oracle:
        difference, sign = part.signed
        plain = self._kept.oracle(part.signed, lambda: [difference.score if sign > 0 else -difference.score], budget)
        return self._context.refined(plain, self._scope)

    def _tell_of(self, part: _Part, value: int = 0, ceiling: float = math.inf) -> None:
        """Show the range, with what a search that is still running has found in one part."""
        if self._show:
            others = (each.ceiling for each in self._parts or () if each is not part)
            value = max(value, self.value)
            self._show(value, max(value, min(ceiling, part.ceiling), *others))

    def _take(self, part: _Part, peak: Peak) -> None:
        self.note(peak.value, peak.witness)
        part.lower_ceiling(peak.ceiling, peak.proof)

    def _attains_best(self, oracle: Oracle, part: _Part, point: Point) -> bool:
        return inside(point, part.box) and oracle.values(point)[_SCORE] == self.value

    def _highest_first(self) -> list[_Part]:
        return sorted(self._parts or [], key=lambda part: -part.ceiling)

    def _ask(self, part: _Part, limit: int, budget: Budget) -> bool:
        """Find a witness above the limit, or bring the part's ceiling down to it. Returns whether either was done."""
        oracle = self._oracle(part, budget)
        answer = oracle.decide(part.box, {_SCORE: limit}, budget, prove=True)
        if answer.witness:
            value = oracle.values(answer.witness)[_SCORE]
            if value <= limit:
                raise RuntimeError("the oracle's witness does not pass the limit; please report this model")
            self.note(value, answer.witness)
        elif answer.decided:
            part.lower_ceiling(limit, answer.proof)
        return answer.decided
