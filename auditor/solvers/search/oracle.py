"""The Oracle protocol on the engine. It carries the truth: a "no" is a run that has ended SAFE."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from auditor.model.score import Box, Point, Score
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak
from auditor.solvers.search.engine import Engine
from auditor.solvers.search.guessing import Guessing
from auditor.solvers.search.maximum import Maximum
from auditor.solvers.search.question import FAR
from auditor.solvers.search.run import Run
from auditor.solvers.search.shelf import Shelf
from auditor.solvers.search.work import PAUSED, SAFE, TOO_LARGE, WITNESS


class Search:
    """The oracle that searches by branch and bound, and writes proofs. Oracle says what each method returns."""

    _is_compiled: ClassVar[bool] = False

    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)
        self._engine = Engine(scores)
        self.index = self._engine.index
        self._runs: Shelf[Run] = Shelf()
        self._maxima: Shelf[Maximum] = Shelf()
        self._last_point: Point = ()
        self._last_values: list[int] = []
        self._compile()

    def _compile(self) -> None:
        """Ask trivial questions, so that the kernels which all questions need are compiled before any clock runs."""
        if self._is_compiled:
            return
        origin = (0,) * self.index.variables
        box = (1,) * self.index.variables
        limits = {0: self.values(origin)[0]}
        self.grow(Growth(origin, box, limits, frame=box, rank=origin, widen=False), Unlimited())
        Search._is_compiled = True

    @cached_property
    def _guessing(self) -> Guessing:
        return Guessing(self._engine)

    def values(self, point: Point) -> list[int]:
        if point != self._last_point:
            self._last_values = self._engine.values(point)
            self._last_point = point
        return self._last_values.copy()

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        key = (box, tuple(limits.items()), prove)
        run = self._runs.take(key, budget)
        if not run:
            self._engine.explorer.forget(None)
            run = self._engine.decide(limits, self._engine.flags(box), budget, prove)
        if run.resume(budget).status in (PAUSED, TOO_LARGE):
            self._runs.keep(key, run, budget)
        if run.status == TOO_LARGE:
            budget.note_dead_end()
        return Answer(run.status in (SAFE, WITNESS), run.point, run.proof)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        key = (box, which)
        maximum = self._maxima.take(key, budget)
        if not maximum:
            self._engine.explorer.forget(start)
            run, plain_bound = self._engine.maximise(which, self._engine.flags(box), FAR, budget)
            if run.status == SAFE:
                return run.peak
            maximum = Maximum(run, plain_bound, self._engine.batch)
        peak = maximum.close(budget)
        if not peak.exact:
            self._maxima.keep(key, maximum, budget)
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        return self._guessing.grow(task, budget)
