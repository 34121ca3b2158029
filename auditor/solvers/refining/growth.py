"""G over tied variables: the steps of stepwise.py, with widening by bisection, and a proof made of the slabs' proofs.

So the final box never has to be refined again. `ProvingGrower` carries the truth, and all that is here is a heuristic.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.model.links import RealPoint
from auditor.model.score import with_cells
from auditor.model.variable import cells_in, highest, lowest, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth
from auditor.solvers.stepwise import ProvingGrower

if TYPE_CHECKING:
    from auditor.solvers.refining.oracle import Refining

_PROBES = 8  # cells of a variable at which its influence is measured


def grow(oracle: Refining, task: Growth, budget: Budget) -> Grown:
    assert isinstance(task.point, RealPoint)
    grower = _TiedGrower(oracle.over(replace(oracle.scope, like=task.point.values)), task, budget)
    order = sorted(range(len(task.box)), key=lambda v: (task.rank[v], _influence(oracle, task, v)))
    for v in order:
        grower.drop_literals(v, grower.is_safe)
    if task.widen:
        for v in order:
            grower.widen(v)
    return grower.grown()


class _TiedGrower(ProvingGrower):
    def widen(self, v: int) -> None:
        count = self._layout.run[v]
        numbers = self.box[v] & run_of(0, count - 1)
        if numbers:
            self._extend(v, range(lowest(numbers) - 1, -1, -1))
            self._extend(v, range(highest(numbers) + 1, count))
        for cell in cells_in(self._layout.full[v] & ~run_of(0, count - 1) & ~self.box[v]):
            self._add(v, 1 << cell, self.is_safe)

    def _extend(self, v: int, outwards: range) -> None:
        """Add as many of these cells, in their order, as are safe. They stop short of any that a witness blocks."""
        size = len(outwards)
        while outwards := self._before_blocked(v, outwards):
            size = min(size, (len(outwards) + 1) // 2)
            first, last = sorted((outwards[0], outwards[size - 1]))
            if self._add(v, run_of(first, last), self.is_safe):
                outwards = outwards[size:]
            elif size == 1:
                return
            else:
                size = (size + 1) // 2

    def _before_blocked(self, v: int, outwards: range) -> range:
        blocked = [outwards.index(point[v]) for point in self.adjacent_witnesses() if point[v] in outwards]
        return outwards[: min(blocked, default=len(outwards))]


def _influence(oracle: Refining, task: Growth, v: int) -> int:
    """About how far the variable alone can raise the limited scores from the row, as if it were free."""
    size = oracle.scores[0].layout.size[v]
    cells = {task.point[v], size - 1, *range(0, size, max(size // _PROBES, 1))}
    values = [oracle.values(with_cells(task.point, v, cell)) for cell in cells]
    return sum(max(each[which] for each in values) for which in task.limits)
