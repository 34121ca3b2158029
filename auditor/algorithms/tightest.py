"""The question in reverse: which K features of a row give the tightest guarantee?

A set's spread is the sum, over the sides asked, of the largest signed score that it leaves possible. Witnesses that
reach a spread, one per side, form a core: a set that does better must meet it. So the sets are first compared by
climbing alone, which already proves the lower bound, and only the winner goes to the oracle.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from auditor.algorithms import generate
from auditor.algorithms.context import Context
from auditor.algorithms.cores import core_of, holding, shrinker
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.hitting import Cover, HittingSets
from auditor.evidence.certificate import Certificate, chain
from auditor.model import goal as goals
from auditor.model.goal import Goal
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Peak

SIDES = {"both": (0, 1), "lower": (0,), "upper": (1,)}  # as directions
_ROUND_NODES = 2000  # what climbing and shrinking for one set is charged


class _Core(NamedTuple):
    spread: int
    points: list[Point]  # per side


class _Search:
    def __init__(self, context: Context, point: Point, output: int, count: int, sides: tuple[int, ...]) -> None:
        self.point, self.count, self.sides, self.layout = point, count, sides, context.space.layout
        self.oracle = context.both_ways(output)
        self.shrinker = shrinker(context, self.oracle)
        self.peaks: dict[int, list[Peak]] = {}  # of the sets that the oracle has seen
        self.cores: dict[int, _Core] = {}  # the widest known for each set of changed features
        own = self._core([point] * len(sides))
        self.least, self.cover, self.used = own.spread, Cover.empty_core(count + 1), [own]

    def ceiling(self, held: int) -> int:
        return sum(peak.ceiling for peak in self.peaks[held])

    @property
    def best(self) -> int:
        return min(self.peaks, key=self.ceiling)

    def run(self, budget: Budget) -> None:
        while not self.peaks or (self.least < self.ceiling(self.best) and not budget.spent):
            target = self.ceiling(self.best) if self.peaks else math.inf
            before, (held, reached) = self.least, self._descend(target, budget.share(0.4))
            if self.least < reached < math.inf:  # too hard for now, so prove a part of the way
                self._descend((self.least + int(reached) + 1) // 2, budget.share(0.3))
            if held is not None or not self.peaks:
                self._measure(held or 0, budget.share(0.7))
            elif self.least == before and not any(map(math.isfinite, (budget.nodes, budget.deadline))):
                return  # what is left to prove takes too long a cover

    def _descend(self, target: float, budget: Budget) -> tuple[int | None, float]:
        """The set whose witnesses spread least, if that is below `target`, and that spread. Raises `least` to it."""
        kept = {changed: core for changed, core in self.cores.items() if core.spread >= target}
        sets, winner = HittingSets([1] * len(self.point), list(kept)), None
        while not budget.spent and target > self.least:
            held = sets.below(self.count + 1, budget)
            if isinstance(held, Cover):
                if not held.steps:
                    break
                self.least, self.cover, self.used = int(target), held, [kept[changed] for changed in sets.cores]
            elif held is not None:
                budget.charge(_ROUND_NODES)
                core = self._core(self._extremes(held))
                if core.spread < target:
                    target, winner = core.spread, held
                core = self._core(self.shrinker.shrink(self.point, dict(zip(self.sides, core.points)), int(target) - 1))
                changed = core_of(self.point, core.points[0]) | core_of(self.point, core.points[-1])
                if core.spread < target or changed & held:
                    raise RuntimeError("a witness does not reach its spread; please report this model")
                kept[changed] = self.cores[changed] = core
                sets.add(changed)
        return winner, target

    def _extremes(self, held: int) -> list[Point]:
        if held in self.peaks:
            return [peak.witness for peak in self.peaks[held]]
        return [self.shrinker.climb(self.point, held, i) for i in self.sides]

    def _core(self, points: list[Point]) -> _Core:
        return _Core(sum(self.oracle.values(point)[i] for i, point in zip(self.sides, points)), points)

    def _measure(self, held: int, budget: Budget) -> None:
        box, peaks = holding(self.layout, self.point, held), list[Peak]()
        for n, (i, start) in enumerate(zip(self.sides, self._extremes(held))):
            peak = self.oracle.maximise(i, box, budget.share(1 / (len(self.sides) - n)), start)
            ceiling = min(peak.ceiling, self.peaks[held][n].ceiling) if held in self.peaks else peak.ceiling
            peaks.append(peak._replace(ceiling=ceiling, proof=None))
        self.peaks[held] = peaks


class Tightest(Explanation):
    """An explanation by at most K features, whose `interval` is the guarantee that they give.

    The best that any K features give lies in `best`: a length of the score's range for both sides, or else the score's
    limit. It is this guarantee if `tightest`. `bound_certificate` proves that none does better than `best` allows.
    """

    def __init__(self, found: Explanation, search: _Search, sides: str, reason: str) -> None:
        vars(self).update(vars(found))
        self._search, self.sides, self._unfinished = search, sides, reason
        top = sum(self._peaks[i].ceiling for i in search.sides)  # as the certificate has it
        self.tightest, real = search.least == top and not self._space.blurred, self._space.grid.real
        self.best = (real(-top), real(-search.least)) if sides == "lower" else (real(search.least), real(top))

    @property
    def reason(self) -> str | None:
        if self._space.blurred:
            return "blurred"
        return super().reason if self.tightest else self._unfinished

    @cached_property
    def bound_certificate(self) -> Certificate:
        space, search, per_core = self._space, self._search, len(self._search.sides)
        used, steps = search.cover.written()
        witnesses = [space.witness(point, near=self._row) for core in used for point in search.used[core].points]
        claim = {"kind": "tightest", "row": space.named(self._row), "output": self._goal.output, "sides": self.sides}
        cores = [list(range(per_core * i, per_core * (i + 1))) for i in range(len(used))]
        evidence = {"witnesses": chain(space, witnesses, self._row), "cores": cores, "cover": steps}
        return Certificate(space, {**claim, "features": search.count, "spread": str(search.least)}, (), evidence)


def tightest(
    context: Context, row: Row, output: int, count: int, budget: Budget, sides: str = "both", *, widen: bool = True
) -> Tightest:
    """`sides` is both for the shortest range, lower for the highest floor, or upper for the lowest ceiling."""
    point = context.space.point(row)
    search = _Search(context, point, output, count, SIDES[sides])
    search.run(budget.share(0.8))
    ceilings = {i: peak.ceiling for i, peak in zip(search.sides, search.peaks[search.best])}
    start, goal = holding(search.layout, point, search.best), _goal(context, output, ceilings, point)
    found = generate.explain(context, row, goal, budget, widen=widen, start=start, proven=True)
    return Tightest(found, search, sides, budget.reason)


def _goal(context: Context, output: int, ceilings: dict[int, int], point: Point) -> Goal:
    """The tightest interval of scores that the ceilings prove for the library."""
    grid, ends = context.space.grid, list[float | None]((None, None))
    for i, ceiling in ceilings.items():
        exact = (ceiling + grid.deltas[output]) * grid.unit
        end = float(exact) if Fraction(float(exact)) >= exact else math.nextafter(float(exact), math.inf)
        ends[i] = (2 * i - 1) * end + 0.0
    return goals.within(grid, output, (ends[0], ends[1]), True, context.at(output, point))
