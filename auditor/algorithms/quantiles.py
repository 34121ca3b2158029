"""The `quantiles` guarantee: the interval that a model of quantiles, such as `audit learn` writes, gives for a row."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from auditor.algorithms.guarantee import checked
from auditor.errors import InputError
from auditor.model.model import Model
from auditor.model.predict import scores
from auditor.model.space import Row, Space

BETWEEN = (0.1, 0.9)


class Quantiles:
    """Separate trees can cross, so a row's values are sorted. A level between two outputs is interpolated."""

    def __init__(self, model: Model, between: Sequence[float] = BETWEEN) -> None:
        named = [re.fullmatch(r"q(0\.\d+|\d(\.\d+)?e-\d+)", name) for name in model.outputs]
        self.levels = sorted({float(match[1]) for match in named if match})
        if len(self.levels) < max(len(named), 2) or model.link.name != "identity":
            raise InputError(
                "`quantiles` needs a model with no link and an output per quantile, named like q0.1 and q0.9; "
                "`audit learn` writes one"
            )
        if not hasattr(between, "__len__") or len(between) != 2:
            raise InputError("`between` must be two levels, such as [0.1, 0.9]")
        low, high = self.between = [checked("between", level) for level in between]
        if not self.levels[0] <= low < high <= self.levels[-1]:
            raise InputError(
                f"`between` must be two rising levels from {self.levels[0]:g} to {self.levels[-1]:g}, which the "
                f"quantile model covers, and not [{low:g}, {high:g}]"
            )
        self.space = Space(model)

    @property
    def interpolated(self) -> bool:
        return not set(self.between) <= set(self.levels)

    def interval(self, row: Row) -> tuple[float, float]:
        """For a row of `space`."""
        self.space.point(row)
        values = np.sort(scores(self.space.model, self.space.encode(row)[None])[0])
        low, high = np.interp(self.between, self.levels, values).tolist()
        return low, high
