"""A target: an outcome that a row does not have, and is to reach."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from auditor.algorithms.context import Context
from auditor.errors import InputError, unknown
from auditor.model import goal as goals
from auditor.model.goal import Goal
from auditor.model.names import find_label
from auditor.model.score import Point
from auditor.model.space import Space
from auditor.questions.guarantee import Guarantee
from auditor.questions.records import Json
from auditor.questions.values import finite

_OUTCOMES = ("interval", "at_least", "at_most", "cutoff", "class")
KEYS = (*_OUTCOMES, "output", "raw")


class Target:
    """Limits on the prediction, a `class`, or the other side of a `cutoff`."""

    def __init__(self, to: Mapping[str, Any], space: Space) -> None:
        if not to.keys() & set(_OUTCOMES):
            raise InputError(f"the target must give one of {', '.join(_OUTCOMES)}, as in {{at_least: 2000}}")
        for key in to:
            if key not in KEYS:
                raise unknown("key of the target", key, KEYS)
        self.is_crossing = "cutoff" in to and "class" not in to  # then the side to reach depends on the row
        self.goal = _read(to, space)  # of a cut-off to cross, the upper side

    def asked(self) -> Json:
        return self.goal.to_json() | {"class": None} if self.is_crossing else self.goal.to_json()

    def goal_for(self, context: Context, point: Point) -> Goal:
        if not self.is_crossing:
            return self.goal
        space = context.space
        output = self.goal.output
        cutoff = self.goal.cutoff
        assert cutoff is not None
        prediction = space.model.link.of(space.grid.real(context.at(output, point)))
        return goals.side_of(space.grid, output, prediction <= cutoff, cutoff)


def _read(to: Mapping[str, Any], space: Space) -> Goal:
    grid, model = space.grid, space.model
    if "cutoff" not in to and "class" not in to:
        wanted = Guarantee(**to)
        return goals.within(grid, model.output(wanted.output), wanted.limits(), wanted.raw)
    if to.keys() - {"cutoff", "class" if "class" in to else "output"}:
        raise InputError("a target `class` takes only a `cutoff`, and a target `cutoff` only an `output`")
    cutoff = finite("cutoff", to.get("cutoff", model.cutoff or 0))
    if "class" not in to:
        return goals.side_of(grid, model.output(to.get("output")), True, cutoff)
    if not model.classes:
        raise InputError("the model has no classes; give the target as `at_least`, `at_most` or `interval`")
    index = find_label("the target class", to["class"], model.classes)
    if len(model.outputs) == 1:
        return goals.side_of(grid, 0, index == 1, cutoff)
    if "cutoff" in to or len(model.outputs) != len(model.classes):
        raise InputError("among several outputs a `class` is the one with the largest score, and takes no `cutoff`")
    return goals.winner(grid, index)
