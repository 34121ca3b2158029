"""A base while it is being fitted, under Huber's loss."""

import numpy as np

from qdl.base.additive import Additive, Term, cells_of
from qdl.base.axes import Axis
from qdl.base.folds import folds_of
from qdl.base.smoothing import Draft, cross_fitted, new_draft, refitted
from qdl.binarise import Encoded
from qdl.density import Floats

_ORDINARY = 0.68  # the share of residuals that count in full; for Gaussian noise, those within one deviation
# In units of the target's typical deviation.
_INTERCEPT_STRENGTH = 100.0
_LEAST_NOISE = 1e-6
_FARTHEST = 1e9


class Fit:
    """The terms so far, for the target less its median and in units of its typical deviation.

    A row with an unusually large residual weighs less, which amounts to Huber's loss. So the base lies between the mean
    and the median, and a wild target cannot drag it away.
    """

    def __init__(self, encoded: Encoded, y: Floats, weights: Floats) -> None:
        self._encoded = encoded
        self._given_weights = weights / weights.mean()
        self._centre = float(np.median(y))
        self._unit = _typical_size(y - self._centre)
        self._y = np.clip(y - self._centre, -_FARTHEST * self._unit, _FARTHEST * self._unit) / self._unit
        self._drafts = [new_draft((), np.zeros(len(y), np.intp), _INTERCEPT_STRENGTH)]
        self._weigh_rows()

    def add(self, axes: tuple[Axis, ...], strength: float) -> None:
        self._drafts.append(new_draft(axes, cells_of(axes, self._encoded), strength))

    def improve(self, rounds: int) -> None:
        """Each round fits the amplitudes, revises the strengths, and weighs the rows anew."""
        for _ in range(rounds):
            self._drafts = refitted(self._drafts, self._y, self.weights, self.noise)
            self._weigh_rows()

    def drop_flat_terms(self, share: float) -> None:
        """Drop those whose variance is less than this share of the noise's."""
        intercept, *others = self._drafts
        least = self._unit * np.sqrt(self.noise * share)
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
