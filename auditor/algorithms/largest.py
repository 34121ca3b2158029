"""The largest of several differences, each on its own box: anytime, with a witness below and a proof above."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from auditor.algorithms.context import Context
from auditor.model.pair import Difference, Differences
from auditor.model.score import Point, inside
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle
from auditor.solvers.proof import Proof

GLANCE = 5_000  # nodes
T = TypeVar("T")


def turns(tasks: Sequence[T], is_open: Callable[[T], bool], budget: Budget) -> Iterator[tuple[T, Budget]]:
    """A glance at each task, so that a hard one cannot hide an easy witness; then equal shares of what is left."""
    for nodes in (GLANCE, float("inf"), float("inf")):
        waiting = list(filter(is_open, tasks))
        for done, task in enumerate(waiting):
            if is_open(task) and not budget.spent:
                left = sum(map(is_open, waiting[done : done + 8]))
                yield task, budget.share(1 / left, nodes)


def lateness(budget: Budget) -> Callable[[], bool]:
    """Whether building the pair has taken half of the time that is left now."""
    clock = Budget(budget.seconds_left / 2, parent=budget)
    return lambda: clock.spent


class Part:
    """sign · difference is at most `ceiling` on its box."""

    def __init__(self, difference: Difference, sign: int) -> None:
        self._difference, self._sign = difference, sign
        self.box, self.ceiling = difference.box, difference.ceiling(sign)
        self.proof: Proof | None = Proof(b". ")

    def oracle(self, solver: str) -> Oracle:
        return make_oracle(solver, [self._difference.score if self._sign > 0 else -self._difference.score])


class Largest:
    """The largest difference, or 0 if that is more, lies in [value, ceiling]."""

    def __init__(self, context: Context) -> None:
        self._context, self.value = context, 0
        self._oracle = lru_cache(4)(lambda part: Part.oracle(part, context.solver))  # each can be large
        self.point: Point | None = None  # attains `value`
        self.parts: list[Part] | None = None  # in the checker's order
        self.pairs: list[tuple[int, int]] = []

    def cover(self, differences: Differences, signs: Sequence[int], proven: int | None = None) -> None:
        """Work on these from now on. `proven` is a ceiling that is known to hold for them all."""
        self.parts, self.pairs = [Part(on, sign) for sign in signs for on in differences.on], differences.pairs
        for part in self.parts:
            if proven is not None and part.ceiling > proven:
                part.ceiling, part.proof = proven, None

    @property
    def ceiling(self) -> int | None:
        return None if self.parts is None else max([0, *(part.ceiling for part in self.parts)])

    def proofs(self, ceiling: int) -> list[Proof]:
        writer = Context(self._context.space, "search")
        return [p.proof or writer.proof(p.oracle("search"), p.box, {0: ceiling}) for p in self.parts or ()]

    def note(self, value: int, point: Point) -> None:
        if value > self.value:
            self.value, self.point = value, point

    def settle(self, safe: int, sure: int, budget: Budget) -> None:
        """Bring the ceiling down to `safe`, or find a value above `sure`, or show that neither can be done."""

        def is_open(part: Part) -> bool:
            return self.value <= sure and part.ceiling > (safe if self.value <= safe else sure)

        for part, share in turns(self._likeliest(), is_open, budget):
            while is_open(part) and self._ask(part, safe if self.value <= safe else sure, share):
                pass

    def maximise(self, budget: Budget) -> None:
        """A part that does not hold the best witness need only be brought below the part that does."""
        parts = self._likeliest()
        for part, share in turns(parts, lambda part: part.ceiling > self.value, budget):
            if self.point and not self._holds_best(part):
                self._ask(part, self.value, share.share(0.25))
            if part.ceiling > self.value:
                peak = self._oracle(part).maximise(0, part.box, share, self.point)
                self.note(peak.value, peak.witness)
                if peak.ceiling < part.ceiling:
                    part.ceiling, part.proof = peak.ceiling, peak.proof

    def _holds_best(self, part: Part) -> bool:
        point = self.point or ()
        return inside(point, part.box) and self._oracle(part).values(point)[0] == self.value

    def _likeliest(self) -> list[Part]:
        return sorted(self.parts or [], key=lambda part: -part.ceiling)

    def _ask(self, part: Part, limit: int, budget: Budget) -> bool:
        answer = self._oracle(part).decide(part.box, {0: limit}, budget, prove=True)
        if answer.witness:
            value = self._oracle(part).values(answer.witness)[0]
            if value <= limit:
                raise RuntimeError("the oracle's witness does not pass the limit; please report this model")
            self.note(value, answer.witness)
        elif answer.decided:
            part.ceiling, part.proof = limit, answer.proof
        return answer.decided
