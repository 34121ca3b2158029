"""Fits a base, and predicts each training row by a base that was fitted without it.

Residuals on a base's own rows are too small, and trees fitted to them would give intervals that are too narrow.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline

from qdl.base.additive import Additive, Term, cells_of
from qdl.base.axes import Axis, Cells, Floats, cut_axis
from qdl.base.pairs import Candidates
from qdl.base.smoothing import Draft, cross_fitted, new_draft, refitted
from qdl.binarise import Column, Encoded

FOLDS = 5
CURVE_CELLS = 128
MAP_CELLS = 48  # along each axis
MOST_MAP_LABELS = 24
MOST_MAP_COLUMNS = 20  # maps are sought among the columns with the strongest curves

# Each round weighs the rows anew, fits the amplitudes, and revises the strengths.
_FIRST_ROUNDS = 3
_LATER_ROUNDS = 2
_INTERCEPT_STRENGTH = 100.0
_MAP_STRENGTH = 0.1  # the first guess, as a share of the noise's variance
# A new map must save this share of the squared error, and a term that stays must have this share of it as its variance.
_LEAST_SHARE_SAVED = 0.003
_LEAST_SHARE_KEPT = 0.0004
_LUCK = 8  # and both must be more than luck gives: the squared error of this many rows
_ORDINARY = 0.68  # the share of residuals that count in full; for Gaussian noise, those within one deviation
# In units of the target's typical deviation.
_LEAST_NOISE = 1e-6
_FARTHEST = 1e9


def folds_of(rows: int) -> Cells:
    """Each row's fold: at random, but the same on every run."""
    return np.random.default_rng(0).permutation(rows) % FOLDS


def fit_regressor(regressor: Any, X: Any, y: Floats, weights: Floats | None) -> tuple[Any, Floats]:
    """A fitted copy of a scikit-learn regressor, and the cross-fitted predictions."""
    keywords = {} if weights is None else {_weight_keyword(regressor): weights}
    predictions = cross_val_predict(regressor, X, y, cv=PredefinedSplit(folds_of(len(y))), params=keywords)
    return clone(regressor).fit(X, y, **keywords), np.asarray(predictions, np.float64).reshape(len(y))


def _weight_keyword(regressor: Any) -> str:
    """What its `fit` calls the weights. A pipeline passes them to its last step."""
    if isinstance(regressor, Pipeline):
        name, last = regressor.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    parameters = inspect.signature(regressor.fit).parameters.values()
    if not any(each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in parameters):
        raise ValueError(f"the base, a {type(regressor).__name__}, takes no sample_weight; choose one that does")
    return "sample_weight"


def fit_additive(
    columns: list[Column],
    encoded: Encoded,
    y: Floats,
    weights: Floats | None,
    most_maps: int,
    progress: Callable[[float], object],
) -> tuple[Additive, Floats]:
    """The curves and up to that many maps, and the cross-fitted predictions.

    Which terms there are, and how smooth each is, is decided once, on all rows.
    """
    fit = _Fit(encoded, y, weights)
    axes = [cut_axis(column, encoded[column.name], CURVE_CELLS) for column in columns]
    varying = [axis for axis in axes if np.ptp(cells_of([axis], encoded))]
    for axis in varying:
        fit.add((axis,), strength=1 / len(varying))
    fit.improve(_FIRST_ROUNDS)

    candidates = Candidates(_map_axes(columns, fit.additive().curves, encoded), encoded)
    for done in range(min(most_maps, len(candidates.pairs))):
        progress((done + 1) / (most_maps + 2))
        gains = [candidates.gain(pair, fit.residuals, fit.weights) for pair in candidates.pairs]
        if max(gains) < fit.noise * max(_LUCK, _LEAST_SHARE_SAVED * fit.weights.sum()):
            break
        fit.add(candidates.pairs.pop(int(np.argmax(gains))), strength=_MAP_STRENGTH * fit.noise)
        fit.improve(_LATER_ROUNDS)

    progress((most_maps + 1) / (most_maps + 2))
    fit.improve(_LATER_ROUNDS)
    fit.drop_flat_terms()
    fit.improve(rounds=1)
    return fit.additive(), fit.cross_fitted()


