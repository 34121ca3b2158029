"""The fewest features, or the least weight, of any explanation of a row, by implicit hitting sets.

A set of features explains the row if holding them is enough. A light set that meets all known cores either does, which
lowers the top of the range, or yields a new core. When there is no such set, the bottom rises.
After Ignatiev, Narodytska and Marques-Silva, Abduction-Based Explanations for Machine Learning Models (2019).
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from auditor.algorithms import generate
from auditor.algorithms.context import Context
from auditor.algorithms.cores import Weights, core_of, holding, shrinker
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.hitting import Cover, HittingSets
from auditor.algorithms.outcome import require
from auditor.evidence.certificate import Certificate, chain
from auditor.model.goal import Goal
from auditor.model.score import Box, Point
from auditor.model.space import Row
from auditor.solvers.budget import Budget

_ROUND_NODES = 200  # what one harvest is charged
_QUICK_NODES = 20_000  # a threshold far from the minimum is settled in less time than G takes
_FIRST_EFFORT = 200_000  # nodes for one end of the range, before the other has its turn


class Shortest:
    """A row's certified range, which only ever narrows. Like its context, it serves one thread.

    `certificate()` proves the bottom, and the certificate of `explanation()` the top. Raises as `require` does.
    """

    def __init__(
        self,
        context: Context,
        row: Row,
        goal: Goal,
        weights: Mapping[str, float] | None = None,
        *,
        widen: bool = True,
        rank: Sequence[int] | None = None,
    ) -> None:
        self._context, self._row, self._goal, self._widen, self._rank = context, row, goal, widen, rank
        self._point, self._oracle = context.space.point(row), context.directions(goal)
        require(context, goal, self._point)
        self._shrinker, self._weights = shrinker(context, self._oracle), Weights(context.space, weights)
        self._limits = {i: limit for i, limit in enumerate(goal.limits) if limit}
        self._firm = HittingSets(self._weights.whole)  # cores whose witnesses the library confirms
        self._witnesses: list[Point] = []  # of those
        self._loose: HittingSets | None = None  # also the cores that exist only within its rounding error
        self._cover, self._reason = Cover.packing(), ""
        self._held = sum(1 << v for v, size in enumerate(context.space.layout.size) if size > 1)
        self._top = self._firm.weight(self._held)
        self._cap, self._floor = self._top, 0  # the bottom cannot pass cap, nor the top fall below floor
        self._explanation: Explanation | None = None
        self._harvested = self._generated = False

    @property
    def range(self) -> tuple[float, float]:
        """No explanation weighs less than the first number, and one is known that weighs the second."""
        unit = self._weights.unit
        bottom, top = (n if unit == 1 else float(n * unit) for n in (self._cover.least, self._top))
        return bottom, top

    @property
    def closed(self) -> bool:
        return self._cover.least == self._top

    @property
    def reason(self) -> str | None:
        """Why the last question is open: rounding, timeout, nodes or interrupted."""
        return None if self.closed else self._reason or None

    def adopt(self, explanation: Explanation) -> None:
        """Start from an explanation of the same row and goal."""
        full = self._context.space.layout.full
        held = sum(1 << v for v, cells in enumerate(explanation.box) if cells != full[v])
        self._generated = True
        if (weight := self._firm.weight(held)) <= self._top:
            self._held, self._top, self._explanation = held, weight, explanation

    def settle(self, thresholds: Iterable[float], budget: Budget) -> None:
        """Narrow the range only until, for each threshold, top ≤ threshold or bottom > threshold."""
        self._reason = ""
        bounds = sorted({self._weights.above(k) for k in thresholds})
        for position, bound in enumerate(bounds):
            if self._open(bound):
                self._collect_disjoint(budget)
            self._decide(bound, budget.share(0.1, _QUICK_NODES))
            if self._open(bound):
                self._generate(budget.share(0.5))
            self._decide(bound, budget.share(1 / (len(bounds) - position)))
            if self._cover.least < bound <= self._top:
                self._reason = budget.reason if self._open(bound) else self._reason or self._stuck

    def minimise(self, budget: Budget) -> None:
        """Close the range. The two ends take turns, each time with twice the effort."""
        self._collect_disjoint(budget)
        self._generate(budget.share(0.5))
        effort = _FIRST_EFFORT
        while not budget.spent and (self._open(self._top) or self._open(self._cover.least + 1)):
            turn = budget.share(0.5, effort)
            while self._open(self._top) and not turn.spent:
                self._decide(self._top, turn)
            turn = budget.share(1, effort)
            while self._open(self._cover.least + 1) and not turn.spent:
                gap = min(self._top, self._cap) - self._cover.least
                self._decide(self._cover.least + max(gap // 4, 1), turn)
            effort *= 2
        self._reason = budget.reason if self._open(self._top) or self._open(self._cover.least + 1) else self._stuck

    def explanation(self, budget: Budget) -> Explanation:
        """One that weighs the top of the range. It needs no budget to be valid, only to be widest."""
        if not self._explanation:
            self.adopt(self._grow(budget))
        assert self._explanation
        return self._explanation

    def certificate(self) -> Certificate:
        space, unit = self._context.space, self._weights.unit
        used, steps = self._cover.written(unit.denominator)
        claim = {"kind": "needs", "row": space.named(self._row), "goal": self._goal.to_json()}
        witnesses = [space.witness(self._witnesses[core], near=self._row) for core in used]
        size = {"weights": self._weights.named, "least": str(self._cover.least * unit)}
        return Certificate(space, claim | size, (), {"witnesses": chain(space, witnesses, self._row), "cover": steps})

    @property
    def _stuck(self) -> str:
        """Why no budget would help. A cover too long to keep counts as running out of nodes."""
        return "rounding" if self._loose else "nodes"

    def _open(self, bound: int) -> bool:
        """Whether more work could tell if some explanation weighs less than `bound`."""
        return self._cover.least < bound <= self._top and not self._cap < bound <= self._floor

    def _grow(self, budget: Budget) -> Explanation:
        rank, start = self._rank or [-weight for weight in self._weights.whole], self._box(self._held)
        return generate.explain(
            self._context, self._row, self._goal, budget, widen=self._widen, start=start, rank=rank, proven=True
        )

    def _box(self, held: int) -> Box:
        return holding(self._context.space.layout, self._point, held)

    def _generate(self, budget: Budget) -> None:
        if not self._generated:
            self.adopt(self._grow(budget))

    def _collect_disjoint(self, budget: Budget) -> None:
        if self._harvested or budget.spent:
            return
        self._harvested, weightless = True, sum(1 << v for v, w in enumerate(self._weights.whole) if not w)
        for i, limit in self._limits.items():
            for point in self._shrinker.harvest(self._point, weightless, i, limit.sure, True):
                self._learn(i, point)
        budget.charge(_ROUND_NODES)
        self._cover = self._firm.packed()

    def _decide(self, bound: int, budget: Budget) -> None:
        while self._open(bound) and not budget.spent:
            sets = self._loose if self._loose and bound > self._cap else self._firm
            found = sets.below(bound, budget)
            if isinstance(found, int):
                self._try(found, budget)
            elif found and sets is self._firm and found.steps:
                self._cover = found
            elif found:
                self._floor, self._cap = max(self._floor, bound), min(self._cap, bound - 1)

    def _try(self, held: int, budget: Budget) -> None:
        """Prove that holding these features is enough, or learn a core that they miss."""
        budget.charge(_ROUND_NODES)
        harvest = self._shrinker.harvest
        found = [(i, p) for i, x in self._limits.items() for p in harvest(self._point, held, i, x.sure, False)]
        if sum(self._learn(i, point) for i, point in found):
            return
        box, doubtful = self._box(held), []
        for i, limit in self._limits.items():
            answer = self._oracle.decide(box, {i: limit.safe}, budget)
            if answer.witness and self._oracle.values(answer.witness)[i] <= limit.sure:
                doubtful += self._shrinker.shrink(self._point, {i: answer.witness}, limit.safe)
                answer = self._oracle.decide(box, {i: limit.sure}, budget)
            if answer.witness:
                self._learn(i, self._shrinker.shrink(self._point, {i: answer.witness}, limit.sure)[0])
            if not answer.safe:
                return
        if doubtful:
            self._cap = min(self._cap, self._firm.weight(held))
            self._loose = self._loose or HittingSets(self._weights.whole, self._firm.cores)
            self._loose.add(core_of(self._point, doubtful[0]))
        else:
            self._held, self._top, self._explanation = held, self._firm.weight(held), None

    def _learn(self, direction: int, point: Point) -> bool:
        """Every core that can raise the bottom passes here, and is tested."""
        if self._oracle.values(point)[direction] <= self._limits[direction].sure:
            raise RuntimeError("a witness does not break its limit; please report this model")
        core = core_of(self._point, point)
        if self._loose:
            self._loose.add(core)
        if new := self._firm.add(core):
            self._witnesses.append(point)
        return new


class Minimum(Explanation):
    """The lightest explanation found. It is a minimum if `minimum`; `bound_certificate` proves the bottom."""

    def __init__(self, search: Shortest, budget: Budget) -> None:
        vars(self).update(vars(search.explanation(budget)))
        self._search, self.fewest, self.minimum = search, search.range, search.closed

    @property
    def reason(self) -> str | None:
        return self._search.reason or super().reason

    @cached_property
    def bound_certificate(self) -> Certificate:
        return self._search.certificate()


def minimum(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    weights: Mapping[str, float] | None = None,
    *,
    widen: bool = True,
    rank: Sequence[int] | None = None,
) -> Minimum:
    search = Shortest(context, row, goal, weights, widen=widen, rank=rank)
    search.minimise(budget.share(0.9))
    return Minimum(search, budget)
