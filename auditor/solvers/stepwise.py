"""G in plain steps, one oracle question each. The search has a faster way to the same box.

Each step tries to add a slab: some more cells of one variable, with the box's cells of the others. The box is safe
already, so it stays safe if the slab is. It is therefore an explanation at every moment, and G can stop anywhere.

The test of each slab carries the truth. The order of the steps is a heuristic, for a short explanation.
"""

from __future__ import annotations

from collections.abc import Callable

from auditor.model.reach import ceiling, line
from auditor.model.score import Point, with_cells
from auditor.model.variable import cells_in, highest, is_two_sided, lowest, run_of
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Grown, Growth, Oracle, Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof
from auditor.solvers.slabs import Slab, proof_by_slabs

_STEP_SHARE = 0.25  # of the budget left, so that one hard step does not starve the rest
_Test = Callable[[int, int], bool]  # of a slab, given as a variable and its new cells


def grow(oracle: Oracle, task: Growth, budget: Budget, prove: bool = False) -> Grown:
    """The box after dropping each literal that can go and then, if the task says so, widening the others."""
    grower = (ProvingGrower if prove else Grower)(oracle, task, budget)
    order = sorted(
        range(len(task.box)), key=lambda v: (task.rank[v], 0 if budget.is_late else _influence(oracle, task, v))
    )
    for rank in sorted(set(task.rank)):
        of_rank = [v for v in order if task.rank[v] == rank]
        for is_safe in (grower.is_cheaply_safe, grower.is_safe):
            for v in of_rank:
                grower.drop_literals(v, is_safe)
    if task.widen:
        for v in order:
            grower.widen(v)
    return grower.grown()


class Grower:
    """The box so far, and the witnesses that refused a step."""

    def __init__(self, oracle: Oracle, task: Growth, budget: Budget) -> None:
        self.box = task.box
        self._oracle = oracle
        self._task = task
        self._budget = budget
        self._layout = oracle.scores[0].layout
        self._witnesses: list[Point] = []

    def is_cheaply_safe(self, v: int, cells: int) -> bool:
        """Whether the cheap bound keeps a slab within every limit."""
        slab = with_cells(self.box, v, cells)
        return all(ceiling(self._oracle.scores[which], slab) <= limit for which, limit in self._task.limits.items())

    def is_safe(self, v: int, cells: int) -> bool:
        """Whether the oracle shows that a slab is within every limit."""
        slab = with_cells(self.box, v, cells)
        for which, limit in self._task.limits.items():
            answer = self._oracle.decide(slab, {which: limit}, self._budget.share(_STEP_SHARE))
            if answer.witness:
                self._witnesses.append(answer.witness)
            if not answer.safe:
                return False
        return True

    def drop_literals(self, v: int, is_safe: _Test) -> None:
        """Try to drop each literal on `v`, the lower first. The last literal goes only with the whole variable."""
        count = self._layout.run[v]
        numbers = self.box[v] & run_of(0, count - 1)
        if is_two_sided(numbers, count):
            lower_went = self._add(v, run_of(0, lowest(numbers) - 1), is_safe)
            if not lower_went:
                self._add(v, run_of(highest(numbers) + 1, count - 1), is_safe)
                return
        self._add(v, self._layout.full[v] & ~self.box[v], is_safe)

    def widen(self, v: int) -> None:
        """Add single cells: numbers downwards and then upwards, each until one is refused, and then the others."""
        numbers = run_of(0, self._layout.run[v] - 1)
        if self.box[v] & numbers:
            downwards = range(lowest(self.box[v]) - 1, -1, -1)
            upwards = range(highest(self.box[v] & numbers) + 1, self._layout.run[v])
            for direction in (downwards, upwards):
                for cell in direction:
                    if not self._add(v, 1 << cell, self.is_safe):
                        break
        for cell in cells_in(self._layout.full[v] & ~numbers & ~self.box[v]):
            self._add(v, 1 << cell, self.is_safe)

    def grown(self) -> Grown:
        return Grown(self.box, self.adjacent_witnesses(), {})

    def adjacent_witnesses(self) -> list[Point]:
        """The witnesses that lie outside the box in one variable only."""

        def variables_outside(point: Point) -> int:
            return sum(not (cells >> cell) & 1 for cell, cells in zip(point, self.box))

        return [point for point in self._witnesses if variables_outside(point) == 1]

    def _add(self, v: int, cells: int, is_safe: _Test) -> bool:
        """Add a slab if it is inside the frame and passes the test. Returns whether it was added."""
        if not cells or cells & ~self._task.frame[v] or self._budget.spent or not is_safe(v, cells):
            return False
        self.box = with_cells(self.box, v, self.box[v] | cells)
        return True


class ProvingGrower(Grower):
    """It keeps the proof of each slab. A slab that passes a test is added at once, so the tests keep them."""

    def __init__(self, oracle: Oracle, task: Growth, budget: Budget) -> None:
        super().__init__(oracle, task, budget)
        self._slabs: list[Slab] = []

    def is_cheaply_safe(self, v: int, cells: int) -> bool:
        if not super().is_cheaply_safe(v, cells):
            return False
        self._slabs.append(Slab(v, cells, dict.fromkeys(self._task.limits, Proof(BY_CHEAP_BOUND))))
        return True

    def is_safe(self, v: int, cells: int) -> bool:
        slab = with_cells(self.box, v, cells)
        proofs = {}
        for which, limit in self._task.limits.items():
            answer = self._oracle.decide(slab, {which: limit}, self._budget.share(_STEP_SHARE), prove=True)
            if answer.witness:
                self._witnesses.append(answer.witness)
            if answer.proof is None:
                return False
            proofs[which] = answer.proof
        self._slabs.append(Slab(v, cells, proofs))
        return True

    def grown(self) -> Grown:
        """Each peak is the row's own value, under the limit as a ceiling that is proven for the whole box."""
        point = self._task.point
        values = self._oracle.values(point)
        peaks = {
            which: Peak(values[which], point, limit, proof_by_slabs(which, self._proof_of_start(which), self._slabs))
            for which, limit in self._task.limits.items()
        }
        return super().grown()._replace(peaks=peaks)

    def _proof_of_start(self, which: int) -> Proof:
        task = self._task
        if task.peaks:
            proof = task.peaks[which].proof
        else:
            proof = self._oracle.decide(task.box, {which: task.limits[which]}, Unlimited(), prove=True).proof
        if proof is None:
            raise RuntimeError("the start of an explanation cannot be proven; please report this model")
        return proof


def _influence(oracle: Oracle, task: Growth, v: int) -> int:
    """How far the variable alone can raise the limited scores from the row, summed over them."""
    lines = [line(oracle.scores[which], task.point, v) for which in task.limits]
    return sum(int(values.max() - values[task.point[v]]) for values in lines)
