"""The Oracle protocol on Z3. Each call has one incremental solver, so that no call depends on an earlier one."""

from __future__ import annotations

from collections.abc import Sequence
from operator import or_

from auditor.model.reach import ceiling
from auditor.model.score import Box, Point, Score
from auditor.model.variable import lowest
from auditor.solvers import stepwise
from auditor.solvers.budget import Budget
from auditor.solvers.formula.solver import Solver
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak


class Formula:
    """The oracle that asks Z3. It writes no proofs: the search does that for whatever is decided here."""

    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)

    def values(self, point: Point) -> list[int]:
        return [score(point) for score in self.scores]

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        if budget.spent:
            return Answer(False)
        solver = Solver([self.scores[which] for which in limits], box)  # which numbers those scores from 0
        return solver.decide(box, dict(enumerate(limits.values())), budget)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        """The paper's binary search, between a known value and the sum of the best leaves, jumping to each witness."""
        score = self.scores[which]
        hint = start or (0,) * len(box)
        point = tuple(cell if (cells >> cell) & 1 else lowest(cells) for cell, cells in zip(hint, box))
        peak = Peak(score(point), point, ceiling(score, box, lambda: budget.is_late))
        if peak.exact or budget.spent:
            return peak
        solver = Solver([score], box)
        ceiling_fell = False
        while not peak.exact:
            budget.tell(peak.value, peak.ceiling)
            # Halving alone would take a step for each bit of the grid, so after a no, ask if the best is the peak.
            limit = peak.value if ceiling_fell else (peak.value + peak.ceiling) // 2
            answer = solver.decide(box, {0: limit}, budget)
            if not answer.decided:
                break
            if answer.witness is None:
                peak = peak._replace(ceiling=limit)
            else:
                peak = peak._replace(value=score(answer.witness), witness=answer.witness)
            ceiling_fell = answer.safe
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        largest_box = tuple(map(or_, task.box, task.frame))
        return stepwise.grow(_Incremental(self.scores, largest_box), task, budget)


class _Incremental(Formula):
    """Puts all the questions of one run of G to one solver."""

    def __init__(self, scores: Sequence[Score], frame: Box) -> None:
        super().__init__(scores)
        self._solver = Solver(scores, frame)

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        return self._solver.decide(box, limits, budget)
