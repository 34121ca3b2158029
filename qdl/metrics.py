"""Scores of predicted distributions, each a mean over rows. Lower is better. They suit any quantile model.

With `sample_weight`, the mean is weighted.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erf

from qdl.density import Density, Floats
from qdl.inputs import read_weights

__all__ = ["Density", "coverage", "crps", "mise", "mqe", "nll"]

_TIE = 1e-13  # a target this near an end, as a share of the largest target or end, is on it
_KOLMOGOROV = 1.358  # 19 times in 20, n rows' distribution is everywhere within this over √n of the true one


def mqe(y: ArrayLike, predictions: ArrayLike, quantiles: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Mean quantile error: the pinball loss, averaged over rows and quantiles."""
    q = np.ravel(quantiles)
    predicted = np.asarray(predictions, np.float64)
    predicted = predicted.reshape(len(predicted), -1)
    if predicted.shape[1] != len(q):
        raise ValueError(f"there are {len(q)} quantiles but {predicted.shape[1]} predictions per row")
    error = _targets(y, len(predicted))[:, None] - predicted
    return _mean(np.maximum(q * error, (q - 1) * error).mean(axis=1), sample_weight)


def nll(y: ArrayLike, density: Density, sample_weight: ArrayLike | None = None) -> float:
    """Negative log-likelihood."""
    return _mean(-density.logpdf(_targets(y, len(density.centres))), sample_weight)


def crps(y: ArrayLike, density: Density, sample_weight: ArrayLike | None = None) -> float:
    """Continuous ranked probability score, ∫ (F(t) − [t ≥ y])² dt, in closed form: E|X − y| − E|X − X′| / 2."""
    centres = density.centres
    width = density.bandwidth[:, None]
    miss = _mean_distance(centres - _targets(y, len(centres))[:, None], width).mean(axis=1)
    spread = sum(_mean_distance(centres - c[:, None], width * np.sqrt(2)).mean(axis=1) for c in centres.T)
    return _mean(miss - spread / centres.shape[1] / 2, sample_weight)


def mise(truth: ArrayLike, density: Density, grid: ArrayLike) -> float:
    """Mean integrated squared error against the true density, which `truth` gives as rows × grid."""
    points = np.asarray(grid, np.float64)
    squared_error = (density.pdf(points[None]) - np.asarray(truth)) ** 2
    return float(np.mean(np.trapezoid(squared_error, points)))


def coverage(y: ArrayLike, intervals: ArrayLike, sample_weight: ArrayLike | None = None, *, ends: bool = True) -> float:
    """The share of rows whose target is in their interval. With `ends=False`, a target on an end is not in it."""
    low, high = np.asarray(intervals, np.float64).T
    targets = _targets(y, len(low))
    if ends:
        return _mean((low <= targets) & (targets <= high), sample_weight)
    rounding = _TIE * np.abs([low, high, targets]).max()  # calibration moves an end by a little more than 0
    return _mean((low + rounding < targets) & (targets < high - rounding), sample_weight)


class SharesUnder(NamedTuple):
    """For each predicted quantile, the share of the targets under it. Its level should lie between the two."""

    below: Floats
    up_to: Floats
    margin_of_error: float  # for all quantiles at once


def shares_under(y: ArrayLike, predictions: ArrayLike, sample_weight: ArrayLike | None = None) -> SharesUnder:
    """Each row's predictions are sorted first."""
    targets = np.asarray(y, np.float64).reshape(-1, 1)
    ascending = np.sort(np.reshape(predictions, (len(targets), -1)), axis=1)
    weights = read_weights(sample_weight, len(targets))
    below = np.average(targets < ascending, axis=0, weights=weights)
    up_to = np.average(targets <= ascending, axis=0, weights=weights)
    return SharesUnder(below, up_to, _KOLMOGOROV / math.sqrt(effective_rows(len(targets), weights)))


def effective_rows(rows: int, sample_weight: ArrayLike | None) -> float:
    """How many unweighted rows would give a share as precisely (Kish)."""
    weights = read_weights(sample_weight, rows)
    return rows if weights is None else float(weights.sum() ** 2 / (weights @ weights))


def _mean(by_row: NDArray[Any], sample_weight: ArrayLike | None) -> float:
    return float(np.average(by_row, weights=read_weights(sample_weight, len(by_row))))


def _targets(y: ArrayLike, rows: int) -> Floats:
    targets = np.asarray(y, np.float64).ravel()
    if len(targets) != rows:
        raise ValueError(f"there are {len(targets)} targets but predictions for {rows} rows")
    return targets


def _mean_distance(mean: Floats, deviation: Floats) -> Floats:
    """E|Z| of a Gaussian Z."""
    z = mean / deviation
    return np.asarray(mean * erf(z / np.sqrt(2)) + deviation * np.sqrt(2 / np.pi) * np.exp(-0.5 * z * z))
