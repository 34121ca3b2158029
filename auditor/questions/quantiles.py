"""The `quantiles` guarantee: the interval that a model of quantiles, such as `audit learn` writes, gives for a row."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.model.model import Model
from auditor.model.predict import scores
from auditor.model.space import Row
from auditor.questions.question import Models
from auditor.questions.records import Json
from auditor.questions.values import finite

BETWEEN = (0.1, 0.9)


class Quantiles:
    """Separate trees can cross, so a row's values are sorted. A level between two outputs is interpolated.

    If the model has a conformal margin for the two levels, both ends then move outward by it.
    """

    def __init__(self, given: Any, models: Models) -> None:
        """`given` is a model, or {"model": ..., "between": [0.1, 0.9]}."""
        setting = given if isinstance(given, Mapping) and "model" in given else {"model": given}
        if setting.keys() - {"model", "between"}:
            raise InputError('`quantiles` is a model, or {"model": ..., "between": [0.1, 0.9]}')
        source = setting["model"]
        self.key = models.add_model(source)
        self.space = models.spaces[self.key]
        with at(source) if isinstance(source, str) else nullcontext():
            self.levels = _levels(self.space.model)
            self.between = _between(setting.get("between", BETWEEN), self.levels)
        self.conformal = self.space.model.conformal
        lower, upper = self.between
        self.margin = self.conformal.margins.get((lower, upper)) if self.conformal else None

    def asked(self) -> Json:
        return {"model": self.key, "between": self.between}

    @property
    def interpolated(self) -> bool:
        return not set(self.between) <= set(self.levels)

    def interval(self, row: Row) -> tuple[float, float]:
        """For a row of `space`."""
        self.space.point(row)
        encoded = self.space.encode(row)[: len(self.space.model.features)]  # without what only formulas read
        values = np.sort(scores(self.space.model, encoded[None])[0])
        low, high = np.interp(self.between, self.levels, values).tolist()
        if self.margin is None:
            return low, high
        middle = (low + high) / 2  # a negative margin narrows the interval, but no further than to this point
        return min(low - self.margin, middle), max(high + self.margin, middle)


def _levels(model: Model) -> list[float]:
    if not model.levels:
        raise InputError(
            "`quantiles` needs a model with no link and an output per quantile, named like q0.1 and q0.9; "
            "`audit learn` writes one"
        )
    return sorted(model.levels)


def _between(given: Any, levels: list[float]) -> list[float]:
    if not hasattr(given, "__len__") or len(given) != 2:
        raise InputError("`between` must be two levels, such as [0.1, 0.9]")
    low, high = (finite("between", level) for level in given)
    if not levels[0] <= low < high <= levels[-1]:
        raise InputError(
            f"`between` must be two rising levels from {levels[0]:g} to {levels[-1]:g}, which the "
            f"quantile model covers, and not [{low:g}, {high:g}]"
        )
    return [low, high]
