"""Figures that are no sum of scores: a change in the prediction under a link, and a probability under softmax.

Each has a *curve*, a function of several sums. If no sum is above its coordinate of a *corner*, the figure is at most
the curve's value at that corner. At the sums of an input, or of a pair, that value is the figure itself.

Curves are evaluated in decimal arithmetic, whose error is far below the least that is allowed to a library's link.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import pairwise

from auditor.trusted.links import DECIMAL_ARITHMETIC, LINK_ROUNDINGS, Link
from auditor.trusted.reading import need
from auditor.trusted.space import Score, Space, Sum, negated
from auditor.trusted.stages import through_stages

Corner = list[int]  # for each sum, a value in steps of the grid
PIECES = 16  # into which a range of scores is cut, to bound a rise under a chain
LARGEST_POWER = 10**6  # of e
LARGEST_SCALE = 10**9  # so that a scaled score has at most 40 of the digits before its point


@dataclass(frozen=True)
class Curve:
    space: Space
    sums: list[Sum]
    # Of the sums, in score units and times the link's scale; and of the link's relative error, with the sign of the
    # bound that is wanted.
    function: Callable[[list[Decimal], Decimal], Decimal]

    def at(self, corner: Corner, rounding: int = 0) -> Decimal:
        """The value for the integer scores; or the most (`rounding` = 1) or the least (−1) in the library."""
        space = self.space
        link = space.model(0).link
        need(link.scale <= LARGEST_SCALE, "the link's scale is too large")
        deltas = [sum(space.delta(side, output) for _, side, output in total) for total in self.sums]
        roundoff = max(model.link.roundoff for model in space.models)
        roundings = LINK_ROUNDINGS * (len(space.model(0).outputs) if link.name == "softmax" else 1)
        with localcontext(DECIMAL_ARITHMETIC):
            scale = 1 if space.has_chain else float(link.scale)  # beside a chain, a scale is one of the stages
            step = Decimal(scale) / Decimal(2) ** space.k
            xs = [(x + rounding * delta) * step for x, delta in zip(corner, deltas)]
            return self.function(xs, Decimal(float(rounding * roundings * roundoff)))

    def top(self) -> Corner:
        """A corner that no input passes."""
        space = self.space
        return [sum(space.model(side).magnitude(output, space.k) for _, side, output in total) for total in self.sums]


def exp_of(x: Decimal) -> Decimal:
    need(x <= LARGEST_POWER, "a prediction is too large")
    return x.exp()


def log_of_sum(exponents: list[Decimal]) -> Decimal:
    """ln Σ exp, written so that it cannot overflow."""
    largest = max(exponents)
    return largest + sum(((x - largest).exp() for x in exponents), Decimal(0)).ln()


def predicted(link: Link, x: Decimal) -> Decimal:
    """The prediction for a scaled score or, under softmax, for a class's log-odds."""
    if link.name == "exp":
        return exp_of(x)
    if link.name == "softplus":
        return log_of_sum([Decimal(0), x])
    if link.name == "signed_square":
        return x * abs(x)
    return (-log_of_sum([Decimal(0), -x])).exp()  # 1 / (1 + e^−x)


def largest_rise(link: Link, least: Decimal, most: Decimal, gap: Decimal, doubt: Decimal) -> Decimal:
    """The most that the prediction rises from a score of `least` or more to one of `most` or less, by `gap` or less.

    If the gap is what binds, the rise is g(s + gap) − g(s) for some s from `least` to `most` − gap. For every link g,
    that has no turning point but s = −gap / 2. So it is largest there, or at an end. A fall counts as 0.
    """
    gap = min(gap, most - least)
    last = most - gap
    starts = [least, last, min(max(least, -gap / 2), last)]
    rise = max(predicted(link, s + gap) - predicted(link, s) for s in starts)
    size = 2 * (1 + max(abs(predicted(link, least)), abs(predicted(link, most))))
    return max(rise, Decimal(0)) + doubt * size


def largest_chained_rise(low: Link, high: Link, least: Decimal, most: Decimal, gap: Decimal, doubt: Decimal) -> Decimal:
    """A bound on the same, for two chains, which can turn anywhere.

    The scores from `least` to `most` − gap are cut into pieces. From a score in one, the prediction starts no lower
    than at the piece's start, and ends no higher than at its end plus the gap. The last also covers all higher scores.
    """
    gap = min(gap, most - least)
    if gap <= 0 and low.is_same(high) and not doubt:
        return Decimal(0)
    ends = [least + (most - gap - least) * piece / PIECES for piece in range(PIECES + 1)]
    rises = [
        through_stages(high.as_stages(), end + gap, doubt) - through_stages(low.as_stages(), start, -doubt)
        for start, end in pairwise(ends)
    ]
    return max(*rises, Decimal(0))


def leads_of(space: Space, side: int, output: int) -> list[Sum]:
    """What a prediction rises with: its score or, under softmax, that minus each other class's in turn."""
    own = Score(1, side, output)
    if space.model(side).link.name != "softmax":
        return [(own,)]
    return [(own, Score(-1, side, rival)) for rival in range(len(space.model(side).outputs)) if rival != output]


def log_odds(leads: list[Decimal]) -> Decimal:
    """Those of a class with these leads. One lead is its own log-odds."""
    return -log_of_sum([-lead for lead in leads])


def probability_curve(space: Space, output: int, sign: int) -> Curve:
    """A class's probability under softmax, times the sign. The sums are its leads, times the sign."""
    link = space.model(0).link
    leads = leads_of(space, 0, output)

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        probability = predicted(link, log_odds([sign * x for x in xs]))
        return sign * probability + doubt * (1 + probability)

    return Curve(space, leads if sign > 0 else list(map(negated, leads)), function)


def rise_curve(space: Space, outputs: list[int], low: int, high: int) -> Curve:
    """How far the prediction of side `high` is above that of side `low`.

    The sums are: each lead of `high` minus that of `low`; each lead of `high`; and each of `low`, negated. Log-odds
    rise by no more than the lead that rises most.
    """
    link = space.model(0).link
    higher = leads_of(space, high, outputs[high])
    lower = list(map(negated, leads_of(space, low, outputs[low])))
    gaps = [after + before for after, before in zip(higher, lower, strict=True)]
    count = len(gaps)

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        least = log_odds([-x for x in xs[2 * count :]])
        most = log_odds(xs[count : 2 * count])
        gap = max(xs[:count])
        if space.has_chain:
            return largest_chained_rise(space.model(low).link, space.model(high).link, least, most, gap, doubt)
        return largest_rise(link, least, most, gap, doubt)

    return Curve(space, gaps + higher + lower, function)


def percent_curve(space: Space, outputs: list[int], low: int, high: int, base: int) -> Curve:
    """Under exp, the same in percent of the prediction of side `base`. The one sum is `high` minus `low`."""

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        (gap,) = xs
        ratio = exp_of(gap if base == low else -gap)  # of the other side's prediction to that of `base`
        share = ratio - 1 if base == low else 1 - ratio
        return 100 * share + doubt * 300 * (1 + ratio)

    return Curve(space, [(Score(1, high, outputs[high]), Score(-1, low, outputs[low]))], function)
