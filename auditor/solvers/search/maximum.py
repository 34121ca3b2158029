"""A maximum that takes long: the exact run, and beside it runs that prove ever lower ceilings.

An unfinished descent proves little. So each rung of a ladder is a run with a floor, which becomes the ceiling once that
run is SAFE; only that carries the truth. The rungs aim to triple in cost, and their costs foretell the exact run's. The
ladder gets a small share of the work, or nearly all of it while the exact run looks hopeless.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof
from auditor.solvers.search.run import Run
from auditor.solvers.search.work import PAUSED, SAFE

LADDER_AFTER = 50  # batches of the exact run; or sooner, once this share of the budget has gone:
_SHARE_BEFORE_LADDER = 0.4
_SHARES_BEFORE_EASING = (0.7, 0.5, 0.5)  # of what is left, since a rung that is cut off would prove nothing
_LADDER_SHARE = 0.08  # of the exact run's work so far
_HOPELESS_SHARE = 1 / 50  # of its foretold work
_FIRST_STEPS = 8  # a ceiling is first lowered by this part of the gap above the best value
_CHEAP_GROWTH = 2  # after a rung that costs at most this many times the last, the step grows
_MOST_GROWTH = 6  # and after this many, its floor is raised halfway
_MOST_LOG_COST = 100.0


class _Rung(NamedTuple):
    ceiling: int
    cost: int  # nodes


def _steepness(higher: _Rung, lower: _Rung) -> float:
    """How much the logarithm of the cost rises as the ceiling falls by one."""
    return math.log(lower.cost / higher.cost) / (higher.ceiling - lower.ceiling)


class Maximum:
    def __init__(self, exact: Run, plain_bound: int, batch: int) -> None:
        self._exact = exact
        self._batch = batch
        self._ceiling = plain_bound
        self._proof: Proof | None = Proof(BY_CHEAP_BOUND)
        self._rungs: list[_Rung] = []  # those that are done
        self._rung: Run | None = None  # and the next
        self._allowed = 0  # nodes for it, before its floor is raised
        self._step = (plain_bound - exact.value) // _FIRST_STEPS
        self._ladder_used = 0

    @property
    def peak(self) -> Peak:
        exact = self._exact
        if exact.status == SAFE:
            return exact.peak
        assert exact.point is not None
        return Peak(exact.value, exact.point, self._ceiling, self._proof)

    def close(self, budget: Budget) -> Peak:
        """Go on until the peak is exact, or the budget is spent, or the proofs grow too large."""
        exact = self._exact
        early = budget.share(_SHARE_BEFORE_LADDER, LADDER_AFTER * self._batch - exact.used)
        while exact.status == PAUSED and not early.spent:
            exact.advance(early)
            budget.tell(exact.value, self._ceiling)
        for part in _SHARES_BEFORE_EASING:
            self._take_turns(budget.share(part))
            if self._rung:
                self._ease(self._rung)
        self._take_turns(budget)
        return self.peak

    def _take_turns(self, budget: Budget) -> None:
        exact = self._exact
        while not self.peak.exact and not budget.spent:
            can_climb = not self._rung or self._rung.status == PAUSED
            if can_climb and (exact.status != PAUSED or self._ladder_used < self._due_to_ladder()):
                self._advance_rung(budget)
            elif exact.status == PAUSED:
                exact.advance(budget)
            else:
                break
            budget.tell(exact.value, self.peak.ceiling)

    def _due_to_ladder(self) -> float:
        """The nodes that it may have used by now."""
        if len(self._rungs) < 2:
            return math.inf
        first, before, last = self._rungs[0], self._rungs[-2], self._rungs[-1]
        steepness = max(_steepness(first, last), _steepness(before, last), 0)
        log_growth = min(steepness * (last.ceiling - self._exact.value), _MOST_LOG_COST)
        return max(_LADDER_SHARE * self._exact.used, _HOPELESS_SHARE * last.cost * math.exp(log_growth))

    def _advance_rung(self, budget: Budget) -> None:
        """One round of the next rung. It and the exact run tell each other of better points."""
        exact = self._exact
        rung = self._rung = self._rung or self._next_rung()
        used_before = rung.used
        assert exact.point is not None
        rung.offer(exact.value, exact.point)
        rung.advance(budget)
        assert rung.point is not None
        exact.offer(rung.value, rung.point)
        self._ladder_used += rung.used - used_before
        if rung.status == SAFE:
            self._step_down(rung)
        elif rung.used > self._allowed:
            self._step //= 2
            self._ease(rung)
            self._allowed += self._allowed // 2

    def _ease(self, rung: Run) -> None:
        """Raise its floor halfway to the ceiling, which it stays below. What it has closed stays closed."""
        rung.floor += (self._ceiling - rung.floor) // 2

    def _next_rung(self) -> Run:
        floor = self._ceiling - self._step - 1
        likely = self._exact.likely_ceiling
        if not self._rungs and likely is not None and likely < floor:
            floor = likely
        self._allowed = _MOST_GROWTH * self._last_cost
        return self._exact.again(floor)

    def _step_down(self, rung: Run) -> None:
        """Take the ceiling that a rung has proven, and choose the next step."""
        if not self._rungs:
            self._step = (rung.proven - rung.value) // _FIRST_STEPS
        elif rung.used <= _CHEAP_GROWTH * self._last_cost:
            self._step += self._step // 2
        self._ceiling, self._proof = rung.proven, rung.proof
        self._rungs.append(_Rung(rung.proven, max(rung.used, self._batch)))
        self._rung = None

    @property
    def _last_cost(self) -> int:
        return self._rungs[-1].cost if self._rungs else self._batch
