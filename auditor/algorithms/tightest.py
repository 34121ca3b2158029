"""The question in reverse: which K features of a row give the tightest guarantee?

A set's spread is the sum, over the sides asked, of the largest signed score that it leaves possible. Witnesses that
reach a spread, one per side, form a core: a set that does better must meet it. So the sets are first compared by
climbing alone, which already proves the lower bound, and only the winner goes to the oracle.

The covers and the test in `_shrunk` carry the truth of the lower bound. The ceilings in `_measure`, and `_goal`, carry
that of the guarantee. Climbing and the shares of the budget are heuristics.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from auditor.algorithms import generate
from auditor.algorithms.context import DOWN, UP, Context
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

SIDES = {"both": (DOWN, UP), "lower": (DOWN,), "upper": (UP,)}
_CLIMB_NODES = 2000  # what climbing and shrinking for one set is charged
_NO_FEATURES = 0

# Shares of what is left of the budget.
_SEARCH_SHARE = 0.8  # for choosing the features; G and E have the rest
_DESCENT_SHARE = 0.4  # for comparing sets by climbing
_HALFWAY_SHARE = 0.3  # for proving half of the gap, when all of it was too hard
_MEASURE_SHARE = 0.7  # for the oracle, on the winner


class _Witnesses(NamedTuple):
    """A set that holds none of the features that these change has at least this spread."""

    spread: int
    points: list[Point]  # per side


class _SpreadSearch:
    """For the set of `count` features with the least spread, which lies in [least, ceiling(best)]."""

    def __init__(self, context: Context, point: Point, output: int, count: int, sides: tuple[int, ...]) -> None:
        self.count = count
        self.sides = sides
        self._point = point
        self._layout = context.space.layout
        self._oracle = context.both_ways(output)
        self._shrinker = shrinker(context, self._oracle)
        self._cores: dict[int, _Witnesses] = {}  # the latest witnesses of each core
        self.peaks: dict[int, list[Peak]] = {}  # per set that the oracle has measured, and side

        # The row is a witness with an empty core: no set does better than its own score.
        own = self._scored([point] * len(sides))
        self.least = own.spread
        self.cover = Cover.empty_core(count + 1)  # proves `least`
        self.cover_witnesses = [own]  # per core of the cover

    def ceiling(self, held: int) -> int:
        """The proven bound on the spread of a set that has been measured."""
        return sum(peak.ceiling for peak in self.peaks[held])

    @property
    def best(self) -> int:
        """The measured set with the lowest ceiling."""
        return min(self.peaks, key=self.ceiling)

    def run(self, budget: Budget) -> None:
        """Narrow the range until it closes or the budget is spent. At least one set is always measured."""
        is_limited = math.isfinite(budget.nodes) or math.isfinite(budget.deadline)
        while not self.peaks or (self.least < self.ceiling(self.best) and not budget.spent):
            least_before = self.least
            target = self.ceiling(self.best) if self.peaks else math.inf
            winner, spread = self._descend(target, budget.share(_DESCENT_SHARE))
            if self.least < spread < math.inf:  # too hard for now, so prove a part of the way
                halfway = (self.least + int(spread) + 1) // 2
                self._descend(halfway, budget.share(_HALFWAY_SHARE))
            if winner is not None:
                self._measure(winner, budget.share(_MEASURE_SHARE))
            elif not self.peaks:
                self._measure(_NO_FEATURES, budget.share(_MEASURE_SHARE))
            elif self.least == least_before and not is_limited:
                return  # what is left to prove takes too long a cover

    def _descend(self, target: float, budget: Budget) -> tuple[int | None, float]:
        """The set whose witnesses spread least, and that spread; or None and `target`, if none is found below it.

        If the budget suffices, it proves that no set does better, and raises `least` to that spread.
        """
        cores = {core: witnesses for core, witnesses in self._cores.items() if witnesses.spread >= target}
        sets = HittingSets([1] * len(self._point), list(cores))
        winner = None
        while not budget.spent and target > self.least:
            found = sets.below(self.count + 1, budget)
            if isinstance(found, Cover):
                if not found.steps:
                    break
                self.least = int(target)
                self.cover = found
                self.cover_witnesses = [cores[core] for core in sets.cores]
            elif found is not None:
                budget.charge(_CLIMB_NODES)
                witnesses = self._scored(self._extremes(found))
                if witnesses.spread < target:
                    target = witnesses.spread
                    winner = found
                core, witnesses = self._shrunk(witnesses, int(target), found)
                cores[core] = witnesses
                self._cores[core] = witnesses
                sets.add(core)
        return winner, target

    def _shrunk(self, witnesses: _Witnesses, target: int, held: int) -> tuple[int, _Witnesses]:
        """A small core outside `held`, and its witnesses, which still reach `target`. Every core is tested here."""
        points = self._shrinker.shrink(self._point, dict(zip(self.sides, witnesses.points)), target - 1)
        shrunk = self._scored(points)
        core = _NO_FEATURES
        for point in points:
            core |= core_of(self._point, point)
        if shrunk.spread < target or core & held:
            raise RuntimeError("a witness does not reach its spread; please report this model")
        return core, shrunk

    def _extremes(self, held: int) -> list[Point]:
        """Per side, a point with a high score that agrees with the row on `held`: the oracle's, or else a climb's."""
        if held in self.peaks:
            return [peak.witness for peak in self.peaks[held]]
        return [self._shrinker.climb(self._point, held, side) for side in self.sides]

    def _scored(self, points: list[Point]) -> _Witnesses:
        spread = sum(self._oracle.values(point)[side] for side, point in zip(self.sides, points))
        return _Witnesses(spread, points)

    def _measure(self, held: int, budget: Budget) -> None:
        """Have the oracle bound the set's spread. A lower ceiling from an earlier time is kept."""
        box = holding(self._layout, self._point, held)
        earlier = self.peaks.get(held)
        peaks = []
        for done, (side, start) in enumerate(zip(self.sides, self._extremes(held))):
            peak = self._oracle.maximise(side, box, budget.share(1 / (len(self.sides) - done)), start)
            peaks.append(earlier[done].joined(peak) if earlier else peak)
        self.peaks[held] = peaks


