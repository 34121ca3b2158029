"""What a library may answer, given the imported model's scores, without contradicting the model."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from auditor.errors import InputError, some_of
from auditor.importers.columns import Array
from auditor.importers.ensemble import UNIT, Answer
from auditor.importers.options import as_label
from auditor.model.feature import LARGEST, Feature
from auditor.model.grid import Grid
from auditor.model.link import doubt_of
from auditor.model.model import Model
from auditor.model.predict import scores
from auditor.model.stages import through

_NO_CLASS = -1  # in place of the index of a label that the model does not have


class Judge:
    """The library's scores may differ from ours by the allowance δ and by the rounding of our own sum."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.largest_difference = 0.0  # in the scores compared so far
        grid = Grid(model)
        allowances = np.array([grid.allowance(output) for output in range(len(model.outputs))])
        trees = np.array([model.nodes.adding_to(output).sum() for output in range(len(model.outputs))])
        self.margin = allowances + trees * UNIT["float64"] * model.magnitude

    def prediction_limits(self, ours: Array) -> tuple[Array, Array]:
        """The lowest and the highest prediction that the library may give where our scores are `ours`."""
        link, precision = self.model.link, self.model.precision
        if link.stages:
            doubt = doubt_of(precision) + doubt_of("float64")  # the library's, and our own here
            return through(link.stages, ours - self.margin, -doubt), through(link.stages, ours + self.margin, doubt)
        if link.name == "softmax":
            factor = np.exp(2 * self.margin.max())  # at worst, one score moves one way and all others the other way
            low, high = link(ours) / factor, link(ours) * factor
        else:
            low, high = link(ours - self.margin), link(ours + self.margin)
        largest = LARGEST.get(precision, LARGEST["float64"])  # beyond it, the library's exp overflows
        low = np.minimum(low, largest)
        high = np.where(high > largest, np.inf, high)

        # The library's link has an error of its own: floor + slope · |prediction|.
        floor = link.error(Fraction(0), precision)
        slope = float(link.error(Fraction(1), precision) - floor)
        if slope:  # or else an infinite limit would become NaN
            low = low - slope * np.abs(low)
            high = high + slope * np.abs(high)
        return low - float(floor), high + float(floor)

    def wrong_decisions(self, ours: Array, picked: Array) -> Array:
        """Per row, whether the class of index `picked` is one that the library cannot have picked."""
        low, high = self.prediction_limits(ours)
        if len(self.model.outputs) == 1:
            may_be_first = low[:, 0] <= self.model.cutoff
            may_be_second = high[:, 0] >= self.model.cutoff
            right = ((picked == 0) & may_be_first) | ((picked == 1) & may_be_second)
            return np.asarray(~right)
        surely_beaten = high[np.arange(len(picked)), picked] < low.max(axis=1)
        return np.asarray((picked == _NO_CLASS) | surely_beaten)

    def compare(self, X: Array, answer: Answer, library: str, row_numbers: Array | None = None) -> None:
        """Raise an InputError if the answer contradicts the model. Rows without numbers are probes."""

        def refuse_any(wrong: Array, what: str, theirs: Any, own: Any) -> None:
            if not wrong.any():
                return
            i = int(np.argwhere(wrong)[0, 0])
            place = _described(self.model.features, X[i]) if row_numbers is None else f"row {row_numbers[i]}"
            raise InputError(
                f"the imported model differs from {library} at {place}: its {what} is {own[i].tolist()}, and "
                f"{library} gives {np.asarray(theirs[i]).tolist()}. No proof about it would hold for the deployed "
                "model; check the import options and the library's version"
            )

        # Each test says what is right, and is then negated, so that NaN fails it.
        ours = scores(self.model, X)
        difference = np.abs(ours - answer.scores)
        refuse_any(~(difference <= self.margin), "score", answer.scores, ours)
        self.largest_difference = max(self.largest_difference, float(difference.max()))
        if answer.predictions is not None:
            low, high = self.prediction_limits(ours)
            within = (low <= answer.predictions) & (answer.predictions <= high)
            refuse_any(~within, "prediction", answer.predictions, self.model.link(ours))
        if answer.decisions is not None:
            wrong = self.wrong_decisions(ours, self._class_indices(answer.decisions))
            refuse_any(wrong, "prediction", answer.decisions, self.model.link(ours))

    def _class_indices(self, decisions: Array) -> Array:
        labels, inverse = np.unique(decisions, return_inverse=True)
        index = {str(label): i for i, label in enumerate(self.model.classes)}
        indices = np.array([index.get(str(as_label(label)), _NO_CLASS) for label in labels])
        return np.asarray(indices[inverse])


def _described(features: tuple[Feature, ...], row: Array) -> str:
    values = [f"{feature.name} = {_shown(feature, value)}" for feature, value in zip(features, row.tolist())]
    return f"the probe ({some_of(values)})"


def _shown(feature: Feature, value: float) -> object:
    if np.isnan(value):
        return "missing"
    if feature.numeric:
        return value
    return (*feature.categories, "an unseen label")[int(value)]
