"""A fitted base of our own: a constant, plus a curve for each column, plus a few maps of two columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdl.base.axes import Axis, Cells
from qdl.binarise import Encoded
from qdl.density import Floats


def cells_of(axes: Sequence[Axis], encoded: Encoded) -> Cells:
    """Each row's place in a flattened table over these axes."""
    cells = [axis.cells(encoded[axis.column.name]) for axis in axes]
    return np.asarray(np.ravel_multi_index(cells, [axis.size for axis in axes]))


@dataclass(frozen=True, eq=False)
class Term:
    """A curve, with one axis, or a map, with two: a table of what each cell adds to the prediction."""

    axes: tuple[Axis, ...]
    values: Floats  # in the target's units, and 0 on average over the training rows
    rows: NDArray[np.intp]  # how many of those are in each cell
    effect: float  # the standard deviation of the values over them

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.column.name for axis in self.axes)

    def __repr__(self) -> str:
        return f"<Term {' × '.join(self.names)}: effect {self.effect:.3g}>"


@dataclass(frozen=True, eq=False)
class Additive:
    """The curves and the maps are each in order of their effect, the largest first."""

    intercept: float
    curves: list[Term]
    maps: list[Term]

    @property
    def terms(self) -> list[Term]:
        return self.curves + self.maps

    def at(self, encoded: Encoded, rows: int) -> Floats:
        """The prediction for each row, added up in the order of the exported trees."""
        total = np.full(rows, self.intercept)
        for term in self.terms:
            total += term.values.ravel()[cells_of(term.axes, encoded)]
        return total
