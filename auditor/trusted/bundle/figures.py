"""Scores in the units that reports show. These are floats for people to read."""

import math
from decimal import Decimal
from typing import Any

from auditor.trusted.claims.curved import EXACT_TO, NEAR_ZERO
from auditor.trusted.goals import is_among_classes, read_goal
from auditor.trusted.reading import real
from auditor.trusted.space import Input, Space


def shown_score(space: Space, steps: int) -> float:
    """The prediction for a score in steps of the grid. Under softmax, the score itself."""
    return space.model(0).link.shown(space.in_score_units(steps))


def shown_units(space: Space) -> str:
    return "score" if space.model(0).link.name == "softmax" else "output"


def prediction_at(space: Space, goal: Any, x: Input) -> float:
    """The prediction of the goal's output. Among several classes, how far the goal's class leads in score."""
    if is_among_classes(goal):
        rivals_leads = [space.value(direction, x) for direction in read_goal(space, goal).directions]
        return space.in_score_units(-max(rivals_leads))
    return shown_score(space, space.score(goal["output"], x))


def full_prediction(space: Space, side: int, output: int, x: Input) -> float:
    """One side's prediction for the input. Under softmax that is the probability, which depends on every score."""
    model = space.model(side)
    if model.link.name != "softmax":
        return model.link.shown(space.in_score_units(space.score(output, x, side)))
    scale = float(model.link.scale)
    scores = [scale * space.in_score_units(space.score(each, x, side)) for each in range(len(model.outputs))]
    weights = [math.exp(score - max(scores)) for score in scores]
    return weights[output] / math.fsum(weights)


def is_near_figure(stated: Any, figure: Decimal) -> bool:
    """Whether a number in the report is the value of a curve, as floating point gives it. Null is an overflow."""
    if stated is None:
        return figure > Decimal("1e300")
    return abs(Decimal(real(stated)) - figure) <= EXACT_TO * abs(figure) + NEAR_ZERO
