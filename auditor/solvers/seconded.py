"""An oracle that writes no proofs, with the search beside it to prove each "no" as soon as it is given.

The search has until just after the question's deadline, and its nodes are not counted. What it has not proven by then
is left undecided, so no certificate has work left over for when the budget is spent.
"""

from __future__ import annotations

from auditor.model.score import Box, Point
from auditor.solvers.budget import Budget, Overtime
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Oracle, Peak
from auditor.solvers.proof import Proof


class Seconded:
    def __init__(self, first: Oracle, search: Oracle) -> None:
        self.scores = first.scores
        self.search = search
        self._first = first

    def values(self, point: Point) -> list[int]:
        return self.search.values(point)

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        answer = self._first.decide(box, limits, budget)
        if not (answer.safe and prove):
            return answer
        proof = self._proof(box, limits, budget)
        return Answer(decided=proof is not None, proof=proof)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        peak = self._first.maximise(which, box, budget, start)
        if proof := self._proof(box, {which: peak.ceiling}, budget):
            return peak._replace(proof=proof)
        cheap = self.search.maximise(which, box, Budget(nodes=0), peak.witness)
        return peak._replace(ceiling=cheap.ceiling, proof=cheap.proof)

    def grow(self, task: Growth, budget: Budget) -> Grown:
        grown = self._first.grow(task, budget)
        values = self.values(task.point)
        peaks = {}
        for which, limit in task.limits.items():
            proof = self._proof(grown.box, {which: limit}, budget)
            if proof is None:
                return Grown(task.box, (), {})
            peaks[which] = Peak(values[which], task.point, limit, proof)
        return grown._replace(peaks=peaks)

    def _proof(self, box: Box, limits: Limits, budget: Budget) -> Proof | None:
        answer = self.search.decide(box, limits, Overtime(budget), prove=True)
        if answer.witness:
            raise RuntimeError("the search contradicts what the oracle decided; please report this model")
        return answer.proof
