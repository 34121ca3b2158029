"""Data of known density, after the QDL8.5 paper's: 9 binary features, 15 categories, a Gaussian each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdl.density import Floats


class Synthetic(NamedTuple):
    X: NDArray[np.int64]
    y: Floats
    mean: Floats  # of each row's Gaussian
    deviation: Floats

    def pdf(self, grid: ArrayLike) -> Floats:
        """The true density, as rows × grid."""
        z = (np.asarray(grid, np.float64) - self.mean[:, None]) / self.deviation[:, None]
        return np.asarray(np.exp(-0.5 * z * z) / (self.deviation[:, None] * np.sqrt(2 * np.pi)))


def make_synthetic(rows: int = 10_000, seed: int = 0) -> Synthetic:
    """The categories are the leaves of a tree of depth 4. `seed` draws their Gaussians and then the rows."""
    random = np.random.default_rng(seed)
    means, deviations = random.uniform(0, 10, 15), random.uniform(0.3, 1.5, 15)
    X = random.integers(0, 2, (rows, 9))
    each, node = np.arange(rows), np.zeros(rows, np.int64)
    for _ in range(3):  # nodes 0 to 6, in level order, test features 0 to 6
        node = 2 * node + 1 + X[each, node]
    category = np.minimum(2 * (node - 7) + X[each, 7 + node % 2], 14)
    return Synthetic(X, random.normal(means[category], deviations[category]), means[category], deviations[category])
