"""Scores of predicted distributions, each a mean over rows. Lower is better. They suit any quantile model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf

from qdl.density import Density, Floats

__all__ = ["Density", "coverage", "crps", "mise", "mqe", "nll"]


def mqe(y: ArrayLike, predictions: ArrayLike, quantiles: ArrayLike) -> float:
    """Mean quantile error: the pinball loss, averaged over rows and quantiles."""
    q = np.ravel(quantiles)
    predicted = np.asarray(predictions, np.float64)
    predicted = predicted.reshape(len(predicted), -1)
    if predicted.shape[1] != len(q):
        raise ValueError(f"there are {len(q)} quantiles but {predicted.shape[1]} predictions per row")
    error = _targets(y, len(predicted))[:, None] - predicted
    return float(np.maximum(q * error, (q - 1) * error).mean())


def nll(y: ArrayLike, density: Density) -> float:
    """Negative log-likelihood."""
    return float(-density.logpdf(_targets(y, len(density.centres))).mean())


def crps(y: ArrayLike, density: Density) -> float:
    """Continuous ranked probability score, ∫ (F(t) − [t ≥ y])² dt, in closed form: E|X − y| − E|X − X′| / 2."""
    centres = density.centres
    width = density.bandwidth[:, None]
    miss = _mean_distance(centres - _targets(y, len(centres))[:, None], width).mean()
    spread = np.mean([_mean_distance(centres - c[:, None], width * np.sqrt(2)).mean() for c in centres.T])
    return float(miss - spread / 2)


def mise(truth: ArrayLike, density: Density, grid: ArrayLike) -> float:
    """Mean integrated squared error against the true density, which `truth` gives as rows × grid."""
    points = np.asarray(grid, np.float64)
    squared_error = (density.pdf(points[None]) - np.asarray(truth)) ** 2
    return float(np.mean(np.trapezoid(squared_error, points)))


def coverage(y: ArrayLike, intervals: ArrayLike) -> float:
    """The share of rows whose target is in their interval, ends included."""
    low, high = np.asarray(intervals, np.float64).T
    targets = _targets(y, len(low))
    return float(np.mean((low <= targets) & (targets <= high)))


def _targets(y: ArrayLike, rows: int) -> Floats:
    targets = np.asarray(y, np.float64).ravel()
    if len(targets) != rows:
        raise ValueError(f"there are {len(targets)} targets but predictions for {rows} rows")
    return targets


def _mean_distance(mean: Floats, deviation: Floats) -> Floats:
    """E|Z| of a Gaussian Z."""
    z = mean / deviation
    return np.asarray(mean * erf(z / np.sqrt(2)) + deviation * np.sqrt(2 / np.pi) * np.exp(-0.5 * z * z))
