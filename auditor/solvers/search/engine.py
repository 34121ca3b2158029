"""The index of some scores, and the first batch of each question about them, which is all that most questions need."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from auditor.model.packing import pack, unpack
from auditor.model.score import Box, Point, Score
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits
from auditor.solvers.search import entries, work
from auditor.solvers.search.explorer import Explorer
from auditor.solvers.search.indexing import build_index
from auditor.solvers.search.native import Array
from auditor.solvers.search.question import FAR, Question
from auditor.solvers.search.run import Run, nodes_per_batch
from auditor.solvers.search.switch import Switch
from auditor.solvers.search.work import WITNESS, new_work

FIRST_BATCH = 1000  # nodes


class Engine:
    """It serves one thread. A run that it returns unfinished has its own arrays, and can be resumed at any time."""

    def __init__(self, scores: Sequence[Score]) -> None:
        self.index = build_index(scores)
        self.work = new_work(self.index)
        self.explorer = Explorer(self.index)
        self.batch = nodes_per_batch(self.index)
        self._offsets = [0, *accumulate(scores[0].layout.size)]
        self._full = scores[0].layout.full

    def flags(self, box: Box) -> Array:
        """A box as the kernels take it: a byte per flat cell."""
        return unpack(sum(map(int.__lshift__, box, self._offsets)), self._offsets[-1])

    def box(self, flags: Array) -> Box:
        """The inverse of `flags`."""
        bits = pack(flags)
        return tuple((bits >> offset) & full for offset, full in zip(self._offsets, self._full))

    def values(self, point: Point) -> list[int]:
        """Every score at one point."""
        aside = self.explorer.work
        aside.witness[:] = point
        entries.evaluate(self.index, aside)
        return list(aside.limit.tolist())

    def compile_joint(self) -> None:
        """Have the joint bound's kernel compiled now, and not when a question first needs it."""
        question = Question({0: -FAR}, self.flags(self._full), FAR, prove=False)
        Switch(self.index, question, question.root(self.index)).due(FAR, 0, Budget())

    def maximise(self, which: int, flags: Array, stop: int, budget: Budget) -> tuple[Run, int]:
        """Start on the largest value, with its proof, unless it passes `stop`. Also returns the box's plain bound."""
        found = self.explorer.improve(which, flags, stop, kicks=0)
        budget.charge(found.nodes)
        plain_bound = int(self.explorer.work.reg[work.ROOT_BOUND])
        run = Run(self.index, Question({which: found.value}, flags, stop, prove=True), found.point)
        if found.value > stop:
            run.status = WITNESS
        else:
            run.begin(self.work, self.explorer, min(FIRST_BATCH, self.batch), budget)
        return run, plain_bound

    def decide(self, limits: Limits, flags: Array, budget: Budget, prove: bool) -> Run:
        """Start on whether one point passes all the limits."""
        limits = {which: max(-FAR, min(limit, FAR)) for which, limit in limits.items()}
        run = Run(self.index, Question(limits, flags, next(iter(limits.values())), prove))
        run.begin(self.work, self.explorer, min(FIRST_BATCH, self.batch), budget)
        return run
