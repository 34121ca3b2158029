"""What a prediction must do, as limits on integer scores that allow for the library's rounding."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from auditor.trusted.links import Link
from auditor.trusted.reading import fields, item, listed, need, real, typed
from auditor.trusted.space import Input, Score, Space, Sum


class Limit(NamedTuple):
    """Up to `safe` the library's result meets the goal, and above `sure` it does not. In between, rounding decides."""

    safe: int
    sure: int


@dataclass(frozen=True)
class Goal:
    """Each direction is a sum that must stay within its limit, if it has one."""

    stated: dict[str, Any]  # as it was written
    side: int
    directions: list[Sum]
    limits: list[Limit | None]
    own_score: bool = False  # the goal is to have the very score of the row

    @property
    def limited(self) -> list[tuple[Sum, Limit]]:
        return [(direction, limit) for direction, limit in zip(self.directions, self.limits) if limit]

    def broken_by(self, space: Space, *inputs: Input) -> bool:
        """Whether the library's result may miss the goal."""
        return any(space.value(direction, *inputs) > limit.safe for direction, limit in self.limited)

    def surely_broken_by(self, space: Space, *inputs: Input) -> bool:
        """Whether the library's result misses the goal, however it rounds."""
        return any(space.value(direction, *inputs) > limit.sure for direction, limit in self.limited)


def is_among_classes(stated: Any) -> bool:
    """Whether the goal is that one class has the largest score."""
    return "class" in stated and stated["cutoff"] is None


def down_and_up(side: int, output: int) -> list[Sum]:
    return [(Score(-1, side, output),), (Score(1, side, output),)]


def limit_on(space: Space, score: Score, y: Any, raw: bool = False, strict: bool = False) -> Limit:
    """The limit that keeps the prediction at most y, or at least y if the sign is −1. With `raw`, y is a score.

    The library's link may be off, so y gives two limits on the signed score: `inner` is surely tight enough, and
    `outer` surely loose enough. Its sum may be off by δ, which moves each of them further.
    """
    sign, side, output = score
    link = space.model(side).link
    delta = space.delta(side, output)
    if link.name == "chain" and not raw:
        kept, perhaps_kept = limits_under_chain(link, space.k, sign, real(y), strict)
        return Limit(kept - delta, perhaps_kept + delta)
    y = Fraction(real(y))
    inner = outer = sign * y
    if not raw:
        error = sign * link.error(y)
        inner = min(sign * s for s in link.inverse(y - error))
        outer = max(sign * s for s in link.inverse(y + error))
    last_inside = math.ceil(space.in_steps(inner)) - 1 if strict else math.floor(space.in_steps(inner))
    return Limit(last_inside - delta, math.floor(space.in_steps(outer)) + delta)


@lru_cache(maxsize=1024)
def limits_under_chain(link: Link, k: int, sign: int, y: float, strict: bool) -> tuple[int, int]:
    """The last signed score at which the library's link surely keeps the limit, and the last at which it may."""
    limit = Decimal(sign * y)
    kept = link.last_score(k, sign, sign, lambda most: most < limit if strict else most <= limit)
    return kept, link.last_score(k, sign, -sign, lambda least: least <= limit)


def last_not_above(space: Space, side: int, cutoff: Any) -> int:
    """The largest integer score whose prediction is not above the cut-off, with no allowance for rounding."""
    link = space.model(side).link
    if link.name == "chain":
        return link.last_score(space.k, 1, 0, lambda y: y <= Decimal(real(cutoff)))
    _, score = link.inverse(Fraction(real(cutoff)))
    return math.floor(space.in_steps(score))


def is_kept_by_sign(space: Space, stated: Any, score: Score) -> bool:
    """Whether the goal lets this signed score reach 0, and no addend is positive. Rounding never changes a sign."""
    model = space.model(score.side)
    if "interval" not in stated or "leeway" in stated:
        return False
    if stated["units"] == "output" and model.link.name != "identity":
        return False
    end = stated["interval"][0 if score.sign < 0 else 1]
    none_positive = all(score.sign * x <= 0 for values in model.addends(score.output) for x in values)
    return score.sign * real(end) >= 0 and model.slack == 0 and none_positive


def read_goal(space: Space, stated: Any, row: Input | None = None, side: int = 0) -> Goal:
    """A goal in any of its three forms. `row` is for claims about a row, whose interval may be one point."""
    item(space.model(side).outputs, stated["output"])
    if "class" not in stated:
        return interval_goal(space, stated, row, side)
    fields(stated, "class", "cutoff", "output")
    if is_among_classes(stated):
        return class_goal(space, stated, side)
    return cutoff_goal(space, stated, side)


def interval_goal(space: Space, stated: Any, row: Input | None, side: int) -> Goal:
    optional = ["leeway"] if "leeway" in stated else []
    output, interval, units, *_ = fields(stated, "output", "interval", "units", *optional)
    low, high = listed(interval, 2)
    need(units in ("output", "score") and interval != [None, None], "the goal is malformed")
    raw = units == "score"
    leeway = real(stated.get("leeway", 0))
    need(leeway > 0 or not optional, "the goal's leeway is malformed")
    down = None if low is None else limit_about(space, Score(-1, side, output), real(low), raw, leeway)
    up = None if high is None else limit_about(space, Score(1, side, output), real(high), raw, leeway)
    # Rounding would make an interval of one point unprovable. For a row that may predict it, it means the row's score.
    if row and down and up and low == high and not (space.blurred or leeway or space.model(side).stepped):
        own = space.score(output, row)
        if -down.sure <= own <= up.sure:
            limits: list[Limit | None] = [Limit(-own, down.sure), Limit(own, up.sure)]
            return Goal(stated, side, down_and_up(side, output), limits, own_score=True)
    return Goal(stated, side, down_and_up(side, output), [down, up])


def limit_about(space: Space, score: Score, y: float, raw: bool, leeway: float) -> Limit:
    """The limit for an end that may really be anywhere within `leeway` of y."""
    inner = limit_on(space, score, y - score.sign * leeway, raw)
    outer = limit_on(space, score, y + score.sign * leeway, raw) if leeway else inner
    return Limit(inner.safe, outer.sure)


def cutoff_goal(space: Space, stated: Any, side: int) -> Goal:
    """The prediction is strictly above the cut-off, for class 1, or strictly below it."""
    output = stated["output"]
    above = item([False, True], stated["class"])
    limit = limit_on(space, Score(-1 if above else 1, side, output), stated["cutoff"], strict=True)
    return Goal(stated, side, down_and_up(side, output), [limit, None] if above else [None, limit])


def class_goal(space: Space, stated: Any, side: int) -> Goal:
    """The goal that a class wins: it leads each rival by so much that no rounding can bring them level."""
    model = space.model(side)
    winner = stated["output"]
    need(typed(stated["class"], int) == winner and model.is_multiclass, "the goal's class is wrong")
    tie = math.ceil(space.in_steps(model.link.error(Fraction(0)) / model.link.scale))  # a lead that the link can lose
    directions: list[Sum] = []
    limits: list[Limit | None] = []
    for rival in range(len(model.outputs)):
        if rival != winner:
            margin = space.delta(side, winner) + space.delta(side, rival) + tie
            directions.append((Score(1, side, rival), Score(-1, side, winner)))
            limits.append(Limit(-margin - 1, margin))
    return Goal(stated, side, directions, limits)
