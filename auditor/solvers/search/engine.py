"""Runs the kernels on one question, in batches between which a timeout or Ctrl-C can act."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from auditor.model.score import Box, Point, Score
from auditor.solvers import proof
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits
from auditor.solvers.proof import Proof
from auditor.solvers.search import climb, entries, factors, joint, node
from auditor.solvers.search.descent import PAUSED, SAFE, TOO_LARGE, WITNESS
from auditor.solvers.search.native import Array
from auditor.solvers.search.tables import compile_scores, unpack

FAR = 1 << 60  # beyond every score, and far from overflow
FIRST_BATCH = 1000  # nodes
PROBE_AFTER, SWITCH_AFTER = 10, 200_000  # see `_probe`
_NEEDS_PER_NODE = 30  # a sweep over this many takes as long as a plain node
_NODES_PER_KICK = 300  # between batches, local search gets about a tenth of the effort


@dataclass
class Run:
    """SAFE: nothing passes `value`. WITNESS: `point` passes the caller's stop. Otherwise the budget ran out."""

    value: int
    point: Point | None  # attains `value`
    proof: Proof | None
    status: int = PAUSED
    ceiling: int = FAR  # the plain bound of the whole box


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
            run.status = WITNESS if value > stop else run.status

    def maximise(self, which: int, flags: Array, stop: int, budget: Budget) -> Run:
        """The largest value, with its proof, unless it passes `stop`."""
        run = Run(-FAR, None, Proof())
        self.improve(which, flags, run, stop, 0, budget)
        run.ceiling = int(self.aside.reg[node.ROOT_BOUND])
        return self._descend({which: run.value}, flags, run, stop, budget)

    def decide(self, limits: Limits, flags: Array, budget: Budget, prove: bool) -> Run:
        limits = {which: max(-FAR, min(limit, FAR)) for which, limit in limits.items()}
        first = next(iter(limits.values()))
        return self._descend(limits, flags, Run(first, None, Proof() if prove else None), first, budget)

    def _descend(self, limits: Limits, flags: Array, run: Run, stop: int, budget: Budget) -> Run:
        """Start plainly, and start again with the joint bound once that is likely to be quicker."""
        which, used, floor, leaves, switch = next(iter(limits)), 0, run.value, 0, math.inf
        self._ask(self.work, limits, run, stop)
        while run.status == PAUSED and (nodes := budget.batch(min(max(used // 2, FIRST_BATCH), self.batch))):
            nodes = self._advance(self.work, which, flags, run, floor, used == 0, nodes)
            budget.charge(nodes)
            used += nodes
            if run.status == PAUSED and len(limits) == 1 and not budget.spent:
                self.improve(which, flags, run, stop, nodes // _NODES_PER_KICK, budget)
                leaves = leaves or self._leaves(which)
                if run.status == PAUSED and switch == math.inf and used > PROBE_AFTER * leaves:
                    switch = leaves * self._probe(which, flags, run, stop, budget)
                if run.status == PAUSED and used > switch:
                    self._descend_jointly(which, flags, run, stop, budget)
        if run.status != SAFE:
            run.proof = None
        return run

    def _leaves(self, which: int) -> int:
        t = self.tables
        return int(np.bitwise_count(self.work.masks[t.words :][t.first_word[which] : t.first_word[which + 1]]).sum())

    def _probe(self, which: int, flags: Array, run: Run, stop: int, budget: Budget) -> float:
        """How many plain nodes per leaf to spend before switching.

        A joint node costs hundreds of plain ones. It pays sooner the more of the root's excess it removes, and the
        more variables are free.
        """
        laid = self._joint[1]
        self._start_jointly(which, flags, run, stop)
        self._tighten(budget)
        left = int(laid.reg[factors.EXCESS]) / max(int(laid.reg[factors.PLAIN]), 1)
        free = max(int(self.climb.free[0]), 1)
        return SWITCH_AFTER * left * left * left / (free * free) if left < 1 else FAR

    def _start_jointly(self, which: int, flags: Array, run: Run, stop: int) -> None:
        self._ask(self._joint[0], {which: run.value}, run, stop)
        entries.search(self.tables, self._joint[0], flags, True, 0)

    def _tighten(self, budget: Budget) -> int:
        outcome = joint.tighten(self.tables, *self._joint)
        budget.charge(int(self._joint[1].reg[factors.SWEPT]) // _NEEDS_PER_NODE)
        return outcome

    def _descend_jointly(self, which: int, flags: Array, run: Run, stop: int, budget: Budget) -> None:
        """One node at a time: the joint bound may close it, and otherwise the plain descent splits it."""
        w, laid, state = self._joint
        floor, run.proof = run.value, run.proof and Proof()
        self._start_jointly(which, flags, run, stop)
        while run.status == PAUSED and not budget.spent:
            w.reg[node.FLOOR] = run.value - floor
            outcome = self._tighten(budget)
            if outcome == joint.OPEN:  # the point on which the trees nearly agree is a good start
                self.pools[which, 0] = state.point[: self.tables.variables]
                self.improve(which, flags, run, stop, 0, budget)
            elif outcome == joint.CLOSED:
                w.reg[node.SKIP] = 1
                if run.proof:
                    run.proof.add(state.text[: laid.reg[factors.LENGTH]].tobytes())
            if run.status == PAUSED:
                budget.charge(self._advance(w, which, flags, run, floor, False, 1))

    def compile_joint(self) -> None:
        self._start_jointly(0, self.flags(self._full), Run(FAR, None, None), FAR)
        joint.tighten(self.tables, *self._joint)

    @cached_property
    def _joint(self) -> tuple[node.Work, factors.Factors, joint.Joint]:
        laid = factors.new_factors(self.tables)
        return node.new_work(self.tables), laid, joint.new_joint(self.tables, laid)

    def _ask(self, w: node.Work, limits: Limits, run: Run, stop: int) -> None:
        t, reg = self.tables, w.reg
        for i, (which, limit) in enumerate(limits.items()):
            w.asked[i], w.limit[which] = which, limit
        reg[node.ASKED], reg[node.OPTIMISE], reg[node.PROVE] = len(limits), stop - run.value, run.proof is not None
        reg[node.WORD_FROM], reg[node.WORD_TO] = t.first_word[min(limits)], t.first_word[max(limits) + 1]

    def _advance(self, w: node.Work, which: int, flags: Array, run: Run, floor: int, fresh: bool, nodes: int) -> int:
        reg = w.reg
        reg[node.FOUND], reg[node.FLOOR] = 0, run.value - floor
        run.status = entries.search(self.tables, w, flags, fresh, nodes)
        if run.proof:
            run.proof.add(w.proof[: reg[node.WRITTEN]].tobytes())
            run.status = TOO_LARGE if run.status == PAUSED and run.proof.size > proof.MOST_BYTES else run.status
        if reg[node.FOUND]:
            run.value, run.point = floor + int(reg[node.FLOOR]), tuple(w.witness.tolist())
            self.pools[which, 0] = w.witness
        return int(reg[node.NODES])
