"""The Oracle protocol over the inputs of a scope. Every witness is a RealPoint.

This file carries the truth: a case is closed only by `confine` or by the plain oracle, and each witness has passed
`Links.real` and lies in the question's region. The order of the cases and the shares of the budget are heuristics.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

from auditor.model.dividing import divide
from auditor.model.links import RealPoint
from auditor.model.realising import Lead
from auditor.model.regions import Region
from auditor.model.scope import Scope
from auditor.model.score import Box, Point
from auditor.solvers.budget import Budget, Watcher
from auditor.solvers.oracle import Answer, Grown, Growth, Limits, Oracle, Peak, passes
from auditor.solvers.proof import Proof
from auditor.solvers.refining import growth
from auditor.solvers.refining.cases import NODES_PER_CASE, Case, proof_of

Writer = Callable[[Box, Limits], Proof]  # proves what the plain oracle has decided without a proof

NO_VALUE = -(1 << 60)  # below every score
_GLANCE_NODES = 2_000  # for the whole box, before it is taken row by row
_PROMISING = 20  # rows
_CASE_SHARE = 0.4  # of the budget that is left, for the peak of one case


class Refining:
    def __init__(self, plain: Oracle, scope: Scope, write: Writer) -> None:
        self.plain = plain
        self.scope = scope
        self.scores = plain.scores
        self.write = write

    def over(self, scope: Scope) -> Refining:
        return Refining(self.plain, scope, self.write)

    def values(self, point: Point) -> list[int]:
        return self.plain.values(point)

    def lead(self, case: Case, limits: Limits) -> Lead:
        """That of the case's point, for which any other serves that passes the limits."""
        assert case.at and case.point
        return Lead(self.scope.links, case.at, case.point, case.like, lambda point: passes(self, point, limits))

    def inputs(self, lead: Lead, whole: Region) -> Iterator[RealPoint]:
        return (real for real in lead.inputs() if self.scope.holds(whole, real))

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        """It goes breadth first, so that a border along which there is no input cannot hide a witness elsewhere."""
        root = Case(self.scope.region(box), self.scope.like)
        waiting = deque([root])
        decided = True
        while waiting:
            if budget.spent:
                return Answer(decided=False)
            budget.charge(NODES_PER_CASE)
            case = waiting.popleft()
            at = case.confined(self.scope.links)
            if at is None:
                continue
            by_rows = case is root and self.scope.near is not None
            answer = Answer(decided=True, witness=case.point)
            if case.point is None:
                share = budget.share(_CASE_SHARE, _GLANCE_NODES) if by_rows else budget
                answer = self.plain.decide(at.region.box, limits, share, prove)
            case.point, case.proof = answer.witness, answer.proof
            if answer.safe:
                continue
            if by_rows:
                waiting += case.divide_by_rows(self.scope)
                continue
            if not answer.decided:
                return answer
            lead = self.lead(case, limits)
            for real in self.inputs(lead, root.region):
                if passes(self, real, limits):
                    return Answer(decided=True, witness=real)
            if division := divide(lead):
                waiting += case.divide(division)
            else:
                decided = False
        if not (decided and prove):
            return Answer(decided)
        return Answer(True, proof=proof_of(root, lambda case: None if case.step else self.closing(case, limits)))

    def closing(self, case: Case, limits: Limits) -> Proof:
        """The proof of a case that the plain oracle has found safe."""
        assert case.at
        return case.proof or self.write(case.at.region.box, limits)

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None, floor: int = NO_VALUE) -> Peak:
        """A RealPoint as `start` must be near the rows, if any.

        If no input above `floor` is found, the peak has that value and an empty witness.
        """
        search = _Maximum(self, which, self.scope.region(box), floor)
        if isinstance(start, RealPoint) and self.scope.holds(search.root.region, start):
            search.offer(start)
        return search.run(budget.watched(_ignore), budget.tell)

    def grow(self, task: Growth, budget: Budget) -> Grown:
        return growth.grow(self, task, budget)


def _ignore(value: int, ceiling: int) -> None:
    """The plain oracle's bounds are those of one case, at points that may hold no input."""


