"""What a prediction must do, as limits on integer scores. docs/certificates.md says why each step is sound."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from auditor.model.grid import Grid
from auditor.model.link import Link, doubt_of

Interval = tuple[float | None, float | None]


class Limit(NamedTuple):
    """For one direction. A score up to `safe` meets the goal in the library too; one above `sure` breaks it there."""

    safe: int
    sure: int


@dataclass(frozen=True)
class Goal:
    """What an explanation or a gate must keep true of the prediction: a limit, or None, for each direction.

    The directions are −score and +score of one output; or, for a decision among several classes, each rival's score
    minus that of the class in `output`.
    """

    output: int
    limits: tuple[Limit | None, ...]
    interval: Interval = (None, None)
    raw: bool = False  # the interval is in score units
    decision: int | None = None  # the index of the class
    cutoff: float | None = None  # for a decision on one output
    leeway: float = 0  # how far each end of the interval may be from where it is stated

    @property
    def rivals(self) -> bool:
        """Whether the directions are rival classes."""
        return self.decision is not None and self.cutoff is None

    def to_json(self) -> dict[str, Any]:
        if self.decision is not None:
            return {"class": self.decision, "cutoff": self.cutoff, "output": self.output}
        stated = {"output": self.output, "interval": list(self.interval), "units": "score" if self.raw else "output"}
        return stated | {"leeway": self.leeway} if self.leeway else stated


def _limit(grid: Grid, output: int, sign: int, value: float, raw: bool, strict: bool = False) -> Limit:
    """The limit on sign · score that keeps sign · prediction at most (if strict, below) sign · value."""
    model = grid.model
    delta = grid.deltas[output]
    if raw or model.link.name == "identity":
        numerator, denominator = (sign * value).as_integer_ratio()
        steps, rest = divmod(numerator << max(grid.k, 0), denominator << max(-grid.k, 0))  # sign · value · 2^k, exactly
        last_allowed = steps - 1 if strict and rest == 0 else steps
        return Limit(safe=last_allowed - delta, sure=steps + delta)
    if model.link.stages:
        inner, outer = _chain_limits(model.link, grid.k, doubt_of(model.precision), sign, value, strict)
    else:
        inner, outer = _inverse_limits(model.link, grid.k, model.precision, sign, value, strict)
    return Limit(safe=inner - delta, sure=outer + delta)


@lru_cache(256)  # a cut-off is the same for every row
def _inverse_limits(link: Link, k: int, precision: str, sign: int, value: float, strict: bool) -> tuple[int, int]:
    """The last signed score at which the library surely keeps the limit, and the last at which it may.

    The library's link can be off by `error` either way, and its inverse is known only to within an interval.
    """
    prediction = Fraction(value)
    error = sign * link.error(prediction, precision)
    unit = Fraction(2) ** -k
    tight = min(sign * score for score in link.inverse(prediction - error)) / unit
    loose = max(sign * score for score in link.inverse(prediction + error)) / unit
    last_allowed = math.ceil(tight) - 1 if strict else math.floor(tight)
    return last_allowed, math.floor(loose)


@lru_cache(256)
def _chain_limits(link: Link, k: int, doubt: float, sign: int, value: float, strict: bool) -> tuple[int, int]:
    """The same for a chain, which has no inverse."""
    limit = Decimal(sign * value)
    inner = link.last_score(k, sign, sign * doubt, lambda most: most < limit if strict else most <= limit)
    outer = link.last_score(k, sign, -sign * doubt, lambda least: least <= limit)
    return inner, outer


def last_not_above(grid: Grid, cutoff: float) -> int:
    """The largest integer score whose prediction is not above the cut-off, with no allowance for rounding."""
    link = grid.model.link
    if link.stages:
        return _chain_limits(link, grid.k, 0, 1, cutoff, False)[0]
    _, score = link.inverse(Fraction(cutoff))
    return math.floor(score / grid.unit)


def within(grid: Grid, output: int, interval: Interval, raw: bool = False, score: int | None = None) -> Goal:
    """The prediction stays in an interval, either end of which may be None.

    Narrowing an interval of one point by δ would leave nothing. So if the row with this `score` may have just that
    prediction, the goal is instead to keep the same integer score.
    """
    low, high = interval
    down = None if low is None else _limit(grid, output, -1, low, raw)
    up = None if high is None else _limit(grid, output, 1, high, raw)
    is_point = low == high and not (grid.blurred or grid.model.stepped)
    if is_point and score is not None and down and up and -down.sure <= score <= up.sure:
        down = Limit(-score, down.sure)
        up = Limit(score, up.sure)
    return Goal(output, (down, up), interval, raw)


def about(grid: Grid, output: int, interval: Interval, raw: bool, leeway: float) -> Goal:
    """The prediction stays in an interval, wherever within `leeway` of these its two ends really are."""
    limits = []
    for sign, end in zip((-1, 1), interval):
        assert end is not None
        inner, outer = (_limit(grid, output, sign, end + way * sign * leeway, raw) for way in (-1, 1))
        limits.append(Limit(inner.safe, outer.sure))
    return Goal(output, tuple(limits), interval, raw, leeway=leeway)


def eased_by_signs(grid: Grid, goal: Goal) -> Goal:
    """The goal for a bound, with no allowance at 0 if no addend lies beyond 0. Rounding keeps a sum's sign."""
    model = grid.model
    if goal.decision is not None or goal.leeway or model.slack or not (goal.raw or model.link.name == "identity"):
        return goal
    own_trees = model.nodes.adding_to(goal.output)
    limits = []
    for sign, end, limit, leaves in zip((-1, 1), goal.interval, goal.limits, model.leaf_ranges):
        addends = sign * np.append(leaves[own_trees], model.base[goal.output])
        is_kept = end is not None and sign * end >= 0 and (addends <= 0).all()
        limits.append(limit._replace(safe=max(limit.safe, 0)) if limit and is_kept else limit)
    return replace(goal, limits=tuple(limits))


def side_of(grid: Grid, output: int, above: bool, cutoff: float) -> Goal:
    """The prediction stays strictly above, or strictly below, a cut-off."""
    limit = _limit(grid, output, -1 if above else 1, cutoff, raw=False, strict=True)
    if above:
        return Goal(output, (limit, None), (cutoff, None), decision=1, cutoff=cutoff)
    return Goal(output, (None, limit), (None, cutoff), decision=0, cutoff=cutoff)


def winner(grid: Grid, output: int) -> Goal:
    """Class `output` keeps the largest score, by enough that the link cannot round a rival level with it."""
    margins = [grid.deltas[output] + delta + grid.tie for rival, delta in enumerate(grid.deltas) if rival != output]
    return Goal(output, tuple(Limit(safe=-margin - 1, sure=margin) for margin in margins), decision=output)
