"""The Oracle protocol on the engine: what to do when a guess was wrong, or the budget runs out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from auditor.model.score import Box, Point, Score
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak
from auditor.solvers.proof import Proof
from auditor.solvers.search import growth, node
from auditor.solvers.search.descent import PAUSED, SAFE, WITNESS
from auditor.solvers.search.engine import FAR, Engine, Run
from auditor.solvers.search.native import Array

_WASTE_PER_KICK, _MOST_KICKS = 5000, 64
_CHEAP = 20_000  # nodes
_SMALL = 16  # words; such a model hardly ever needs the joint bound


class Search:
    _compiled: ClassVar[set[bool]] = set()

    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)
        self._engine = Engine(scores)
        self.tables = self._engine.tables
        self._last: tuple[Point, list[int]] = (), []
        self._compile(joint=self.tables.words > _SMALL)

    def _compile(self, joint: bool) -> None:
        """Ask trivial questions, so that the kernels are compiled before any clock runs."""
        if joint not in self._compiled:
            origin, cell = (0,) * self.tables.variables, (1,) * self.tables.variables
            self.grow(Growth(origin, cell, {0: self.values(origin)[0]}, cell, origin, False), Unlimited())
            if joint:
                self._engine.compile_joint()
            self._compiled.add(joint)

    @cached_property
    def _plan(self) -> growth.Plan:
        return growth.new_plan(self.tables)

    def values(self, point: Point) -> list[int]:
        if point != self._last[0]:
            self._last = point, self._engine.values(point)
        return self._last[1].copy()

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        self._engine.forget(None)
        run = self._engine.decide(limits, self._engine.flags(box), budget, prove)
        return Answer(run.status in (SAFE, WITNESS), run.point, run.proof)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        self._engine.forget(start)
        flags = self._engine.flags(box)
        run = self._engine.maximise(which, flags, FAR, budget.share(0.4))
        if run.status == SAFE:
            return _peak(run, run.value, run.proof)
        return self._lower_ceiling(which, flags, _peak(run, run.ceiling, Proof(b". ")), budget)

    def _lower_ceiling(self, which: int, flags: Array, peak: Peak, budget: Budget) -> Peak:
        """Prove ever lower limits, in steps that about triple the cost. An unfinished descent proves little."""
        step, cost = (peak.ceiling - peak.value) // 8, _CHEAP
        while not peak.exact and not budget.spent:
            limit, share = max(peak.ceiling - step - 1, peak.value), budget.share(nodes=6 * cost)
            run = self._engine.decide({which: limit}, flags, share, prove=True)
            if run.status == WITNESS:
                peak = _peak(run, peak.ceiling, peak.proof)
            elif run.status == SAFE:
                peak = peak._replace(ceiling=limit, proof=run.proof)
                step, cost = step if share.used > 2 * cost else step * 3 // 2, max(share.used, _CHEAP)
            elif run.status == PAUSED:  # too long a step
                step, cost = step // 2, cost if step else 2 * cost
            else:
                break
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        """Guess every step, and prove the final box by E, which the caller wants anyway."""
        engine, plan = self._engine, self._plan
        plan.row[:], plan.rank[:] = task.point, task.rank
        plan.box[:], plan.frame[:] = engine.flags(task.box), engine.flags(task.frame)
        plan.limit[:] = [min(task.limits[i], FAR) if i in task.limits else -node.NEVER for i in range(len(self.scores))]
        plan.reg[growth.WIDEN], plan.reg[growth.KICKS] = task.widen, 1
        engine.forget(task.point)
        action, failed, wasted = growth.BEGIN, -1, 0
        while self._guess(action, failed, budget):
            before, peaks = budget.used, dict[int, Peak]()
            for which in sorted(task.limits, key=lambda i: (i != failed, task.limits[i] - int(plan.top[i]))):
                run, peak = self._prove(which, int(plan.limit[which]), budget)
                if not peak:
                    break
                peaks[which] = peak
            else:
                return Grown(engine.box(plan.box), self._witnesses(), peaks)
            if run.status != WITNESS:
                break
            action, failed, engine.work.witness[:] = growth.RETREAT, which, run.point
            wasted += budget.used - before + _WASTE_PER_KICK // 2  # the dearer wrong guesses are, the more care
            plan.reg[growth.KICKS] = min(1 + wasted // _WASTE_PER_KICK, _MOST_KICKS)
        return self._last_provable(task, budget)

    def _guess(self, action: int, failed: int, budget: Budget) -> bool:
        e = self._engine
        while True:
            nodes = budget.batch(e.batch)
            status = growth.advance(self.tables, e.work, e.climb, self._plan, action, failed, nodes)
            budget.charge(int(e.work.reg[node.NODES]))
            if status != PAUSED or not nodes:
                return status != PAUSED
            action = growth.RESUME

    def _prove(self, which: int, limit: int, budget: Budget) -> tuple[Run, Peak | None]:
        """The exact peak of the guessed box or, failing that, a proof of just the limit."""
        run = self._engine.maximise(which, self._plan.box, limit, budget.share(0.7))
        if run.status == SAFE:
            return run, _peak(run, run.value, run.proof)
        if run.status == WITNESS or 50 * (limit - run.value) < run.ceiling - run.value:  # the limit is no easier
            return run, None
        decided = self._engine.decide({which: limit}, self._plan.box, budget.share(0.5), prove=True)
        return decided, _peak(run, limit, decided.proof) if decided.status == SAFE else None

    def _last_provable(self, task: Growth, budget: Budget) -> Grown:
        """Bisect the guessed steps for the last box that what is left of the budget can prove."""
        engine, plan = self._engine, self._plan
        box, peaks = (plan.added < plan.reg[growth.PROVED]).view(np.uint8), dict[int, Peak]()
        steps = np.unique(plan.added[(plan.box > 0) & (box == 0)]).tolist()
        while steps and not budget.spent:
            middle, proven = len(steps) // 2, dict[int, Peak]()
            flags = (plan.added <= steps[middle]).view(np.uint8)
            for which, limit in task.limits.items():
                run = engine.decide({which: limit}, flags, budget.share(0.2), prove=True)
                if run.status != SAFE:
                    steps = steps[:middle]
                    break
                proven[which] = Peak(self.values(task.point)[which], task.point, limit, run.proof)
            else:
                box, peaks, steps = flags, proven, steps[middle + 1 :]
        points = np.array(self._witnesses(), np.int64).reshape(-1, self.tables.variables)
        adjacent = (box[points + self.tables.first_cell[:-1]] == 0).sum(axis=1) == 1
        return Grown(engine.box(box), points[adjacent].tolist(), peaks)

    def _witnesses(self) -> list[list[int]]:
        plan = self._plan
        return list(plan.witnesses.reshape(-1, self.tables.variables)[plan.found_at < growth.OUTSIDE].tolist())


def _peak(run: Run, ceiling: int, proof: Proof | None) -> Peak:
    return Peak(run.value, run.point or (), ceiling, proof)
