"""Runs the kernels on one question, in batches between which a timeout or Ctrl-C can act.

A descent starts with the plain bound. If that proves slow, it starts again with the joint bound, and with a new proof.
When it does so, and how much local search runs between batches, are heuristics. What carries the truth here is that a
proof is kept only if its descent ended SAFE, and that the limit rises only to the value of a real point.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from auditor.model.packing import pack, unpack
from auditor.model.score import Box, Point, Score
from auditor.solvers import proof
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits
from auditor.solvers.proof import Proof
from auditor.solvers.search import entries, joint, open_factors, work
from auditor.solvers.search.climb import FREE, INCUMBENT, POOL, new_climb
from auditor.solvers.search.factors import Factors, new_factors
from auditor.solvers.search.indexing import build_index
from auditor.solvers.search.native import Array
from auditor.solvers.search.node import ROOT, mask_at
from auditor.solvers.search.open_factors import Joint, new_joint
from auditor.solvers.search.work import PAUSED, SAFE, TOO_LARGE, WITNESS, Work, new_work

FAR = 1 << 60  # beyond every score, and far from overflow
FIRST_BATCH = 1000  # nodes
PROBE_AFTER = 10  # plain nodes per reachable leaf, after which the joint bound is tried on the root
SWITCH_AFTER = 200_000  # the scale of `_nodes_per_leaf_before_switch`
_NEEDS_PER_NODE = 30  # a sweep over this many takes as long as a plain node
_NODES_PER_KICK = 300  # between batches, local search gets about a tenth of the effort
_WORDS_PER_BATCH = 5_000_000  # some tens of milliseconds
_WORDS_OF_OVERHEAD = 100  # what a node costs besides its masks
_FEWEST_NODES_PER_BATCH = 16


@dataclass
class Run:
    """How far a question has got. SAFE: nothing passes `value`. WITNESS: `point` passes the question's stop."""

    value: int
    point: Point | None  # attains `value`
    proof: Proof | None
    status: int = PAUSED  # which, at the end, means that the budget ran out
    ceiling: int = FAR  # the plain bound of the whole box


class _Question(NamedTuple):
    which: int  # the score, or the first of several
    flags: Array  # the box
    stop: int  # a point whose value passes this ends the search


class _JointSearch(NamedTuple):
    """A descent of its own, so that trying the joint bound does not disturb the plain one."""

    work: Work
    factors: Factors
    joint: Joint


