"""A row's distribution from its predicted quantiles: a Gaussian kernel on each, with Scott's bandwidth."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, ndtr

Floats = NDArray[np.float64]
LEAST_BANDWIDTH = 1e-9
_SCOTT_EXPONENT = -1 / 5  # for one dimension


class Density:
    """One distribution per row of `predictions` (rows × quantiles, the quantiles evenly spread over (0, 1)).

    The methods take one point per row, giving a value per row; or a row of points, `grid[None]`, or rows × points,
    giving rows × points. `min_bandwidth` keeps a row whose quantiles coincide from being a spike.
    """

    def __init__(self, predictions: ArrayLike, min_bandwidth: float = LEAST_BANDWIDTH) -> None:
        self.centres: Floats = np.asarray(predictions, np.float64)
        if self.centres.ndim != 2 or self.centres.shape[1] < 2:
            raise ValueError("a density needs at least two quantiles per row; fit with, say, quantiles=100")
        scott = self.centres.std(axis=1, ddof=1) * self.centres.shape[1] ** _SCOTT_EXPONENT
        self.bandwidth: Floats = np.maximum(scott, min_bandwidth)

    def logpdf(self, y: ArrayLike) -> Floats:
        scale = np.log(self.centres.shape[1] * self.bandwidth * np.sqrt(2 * np.pi))
        return self._at(y, lambda z: logsumexp(-0.5 * z * z, axis=1) - scale)

    def pdf(self, y: ArrayLike) -> Floats:
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Floats:
        return self._at(y, lambda z: ndtr(z).mean(axis=1))

    def _at(self, y: ArrayLike, combine: Callable[[Floats], Floats]) -> Floats:
        """The value at each point. `combine` gets its distance in bandwidths from each centre, as rows × quantiles."""
        points = np.asarray(y, np.float64)
        rows = len(self.centres)
        if points.ndim > 2 or (points.ndim and len(points) not in (1, rows)):
            raise ValueError(f"give one point for each of the {rows} rows, or grid[None] for the same points in all")

        def at_one_point_per_row(column: Floats) -> Floats:
            return combine((np.reshape(column, (-1, 1)) - self.centres) / self.bandwidth[:, None])

        if points.ndim < 2:
            return at_one_point_per_row(points)
        return np.column_stack([at_one_point_per_row(column) for column in points.T])
