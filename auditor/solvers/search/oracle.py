"""The Python side of the search: it runs the kernels in batches, between which a timeout or Ctrl-C can act."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from auditor.model.score import Box, Point, Score
from auditor.model.variable import lowest
from auditor.solvers import stepwise
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Peak
from auditor.solvers.proof import Proof
from auditor.solvers.search import descent, node
from auditor.solvers.search.native import Array
from auditor.solvers.search.tables import compile_scores, unpack

_FAR = 1 << 60  # beyond every score, and far from overflow


def is_compiled() -> bool:
    """Whether numba has the kernels in its cache."""
    cache = getattr(descent.advance, "stats", None)
    return cache is None or any(Path(cache.cache_path).glob("descent.advance-*.nbi"))


class Search:
    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores = tuple(scores)
        self.tables = compile_scores(scores)
        self._work = node.new_work(self.tables)
        self._offsets = [0, *accumulate(scores[0].layout.size)]
        self._batch = max(5_000_000 // (self.tables.words + 100), 16)
        self.decide(scores[0].layout.full, {0: _FAR}, Unlimited())  # compile now, before any clock runs

    def values(self, point: Point) -> list[int]:
        return [score(point) for score in self.scores]

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        status, proof = self._descend(box, limits, budget, optimise=False, prove=prove)
        if status == descent.WITNESS:
            return Answer(True, tuple(self._work.witness.tolist()))
        return Answer(True, None, proof) if status == descent.SAFE else Answer(False)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        point = tuple(c if cells >> c & 1 else lowest(cells) for c, cells in zip(start or [0] * len(box), box))
        value = self.scores[which](point)
        status, proof = self._descend(box, {which: value}, budget.share(0.5), optimise=True, prove=True)
        if self._work.reg[node.FOUND]:
            value, point = value + int(self._work.reg[node.FLOOR]), tuple(self._work.witness.tolist())
        if status == descent.SAFE:
            return Peak(value, point, value, proof)
        return self._lower_ceiling(
            which, box, Peak(value, point, self.scores[which].ceiling(box), Proof(b". ")), budget
        )

    def _lower_ceiling(self, which: int, box: Box, peak: Peak, budget: Budget) -> Peak:
        while not peak.exact and not budget.spent:
            limit = peak.ceiling - max((peak.ceiling - peak.value) // 4, 1)
            answer = self.decide(box, {which: limit}, budget, prove=True)
            if answer.witness:
                peak = peak._replace(value=self.scores[which](answer.witness), witness=answer.witness)
            elif answer.decided:
                peak = peak._replace(ceiling=limit, proof=answer.proof)
            else:
                break
        return peak

    def grow(self, task: Growth, budget: Budget) -> Grown:
        return stepwise.grow(self, task, budget)

    def _flags(self, box: Box) -> Array:
        return unpack(sum(map(int.__lshift__, box, self._offsets)), self._offsets[-1])

    def _descend(
        self, box: Box, limits: Limits, budget: Budget, optimise: bool, prove: bool
    ) -> tuple[int, Proof | None]:
        t, w = self.tables, self._work
        for i, (which, limit) in enumerate(limits.items()):
            w.asked[i], w.limit[which] = which, max(-_FAR, min(limit, _FAR))
        reg = w.reg
        reg[node.ASKED], reg[node.OPTIMISE], reg[node.PROVE], reg[node.FOUND] = len(limits), optimise, prove, 0
        reg[node.WORD_FROM], reg[node.WORD_TO] = t.first_word[min(limits)], t.first_word[max(limits) + 1]
        flags, proof, status, fresh = self._flags(box), Proof() if prove else None, descent.PAUSED, True
        while status == descent.PAUSED and (nodes := budget.batch(self._batch)):
            status, fresh = descent.advance(t, w, flags, fresh, nodes), False
            budget.charge(int(reg[node.NODES]))
            if proof:
                proof.add(w.proof[: reg[node.WRITTEN]].tobytes())
        return status, proof