def _map_axes(columns: list[Column], curves: list[Term], encoded: Encoded) -> list[Axis]:
    """The axes that a map may have, in the order of the columns."""
    readable = [curve.names[0] for curve in curves if len(curve.axes[0].column.labels) <= MOST_MAP_LABELS]
    chosen = [column for column in columns if column.name in readable[:MOST_MAP_COLUMNS]]
    return [cut_axis(column, encoded[column.name], MAP_CELLS) for column in chosen]


class _Fit:
    """The terms so far, for the target less its median and in units of its typical deviation.

    A row with an unusually large residual weighs less, which amounts to Huber's loss. So the base lies between the mean
    and the median, and a wild target cannot drag it away.
    """

    def __init__(self, encoded: Encoded, y: Floats, weights: Floats | None) -> None:
        self._encoded = encoded
        self._given_weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        self._centre = float(np.median(y))
        self._unit = _typical_size(y - self._centre)
        self._y = np.clip(y - self._centre, -_FARTHEST * self._unit, _FARTHEST * self._unit) / self._unit
        self._drafts = [new_draft((), np.zeros(len(y), np.intp), _INTERCEPT_STRENGTH)]
        self._weigh_rows()

    def add(self, axes: tuple[Axis, ...], strength: float) -> None:
        self._drafts.append(new_draft(axes, cells_of(axes, self._encoded), strength))

    def improve(self, rounds: int) -> None:
        for _ in range(rounds):
            self._drafts = refitted(self._drafts, self._y, self.weights, self.noise)
            self._weigh_rows()

    def drop_flat_terms(self) -> None:
        intercept, *others = self._drafts
        least = self._unit * np.sqrt(self.noise * max(_LEAST_SHARE_KEPT, _LUCK / len(self._y)))
        self._drafts = [intercept, *(draft for draft in others if self._term(draft).effect >= least)]

    def cross_fitted(self) -> Floats:
        predictions = cross_fitted(self._drafts, self._y, self.weights, self.noise, folds_of(len(self._y)))
        return self._centre + self._unit * predictions

    def additive(self) -> Additive:
        terms = sorted(map(self._term, self._drafts[1:]), key=lambda term: -term.effect)
        intercept = self._centre + self._unit * sum(self._mean(draft.values[draft.cells]) for draft in self._drafts)
        curves = [term for term in terms if len(term.axes) == 1]
        return Additive(intercept, curves, maps=[term for term in terms if len(term.axes) == 2])

    def _weigh_rows(self) -> None:
        """Set the `residuals`, the `weights` and the variance of the `noise`, as the terms leave them."""
        self.residuals = self._y - np.sum([draft.values[draft.cells] for draft in self._drafts], axis=0)
        ordinary = max(_typical_size(self.residuals), _LEAST_NOISE)
        self.weights = self._given_weights * ordinary / np.maximum(np.abs(self.residuals), ordinary)
        self.noise = max(float(np.sum((self.weights * self.residuals) ** 2) / self.weights.sum()), _LEAST_NOISE**2)

    def _term(self, draft: Draft) -> Term:
        shape = [axis.size for axis in draft.axes]
        centred = draft.values - self._mean(draft.values[draft.cells])
        rows = np.bincount(draft.cells, minlength=len(centred))
        effect = self._unit * np.sqrt(self._mean(centred[draft.cells] ** 2))
        return Term(draft.axes, self._unit * centred.reshape(shape), rows.reshape(shape), float(effect))

    def _mean(self, by_row: Floats) -> float:
        return float(np.average(by_row, weights=self._given_weights))


def _typical_size(deviations: Floats) -> float:
    """The size that ordinary ones stay within. Zeros are left out, since a target with ties has many."""
    sizes = np.abs(deviations[deviations != 0])
    return float(np.quantile(sizes, _ORDINARY)) if len(sizes) else 1.0
