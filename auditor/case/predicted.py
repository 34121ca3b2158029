"""Selects rows by what the model predicts for them.

A row is left out only if it surely has another outcome. So one that the library's rounding could put on either side of
a limit is kept, and so is one outside the domain, of which nothing is known. The check then has to account for both.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model import goal as goals
from auditor.model.goal import Goal
from auditor.model.model import Model
from auditor.model.predict import directions_on_grid
from auditor.model.space import Space
from auditor.questions.target import Target
from auditor.report import words
from auditor.tables.rows import Rows


class Predicted:
    """The outcome that the selected rows have."""

    def __init__(self, goal: Goal, model: Model) -> None:
        self.goal = goal
        self.in_words = words.outcome(model, goal)

    @classmethod
    def read(cls, given: Mapping[str, Any], space: Space) -> Predicted:
        """From the keys of a target."""
        target = Target(given, space)
        if target.is_crossing:
            raise InputError("a `cutoff` alone does not say which side to take; add `class`, or use `at_least`")
        return cls(target.goal, space.model)

    @classmethod
    def from_json(cls, stated: Mapping[str, Any], space: Space) -> Predicted:
        """The inverse of `Goal.to_json`."""
        grid, output = space.grid, stated["output"]
        if "class" not in stated:
            goal = goals.within(grid, output, tuple(stated["interval"]), raw=stated["units"] == "score")
        elif stated["cutoff"] is None:
            goal = goals.winner(grid, output)
        else:
            goal = goals.side_of(grid, output, stated["class"] == 1, stated["cutoff"])
        return cls(goal, space.model)

    def keeps(self, rows: Rows) -> NDArray[np.bool_]:
        """Per row, whether it may have the outcome."""
        directions = directions_on_grid(rows.space.grid, self.goal, rows.X[rows.inside])
        surely_misses = np.zeros(rows.inside.sum(), bool)
        for values, limit in zip(directions, self.goal.limits, strict=True):
            if limit:
                surely_misses |= values > limit.sure
        kept = np.ones(len(rows), bool)
        kept[rows.inside] = ~surely_misses
        return kept