class _Maximum:
    """Best first. A case waits under the lowest ceiling that is proven for it, or for a case that it is a part of."""

    def __init__(self, oracle: Refining, which: int, region: Region, floor: int) -> None:
        self.root = Case(region, oracle.scope.like)
        self._oracle = oracle
        self._which = which
        self._value = floor
        self._best: Point = ()
        self._waiting: list[tuple[int, int, Case]] = []  # a heap, by −ceiling and then by arrival
        self._arrivals = count()
        self._given_up = NO_VALUE  # the highest ceiling of the cases that cannot be divided

    def offer(self, real: RealPoint) -> None:
        value = self._value_at(real)
        if value > self._value:
            self._value = value
            self._best = real

    def run(self, budget: Budget, tell: Watcher) -> Peak:
        self._begin(budget)
        while self._open_ceiling > self._value and not budget.spent:
            if self._best:
                tell(self._value, max(self._open_ceiling, self._given_up))
            budget.charge(NODES_PER_CASE)
            negated, _, case = heapq.heappop(self._waiting)
            self._visit(case, -negated, budget)
        ceiling = max(self._open_ceiling, self._given_up, self._value)

        def tip(case: Case) -> Proof | None:
            is_enough = case.ceiling is not None and case.ceiling <= ceiling
            return self._oracle.closing(case, {self._which: ceiling}) if is_enough else None

        return Peak(self._value, self._best, ceiling, proof_of(self.root, tip))

    @property
    def _open_ceiling(self) -> int:
        return -self._waiting[0][0] if self._waiting else NO_VALUE

    def _wait(self, cases: list[Case], ceiling: int) -> None:
        for case in cases:
            heapq.heappush(self._waiting, (-ceiling, next(self._arrivals), case))

    def _value_at(self, point: Point) -> int:
        return self._oracle.values(point)[self._which]

    def _begin(self, budget: Budget) -> None:
        """Give the root a ceiling, which it gets under any budget."""
        scope = self._oracle.scope
        if not self.root.confined(scope.links):
            return
        if scope.near is None:
            ceiling = self._measure(self.root, budget.share(_CASE_SHARE))
            self._wait([self.root], ceiling)
        else:
            ceiling = self._measure(self.root, budget.share(_CASE_SHARE, _GLANCE_NODES))
            self._survey(self.root.divide_by_rows(scope), ceiling, budget)

    def _survey(self, cases: list[Case], ceiling: int, budget: Budget) -> None:
        """Climb once near each row, and search near the most promising. The better the best, the shorter all proofs."""
        climbed = []
        for case in cases:
            if budget.spent:
                self._wait([case], ceiling)
            elif case.confined(self._oracle.scope.links):
                budget.charge(NODES_PER_CASE)
                self._wait([case], min(ceiling, self._measure(case, budget.share(nodes=0))))
                climbed.append((self._value_at(case.point or ()), case))
        climbed.sort(key=lambda each: -each[0])
        for _, case in climbed[:_PROMISING]:
            self._measure(case, budget.share(1 / _PROMISING))
            self._try_lead(case)

    def _visit(self, case: Case, ceiling: int, budget: Budget) -> None:
        """Take one step on a case: close it, measure it, find a better input in it, or divide it."""
        if not case.confined(self._oracle.scope.links):
            return
        if case.point is None or self._value_at(case.point) <= self._value:
            if not self._rule_out(case, budget.share(_CASE_SHARE)):
                self._wait([case], min(ceiling, self._measure(case, budget.share(_CASE_SHARE))))
            return
        before = self._value
        lead = self._try_lead(case)
        if self._value > before:
            self._wait([case], ceiling)
        elif division := divide(lead):
            self._wait(case.divide(division), ceiling)
        else:
            self._given_up = max(self._given_up, ceiling)

    def _try_lead(self, case: Case) -> Lead:
        lead = self._oracle.lead(case, {self._which: self._value})
        for real in self._oracle.inputs(lead, self.root.region):
            self.offer(real)
        return lead

    def _rule_out(self, case: Case, budget: Budget) -> bool:
        """Whether the plain oracle shows that nothing in the case beats the best input."""
        assert case.at
        if self._value == NO_VALUE:
            return False
        answer = self._oracle.plain.decide(case.at.region.box, {self._which: self._value}, budget, prove=True)
        if answer.safe:
            case.ceiling, case.proof = self._value, answer.proof
        case.point = answer.witness
        return answer.safe

    def _measure(self, case: Case, budget: Budget) -> int:
        """Find the plain oracle's peak on the case. Returns the case's own ceiling."""
        assert case.at
        peak = self._oracle.plain.maximise(self._which, case.at.region.box, budget, case.point or self._best or None)
        case.point = peak.witness
        if case.ceiling is None or peak.ceiling < case.ceiling:
            case.ceiling, case.proof = peak.ceiling, peak.proof
        return case.ceiling
