"""What every query works with: a space, and the oracles over its scores."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from auditor.errors import unknown
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, Score
from auditor.model.space import Space
from auditor.solvers import SOLVERS, make_oracle
from auditor.solvers.budget import Unlimited
from auditor.solvers.oracle import Limits, Oracle
from auditor.solvers.proof import Proof


class Context:
    """Compiled once, then used for any number of rows. It serves one thread."""

    def __init__(self, space: Space, solver: str = "search") -> None:
        if solver not in SOLVERS:
            raise unknown("solver", solver, SOLVERS)
        self.space, self.solver = space, solver
        self._scores: dict[int, Score] = {}
        self._oracles: dict[Hashable, Oracle] = {}
        self._searches: dict[Oracle, Oracle] = {}

    def score(self, output: int) -> Score:
        if output not in self._scores:
            self._scores[output] = self.space.score(output)
        return self._scores[output]

    def oracle(self, key: Hashable, scores: Callable[[], Sequence[Score]]) -> Oracle:
        """The oracle kept under `key`, made from `scores()` at first need."""
        if key not in self._oracles:
            self._oracles[key] = make_oracle(self.solver, scores())
        return self._oracles[key]

    def both_ways(self, output: int) -> Oracle:
        """For −score and +score."""
        return self.oracle(("output", output), lambda: (-self.score(output), self.score(output)))

    def directions(self, goal: Goal) -> Oracle:
        """For the goal's directions, in the order of its limits."""
        if not goal.rivals:
            return self.both_ways(goal.output)
        rivals = [r for r in range(len(self.space.model.outputs)) if r != goal.output]
        return self.oracle(("class", goal.output), lambda: [self.score(r) + -self.score(goal.output) for r in rivals])

    def at(self, output: int, point: Point) -> int:
        return self.both_ways(output).values(point)[1]

    def proof(self, oracle: Oracle, box: Box, limits: Limits, known: Proof | None = None) -> Proof:
        """The split tree for what `oracle` has already decided. Whichever oracle that was, the search writes it."""
        if known:
            return known
        if self.solver != "search":
            if oracle not in self._searches:
                self._searches[oracle] = make_oracle("search", oracle.scores)
            oracle = self._searches[oracle]
        proof = oracle.decide(box, limits, Unlimited(), prove=True).proof
        if proof is None:
            raise RuntimeError("the search cannot prove what the oracle decided; please report this model")
        return proof
