"""The Python interface to every question."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from auditor.algorithms import generate
from auditor.algorithms.alternatives import Alternatives, alternatives
from auditor.algorithms.bound import Verdict, bound
from auditor.algorithms.context import Context
from auditor.algorithms.contrast import Contrast, contrast, contrast_oracle, target
from auditor.algorithms.cores import shrinker
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.guarantee import Guarantee, checked, limits_of
from auditor.algorithms.minimum import minimum as lightest
from auditor.algorithms.quantiles import BETWEEN, Quantiles
from auditor.algorithms.tightest import reasons as tightest
from auditor.api.whole_model import WholeModel, encode
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.model import goal as goals
from auditor.model.domain import Settings
from auditor.model.space import Row, Space, Where
from auditor.model.term import Term
from auditor.solvers.budget import Budget


class Auditor(WholeModel):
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
        minimum: bool = False,
        weights: Mapping[str, float] | None = None,
        reasons: int | None = None,
        sides: str | None = None,
        **guarantee: Any,
    ) -> Explanation:
        """G, then E. The guarantee is one of within, percent, interval, at_least, at_most, radius, decision and
        quantiles, which is a model of quantiles or {"model": ..., "between": [0.1, 0.9]}.

        With `widen=False` literals are only dropped. G tries to drop the features in `drop` first, and in `keep` last.
        `minimum` finds the fewest features, or the least total of `weights`. In place of a guarantee, `reasons=K`
        finds the K features that give the tightest one, on `sides`: both, lower or upper.
        """
        context, space = self._context, self._context.space
        if (minimum or reasons is not None) and (start is not None or keep or drop):
            raise InputError("`minimum` and `reasons` choose the features, so they take no `start`, `keep` or `drop`")
        if (weights is not None and not minimum) or (sides is not None and reasons is None):
            raise InputError("`weights` belongs to `minimum=True`, and `sides` to `reasons`")
        if reasons is not None:
            if minimum or guarantee.keys() - {"output"}:
                raise InputError("`reasons` finds the guarantee, so it takes no other, and no `minimum`")
            output = self.model.output(guarantee.get("output"))
            shrinker(context, context.both_ways(output))
            return tightest(context, space.row(row), output, reasons, self._budget(), sides or "both", widen=widen)
        values, goal = self._question(row, guarantee)
        if minimum:
            shrinker(context, context.directions(goal))
            return lightest(context, values, goal, self._budget(), weights, widen=widen)
        box = None if start is None else space.box(space.where(start))
        rank = generate.ranks(space, keep, drop)
        return generate.explain(context, values, goal, self._budget(), widen=widen, start=box, rank=rank)

    def _question(self, row: Any, guarantee: Mapping[str, Any]) -> tuple[Row, goals.Goal]:
        values = self._context.space.row(row)
        if "quantiles" in guarantee:
            guarantee = self._from_quantiles(row, **guarantee)
        goal = Guarantee.of(guarantee).goal(self._context, self._context.space.point(values))
        self._context.directions(goal)  # compile before the clock starts
        return values, goal

    def _from_quantiles(self, row: Any, quantiles: Any, output: Any = None, **others: Any) -> dict[str, Any]:
        setting = quantiles if isinstance(quantiles, Mapping) and "model" in quantiles else {"model": quantiles}
        if others or setting.keys() - {"model", "between"}:
            raise InputError('`quantiles` is a guarantee of its own: a model, or {"model": ..., "between": [0.1, 0.9]}')
        read = Quantiles(load_model(setting["model"]), setting.get("between", BETWEEN))
        return {"interval": read.interval(read.space.row(row)), "output": output}

    def alternatives(self, row: Any, count: int = 10, *, widen: bool = True, **guarantee: Any) -> Alternatives:
        """Up to `count` widest explanations or, with `widen=False`, minimal subsets of the row's own literals."""
        values, goal = self._question(row, guarantee)
        shrinker(self._context, self._context.directions(goal))
        return alternatives(self._context, values, goal, self._budget(), count, widen=widen)

    def contrast(
        self,
        row: Any,
        *,
        to: Mapping[str, Any] | None = None,
        nearest: bool = False,
        fixed: Sequence[str] = (),
        weights: Mapping[str, float] | None = None,
        **guarantee: Any,
    ) -> Contrast:
        """The fewest features to change, or the `nearest` input, that breaks the guarantee or else reaches `to`.

        `to` gives an interval, at_least, at_most, cutoff or class. The features in `fixed` keep their values.
        """
        context, reach = self._context, to is not None
        if to is None:
            values, goal = self._question(row, guarantee)
        elif guarantee:
            raise InputError("give a guarantee to break or a target in `to`, not both")
        else:
            values = context.space.row(row)
            goal = target(context, context.space.point(values), to)
        contrast_oracle(context, goal, reach)
        budget = self._budget()
        return contrast(context, values, goal, budget, reach=reach, nearest=nearest, fixed=fixed, weights=weights)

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
        rows: Any = None,
        extremes: bool = True,
    ) -> Verdict:
        """Prove or refute that the prediction stays within the limits wherever `where` holds.

        Real `rows` are tried first. With `extremes`, up to half of the budget goes to the exact range.
        """
        goal = goals.within(self._context.space.grid, self.model.output(output), limits_of(at_least, at_most), raw)
        self._context.directions(goal)
        encoded = None if rows is None else encode(self._context.space, rows)
        return bound(self._context, self.term(where), goal, self._budget(), rows=encoded, extremes=extremes)
