"""Scores in the units that reports show. These are floats for people to read."""

from typing import Any

from auditor.trusted.goals import is_among_classes, read_goal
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
