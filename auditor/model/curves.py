"""Figures that are no sum of scores: a change in the prediction under a link, and a probability under softmax.

Each is a curve: a function of several sums of scores that never falls when one of them rises. So its value at a corner
bounds the figure wherever no sum passes that corner, and at the sums of an input it is the figure itself.
docs/certificates.md derives each one.

The same functions run on arrays of floats and of decimals. `exactly` carries the truth. `roughly` only steers a search
and counts rows, since floats lose a small difference between large scores.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditor.model.grid import Grid
from auditor.model.link import CHAINED, doubt_of
from auditor.model.score import Ints
from auditor.model.space import Space
from auditor.model.stages import Numbers, Stage, ln, sigmoid, through, widened

DECIMALS = Context(prec=60, Emax=10**9, Emin=-(10**9))
_FLOAT_ERROR = 1e-12  # the usual error of `roughly`, with room to spare, as a share of a figure's size
_PIECES = 16  # into which a range of scores is cut, to bound a rise under a chain


class Signed(NamedTuple):
    """Plus or minus one output's score, on one side of a pair."""

    sign: int
    side: int
    output: int


Sum = tuple[Signed, ...]


@dataclass(frozen=True)
class Curve:
    """Its value is that for the integer scores; or the most (`rounding` = 1) or the least (−1) in the library."""

    space: Space
    sums: list[Sum]
    leading: int  # how many of the first sums are needed to bound the figure
    # Of the sums, in score units and times the link's scale; and of the link's relative error, with the sign of the
    # bound that is wanted.
    function: Callable[[Numbers, float], Numbers]

    def exactly(self, corner: Sequence[int], rounding: int = 0) -> Decimal:
        with localcontext(DECIMALS):
            step = Decimal(self._scale) / Decimal(2) ** self.space.grid.k
            sums = [[(value + rounding * delta) * step] for value, delta in zip(corner, self._deltas)]
            return Decimal(self.function(np.array(sums, object), rounding * self._error)[0])

    def roughly(self, corners: ArrayLike, rounding: int = 0) -> NDArray[np.float64]:
        """The first axis of `corners` runs over the sums. What overflows is infinite, in the harmless direction."""
        steps = np.asarray(corners, np.int64)
        steps = steps + rounding * np.reshape(self._deltas, (-1, *[1] * (steps.ndim - 1)))
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.ldexp(steps * self._scale, -self.space.grid.k)
            values = self.function(sums, rounding * (self._error + _FLOAT_ERROR))
        return np.where(np.isnan(values), -np.inf if rounding < 0 else np.inf, values)

    def corners(self, scores: Sequence[Ints]) -> Ints:
        """The sums, from each side's scores, whose first axis runs over all the outputs."""
        sums = [sum(sign * scores[side][output] for sign, side, output in total) for total in self.sums]
        return np.stack(np.broadcast_arrays(*sums))

    @cached_property
    def top(self) -> tuple[int, ...]:
        """A corner that no input passes."""
        return tuple(sum(self._grid(each).magnitude(each.output) for each in total) for total in self.sums)

    @property
    def _scale(self) -> float:
        """Beside a chain, a link's scale is one of its stages."""
        return 1 if self.space.has_chain else self.space.model.link.scale

    @cached_property
    def _deltas(self) -> list[int]:
        return [sum(self._grid(each).deltas[each.output] for each in total) for total in self.sums]

    @cached_property
    def _error(self) -> float:
        """Of the library's link, which under softmax adds up a term for each class."""
        model = self.space.model
        doubt = max(doubt_of(each.precision) for each in self.space.models)
        return doubt * (len(model.outputs) if model.link.name == "softmax" else 1)

    def _grid(self, score: Signed) -> Grid:
        return self.space.grids[-1 if score.side else 0]


def probability_curve(space: Space, output: int, sign: int) -> Curve:
    """A class's probability under softmax, times the sign. The sums are its leads, times the sign."""
    leads = _leads(space, 0, output, sign)
    return Curve(space, leads, len(leads), partial(_probability, sign))


def rise_curve(space: Space, outputs: Sequence[int], low: int, high: int) -> Curve:
    """How far the prediction of side `high` is above that of side `low`.

    The sums are: each lead of `high` minus that of `low`; each lead of `high`; and each of `low`, negated. The first
    bound the rise by themselves, unless the link grows ever steeper.
    """
    higher = _leads(space, high, outputs[high], 1)
    lower = _leads(space, low, outputs[low], -1)
    gaps = [after + before for after, before in zip(higher, lower)]
    name = space.model.link.name
    if space.has_chain:
        before, after = (space.models[-1 if side else 0].link.as_stages or () for side in (low, high))
        return Curve(space, gaps + higher + lower, 3, partial(_chain_rise, before, after))
    leading = {"exp": 2, "signed_square": 3}.get(name, len(gaps))
    return Curve(space, gaps + higher + lower, leading, partial(_rise, _LINKS[name]))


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


def _softplus(x: Numbers) -> Any:
    return np.maximum(x, 0) + ln(1 + np.exp(-np.abs(x)))


_LINKS: dict[str, Callable[[Numbers], Any]] = {
    "exp": np.exp,
    "softplus": _softplus,
    "signed_square": lambda x: x * np.abs(x),
    "sigmoid": sigmoid,
    "softmax": sigmoid,  # of the log-odds
}


def _log_odds(leads: Numbers) -> Any:
    """Those of a class with these leads. One lead is its own log-odds."""
    if len(leads) == 1:
        return leads[0]
    least = leads.min(axis=0)
    return least - ln(np.exp(least - leads).sum(axis=0))


def _probability(sign: int, sums: Numbers, doubt: float) -> Numbers:
    probability = sigmoid(_log_odds(sign * sums))
    return widened(sign * probability, 1 + probability, doubt)


def _rise(link: Callable[[Numbers], Any], sums: Numbers, doubt: float) -> Numbers:
    """Where the gap binds, g(s + gap) − g(s) is largest at an end, or at its only turning point, s = −gap / 2."""
    count = len(sums) // 3
    most, least = _log_odds(sums[count : 2 * count]), _log_odds(-sums[2 * count :])
    gap = np.minimum(sums[:count].max(axis=0), most - least)
    turn = np.minimum(np.maximum(least, -gap / 2), most - gap)
    starts = link(np.stack([least, turn, most - gap]))
    ends = link(np.stack([least + gap, turn + gap, most]))
    size = 2 * (1 + np.maximum(np.abs(starts[0]), np.abs(ends[-1])))
    return widened(np.where(gap > 0, (ends - starts).max(axis=0), 0), size, doubt)


def _chain_rise(low: Sequence[Stage], high: Sequence[Stage], sums: Numbers, doubt: float) -> Numbers:
    """A chain can turn anywhere. So the lower side's range is cut into pieces, and each is bounded by its ends."""
    most, least = sums[1], -sums[2]
    gap = np.minimum(sums[0], most - least)
    ends = np.stack([least + (most - gap - least) * piece / _PIECES for piece in range(_PIECES + 1)])
    with localcontext(CHAINED):
        rises = through(high, ends[1:] + gap, doubt) - through(low, ends[:-1], -doubt)
    cannot_rise = (gap <= 0) & (low == high and not doubt)
    return np.where(cannot_rise, 0, np.maximum(rises.max(axis=0), 0))


def _percent(sign: int, sums: Numbers, doubt: float) -> Numbers:
    ratio = np.exp(sign * sums[0])  # of the other side's prediction to that of the base
    return widened(100 * sign * (ratio - 1), 300 * (1 + ratio), doubt)
