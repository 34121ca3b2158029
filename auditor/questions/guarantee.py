"""From what the user asks for, such as `within: 250`, to a goal for each row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from auditor.algorithms.context import Context
from auditor.algorithms.outcome import Posed, outcome
from auditor.errors import InputError, at
from auditor.model import goal as goals
from auditor.model.goal import Goal, Interval
from auditor.model.model import Model
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.questions.quantiles import Quantiles
from auditor.questions.question import Contexts, Models
from auditor.questions.records import Json
from auditor.questions.results import Standing
from auditor.questions.spec import Spec, cutoff_option, option, options_of, output_option, raw_option
from auditor.questions.values import Defined, Ends, Flag, Number, finite

GUARANTEES = "within, percent, interval, at_least, at_most, radius or decision"
LOWER_LIMIT = Number(no_limit=-math.inf)
UPPER_LIMIT = Number(no_limit=math.inf)
RowIn = Callable[[str], Row]  # one row, as the space with a given key reads it


def limits_of(at_least: Any, at_most: Any) -> Interval:
    low = None if at_least is None or at_least == -math.inf else finite("at_least", at_least)
    high = None if at_most is None or at_most == math.inf else finite("at_most", at_most)
    if low is None and high is None:
        raise InputError("give a lower limit, an upper limit or both")
    if low is not None and high is not None and low > high:
        raise InputError(f"the lower limit {low:g} is above the upper limit {high:g}")
    return low, high


def decides_by_largest(model: Model, output: int | str | None, cutoff: float | None) -> bool:
    """Whether a decision is among several classes, and not by a cut-off on one output."""
    return output is None and cutoff is None and len(model.classes) == len(model.outputs)


def require_probabilities(model: Model) -> None:
    link = model.link
    is_calibrated = bool(link.stages) and 0 <= link.of(-math.inf) <= link.of(math.inf) <= 1
    if link.name not in ("sigmoid", "softmax") and not is_calibrated:
        raise InputError(f"`probability` needs the sigmoid or the softmax link, and this model's is {link.name}")


def require_own_cutoff(model: Model) -> None:
    if not model.classes or len(model.outputs) > 1:
        raise InputError("`decision` needs a `cutoff` here, since this output has none of its own")


def cutoff_for(model: Model, given: float | None) -> float:
    """That of a decision: the user's, or else the model's own."""
    if given is None:
        require_own_cutoff(model)
    return float(model.cutoff if given is None else given)


@dataclass(frozen=True, kw_only=True)
class GuaranteeOptions(Spec):
    """The options of each question that takes a guarantee."""

    within: float | None = option(Number(least=0), "Guarantee: the prediction ± W.", "W")
    percent: float | None = option(Number(least=0), "Guarantee: the prediction ± P%.", "P")
    interval: Sequence[float | None] | None = option(Ends(), "Guarantee: from A to B.", "A B")
    at_least: float | None = option(LOWER_LIMIT, "Guarantee: at least A.", "A")
    at_most: float | None = option(UPPER_LIMIT, "Guarantee: at most B.", "B")
    radius: float | None = option(Number(least=0), "Guarantee: the score ± R% of the leaf span.", "R")
    decision: bool = option(Flag(), "Guarantee: the same class, or the same side of the cut-off.")
    cutoff: float | None = cutoff_option()
    output: int | str | None = output_option()
    raw: bool = raw_option()

    def guarantee_keys(self) -> Json:
        """These options, without those that a subclass adds."""
        return {name: getattr(self, name) for name in GUARANTEE_KEYS}

    def given_of_guarantee(self) -> set[str]:
        return set(GUARANTEE_KEYS).intersection(self.options_given())

    @cached_property
    def guarantee(self) -> Guarantee:
        """Raises an InputError unless there is exactly one."""
        return Guarantee(**{name: getattr(self, name) for name in self.given_of_guarantee()})

    def validate_guarantee(self, quantiles: Any = None) -> None:
        """Require exactly one guarantee, which may be the subclass's `quantiles`."""
        if quantiles is None:
            _ = self.guarantee  # building it validates it
        elif self.given_of_guarantee() - {"output"}:
            raise InputError(f"`quantiles` is a guarantee of its own, so it takes no `raw` and none of {GUARANTEES}")


GUARANTEE_KEYS = tuple(options_of(GuaranteeOptions))


def quantiles_option(python_only: bool = False) -> Any:
    help = "Guarantee: the row's interval in this quantile model."
    return option(Defined("quantiles"), help, "FILE", python_only=python_only)


