"""Runs the kernels on one question, in batches between which a timeout or Ctrl-C can act."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from auditor.model.score import Box, Point, Score
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits
from auditor.solvers.proof import Proof
from auditor.solvers.search import climb, entries, node
from auditor.solvers.search.descent import PAUSED, SAFE, WITNESS
from auditor.solvers.search.native import Array
from auditor.solvers.search.tables import compile_scores, unpack

FAR = 1 << 60  # beyond every score, and far from overflow
_FIRST_BATCH = 1000
_NODES_PER_KICK = 300  # between batches, local search gets about a tenth of the effort


@dataclass
class Run:
    """SAFE: nothing passes `value`. WITNESS: `point` passes the caller's stop. Otherwise the budget ran out."""

    value: int
    point: Point | None  # attains `value`
    proof: Proof | None
    status: int = PAUSED


class Engine:
    def __init__(self, scores: Sequence[Score]) -> None:
        self.tables = t = compile_scores(scores)
        self.work, self.aside, self.climb = node.new_work(t), node.new_work(t), climb.new_climb(t)
        self.pools = self.climb.pool.reshape(len(scores), climb.POOL, t.variables)
        self.batch = max(5_000_000 // (t.words + 100), 16)  # some tens of milliseconds
        self._offsets, self._full = [0, *accumulate(scores[0].layout.size)], scores[0].layout.full

    def flags(self, box: Box) -> Array:
        return unpack(sum(map(int.__lshift__, box, self._offsets)), self._offsets[-1])

    def box(self, flags: Array) -> Box:
        bits = int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
        return tuple(bits >> offset & full for offset, full in zip(self._offsets, self._full))

    def forget(self, start: Point | None) -> None:
        """So that no answer depends on earlier questions."""
        self.pools[:, 0], self.climb.pooled[:], self.aside.reg[node.SEED] = start or 0, 1, 1

    def values(self, point: Point) -> list[int]:
        self.aside.witness[:] = point
        entries.evaluate(self.tables, self.aside)
        return list(self.aside.limit.tolist())

    def improve(self, which: int, flags: Array, run: Run, stop: int, kicks: int, budget: Budget) -> None:
        value = entries.improve(self.tables, self.aside, self.climb, flags, which, stop, kicks)
        budget.charge(int(self.aside.reg[node.NODES]))
        if value > run.value:
            run.value, run.point = value, tuple(self.climb.best.tolist())

    def maximise(self, which: int, flags: Array, stop: int, budget: Budget) -> Run:
        """The largest value, with its proof, unless it passes `stop`."""
        run = Run(-FAR, None, Proof())
        self.improve(which, flags, run, stop, 0, budget)
        return self._descend({which: run.value}, flags, run, stop, budget)

    def decide(self, limits: Limits, flags: Array, budget: Budget, prove: bool) -> Run:
        limits = {which: max(-FAR, min(limit, FAR)) for which, limit in limits.items()}
        first = next(iter(limits.values()))
        return self._descend(limits, flags, Run(first, None, Proof() if prove else None), first, budget)

    def _descend(self, limits: Limits, flags: Array, run: Run, stop: int, budget: Budget) -> Run:
        t, w, reg, floor = self.tables, self.work, self.work.reg, run.value
        for i, (which, limit) in enumerate(limits.items()):
            w.asked[i], w.limit[which] = which, limit
        reg[node.ASKED], reg[node.OPTIMISE], reg[node.PROVE] = len(limits), stop - floor, run.proof is not None
        reg[node.WORD_FROM], reg[node.WORD_TO] = t.first_word[min(limits)], t.first_word[max(limits) + 1]
        used = 0
        while run.value <= stop and (nodes := budget.batch(min(max(used, _FIRST_BATCH), self.batch))):
            reg[node.FOUND] = 0
            run.status = entries.search(t, w, flags, used == 0, nodes)
            nodes = int(reg[node.NODES])
            used += nodes
            budget.charge(nodes)
            if run.proof:
                run.proof.add(w.proof[: reg[node.WRITTEN]].tobytes())
            if reg[node.FOUND]:
                run.value, run.point = floor + int(reg[node.FLOOR]), tuple(w.witness.tolist())
                self.pools[which, 0] = w.witness
            if run.status != PAUSED:
                break
            if len(limits) == 1 and not budget.spent:
                self.improve(which, flags, run, stop, nodes // _NODES_PER_KICK, budget)
                reg[node.FLOOR] = run.value - floor
        if run.value > stop:
            run.status = WITNESS
        if run.status != SAFE:
            run.proof = None
        return run
