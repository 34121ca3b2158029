"""The oracle of last resort, for scores whose index the question has no time or no memory to build.

It needs no preparation. Its ceilings are the cheap bound, and its witnesses come from climbing: each step moves one
variable to its best cell. Only the cheap bound and the values of the points carry the truth.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from auditor.model.packing import unpack
from auditor.model.reach import ceiling, line
from auditor.model.score import Box, Point, Score, with_cells
from auditor.solvers import stepwise
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof

_NODES_PER_LINE = 300  # what one is charged
_CEILING_SHARE = 0.3  # of the budget
_MOST_CLIMBS = 8  # unless it is the clock that keeps the search away
_FAR = 1 << 61  # beyond every score, and yet a difference from one fits 64 bits


class Rough:
    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)

    def values(self, point: Point) -> list[int]:
        return [score(point) for score in self.scores]

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        which, limit = next(iter(limits.items()))
        if self._ceiling(which, box, budget) <= limit:
            return Answer(True, proof=Proof(BY_CHEAP_BOUND))
        for excess, point in self._climb(box, limits, None, budget):
            if excess > 0:
                return Answer(True, point)
        return Answer(False)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        top = self._ceiling(which, box, budget)
        for value, point in self._climb(box, {which: 0}, start, budget):
            peak = Peak(value, point, top, Proof(BY_CHEAP_BOUND))
            budget.tell(value, top)
            if peak.exact:
                break
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        return stepwise.grow(self, task, budget, prove=True)  # the cheap bound may pass on each slab, and not on all

    def _ceiling(self, which: int, box: Box, budget: Budget) -> int:
        """Only a deadline loosens it, so that what has been decided can always be proven again."""
        share = budget.share(_CEILING_SHARE)
        return ceiling(self.scores[which], box, lambda: share.deadline < math.inf and share.is_late)

    def _climb(self, box: Box, limits: Limits, start: Point | None, budget: Budget) -> Iterator[tuple[int, Point]]:
        """Ever better points, each after its least excess over a limit. Under any budget there is one."""
        limits = {which: max(-_FAR, min(limit, _FAR)) for which, limit in limits.items()}
        allowed = [np.flatnonzero(unpack(cells, cells.bit_length())) for cells in box]
        free = [v for v, cells in enumerate(allowed) if len(cells) > 1]
        chance = random.Random(0)

        def any_cell(v: int) -> int:
            return int(allowed[v][chance.randrange(len(allowed[v]))])

        point = tuple(start[v] if start and (cells >> start[v]) & 1 else any_cell(v) for v, cells in enumerate(box))
        best = min(self.scores[which](point) - limit for which, limit in limits.items())
        yield best, point
        climbs = 0
        while free and not budget.spent:
            if climbs >= _MOST_CLIMBS and (budget.lacked_memory or budget.deadline == math.inf):
                budget.note_dead_end()
                return
            for excess, reached in self._ascend(point, limits, {v: allowed[v] for v in free}, chance, budget):
                if excess > best:
                    best = excess
                    yield best, reached
            climbs += 1
            point = tuple(map(any_cell, range(len(box))))

    def _ascend(
        self, point: Point, limits: Limits, allowed: dict[int, np.ndarray], chance: random.Random, budget: Budget
    ) -> Iterator[tuple[int, Point]]:
        """Each step of one climb, until no variable can do better."""
        height = -math.inf
        has_risen = True
        while has_risen:
            has_risen = False
            for v in chance.sample(list(allowed), len(allowed)):
                if budget.spent:
                    return
                budget.charge(_NODES_PER_LINE)
                excesses = np.min([line(self.scores[which], point, v) - limit for which, limit in limits.items()], 0)
                cell = int(allowed[v][excesses[allowed[v]].argmax()])
                if int(excesses[cell]) > height:
                    has_risen = True
                    height = int(excesses[cell])
                    point = with_cells(point, v, cell)
                    yield height, point