@dataclass(frozen=True, kw_only=True)
class Guarantee(GuaranteeOptions):
    """Exactly one kind of guarantee; `at_least` and `at_most` may come together."""

    def validate(self) -> None:
        has_limits = self.at_least is not None or self.at_most is not None
        others = (self.within, self.percent, self.interval, self.radius)
        if has_limits + self.decision + sum(kind is not None for kind in others) != 1:
            raise InputError(f"give exactly one guarantee: {GUARANTEES}")
        if has_limits or self.interval is not None:
            self.limits()
        if self.decision and self.raw:
            raise InputError("`decision` takes no `raw`; give a probability with `cutoff`")

    def limits(self) -> Interval:
        """Those of `interval`, or of `at_least` and `at_most`."""
        return limits_of(self.at_least, self.at_most) if self.interval is None else limits_of(*self.interval)

    @property
    def on_score(self) -> bool:
        return self.raw or self.radius is not None

    def goal(self, context: Context, point: Point) -> Goal:
        """The goal for a row, which need not meet it: see `outcome.require`."""
        grid, model = context.space.grid, context.space.model
        if self.decision and decides_by_largest(model, self.output, self.cutoff):
            scores = [context.score(output)(point) for output in range(len(model.outputs))]
            return goals.winner(grid, scores.index(max(scores)))
        output = model.output(self.output)
        score = context.at(output, point)
        centre = grid.real(score) if self.on_score else model.link.of(grid.real(score))
        if self.decision:
            cutoff = cutoff_for(model, self.cutoff)
            return goals.side_of(grid, output, centre > cutoff, cutoff)
        if self.within is not None:
            width = float(self.within)
        elif self.percent is not None:
            width = abs(centre) * float(self.percent) / 100
        elif self.radius is not None:
            width = model.span(output) * float(self.radius) / 100
        else:
            is_own = self.limits() == (centre, centre)  # no other point can stand for the row's own score
            return goals.within(grid, output, self.limits(), self.on_score, score if is_own else None)
        interval = limits_of(centre - width, centre + width)
        if not model.stepped:
            return goals.within(grid, output, interval, self.on_score, score)
        # The row's own prediction is known only to within δ, which is then more than rounding.
        ends = [grid.real(score + way * grid.deltas[output]) for way in (-1, 1)]
        doubt = max(abs((end if self.on_score else model.link.of(end)) - centre) for end in ends)
        return goals.about(grid, output, interval, self.on_score, doubt * (1 + float(self.percent or 0) / 100))


class RowGoals:
    """A guarantee put to a model: it gives each row its goal. With `quantiles`, each row has its own interval."""

    def __init__(self, options: GuaranteeOptions, models: Models, quantiles: Any = None) -> None:
        space = models.spaces["model"]
        self.model = space.model
        self.options = options
        self.quantiles = None if quantiles is None else Quantiles(quantiles, models)
        by_largest = options.decision and decides_by_largest(self.model, options.output, options.cutoff)
        self.output = None if by_largest else self.model.output(options.output)
        self._grid = space.grid

    @property
    def allowance(self) -> float:
        return self._grid.allowance(self.output or 0)

    @property
    def other_models(self) -> list[str]:
        return [self.quantiles.key] if self.quantiles else []

    def asked(self) -> Json:
        quantiles = self.quantiles.asked() if self.quantiles else None
        return self.options.guarantee_keys() | {"output": self.output, "quantiles": quantiles}

    def for_row(self, row_in: RowIn) -> Guarantee:
        if not self.quantiles:
            return self.options.guarantee
        with at("for the quantile model"):
            interval = self.quantiles.interval(row_in(self.quantiles.key))
        return Guarantee(interval=interval, output=self.options.output)

    def pose(self, context: Context, row_in: RowIn) -> Posed:
        row = row_in("model")
        return _posed(context, row, self.for_row(row_in))

    def pose_previous(self, context: Context, row_in: RowIn, output: int | None) -> Posed:
        """The same guarantee, for this output of the previous model."""
        row = row_in("previous")
        return _posed(context, row, replace(self.for_row(row_in), output=output))

    def prepare(self, contexts: Contexts) -> Goal:
        """Compile the oracle, and return a goal like those that rows will have."""
        return self._prepare(contexts["model"], self.options.output)

    def prepare_previous(self, contexts: Contexts, output: int | None) -> None:
        self._prepare(contexts["previous"], output)

    def _prepare(self, context: Context, output: int | str | None) -> Goal:
        guarantee = Guarantee(at_least=0) if self.quantiles else self.options.guarantee
        goal = replace(guarantee, output=output).goal(context, first_point(context))
        context.directions(goal)
        return goal


def first_point(context: Context) -> Point:
    """A point to stand for the rows, before there are any."""
    return (0,) * len(context.space.variables)


def _posed(context: Context, row: Row, guarantee: Guarantee) -> Posed:
    goal = guarantee.goal(context, context.space.point(row))
    context.directions(goal)  # compile before the clock starts
    return Posed(context, row, goal)


def standing_of(posed: Posed) -> Standing:
    return Standing(*outcome(posed.context, posed.goal, posed.point))
