"""A safe box around a row that covers many real rows. First peel a box that holds them all, and then paste rows back.

`_test` carries the truth: a box is returned only if it is the row's own cells, or the oracle has proven it safe,
whole or slab by slab. The choice of cuts and slabs is a heuristic.

Formulas and rules are left aside here. They only remove inputs, so the box is safe under them too, and G then widens it
as far as they allow.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from auditor.algorithms.context import Context
from auditor.algorithms.crowd import Crowd
from auditor.algorithms.outcome import safe_limits
from auditor.algorithms.peeling import best_cut
from auditor.model.goal import Goal
from auditor.model.score import Box, Ints, Point, box_of, with_cells
from auditor.model.variable import highest, lowest, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Answer, Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof
from auditor.solvers.refining import Refining
from auditor.solvers.slabs import Slab, proof_by_slabs

HASTES = (0.05, 0.005, 0.2)  # for `best_cut`. None is the best for every row
_GLANCE_NODES = 200  # for finding a bad point, with no proof that it is the worst
_TEST_NODES = 200_000  # a box that needs more is passed over, since a smaller one is far easier to prove
_TEST_SHARE = 0.25  # of the budget that is left


class _Worst(NamedTuple):
    excess: int  # of the score over its limit
    direction: int
    point: Point


class _Offer(NamedTuple):
    """A slab that is still to be tested."""

    rows: int  # that it adds to the box
    v: int
    cells: int


class SafeBox(NamedTuple):
    box: Box
    peaks: dict[int, Peak]  # for each limited direction: the row's value, under the limit as a proven ceiling


class _Test(NamedTuple):
    """How far a box was proven."""

    proofs: dict[int, Proof]  # of the first few directions
    direction: int  # the next one, or else the last
    answer: Answer  # about that one


class BroadBoxes:
    """Finds them for one goal. Each row that it is given must meet that goal."""

    def __init__(self, context: Context, goal: Goal) -> None:
        oracle = context.directions(goal)
        self._oracle = oracle.plain if isinstance(oracle, Refining) else oracle
        self._limits = safe_limits(goal)
        self._layout = context.space.layout
        self.cut_short = False  # whether a budget has changed any of its answers

    def peel(self, row: Point, crowd: Crowd, haste: float, budget: Budget) -> SafeBox:
        """A safe box around the row: the hull of what is left of the crowd, once enough has been cut away."""
        while len(crowd) and not self._is_spent(budget):
            box = crowd.hull(row)
            worst = self._glance(box, row, budget)
            if worst.excess <= 0:
                proofs, direction, answer = self._test(box, budget)
                if answer.safe:
                    return self._safe(box, row, proofs)
                if answer.witness:
                    worst = worst._replace(direction=direction, point=answer.witness)
            cut = best_cut(self._oracle.scores[worst.direction], box, worst.point, row, crowd, haste, budget)
            if cut is None:
                break
            crowd = crowd.only(crowd.among(cut.v, cut.kept))  # fewer rows, since each end of a hull has one
        return self._safe(box_of(row), row, dict.fromkeys(self._limits, Proof(BY_CHEAP_BOUND)))

    def paste(self, start: SafeBox, crowd: Crowd, budget: Budget) -> SafeBox:
        """The safe box with more slabs, each of which is safe and adds rows. Those that add most are tried first."""
        box = start.box
        added = []
        refused = [0] * len(box)  # per variable, the cells of the slabs that failed
        slabs = self._slabs(box, crowd)
        while slabs := [slab for slab in slabs if not slab.cells & refused[slab.v]]:
            if self._is_spent(budget):
                break
            _, v, cells = max(slabs)
            proofs, _, answer = self._test(with_cells(box, v, cells), budget)
            if answer.safe:
                added.append(Slab(v, cells, proofs))
                box = with_cells(box, v, box[v] | cells)
                slabs = self._slabs(box, crowd)
            else:
                refused[v] |= cells
        peaks = {}
        for direction, peak in start.peaks.items():
            assert peak.proof
            peaks[direction] = peak._replace(proof=proof_by_slabs(direction, peak.proof, added))
        return SafeBox(box, peaks)

    def _safe(self, box: Box, row: Point, proofs: dict[int, Proof]) -> SafeBox:
        values = self._oracle.values(row)
        return SafeBox(box, {i: Peak(values[i], row, limit, proofs[i]) for i, limit in self._limits.items()})

    def _is_spent(self, budget: Budget) -> bool:
        self.cut_short |= budget.spent
        return budget.spent

    def _glance(self, box: Box, row: Point, budget: Budget) -> _Worst:
        """The worst point that a short search finds."""
        found = []
        for direction, limit in self._limits.items():
            peak = self._oracle.maximise(direction, box, budget.share(nodes=_GLANCE_NODES), row)
            found.append(_Worst(peak.value - limit, direction, peak.witness))
        return max(found)

    def _test(self, box: Box, budget: Budget) -> _Test:
        """It stops at the first direction that is not shown to be safe on the box."""
        proofs = {}
        for direction, limit in self._limits.items():
            share = budget.share(_TEST_SHARE, _TEST_NODES)
            answer = self._oracle.decide(box, {direction: limit}, share, prove=True)
            if not answer.decided:
                self.cut_short |= share.used < _TEST_NODES
            if not answer.proof:
                break
            proofs[direction] = answer.proof
        return _Test(proofs, direction, answer)

    def _slabs(self, box: Box, crowd: Crowd) -> list[_Offer]:
        """The smallest slabs that add rows. Those rows lie outside the box in the slab's variable alone."""
        outside = np.array([~crowd.among(v, cells) for v, cells in enumerate(box)])
        near = crowd.only(outside.sum(axis=0) == 1)
        slabs = []
        for v, cells in enumerate(box):
            rows = near.only(~near.among(v, cells)).histogram(v)
            slabs += [_Offer(int(rows[cell]), v, added) for cell, added in _steps(rows, cells, self._layout.run[v])]
        return slabs


def _steps(rows: Ints, cells: int, run: int) -> Iterator[tuple[int, int]]:
    """Each cell with rows that a variable can take in next, and all the cells that come in with it.

    Those are the nearest number on each side, with the empty cells on the way to it, and every cell that is no number.
    """
    wanted = np.flatnonzero(rows).tolist()
    numbers = cells & run_of(0, run - 1)
    for cell in wanted:
        if cell >= run or not numbers:
            yield cell, 1 << cell
    if not numbers:
        return
    if below := [cell for cell in wanted if cell < lowest(numbers)]:
        yield below[-1], run_of(below[-1], lowest(numbers) - 1)
    if above := [cell for cell in wanted if highest(numbers) < cell < run]:
        yield above[0], run_of(highest(numbers) + 1, above[0])
