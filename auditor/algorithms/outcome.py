"""A row's own prediction, beside the goal that it is asked to keep.

Each limit of a goal is two numbers. A score up to `safe` meets the goal in the library too, so proofs use it. A score
above `sure` breaks the goal there too, so witnesses must pass it. Between them, the library's rounding decides.

`require` carries the truth: G starts from the row's own cells, and takes for granted that they are safe.
"""

from __future__ import annotations

from typing import NamedTuple

from auditor.algorithms.context import UP, Context
from auditor.errors import InputError, UndecidedError
from auditor.model.feature import Label
from auditor.model.goal import Goal, Interval, Limit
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


def limits_by_direction(goal: Goal) -> dict[int, Limit]:
    """The goal's limits, without the directions that have none."""
    return {direction: limit for direction, limit in enumerate(goal.limits) if limit}


def safe_limits(goal: Goal) -> dict[int, int]:
    """What a proof of the goal must show: the highest score that each limited direction may have."""
    return {direction: limit.safe for direction, limit in enumerate(goal.limits) if limit}


def outcome(context: Context, goal: Goal, point: Point) -> Outcome:
    grid = context.space.grid
    model = context.space.model
    values = context.directions(goal).values(point)
    label = None
    if goal.decision is not None and model.classes and (goal.rivals or len(model.outputs) == 1):
        label = model.classes[goal.decision]
    if goal.rivals:
        return Outcome(grid.real(-max(values)), (0.0, None), "margin", label)
    low, high = goal.interval
    if goal.raw:
        low = None if low is None else model.link.of(low)
        high = None if high is None else model.link.of(high)
    units = "score" if model.link.name == "softmax" else "output"
    return Outcome(model.link.of(grid.real(values[UP])), (low, high), units, label)


def require(context: Context, goal: Goal, point: Point) -> None:
    """Raise unless the row's own prediction meets the goal, in the library too. No other row can be explained.

    It is an InputError if the user's interval surely excludes the prediction, and otherwise an UndecidedError.
    """
    for value, limit in zip(context.directions(goal).values(point), goal.limits):
        if limit is None or value <= limit.safe:
            continue
        own = outcome(context, goal, point)
        asked = interval_text(own.interval)
        if value > limit.sure and goal.decision is None:
            raise InputError(f"the interval {asked} excludes the prediction {own.prediction:.9g}; widen it")
        delta = context.space.grid.allowance(goal.output)
        raise UndecidedError(
            f"the prediction {own.prediction:.9g} is within the library's rounding error ({delta:.3g}) of a limit of "
            f"{asked}, so nothing can be proven about it"
        )


def interval_text(interval: Interval) -> str:
    low, high = interval
    low_text = "-inf" if low is None else f"{low:.9g}"
    high_text = "inf" if high is None else f"{high:.9g}"
    return f"[{low_text}, {high_text}]"
