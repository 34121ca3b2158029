"""The `quantiles` guarantee: the interval that a model of quantiles, such as `audit learn` writes, gives for a row."""

from __future__ import annotations

import re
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
    """Separate trees can cross, so a row's values are sorted. A level between two outputs is interpolated."""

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
        return low, high


def _levels(model: Model) -> list[float]:
    named = [re.fullmatch(r"q(0\.\d+|\d(\.\d+)?e-\d+)", name) for name in model.outputs]
    levels = sorted({float(match[1]) for match in named if match})
    if len(levels) < max(len(named), 2) or model.link.name != "identity":
        raise InputError(
            "`quantiles` needs a model with no link and an output per quantile, named like q0.1 and q0.9; "
            "`audit learn` writes one"
        )
    return levels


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
