"""Local search beside a long descent. A heuristic."""

from __future__ import annotations

import math
from typing import ClassVar

from auditor.model.score import Point
from auditor.solvers.budget import Budget
from auditor.solvers.search.explorer import Explorer, Found
from auditor.solvers.search.native import Array
from auditor.solvers.search.question import FAR, Question

_LOCAL_SHARE = 0.1  # of the nodes, with one limit. It falls while no better point turns up
_BALANCING_SHARE = 0.5  # with several, for which the descent is poor at finding a witness
_FIRST_NODES_PER_KICK = 100.0


class Scout:
    _is_compiled: ClassVar[bool] = False

    def __init__(self, explorer: Explorer, question: Question, which: int, batch: int) -> None:
        """`which` is the score to climb: with several limits, the one that looks hardest to pass."""
        self.explorer = explorer
        self.found: Found | None = None  # in its last turn. Its value is as in `Run`
        self._question = question
        self._which = which
        self._batch = batch
        self._improved_at = 0  # these two count the nodes of the whole question
        self._credited_at = 0
        self._credit = 0.0  # nodes
        self._nodes_per_kick = _FIRST_NODES_PER_KICK

    def compile(self, budget: Budget) -> None:
        """Have the kernel for several limits compiled, if it will be needed, by a call that ends at once."""
        if len(self._question.limits) > 1 and not self._is_compiled:
            with budget.off_the_clock():
                spare = self.explorer.copy()
                spare.improve(self._which, self._question.flags, -FAR, kicks=0)
                spare.balance({self._which: -FAR}, self._which, self._question.flags, kicks=0)
            Scout._is_compiled = True

    def hear_of(self, point: Point, used: int) -> None:
        """Take the question's new best point."""
        self.explorer.incumbents[self._which] = point
        self._improved_at = used

    def take_turn(self, used: int, hint: Array | None) -> None:
        """Spend the nodes that are due, now that the question has `used` so many. It starts from `hint`, if given."""
        freshness = min((self._improved_at + self._batch) / max(used, 1), 1)
        share = _LOCAL_SHARE * math.sqrt(freshness) if len(self._question.limits) == 1 else _BALANCING_SHARE
        self._credit += share * (used - self._credited_at)
        self._credited_at = used
        self.found = None
        kicks = int(self._credit / self._nodes_per_kick)
        if kicks < 1:
            return
        if hint is not None:
            self.explorer.restart(self._which, hint)
        self.found = self._search(kicks)
        self._nodes_per_kick = self.found.nodes / (kicks + 1)
        self._credit -= self.found.nodes

    def _search(self, kicks: int) -> Found:
        limits, flags, stop, _ = self._question
        if len(limits) == 1:
            return self.explorer.improve(self._which, flags, stop, kicks)
        climbed = self.explorer.improve(self._which, flags, FAR, kicks // 2)
        if climbed.value <= limits[self._which]:
            return climbed._replace(value=-FAR)
        excess, point, nodes = self.explorer.balance(limits, self._which, flags, kicks // 2)
        return Found(self._question.first_limit + excess, point, climbed.nodes + nodes)
