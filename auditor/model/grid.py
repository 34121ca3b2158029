"""The integer grid that scores live on, and the allowance δ between a score and the library's own result."""

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.link import ROUNDOFF
from auditor.model.model import Model

SCORE_BITS = 56  # leaves room in int64 for differences of scores and for multipliers
NEGLIGIBLE = 2.0**-30  # about a billionth
_FINEST = 1000  # the largest k, so that a step is still a float64


def _exponent(model: Model) -> int:
    """The k of the finest grid on which every sum of the model's leaves fits SCORE_BITS."""
    largest_leaves = np.abs(model.leaf_ranges).max(axis=0)
    magnitude = max(
        math.fsum([abs(base), *largest_leaves[model.nodes.adding_to(output)].tolist()])
        for output, base in enumerate(model.base)
    )
    _, bits = math.frexp(magnitude)
    return min(SCORE_BITS - bits, _FINEST)


class _Sizes(NamedTuple):
    """What δ depends on, for one output."""

    trees: int
    rounded: int  # the addends that the grid can move, each by less than one step
    magnitude: int  # a bound, in steps, on every partial sum


class Grid:
    """A model's leaves as multiples of 2^-k. Models that are compared share the coarser grid."""

    def __init__(self, model: Model, *compared: Model) -> None:
        self.model = model
        self.k = min(map(_exponent, (model, *compared)))
        self.unit = Fraction(2) ** -self.k
        self.base = [round(math.ldexp(b, self.k)) for b in model.base]
        self.leaves = self._round(np.where(model.nodes.feature < 0, model.nodes.number, 0.0))

    def _round(self, values: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.rint(np.ldexp(values, self.k)).astype(np.int64)

    def real(self, score: int) -> float:
        """From steps of the grid to score units."""
        return math.ldexp(score, -self.k)

    def reals(self, scores: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.ldexp(scores.astype(np.float64), -self.k)

    def allowance(self, output: int) -> float:
        """δ in score units."""
        return self.real(self.deltas[output])

    def magnitude(self, output: int) -> int:
        """A bound, in steps, on the size of every score."""
        return self._sizes[output].magnitude

    def one_rounding(self, output: int) -> int:
        """How many steps a single addition in the library can be off."""
        return math.ceil(ROUNDOFF[self.model.precision] * self._sizes[output].magnitude)

    @cached_property
    def tie(self) -> int:
        """How many steps apart two classes' scores can be, if the link rounds them level."""
        link = self.model.link
        return math.ceil(link.error(Fraction(0), self.model.precision) / Fraction(link.scale) / self.unit)

    @cached_property
    def blurred(self) -> bool:
        """Whether the grid is so coarse that it can hide an effect, as when one leaf dwarfs the rest."""
        nodes = self.model.nodes
        values = np.append(nodes.number[nodes.feature < 0], self.model.base)
        errors = np.abs(np.ldexp(self._round(values).astype(np.float64), -self.k) - values)
        return bool((errors > NEGLIGIBLE * np.maximum(np.abs(values), 1)).any())

    @cached_property
    def _sizes(self) -> list[_Sizes]:
        model = self.model
        nodes = model.nodes
        largest = self._round(np.abs(model.leaf_ranges).max(axis=0))
        moved = (nodes.feature < 0) & (np.ldexp(self.leaves.astype(np.float64), -self.k) != nodes.number)
        off_grid = np.logical_or.reduceat(moved, nodes.start[:-1])
        sizes = []
        for output, base in enumerate(self.base):
            mine = nodes.adding_to(output)
            rounded = int(off_grid[mine].sum()) + (self.real(base) != model.base[output])
            sizes.append(_Sizes(int(mine.sum()), rounded, abs(base) + int(largest[mine].sum()) + rounded))
        return sizes

    @cached_property
    def deltas(self) -> list[int]:
        """δ per output, in steps of the grid: our own rounding to it, the library's, and the model's slack.

        A sum by n operations, each with relative error u, is off by at most nu / (1 − nu) of its magnitude.
        """
        model = self.model
        deltas = []
        for trees, rounded, magnitude in self._sizes:
            nu = (trees + model.extra_operations) * ROUNDOFF[model.precision]
            if nu >= 1:
                raise InputError("the model has too many trees for its sum's precision to bound the rounding error")
            deltas.append(rounded + math.ceil(nu / (1 - nu) * magnitude + Fraction(model.slack) / self.unit))
        return deltas