class Tightest(Explanation):
    """An explanation by at most K features, whose `interval` is the guarantee that they give.

    The best that any K features give lies in `best`: a length of the score's range for both sides, or else the score's
    limit. It is this guarantee if `tightest`. `bound_certificate` proves that none does better than `best` allows.
    """

    def __init__(self, found: Explanation, search: _SpreadSearch, sides: str, budget_reason: str) -> None:
        super().__init__(found._generated)
        self._search = search
        self._budget_reason = budget_reason
        self.sides = sides
        spread = sum(self._peaks[side].ceiling for side in search.sides)  # as the certificate has it
        self.tightest = search.least == spread and not self._space.blurred
        real = self._space.grid.real
        if sides == "lower":  # a spread is then a ceiling on −score
            self.best = (real(-spread), real(-search.least))
        else:
            self.best = (real(search.least), real(spread))

    @property
    def reason(self) -> str | None:
        if self._space.blurred:
            return "blurred"
        return super().reason if self.tightest else self._budget_reason

    @cached_property
    def bound_certificate(self) -> Certificate:
        space = self._space
        search = self._search
        used, steps = search.cover.written()
        witnesses: list[Row] = []
        cores = []  # per core, the places of its witnesses
        for core in used:
            first = len(witnesses)
            witnesses += [space.witness(point, near=self._row) for point in search.cover_witnesses[core].points]
            cores.append(list(range(first, len(witnesses))))
        claim = {
            "kind": "tightest",
            "row": space.named(self._row),
            "output": self._goal.output,
            "sides": self.sides,
            "features": search.count,
            "spread": str(search.least),
        }
        evidence = {"witnesses": chain(space, witnesses, self._row), "cores": cores, "cover": steps}
        return Certificate(space, claim, (), evidence)


def tightest(
    context: Context, row: Row, output: int, count: int, budget: Budget, sides: str = "both", *, widen: bool = True
) -> Tightest:
    """The explanation by at most `count` features with the tightest guarantee that the budget finds.

    `sides` is both for the shortest range, lower for the highest floor, or upper for the lowest ceiling.
    """
    point = context.space.point(row)
    search = _SpreadSearch(context, point, output, count, SIDES[sides])
    search.run(budget.share(_SEARCH_SHARE))
    held = search.best
    measured = dict(zip(search.sides, search.peaks[held]))
    goal = _goal(context, output, {side: peak.ceiling for side, peak in measured.items()}, point)
    start = holding(context.space.layout, point, held)
    found = generate.explain(context, row, goal, budget, widen=widen, start=start, proven=True, peaks=measured)
    search.run(budget)  # with what G and E have left, which may still raise the bound on all other features
    return Tightest(found, search, sides, budget.reason)


def _goal(context: Context, output: int, ceilings: dict[int, int], point: Point) -> Goal:
    """The tightest interval of scores that the ceilings prove for the library: each is moved out by δ."""
    grid = context.space.grid
    ends = {side: _rounded_up((ceiling + grid.deltas[output]) * grid.unit) for side, ceiling in ceilings.items()}
    low = -ends[DOWN] + 0.0 if DOWN in ends else None  # adding 0.0 turns −0.0 into 0.0
    high = ends[UP] + 0.0 if UP in ends else None
    return goals.within(grid, output, (low, high), raw=True, score=context.at(output, point))


def _rounded_up(exact: Fraction) -> float:
    """The least float that is at least `exact`."""
    nearest = float(exact)
    return nearest if Fraction(nearest) >= exact else math.nextafter(nearest, math.inf)
