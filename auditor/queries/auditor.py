"""The Python interface to every question."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from auditor.importers import load_model
from auditor.model import goal as goals
from auditor.model.domain import Settings
from auditor.model.space import Space, Where
from auditor.model.term import Term
from auditor.queries import generate
from auditor.queries.bound import Verdict, bound
from auditor.queries.context import Context
from auditor.queries.evaluate import Range, evaluate
from auditor.queries.explanation import Explanation
from auditor.queries.guarantee import Guarantee, checked, limits_of
from auditor.solvers.budget import Budget


class Auditor:
    """Questions about one model on one domain. Use one auditor per thread.

    `features` narrows the domain as in a case file. `timeout` (seconds) and `nodes` (repeatable) limit each question.
    """

    def __init__(
        self,
        model: Any,
        features: Settings | None = None,
        *,
        solver: str = "search",
        timeout: float | None = 60,
        nodes: int | None = None,
    ) -> None:
        self.model, self._features = load_model(model), features
        self._context = Context(Space(self.model, features), solver)
        self._timeout = None if timeout is None else checked("timeout", timeout, 0)
        self._nodes = None if nodes is None else checked("nodes", nodes, 0)

    def _budget(self) -> Budget:
        return Budget(self._timeout, self._nodes)

    def term(self, literals: Where = None) -> Term:
        """The simplified conjunction of literals such as `income > 2000`."""
        return self._context.space.where(literals)

    def direct_reason(self, row: Any, *, output: int | str | None = None) -> Term:
        """The conditions on the row's paths through the trees."""
        space = self._context.space
        goal = goals.Goal(self.model.output(output), ())
        return space.term(generate.direct_reason(self._context, goal, space.point(space.row(row))))

    def explain(
        self,
        row: Any,
        *,
        widen: bool = True,
        start: Where = None,
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        **guarantee: Any,
    ) -> Explanation:
        """G, then E. The guarantee is one of within, percent, interval, at_least, at_most, radius and decision.

        With `widen=False` literals are only dropped. G tries to drop the features in `drop` first, and in `keep` last.
        """
        context, space = self._context, self._context.space
        values = space.row(row)
        goal = Guarantee(**guarantee).goal(context, space.point(values))
        box = None if start is None else space.box(space.where(start))
        context.directions(goal)  # compile before the clock starts
        rank = generate.ranks(space, keep, drop)
        return generate.explain(context, values, goal, self._budget(), widen=widen, start=box, rank=rank)

    def evaluate(self, term: Where = None, *, output: int | str | None = None) -> Range:
        """E: the range of the prediction over all inputs that the term covers."""
        index = self.model.output(output)
        self._context.both_ways(index)
        return evaluate(self._context, self.term(term), index, self._budget())

    def bound(
        self,
        where: Where = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        output: int | str | None = None,
        raw: bool = False,
    ) -> Verdict:
        """Prove or refute that the prediction stays within the limits wherever `where` holds."""
        goal = goals.within(self._context.space.grid, self.model.output(output), limits_of(at_least, at_most), raw)
        self._context.directions(goal)
        return bound(self._context, self.term(where), goal, self._budget())
