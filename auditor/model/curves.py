"""Figures that are no sum of scores: a change in the prediction under a link, and a probability under softmax.

Each is a curve: a function of several sums of scores that never falls when one of them rises. So its value at a corner
bounds the figure wherever no sum passes that corner, and at the sums of an input it is the figure itself.
docs/certificates.md derives each one. All of this file carries the truth.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditor.model.grid import Grid
from auditor.model.link import ROUNDINGS, ROUNDOFF, Link
from auditor.model.score import Ints
from auditor.model.space import Space

Floats = NDArray[np.float64]
Figure = tuple[Floats, Floats]  # the values, and the sizes to which the link's rounding error is proportional
_OWN_ERROR = 1e-12  # allowed to the floating-point arithmetic of this file, as a share of that size


class Signed(NamedTuple):
    """Plus or minus one output's score, on one side of a pair."""

    sign: int
    side: int
    output: int


Sum = tuple[Signed, ...]


@dataclass(frozen=True)
class Curve:
    space: Space
    sums: list[Sum]
    leading: int  # how many of the first sums bound the figure by themselves
    function: Callable[[Floats], Figure]  # of the sums, in score units and times the link's scale

    def at(self, corners: ArrayLike, rounding: int = 0) -> Floats:
        """The values for the integer scores; or the most (`rounding` = 1) or the least (−1) in the library.

        The first axis of `corners` runs over the sums. A value that overflows is infinite, in the harmless direction.
        """
        steps = np.asarray(corners, np.int64)
        steps = steps + rounding * self._deltas.reshape(-1, *[1] * (steps.ndim - 1))
        with np.errstate(over="ignore", invalid="ignore"):
            values, sizes = self.function(np.ldexp(steps * self.space.model.link.scale, -self.space.grid.k))
            values = values + rounding * self._error * sizes if rounding else values
        return np.where(np.isnan(values), -np.inf if rounding < 0 else np.inf, values)

    def corners(self, scores: Sequence[Ints]) -> Ints:
        """The sums, from each side's scores, whose first axis runs over all the outputs."""
        sums = [sum(sign * scores[side][output] for sign, side, output in total) for total in self.sums]
        return np.stack(np.broadcast_arrays(*sums))

    @cached_property
    def top(self) -> tuple[int, ...]:
        """A corner that no input passes."""
        return tuple(sum(self._grid(each).magnitude(each.output) for each in total) for total in self.sums)

    @cached_property
    def _deltas(self) -> Ints:
        return np.array([sum(self._grid(each).deltas[each.output] for each in total) for total in self.sums], np.int64)

    @cached_property
    def _error(self) -> float:
        """Of the library's link, which under softmax adds up a term for each class."""
        model = self.space.model
        roundoff = max(ROUNDOFF[each.precision] or ROUNDOFF["float64"] for each in self.space.models)
        return float(ROUNDINGS * roundoff * (len(model.outputs) if model.link.name == "softmax" else 1)) + _OWN_ERROR

    def _grid(self, score: Signed) -> Grid:
        return self.space.grids[-1 if score.side else 0]


def probability_curve(space: Space, output: int, sign: int) -> Curve:
    """A class's probability under softmax, times the sign. The sums are its leads, times the sign."""
    leads = _leads(space, 0, output, sign)
    return Curve(space, leads, len(leads), partial(_probability, sign))


def rise_curve(space: Space, outputs: Sequence[int], low: int, high: int) -> Curve:
    """How far the prediction of side `high` is above that of side `low`.

    The sums are: each lead of `high` minus that of `low`; each lead of `high`; and each of `low`, negated.
    """
    higher = _leads(space, high, outputs[high], 1)
    lower = _leads(space, low, outputs[low], -1)
    gaps = [after + before for after, before in zip(higher, lower)]
    name = space.model.link.name
    return Curve(space, gaps + higher + lower, len(gaps), partial(_rise, "sigmoid" if name == "softmax" else name))


def percent_curve(space: Space, outputs: Sequence[int], low: int, high: int, base: int) -> Curve:
    """Under exp, the same in percent of the prediction of side `base`. The one sum is `high` minus `low`."""
    gap = (Signed(1, high, outputs[high]), Signed(-1, low, outputs[low]))
    return Curve(space, [gap], 1, partial(_percent, 1 if base == low else -1))


def _leads(space: Space, side: int, output: int, sign: int) -> list[Sum]:
    """What a prediction rises with, times the sign: its score or, under softmax, that minus each other class's."""
    own = Signed(sign, side, output)
    if space.model.link.name != "softmax":
        return [(own,)]
    return [(own, Signed(-sign, side, rival)) for rival in range(len(space.model.outputs)) if rival != output]


def _log_odds(leads: Floats) -> Floats:
    """Those of a class with these leads. One lead is its own log-odds."""
    return np.asarray(-np.logaddexp.reduce(-leads, axis=0))


def _probability(sign: int, sums: Floats) -> Figure:
    probability = Link("sigmoid")(_log_odds(sign * sums))
    return sign * probability, 1 + probability


def _rise(name: str, sums: Floats) -> Figure:
    """Where the gap binds, g(s + gap) − g(s) is largest at an end, or at its only turning point, s = −gap / 2."""
    link = Link(name)
    gaps, higher, lower = np.split(sums, 3)
    least, most = _log_odds(-lower), _log_odds(higher)
    gap = np.minimum(gaps.max(axis=0), most - least)
    last = most - gap
    starts = np.stack([least, last, np.minimum(np.maximum(least, -gap / 2), last)])
    rises = link(starts) * np.expm1(gap) if name == "exp" else link(starts + gap) - link(starts)
    size = 2 * (1 + np.maximum(np.abs(link(least)), np.abs(link(most))))
    return np.where(gap > 0, rises.max(axis=0), 0), size


def _percent(sign: int, sums: Floats) -> Figure:
    excess = np.expm1(sign * sums[0])  # the other side's prediction over that of the base, less 1
    return 100 * sign * excess, 300 * (2 + excess)
