"""From what the user asks for, such as `within: 250`, to a goal for one row."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, NamedTuple

from auditor.algorithms.context import Context
from auditor.errors import InputError, UndecidedError, unknown
from auditor.model import goal as goals
from auditor.model.feature import Label
from auditor.model.goal import Goal, Interval
from auditor.model.score import Point

KINDS = "within, percent, interval, at_least, at_most, radius or decision"


def checked(name: str, value: Any, least: float = -math.inf) -> float:
    """A finite number from the user."""
    if isinstance(value, bool) or not isinstance(value, Real) or not _moderate(value):
        raise InputError(f"`{name}` must be a finite number, not {value!r:.40}")
    if float(value) < least:
        raise InputError(f"`{name}` must be at least {least:g}, not {value}")
    return float(value)


def _moderate(value: Real) -> bool:
    try:
        return abs(float(value)) < 1e300
    except OverflowError:
        return False


def limits_of(at_least: Any, at_most: Any) -> Interval:
    low = None if at_least is None or at_least == -math.inf else checked("at_least", at_least)
    high = None if at_most is None or at_most == math.inf else checked("at_most", at_most)
    if low is None and high is None:
        raise InputError("give a lower limit, an upper limit or both")
    if low is not None and high is not None and low > high:
        raise InputError(f"the lower limit {low:g} is above the upper limit {high:g}")
    return low, high


@dataclass(frozen=True)
class Guarantee:
    """Exactly one kind; `at_least` and `at_most` may come together."""

    within: float | None = None  # prediction ± this
    percent: float | None = None  # prediction ± this share of it
    interval: Sequence[float | None] | None = None
    at_least: float | None = None
    at_most: float | None = None
    radius: float | None = None  # score ± this percentage of the leaf span
    decision: bool = False  # the same class, or the same side of the cut-off
    cutoff: float | None = None  # for `decision`; by default the model's own
    output: int | str | None = None
    raw: bool = False  # limits are on the score, before the link

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Guarantee:
        """From the keywords that a method of `Auditor` has left over, which may hold a slip."""
        known = [field.name for field in fields(cls)]
        if strays := [key for key in keywords if key not in known]:
            raise unknown("keyword", strays[0], known)
        return cls(**keywords)

    def __post_init__(self) -> None:
        limits = self.at_least if self.at_most is None else self.at_most
        given = (self.within, self.percent, self.interval, limits, self.radius, self.decision or None)
        if sum(kind is not None for kind in given) != 1:
            raise InputError(f"give exactly one guarantee: {KINDS}")
        for name in ("within", "percent", "radius", "cutoff"):
            if getattr(self, name) is not None:
                checked(name, getattr(self, name), -math.inf if name == "cutoff" else 0)
        if self.interval is not None and (not hasattr(self.interval, "__len__") or len(self.interval) != 2):
            raise InputError("`interval` must be [low, high]")
        if limits is not None or self.interval is not None:
            self.limits()
        if type(self.decision) is not bool or (self.decision and self.raw):
            raise InputError("`decision` is true or false and takes no `raw`; give a probability with `cutoff`")
        if self.cutoff is not None and not self.decision:
            raise InputError("`cutoff` belongs to `decision`")

    def limits(self) -> Interval:
        """Those of `interval`, or of `at_least` and `at_most`."""
        return limits_of(self.at_least, self.at_most) if self.interval is None else limits_of(*self.interval)

    def goal(self, context: Context, point: Point) -> Goal:
        """The goal for a row, which need not meet it: see `require`."""
        grid, model = context.space.grid, context.space.model
        if self.decision and self.cutoff is None and self.output is None and len(model.classes) == len(model.outputs):
            scores = [context.score(o)(point) for o in range(len(model.outputs))]
            return goals.winner(grid, scores.index(max(scores)))
        output = model.output(self.output)
        score, raw = context.at(output, point), self.raw or self.radius is not None
        centre = grid.real(score) if raw else model.link.of(grid.real(score))
        if self.decision:
            if self.cutoff is None and (not model.classes or len(model.outputs) > 1):
                raise InputError("`decision` needs a `cutoff` here, since this output has none of its own")
            cutoff = float(model.cutoff if self.cutoff is None else self.cutoff)
            return goals.side_of(grid, output, centre > cutoff, cutoff)
        if self.within is not None:
            width = float(self.within)
        elif self.percent is not None:
            width = abs(centre) * float(self.percent) / 100
        elif self.radius is not None:
            width = model.span(output) * float(self.radius) / 100
        else:
            is_own = self.limits() == (centre, centre)  # no other point can stand for the row's own score
            return goals.within(grid, output, self.limits(), raw, score if is_own else None)
        return goals.within(grid, output, limits_of(centre - width, centre + width), raw, score)


class Outcome(NamedTuple):
    """A row's prediction and the interval asked, in the units that reports show."""

    prediction: float
    interval: Interval
    units: str  # "output"; "score" under softmax; "margin", the lead in score over the nearest rival class
    label: Label | None  # the class, for a decision of a classifier


def outcome(context: Context, goal: Goal, point: Point) -> Outcome:
    grid, model, values = context.space.grid, context.space.model, context.directions(goal).values(point)
    label = None
    if goal.decision is not None and model.classes and (goal.rivals or len(model.outputs) == 1):
        label = model.classes[goal.decision]
    if goal.rivals:
        return Outcome(grid.real(-max(values)), (0.0, None), "margin", label)
    low, high = (model.link.of(x) if goal.raw and x is not None else x for x in goal.interval)
    units = "score" if model.link.name == "softmax" else "output"
    return Outcome(model.link.of(grid.real(values[1])), (low, high), units, label)


def require(context: Context, goal: Goal, point: Point) -> None:
    """A row can be explained only if its own prediction meets the goal, in the library too."""
    for value, limit in zip(context.directions(goal).values(point), goal.limits):
        if limit and value > limit.safe:
            prediction, interval, *_ = outcome(context, goal, point)
            asked = ", ".join(word if x is None else f"{x:.9g}" for word, x in zip(("-inf", "inf"), interval))
            if value > limit.sure and goal.decision is None:
                raise InputError(f"the interval [{asked}] excludes the prediction {prediction:.9g}; widen it")
            delta = context.space.grid.allowance(goal.output)
            raise UndecidedError(
                f"the prediction {prediction:.9g} is within the library's rounding error ({delta:.3g}) of a limit of "
                f"[{asked}], so nothing can be proven about it"
            )
