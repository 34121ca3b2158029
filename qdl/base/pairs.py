"""Which two columns most deserve a map: those over which a row's neighbours best predict its residual. A heuristic."""

from itertools import combinations

import numpy as np

from qdl.base.axes import Axis
from qdl.binarise import Encoded
from qdl.density import Floats

_REACHES = 0.25, 0.08, 0.02  # how far a neighbour may be, as a share of an axis: a broad pattern, down to a fine one
_DOUBT = 20  # the neighbours' mean is shrunk as if this many more of them had no residual

Pair = tuple[Axis, Axis]


class Candidates:
    """The pairs of some axes that have no map yet."""

    def __init__(self, axes: list[Axis], encoded: Encoded) -> None:
        self.pairs: list[Pair] = list(combinations(axes, 2))
        self._cells = {axis: axis.cells(encoded[axis.column.name]) for axis in axes}
        self._nearness = {axis: np.array([_nearness(axis, reach) for reach in _REACHES]) for axis in axes}

    def gain(self, pair: Pair, residuals: Floats, weights: Floats) -> float:
        """About how much a map would lower the weighted squared error of rows that it was not fitted to."""
        first, second = pair
        cells = self._cells[first] * second.size + self._cells[second]

        def by_cell(by_row: Floats) -> Floats:
            return np.bincount(cells, by_row, first.size * second.size).astype(float).reshape(first.size, second.size)

        def around(table: Floats) -> Floats:
            return np.asarray(self._nearness[first] @ table @ self._nearness[second])

        sums = by_cell(weights * residuals)
        mass = by_cell(weights)
        neighbours = around(mass) + _DOUBT
        means = around(sums) / neighbours
        own_part = by_cell((weights * residuals) ** 2) / neighbours  # of `means * sums`: a row must not predict itself
        gains = 2 * (means * sums - own_part) - mass * means**2
        return float(gains.sum(axis=(1, 2)).max())


def _nearness(axis: Axis, reach: float) -> Floats:
    """Cells × cells, from 0 to 1. A label, like the missing values, is near only to itself."""
    nearness = np.eye(axis.size)
    if axis.numeric:
        distances = axis.positions[:, None] - axis.positions
        nearness[:-1, :-1] = np.exp(-0.5 * (distances / reach) ** 2)
    return nearness
