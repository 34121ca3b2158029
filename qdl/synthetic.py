"""Data of known density, after the QDL8.5 paper's: 9 binary features, 15 categories, a Gaussian each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdl.density import Floats

_FEATURES = 9
_CATEGORIES = 15
_UPPER_LEVELS = 3  # of the tree that gives a row its category
_UPPER_NODES = 2**_UPPER_LEVELS - 1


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
    means = random.uniform(0, 10, _CATEGORIES)
    deviations = random.uniform(0.3, 1.5, _CATEGORIES)
    X = random.integers(0, 2, (rows, _FEATURES))
    category = _categories(X)
    y = random.normal(means[category], deviations[category])
    return Synthetic(X, y, means[category], deviations[category])


def _categories(X: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each row's leaf. In level order, upper node i tests feature i, and the last level takes turns with the rest."""
    every_row = np.arange(len(X))
    node = np.zeros(len(X), np.int64)
    for _ in range(_UPPER_LEVELS):
        node = 2 * node + 1 + X[every_row, node]
    last_feature = _UPPER_NODES + node % 2
    leaf = 2 * (node - _UPPER_NODES) + X[every_row, last_feature]
    return np.asarray(np.minimum(leaf, _CATEGORIES - 1))  # the last two leaves are one category
