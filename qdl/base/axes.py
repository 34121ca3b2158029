"""A column cut into cells, along which a curve or a map is drawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdl.binarise import Column
from qdl.density import Floats

Cells = NDArray[np.intp]

# A number's position is mostly its rank, which spends cells where the rows are, and partly its size, which keeps a few
# for a long tail. For the size, the most extreme rows count as the ends of the scale.
_SHARE_OF_RANK = 0.6
_EXTREME = 0.001


@dataclass(frozen=True, eq=False)
class Axis:
    """The cells are the stretches between `cuts`, or the labels. One more, the last, holds the missing values.

    A label that training did not see counts as missing. If no number was missing in training, a missing one counts as
    the median.
    """

    column: Column
    cuts: Floats  # cell i holds the numbers above cuts[i - 1], up to and with cuts[i]
    positions: Floats  # where each stretch lies, from 0 to 1
    ends: tuple[float, float]  # the least and the greatest number in training
    missing_cell: int

    @property
    def numeric(self) -> bool:
        return self.column.kind == "numeric"

    @property
    def present(self) -> int:
        """How many cells hold values."""
        return len(self.positions) if self.numeric else len(self.column.labels)

    @property
    def size(self) -> int:
        return self.present + 1

    @property
    def edges(self) -> Floats:
        """For numbers: cell i reaches from edges[i] to edges[i + 1], as far as the training rows do."""
        return np.array([self.ends[0], *self.cuts, self.ends[1]])

    def cells(self, encoded: Floats) -> Cells:
        """The cell of each value, given as `Column.encode` gives it."""
        if self.numeric:
            return np.where(np.isnan(encoded), self.missing_cell, np.searchsorted(self.cuts, encoded))
        is_known = encoded >= 0  # which NaN is not
        return np.where(is_known, encoded, self.missing_cell).astype(np.intp)


def cut_axis(column: Column, encoded: Floats, most_cells: int) -> Axis:
    """The axis of a column, given its training values. A column with few numbers has a cell for each."""
    numbers = encoded[~np.isnan(encoded)]
    if column.kind != "numeric" or not len(numbers):
        return Axis(column, np.empty(0), np.empty(0), (0.0, 0.0), missing_cell=len(column.labels))
    distinct, counts = np.unique(numbers, return_counts=True)
    positions = _positions(numbers, distinct, counts)
    cell = np.arange(len(distinct))
    if len(distinct) > most_cells:
        _, cell = np.unique((positions * most_cells).astype(np.intp), return_inverse=True)
    cuts = distinct[:-1][np.diff(cell) > 0]
    centres = np.bincount(cell, positions * counts) / np.bincount(cell, counts)
    median_cell = np.searchsorted(cuts, np.quantile(numbers, 0.5, method="lower"))
    missing_cell = len(centres) if column.gaps else int(median_cell)
    return Axis(column, cuts, centres, (float(distinct[0]), float(distinct[-1])), missing_cell)


def _positions(numbers: Floats, distinct: Floats, counts: Cells) -> Floats:
    """Where each distinct number lies, strictly between 0 and 1."""
    ranks = (np.cumsum(counts) - counts / 2) / len(numbers)
    ends = np.quantile(numbers, [_EXTREME, 1 - _EXTREME], method="nearest")
    sizes = np.interp(distinct / 2, ends / 2, [0, 1])  # halved, so that no difference overflows
    return np.asarray(_SHARE_OF_RANK * ranks + (1 - _SHARE_OF_RANK) * sizes)
