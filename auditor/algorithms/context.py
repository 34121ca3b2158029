"""What every algorithm works with: a space, and the oracles over its scores.

An oracle asks only whether a score can be too high. So a goal is put to it as directions, which are signed scores that
each must stay at or below a limit: a lower limit on the score is an upper limit on −score.

If the space's variables are tied, each oracle here is a `Refining` one, which answers about inputs and not about cells.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial

from auditor.errors import unknown
from auditor.model.goal import Goal
from auditor.model.moves import Near
from auditor.model.scope import Scope
from auditor.model.score import Box, Layout, Point, Score, Split, Tree
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers import SOLVERS, make_oracle
from auditor.solvers.budget import Unlimited
from auditor.solvers.oracle import Limits, Oracle
from auditor.solvers.proof import Proof
from auditor.solvers.refining import Refining
from auditor.solvers.rough import Rough
from auditor.solvers.seconded import Seconded

DOWN, UP = range(2)  # the directions of one output: −score and +score
SIGNS = {DOWN: -1, UP: 1}
ROUGH = "rough"  # in place of a solver
_STAND_IN = "stand-in"


class Context:
    """Compiled once, then used for any number of rows. It serves one thread."""

    def __init__(self, space: Space, solver: str = "search") -> None:
        if solver not in SOLVERS:
            raise unknown("solver", solver, SOLVERS)
        self.space = space
        self.solver = solver
        self._oracles: dict[Hashable, Oracle] = {}
        self._plain_oracles: dict[Hashable, Oracle] = {}

    def near(self, near: Near) -> Context:
        """A context whose claims range only over the inputs near some rows."""
        return self.on(self.space.narrowed_to(near))

    def on(self, space: Space) -> Context:
        """A context for a narrower space that has the same cells. It shares what has been compiled."""
        assert space.layout == self.space.layout
        narrowed = Context(space)
        narrowed.solver = self.solver
        narrowed._plain_oracles = self._plain_oracles
        return narrowed

    def warm_up(self) -> None:
        """Compile the oracles before any clock runs, on a stand-in that is far quicker to index than the model."""
        stump: Tree = [Split(0, 1, 0), 0, 1]
        self.oracle(_STAND_IN, lambda: [Score.of(Layout((2,), (2,), (2,)), 0, [stump])])

    @cached_property
    def rough(self) -> Context:
        """The same space with oracles that need no index, for questions that cannot afford one."""
        rough = Context(self.space)
        rough.solver = ROUGH
        return rough

    @property
    def is_indexed(self) -> bool:
        """Whether it has built an oracle over the model."""
        return bool(self._plain_oracles.keys() - {_STAND_IN})

    @cached_property
    def scope(self) -> Scope:
        return Scope.of(self.space)

    def score(self, output: int) -> Score:
        return self.space.score(output)

    def oracle(self, key: Hashable, scores: Callable[[], Sequence[Score]]) -> Oracle:
        """The oracle kept under `key`, made from `scores()` at first need."""
        if key not in self._oracles:
            if key not in self._plain_oracles:
                self._plain_oracles[key] = self.plain_oracle(scores())
            self._oracles[key] = self.refined(self._plain_oracles[key], self.scope if self.space.is_tied else None)
        return self._oracles[key]

    def plain_oracle(self, scores: Sequence[Score]) -> Oracle:
        """A new one, which writes proofs whatever the solver is."""
        if self.solver == ROUGH:
            return Rough(scores)
        oracle = make_oracle(self.solver, scores)
        return oracle if self.solver == "search" else Seconded(oracle, make_oracle("search", scores))

    def refined(self, plain: Oracle, scope: Scope | None) -> Oracle:
        """The oracle for the inputs of a scope. With none, every point has an input, and the plain oracle serves."""
        if scope is None:
            return plain
        return Refining(plain, scope, partial(Context(self.space).proof, plain))

    def within(self, oracle: Oracle, term: Term, like: Row | None = None) -> Oracle:
        """The oracle for a term that may cut cells. Its witnesses keep what values they can of the row `like`."""
        return oracle.over(oracle.scope.within(term, like)) if isinstance(oracle, Refining) else oracle

    def both_ways(self, output: int) -> Oracle:
        """The oracle for an output's two directions, DOWN and UP."""
        return self.oracle(("output", output), lambda: (-self.score(output), self.score(output)))

    def directions(self, goal: Goal) -> Oracle:
        """The oracle for the goal's directions, in the order of its limits."""
        if not goal.rivals:
            return self.both_ways(goal.output)
        return self.oracle(("class", goal.output), lambda: self._leads_over(goal.output))

    def _leads_over(self, output: int) -> list[Score]:
        """Each other class's score minus that of this class."""
        rivals = [rival for rival in range(len(self.space.model.outputs)) if rival != output]
        return [self.score(rival) + -self.score(output) for rival in rivals]

    def at(self, output: int, point: Point) -> int:
        """An output's score at a point."""
        return self.both_ways(output).values(point)[UP]

    def proof(self, oracle: Oracle, box: Box, limits: Limits, known: Proof | None = None) -> Proof:
        """The proof of a "no" that `oracle` has already given: the `known` one, or else a new one."""
        if known:
            return known
        writer = oracle.search if isinstance(oracle, Seconded) else oracle
        proof = writer.decide(box, limits, Unlimited(), prove=True).proof
        if proof is None:
            raise RuntimeError("the search cannot prove what the oracle decided; please report this model")
        return proof
