"""Cross-fitting: each training row is predicted by a base that was fitted without its fold.

Residuals on a base's own rows are too small, and trees fitted to them would give intervals that are too narrow.
"""

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


def folds_of(rows: int) -> NDArray[np.intp]:
    """Each row's fold: at random, but the same on every run."""
    return np.random.default_rng(0).permutation(rows) % FOLDS
