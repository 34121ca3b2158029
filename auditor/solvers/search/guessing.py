"""G on the engine: guess every move, and prove the final box by E, which the caller wants anyway.

A witness undoes the moves from the one that let it in. So that few moves are lost, long guessing is checked midway.

This file carries the truth: a box is returned only once a descent has ended SAFE on it for every limit, or if it took
no guess. When to check, and how the budget is shared out, are heuristics.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from auditor.model.variable import lowest
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth, Peak
from auditor.solvers.search import growth
from auditor.solvers.search.engine import Engine
from auditor.solvers.search.native import Array
from auditor.solvers.search.plan import KICKS, NO_LIMIT, OUTSIDE, PROVED, WIDEN, new_plan
from auditor.solvers.search.question import FAR
from auditor.solvers.search.run import Run
from auditor.solvers.search.work import NODES, PAUSED, SAFE, WITNESS

# Shares of the budget that is left.
_ATTEMPT_SHARE = 0.95  # for G's own box; the rest is for a smaller one
_PEAK_SHARE = 0.3  # for the exact peak of a guessed box, before settling for its limit
_BISECTION_SHARE = 0.2  # for each smaller box

GUESSING_PER_CHECK = 15_000  # nodes
_NODES_PER_CHECK = 10_000
_EASIER_LIMIT = 500  # a limit is easier to prove than the peak if it lies at least this part of the gap above it
_NO_SCORE = -1

# Local search tries harder after wrong guesses, and harder still if they were dear to disprove.
_FAILURES_PER_KICK = 2
_MOST_KICKS_FOR_FAILURES = 8
_WASTE_PER_KICK = 50_000  # nodes
_MOST_KICKS = 64

_Test = Callable[[int, int, Budget], Run]  # of the guessed box, given a score and its limit


class Guessing:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._index = engine.index
        self._plan = new_plan(engine.index)

    def grow(self, task: Growth, budget: Budget) -> Grown:
        self._load(task)
        attempt = budget.share(_ATTEMPT_SHARE)
        action = growth.BEGIN
        failed = _NO_SCORE
        failures = wasted = 0
        while True:
            is_final = self._guess(action, failed, attempt.share(nodes=GUESSING_PER_CHECK))
            testing = attempt.share() if is_final else attempt.share(nodes=_NODES_PER_CHECK)
            runs = self._test(task, failed, self._prove if is_final else self._check, testing)
            if is_final and all(run.status == SAFE for run in runs.values()):
                peaks = {which: run.peak for which, run in runs.items()}
                return Grown(self._engine.box(self._plan.box), self._witnesses(), peaks)
            if refuted := [which for which, run in runs.items() if run.status == WITNESS]:
                action = growth.RETREAT
                (failed,) = refuted
                self._engine.work.witness[:] = runs[failed].point
                failures += 1
                wasted += testing.used
                self._plan.reg[KICKS] = _kicks_after(failures, wasted)
            elif is_final or attempt.spent:
                return self._last_provable(task, budget)
            else:
                action = growth.RESUME

    def _load(self, task: Growth) -> None:
        """Put the task into the plan."""
        plan = self._plan
        plan.row[:] = task.point
        plan.anchor[:] = [lowest(cells) for cells in task.box]
        plan.rank[:] = task.rank
        plan.box[:] = self._engine.flags(task.box)
        plan.frame[:] = self._engine.flags(task.frame)
        plan.limit[:] = [min(task.limits[i], FAR) if i in task.limits else NO_LIMIT for i in range(len(plan.limit))]
        plan.reg[WIDEN] = task.widen
        plan.reg[KICKS] = 1
        self._engine.explorer.forget(task.point)

    def _guess(self, action: int, failed: int, budget: Budget) -> bool:
        """Make the moves that are left. False if the budget ran out first."""
        engine = self._engine
        while True:
            nodes = budget.batch(engine.batch)
            status = growth.advance(self._index, engine.work, engine.explorer.climb, self._plan, action, failed, nodes)
            budget.charge(int(engine.work.reg[NODES]))
            if status != PAUSED:
                return True
            if not nodes:
                return False
            action = growth.RESUME

    def _likeliest_to_fail_first(self, task: Growth, failed: int) -> list[int]:
        """The limited scores: the one that failed last, and then by how near each is known to come to its limit."""
        return sorted(task.limits, key=lambda i: (i != failed, task.limits[i] - int(self._plan.top[i])))

    def _test(self, task: Growth, failed: int, test: _Test, budget: Budget) -> dict[int, Run]:
        """A run on the guessed box for each limited score, up to the first that does not end SAFE."""
        runs = {}
        for which in self._likeliest_to_fail_first(task, failed):
            runs[which] = test(which, int(self._plan.limit[which]), budget)
            if runs[which].status != SAFE:
                break
        return runs

    def _check(self, which: int, limit: int, budget: Budget) -> Run:
        return self._engine.decide({which: limit}, self._plan.box, budget, prove=False).resume(budget)

    def _prove(self, which: int, limit: int, budget: Budget) -> Run:
        """The exact peak or, if that takes long, just the limit."""
        run, plain_bound = self._engine.maximise(which, self._plan.box, limit, budget)
        if run.status == PAUSED:
            run.resume(budget.share(_PEAK_SHARE))
        if run.status == PAUSED and _EASIER_LIMIT * (limit - run.value) > plain_bound - run.value:
            run.floor = limit
        return run.resume(budget)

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
        witnesses = np.array(self._witnesses(), np.int64).reshape(-1, self._index.variables)
        variables_outside = (box[witnesses + self._index.first_cell[:-1]] == 0).sum(axis=1)
        return Grown(self._engine.box(box), witnesses[variables_outside == 1].tolist(), peaks)

    def _prove_limits(self, task: Growth, flags: Array, budget: Budget) -> dict[int, Peak] | None:
        """For each limited score, a peak with the limit as its ceiling on this box. None unless all are proven."""
        peaks = {}
        for which, limit in task.limits.items():
            share = budget.share(_BISECTION_SHARE)
            run = self._engine.decide({which: limit}, flags, share, prove=True).resume(share)
            if run.status != SAFE:
                return None
            peaks[which] = Peak(self._engine.values(task.point)[which], task.point, limit, run.proof)
        return peaks

    def _witnesses(self) -> list[list[int]]:
        """The witnesses that refused a move which has not been undone."""
        points = self._plan.witnesses.reshape(-1, self._index.variables)
        return list(points[self._plan.found_at < OUTSIDE].tolist())


def _kicks_after(failures: int, wasted: int) -> int:
    for_failures = min(1 + failures // _FAILURES_PER_KICK, _MOST_KICKS_FOR_FAILURES)
    return min(for_failures + wasted // _WASTE_PER_KICK, _MOST_KICKS)
