"""A row's own prediction, beside the goal that it is asked to keep."""

from __future__ import annotations

from typing import NamedTuple

from auditor.algorithms.context import Context
from auditor.errors import InputError, UndecidedError
from auditor.model.feature import Label
from auditor.model.goal import Goal, Interval
from auditor.model.score import Point
from auditor.model.space import Row


class Posed(NamedTuple):
    """A row with the goal that it is asked to keep."""

    context: Context
    row: Row
    goal: Goal

    @property
    def point(self) -> Point:
        return self.context.space.point(self.row)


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
