"""A chain is a link made of stages, each a monotone function that the library evaluates with an error of its own.

A stage takes a value and a *doubt*. With no doubt it gives the function's value. With a positive one, which is the
library's relative error, it gives the most that the library can make of any value up to this one; with a negative one,
the least for any value from this one. That holds because adding the error leaves each function monotone.
"""

from bisect import bisect_right
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any

from auditor.trusted.reading import fields, need, real, typed

STAGE_KEYS = {
    "affine": ("times", "plus"),
    "clip": ("low", "high"),
    "table": ("x", "y"),
    "yeo_johnson": ("power",),
    **dict.fromkeys(("exp", "log", "sigmoid", "logit", "normal"), ()),
}
MOST_STAGES = 32
INFINITY = Decimal("Infinity")
EXP_OVERFLOWS = 1000  # above this, in any library
EXP_UNDERFLOW = Decimal(2.0**-100)  # so that a result near 0 still has some error
NORMAL_TAIL = Decimal(9)  # the mass beyond it is less than one rounding
NORMAL_TERMS = 250  # of the series, whose rest is below 1e-60 up to there
ROOT_OF_TWO_PI = Decimal("2.50662827463100050241576528481104525300698674060993831662992357634")


@dataclass(frozen=True)
class Stage:
    name: str
    settings: tuple[Any, ...] = ()  # floats, or tuples of them, in the order of STAGE_KEYS

    @property
    def reverses(self) -> bool:
        return self.name == "affine" and self.settings[0] < 0


def read_stages(given: Any) -> tuple[Stage, ...]:
    need(0 < len(typed(given, list)) <= MOST_STAGES, "the link has no stages, or too many")
    stages = tuple(map(read_stage, given))
    need(sum(stage.reverses for stage in stages) % 2 == 0, "the link falls as the score rises")
    return stages


def read_stage(entry: Any) -> Stage:
    name, *values = fields(entry, "name", *STAGE_KEYS[entry["name"]])
    if name == "table":
        xs, ys = ([real(number) for number in typed(numbers, list)] for numbers in values)
        rising = all(a < b for a, b in pairwise(xs)) and all(a <= b for a, b in pairwise(ys))
        need(0 < len(xs) == len(ys) and rising, "a table of the link does not rise")
        return Stage(name, (tuple(xs), tuple(ys)))
    settings = tuple(map(real, values))
    need(name != "affine" or settings[0] != 0, "a stage of the link multiplies by 0")
    need(name != "clip" or settings[0] <= settings[1], "a stage of the link clips to nothing")
    return Stage(name, settings)


def through_stages(stages: tuple[Stage, ...], x: Decimal, doubt: Decimal) -> Decimal:
    """The result of them all. A stage that reverses the order turns an upper bound into a lower one."""
    for stage in stages:
        doubt = -doubt if stage.reverses else doubt
        x = after_stage(stage, x, doubt)
    return x


def after_stage(stage: Stage, x: Decimal, doubt: Decimal) -> Decimal:
    if stage.name == "clip":  # which does not round
        low, high = map(Decimal, stage.settings)
        return min(max(x, low), high)
    if stage.name == "yeo_johnson":  # each half keeps its sign in any library, so a bound on one holds for the other
        (power,) = stage.settings
        if x >= 0:
            return through_stages(half_of_yeo_johnson(power), x, doubt)
        return -through_stages(half_of_yeo_johnson(2 - power), -x, -doubt)
    y, size = value_and_size(stage, x)
    return y + doubt * size if doubt and y.is_finite() else y


def value_and_size(stage: Stage, x: Decimal) -> tuple[Decimal, Decimal]:
    """The function's value, and the size to which the library's error is proportional."""
    if stage.name == "affine":
        times, plus = map(Decimal, stage.settings)
        return x * times + plus, abs(x * times) + abs(plus)
    if stage.name == "table":
        xs, ys = stage.settings
        y = interpolated(xs, ys, x)
        return y, abs(y) + Decimal(max(-ys[0], 0))
    if stage.name == "exp":
        y = x.exp() if x <= EXP_OVERFLOWS else INFINITY
        return y, y + EXP_UNDERFLOW
    if stage.name == "log":
        y = x.ln() if x > 0 else -INFINITY
    elif stage.name == "logit":
        inside = min(max(x, Decimal(0)), Decimal(1))
        y = inside.ln() - (1 - inside).ln()
    elif stage.name == "sigmoid":
        decay = (-abs(x)).exp()
        y = (decay if x < 0 else 1) / (1 + decay)
    else:
        y = normal_distribution(x)
    return y, abs(y) + 1


def interpolated(xs: tuple[float, ...], ys: tuple[float, ...], x: Decimal) -> Decimal:
    """On the straight line between two points, or level with the first or the last."""
    passed = bisect_right(xs, x)
    left, right = max(passed - 1, 0), min(passed, len(xs) - 1)
    x0, x1, y0, y1 = map(Decimal, (xs[left], xs[right], ys[left], ys[right]))
    return y0 if y0 == y1 else y0 + (x - x0) * (y1 - y0) / (x1 - x0)


def half_of_yeo_johnson(power: float) -> tuple[Stage, ...]:
    """(power · x + 1)^(1 / power) − 1, whose limit for a power of 0 is e^x − 1."""
    exp_less_one = (Stage("exp"), Stage("affine", (1.0, -1.0)))
    if power == 0:
        return exp_less_one
    return (Stage("affine", (power, 1.0)), Stage("log"), Stage("affine", (1 / power, 0.0)), *exp_less_one)


def normal_distribution(x: Decimal) -> Decimal:
    """Φ(x) = 1/2 + φ(x) · (x + x³/3 + x⁵/(3·5) + ...)."""
    x = min(max(x, -NORMAL_TAIL), NORMAL_TAIL)
    term = total = x
    for n in range(1, NORMAL_TERMS):
        term = term * x * x / (2 * n + 1)
        total += term
    return Decimal("0.5") + total * (-x * x / 2).exp() / ROOT_OF_TWO_PI
