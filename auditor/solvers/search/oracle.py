"""The Oracle protocol on the engine: what to do when a guess was wrong, or the budget runs out.

This file carries the truth: a ceiling or a box is returned only once a descent has ended SAFE on it, or the plain bound
gives it. How the budget is shared out is a heuristic.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from auditor.model.score import Box, Point, Score
from auditor.model.variable import lowest
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak
from auditor.solvers.proof import Proof
from auditor.solvers.search import growth
from auditor.solvers.search.engine import FAR, Engine, Run
from auditor.solvers.search.native import Array
from auditor.solvers.search.plan import KICKS, NO_LIMIT, OUTSIDE, PROVED, WIDEN, Plan, new_plan
from auditor.solvers.search.work import NODES, PAUSED, SAFE, WITNESS

# Shares of the budget that is left.
_EXACT_SHARE = 0.4  # for an exact maximum, before settling for a ceiling
_PEAK_SHARE = 0.7  # for the exact peak of a guessed box
_LIMIT_SHARE = 0.5  # for proving just its limit
_BISECTION_SHARE = 0.2  # for each smaller box after that

_FIRST_STEPS = 8  # a ceiling is first lowered by this part of the gap above the best value
_CHEAP_STEP = 20_000  # nodes
_MOST_COST_GROWTH = 6  # a step may cost this many times the last
_EASIER_LIMIT = 50  # a limit is easier to prove than the peak if it lies at least this part of the gap above it
_WASTE_PER_KICK = 5000  # nodes spent on disproving guesses
_MOST_KICKS = 64
_SMALL = 16  # words; such a model hardly ever needs the joint bound
_NO_SCORE = -1
_BY_PLAIN_BOUND = b". "  # the whole proof of such a ceiling


class Search:
    """The oracle that searches by branch and bound, and writes proofs. Oracle says what each method returns."""

    _compiled: ClassVar[set[bool]] = set()  # with and without the joint bound

    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)
        self._engine = Engine(scores)
        self.index = self._engine.index
        self._last_point: Point = ()
        self._last_values: list[int] = []
        self._compile(with_joint_bound=self.index.words > _SMALL)

    def _compile(self, with_joint_bound: bool) -> None:
        """Ask trivial questions, so that the kernels are compiled before any clock runs."""
        if with_joint_bound in self._compiled:
            return
        origin = (0,) * self.index.variables
        box = (1,) * self.index.variables
        limits = {0: self.values(origin)[0]}
        self.grow(Growth(origin, box, limits, frame=box, rank=origin, widen=False), Unlimited())
        if with_joint_bound:
            self._engine.compile_joint()
        self._compiled.add(with_joint_bound)

    @cached_property
    def _plan(self) -> Plan:
        return new_plan(self.index)

    def values(self, point: Point) -> list[int]:
        if point != self._last_point:
            self._last_values = self._engine.values(point)
            self._last_point = point
        return self._last_values.copy()

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        self._engine.forget(None)
        run = self._engine.decide(limits, self._engine.flags(box), budget, prove)
        return Answer(run.status in (SAFE, WITNESS), run.point, run.proof)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        self._engine.forget(start)
        flags = self._engine.flags(box)
        run = self._engine.maximise(which, flags, FAR, budget.share(_EXACT_SHARE))
        if run.status == SAFE:
            return _peak(run, run.value, run.proof)
        return self._lower_ceiling(which, flags, _peak(run, run.ceiling, Proof(_BY_PLAIN_BOUND)), budget)

    def _lower_ceiling(self, which: int, flags: Array, peak: Peak, budget: Budget) -> Peak:
        """The peak with the lowest ceiling that the budget can prove.

        An unfinished descent proves little, so this proves ever lower limits, in steps that about triple the cost.
        """
        step = (peak.ceiling - peak.value) // _FIRST_STEPS
        cost = _CHEAP_STEP
        while not peak.exact and not budget.spent:
            limit = max(peak.ceiling - step - 1, peak.value)
            share = budget.share(nodes=_MOST_COST_GROWTH * cost)
            run = self._engine.decide({which: limit}, flags, share, prove=True)
            if run.status == WITNESS:
                peak = _peak(run, peak.ceiling, peak.proof)
            elif run.status == SAFE:
                peak = peak._replace(ceiling=limit, proof=run.proof)
                if share.used <= 2 * cost:
                    step = step * 3 // 2
                cost = max(share.used, _CHEAP_STEP)
            elif run.status == PAUSED and step:  # too long a step
                step //= 2
            elif run.status == PAUSED:
                cost *= 2
            else:
                break
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        """Guess every move, and prove the final box by E, which the caller wants anyway."""
        self._load(task)
        action = growth.BEGIN
        failed = _NO_SCORE
        wasted = 0
        while self._guess(action, failed, budget):
            used_before = budget.used
            peaks: dict[int, Peak] = {}
            for which in self._likeliest_to_fail_first(task, failed):
                run, peak = self._prove(which, int(self._plan.limit[which]), budget)
                if not peak:
                    break
                peaks[which] = peak
            else:
                return Grown(self._engine.box(self._plan.box), self._witnesses(), peaks)
            if run.status != WITNESS:
                break
            action = growth.RETREAT
            failed = which
            self._engine.work.witness[:] = run.point
            wasted += budget.used - used_before + _WASTE_PER_KICK // 2  # the dearer wrong guesses are, the more care
            self._plan.reg[KICKS] = min(1 + wasted // _WASTE_PER_KICK, _MOST_KICKS)
        return self._last_provable(task, budget)

    def _load(self, task: Growth) -> None:
        """Put the task into the plan."""
        plan = self._plan
        plan.row[:] = task.point
        plan.anchor[:] = [lowest(cells) for cells in task.box]
        plan.rank[:] = task.rank
        plan.box[:] = self._engine.flags(task.box)
        plan.frame[:] = self._engine.flags(task.frame)
        plan.limit[:] = [min(task.limits[i], FAR) if i in task.limits else NO_LIMIT for i in range(len(self.scores))]
        plan.reg[WIDEN] = task.widen
        plan.reg[KICKS] = 1
        self._engine.forget(task.point)

    def _guess(self, action: int, failed: int, budget: Budget) -> bool:
        """Make the moves that are left. False if the budget ran out first."""
        engine = self._engine
        while True:
            nodes = budget.batch(engine.batch)
            status = growth.advance(self.index, engine.work, engine.climb, self._plan, action, failed, nodes)
            budget.charge(int(engine.work.reg[NODES]))
            if status != PAUSED:
                return True
            if not nodes:
                return False
            action = growth.RESUME

    def _likeliest_to_fail_first(self, task: Growth, failed: int) -> list[int]:
        """The limited scores: the one that failed last, and then by how near each is known to come to its limit."""
        return sorted(task.limits, key=lambda i: (i != failed, task.limits[i] - int(self._plan.top[i])))

    def _prove(self, which: int, limit: int, budget: Budget) -> tuple[Run, Peak | None]:
        """The last run on the guessed box, and its exact peak or else one with the limit as its ceiling, if proven."""
        run = self._engine.maximise(which, self._plan.box, limit, budget.share(_PEAK_SHARE))
        if run.status == SAFE:
            return run, _peak(run, run.value, run.proof)
        if run.status == WITNESS or _EASIER_LIMIT * (limit - run.value) < run.ceiling - run.value:
            return run, None
        decided = self._engine.decide({which: limit}, self._plan.box, budget.share(_LIMIT_SHARE), prove=True)
        if decided.status == SAFE:
            return decided, _peak(run, limit, decided.proof)
        return decided, None

    def _last_provable(self, task: Growth, budget: Budget) -> Grown:
        """The last box on G's way that what is left of the budget can prove, found by bisecting the guessed moves."""
        plan = self._plan
        box = (plan.added < plan.reg[PROVED]).view(np.uint8)
        peaks: dict[int, Peak] = {}
        moves = np.unique(plan.added[(plan.box > 0) & (box == 0)]).tolist()
        while moves and not budget.spent:
            middle = len(moves) // 2
            larger = (plan.added <= moves[middle]).view(np.uint8)
            proven = self._prove_limits(task, larger, budget)
            if proven is None:
                moves = moves[:middle]
            else:
                box, peaks = larger, proven
                moves = moves[middle + 1 :]
        witnesses = np.array(self._witnesses(), np.int64).reshape(-1, self.index.variables)
        variables_outside = (box[witnesses + self.index.first_cell[:-1]] == 0).sum(axis=1)
        return Grown(self._engine.box(box), witnesses[variables_outside == 1].tolist(), peaks)

    def _prove_limits(self, task: Growth, flags: Array, budget: Budget) -> dict[int, Peak] | None:
        """For each limited score, a peak with the limit as its ceiling on this box. None unless all are proven."""
        peaks = {}
        for which, limit in task.limits.items():
            run = self._engine.decide({which: limit}, flags, budget.share(_BISECTION_SHARE), prove=True)
            if run.status != SAFE:
                return None
            peaks[which] = Peak(self.values(task.point)[which], task.point, limit, run.proof)
        return peaks

    def _witnesses(self) -> list[list[int]]:
        """The witnesses that refused a move which has not been undone."""
        points = self._plan.witnesses.reshape(-1, self.index.variables)
        return list(points[self._plan.found_at < OUTSIDE].tolist())


def _peak(run: Run, ceiling: int, proof: Proof | None) -> Peak:
    return Peak(run.value, run.point or (), ceiling, proof)