class Engine:
    """The index of some scores, with the arrays that the kernels work in. It serves one question at a time."""

    def __init__(self, scores: Sequence[Score]) -> None:
        self.index = build_index(scores)
        self.work = new_work(self.index)
        self.climb = new_climb(self.index)
        self.batch = max(_WORDS_PER_BATCH // (self.index.words + _WORDS_OF_OVERHEAD), _FEWEST_NODES_PER_BATCH)
        self._aside = new_work(self.index)  # for evaluating and local search, while a descent is paused
        self._incumbents = self.climb.pool.reshape(len(scores), POOL, self.index.variables)[:, INCUMBENT]
        self._offsets = [0, *accumulate(scores[0].layout.size)]
        self._full = scores[0].layout.full

    def flags(self, box: Box) -> Array:
        """A box as the kernels take it: a byte per flat cell."""
        return unpack(sum(map(int.__lshift__, box, self._offsets)), self._offsets[-1])

    def box(self, flags: Array) -> Box:
        """The inverse of `flags`."""
        bits = pack(flags)
        return tuple((bits >> offset) & full for offset, full in zip(self._offsets, self._full))

    def forget(self, start: Point | None) -> None:
        """Reset local search, to begin at `start` or else the first cells, so that no answer depends on the last."""
        self._incumbents[:] = start or 0
        self.climb.pooled[:] = 1
        self._aside.reg[work.SEED] = 1

    def values(self, point: Point) -> list[int]:
        """Every score at one point."""
        self._aside.witness[:] = point
        entries.evaluate(self.index, self._aside)
        return list(self._aside.limit.tolist())

    def maximise(self, which: int, flags: Array, stop: int, budget: Budget) -> Run:
        """The largest value, with its proof, unless it passes `stop`."""
        question = _Question(which, flags, stop)
        run = Run(-FAR, None, Proof())
        self._improve(question, run, 0, budget)
        run.ceiling = int(self._aside.reg[work.ROOT_BOUND])
        return self._descend(question, {which: run.value}, run, budget)

    def decide(self, limits: Limits, flags: Array, budget: Budget, prove: bool) -> Run:
        """Whether one point passes all the limits."""
        limits = {which: max(-FAR, min(limit, FAR)) for which, limit in limits.items()}
        which, limit = next(iter(limits.items()))
        run = Run(limit, None, Proof() if prove else None)
        return self._descend(_Question(which, flags, limit), limits, run, budget)

    def compile_joint(self) -> None:
        """Call the joint bound's kernel on a question that is closed from the start."""
        self._start_jointly(_Question(0, self.flags(self._full), FAR), Run(FAR, None, None))
        joint.tighten(self.index, *self._jointly)

    def _improve(self, question: _Question, run: Run, kicks: int, budget: Budget) -> None:
        """Raise the run's value by local search, if that finds a better point."""
        which, flags, stop = question
        value = entries.improve(self.index, self._aside, self.climb, flags, which, stop, kicks)
        budget.charge(int(self._aside.reg[work.NODES]))
        if value > run.value:
            run.value = value
            run.point = tuple(self.climb.best.tolist())
            if value > stop:
                run.status = WITNESS

    def _descend(self, question: _Question, limits: Limits, run: Run, budget: Budget) -> Run:
        """Start plainly, and start again with the joint bound once that is likely to be quicker."""
        first_limit = run.value
        used = 0
        leaves = 0
        switch_at = math.inf  # until the joint bound has been tried
        self._ask(self.work, limits, run, question.stop)
        while run.status == PAUSED:
            nodes = budget.batch(min(max(used // 2, FIRST_BATCH), self.batch))
            if not nodes:
                break
            nodes = self._advance(self.work, question, run, first_limit, nodes, fresh=used == 0)
            budget.charge(nodes)
            used += nodes
            if run.status != PAUSED or len(limits) > 1 or budget.spent:
                continue  # local search and the joint bound work on one score only
            self._improve(question, run, nodes // _NODES_PER_KICK, budget)
            leaves = leaves or self._reachable_leaves(question.which)
            if run.status == PAUSED and switch_at == math.inf and used > PROBE_AFTER * leaves:
                switch_at = leaves * self._nodes_per_leaf_before_switch(question, run, budget)
            if run.status == PAUSED and used > switch_at:
                self._descend_jointly(question, run, budget)
        if run.status != SAFE:
            run.proof = None
        return run

    def _ask(self, state: Work, limits: Limits, run: Run, stop: int) -> None:
        """Put a question into a descent's registers."""
        for place, (which, limit) in enumerate(limits.items()):
            state.asked[place] = which
            state.limit[which] = limit
        reg = state.reg
        reg[work.ASKED] = len(limits)
        reg[work.MOST_RISE] = stop - run.value
        reg[work.PROVE] = run.proof is not None
        reg[work.WORD_FROM] = self.index.first_word[min(limits)]
        reg[work.WORD_TO] = self.index.first_word[max(limits) + 1]

    def _advance(self, state: Work, question: _Question, run: Run, first_limit: int, nodes: int, fresh: bool) -> int:
        """Run one batch of a descent that was asked about `first_limit`, and update the run. Returns the nodes used."""
        reg = state.reg
        reg[work.FOUND] = 0
        reg[work.RISE] = run.value - first_limit
        run.status = entries.search(self.index, state, question.flags, fresh, nodes)
        if run.proof:
            run.proof.add(state.proof[: reg[work.WRITTEN]].tobytes())
            if run.status == PAUSED and run.proof.size > proof.MOST_BYTES:
                run.status = TOO_LARGE
        if reg[work.FOUND]:
            run.value = first_limit + int(reg[work.RISE])
            run.point = tuple(state.witness.tolist())
            self._incumbents[question.which] = state.witness
        return int(reg[work.NODES])

    def _reachable_leaves(self, which: int) -> int:
        """How many of the score's leaves the root's box reaches."""
        start, end = self.index.first_word[which : which + 2]
        return int(np.bitwise_count(mask_at(self.index, self.work, ROOT)[start:end]).sum())

    def _nodes_per_leaf_before_switch(self, question: _Question, run: Run, budget: Budget) -> float:
        """How long to go on plainly, judged by trying the joint bound on the root.

        A joint node costs hundreds of plain ones. It pays sooner the more of the root's excess it removes, and the
        more variables are free.
        """
        self._start_jointly(question, run)
        self._tighten(budget)
        reg = self._jointly.joint.reg
        left = int(reg[open_factors.JOINT_EXCESS]) / max(int(reg[open_factors.PLAIN_EXCESS]), 1)
        free = max(int(self.climb.reg[FREE]), 1)
        return SWITCH_AFTER * left * left * left / (free * free) if left < 1 else FAR

    def _descend_jointly(self, question: _Question, run: Run, budget: Budget) -> None:
        """Go one node at a time: the joint bound may close it, and otherwise the plain descent splits it."""
        state, _, tolled = self._jointly
        first_limit = run.value
        if run.proof:
            run.proof = Proof()
        self._start_jointly(question, run)
        while run.status == PAUSED and not budget.spent:
            state.reg[work.RISE] = run.value - first_limit
            outcome = self._tighten(budget)
            if outcome == joint.OPEN:  # the point on which the trees nearly agree is a good start
                self._incumbents[question.which] = tolled.point
                self._improve(question, run, 0, budget)
            elif outcome == joint.CLOSED:
                state.reg[work.SKIP] = 1
                if run.proof:
                    run.proof.add(tolled.text[: tolled.reg[open_factors.LENGTH]].tobytes())
            if run.status == PAUSED:
                budget.charge(self._advance(state, question, run, first_limit, 1, fresh=False))

    def _start_jointly(self, question: _Question, run: Run) -> None:
        """Put the joint descent at the root, by a fresh batch of no nodes."""
        self._ask(self._jointly.work, {question.which: run.value}, run, question.stop)
        entries.search(self.index, self._jointly.work, question.flags, True, 0)

    def _tighten(self, budget: Budget) -> int:
        """The outcome of the joint bound on the current node. Its work is charged as so many plain nodes."""
        outcome = joint.tighten(self.index, *self._jointly)
        budget.charge(int(self._jointly.joint.reg[open_factors.SWEPT]) // _NEEDS_PER_NODE)
        return outcome

    @cached_property
    def _jointly(self) -> _JointSearch:
        factors = new_factors(self.index)
        return _JointSearch(new_work(self.index), factors, new_joint(self.index, factors))
