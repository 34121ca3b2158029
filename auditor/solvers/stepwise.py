"""G in plain steps, one oracle question each. The search has a faster way to the same box."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from auditor.model.score import Box, Point, with_cells
from auditor.model.variable import cells_in, lowest, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth, Oracle

_STEP_SHARE = 0.25  # of the budget left, so that one hard step does not starve the rest


def grow(oracle: Oracle, task: Growth, budget: Budget) -> Grown:
    """The box is an explanation at every moment, so G can stop anywhere. Only the new slab needs testing."""
    layout, box, witnesses = oracle.scores[0].layout, task.box, list[Point]()

    def cheaply_safe(v: int, cells: int) -> bool:
        return all(oracle.scores[i].ceiling(with_cells(box, v, cells)) <= limit for i, limit in task.limits.items())

    def safe(v: int, cells: int) -> bool:
        for i, limit in task.limits.items():
            answer = oracle.decide(with_cells(box, v, cells), {i: limit}, budget.share(_STEP_SHARE))
            if answer.witness:
                witnesses.append(answer.witness)
            if not answer.safe:
                return False
        return True

    def add(v: int, cells: int, test: Callable[[int, int], bool]) -> bool:
        nonlocal box
        if not cells or cells & ~task.frame[v] or budget.spent or not test(v, cells):
            return False
        box = with_cells(box, v, box[v] | cells)
        return True

    def drops(v: int) -> Iterator[int]:
        """The cells that each literal in turn keeps out. The last literal goes only with the whole variable."""
        numbers = box[v] & run_of(0, layout.run[v] - 1)
        if numbers and not numbers & 1 and numbers.bit_length() < layout.run[v]:
            below = run_of(0, lowest(numbers) - 1)
            yield below
            if not box[v] & below:
                yield run_of(numbers.bit_length(), layout.run[v] - 1)
                return
        yield layout.full[v] & ~box[v]

    order = sorted(range(len(box)), key=lambda v: (task.rank[v], _influence(oracle, task, v, layout.full)))
    for rank in sorted(set(task.rank)):
        for test in (cheaply_safe, safe):
            for v in (v for v in order if task.rank[v] == rank):
                for cells in drops(v):
                    add(v, cells, test)
    for v in order if task.widen else ():
        numbers = run_of(0, layout.run[v] - 1)
        while add(v, (box[v] & numbers) >> 1 & ~box[v], safe):
            pass
        while add(v, (box[v] & numbers) << 1 & numbers & ~box[v], safe):
            pass
        for cell in cells_in(layout.full[v] & ~numbers & ~box[v]):
            add(v, 1 << cell, safe)
    outside = [w for w in witnesses if sum(not cells >> c & 1 for c, cells in zip(w, box)) == 1]
    return Grown(box, outside, {})


def _influence(oracle: Oracle, task: Growth, v: int, full: Box) -> int:
    """How far the variable alone can raise each limited score from the row."""
    line = [(*task.point[:v], cell, *task.point[v + 1 :]) for cell in cells_in(full[v])]
    return sum(max(map(oracle.scores[i], line)) - oracle.scores[i](task.point) for i in task.limits)
