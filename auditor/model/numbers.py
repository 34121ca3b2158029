"""Short ways to write numbers."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from auditor.model.feature import above

_FLOAT64_DIGITS = 17  # enough for any of them
_NEXT_TO_ZERO = 1e-44  # the smallest floats, such as 5e-324, have few digits and yet are no way to write a limit
_EXACT = Context(prec=700)  # digits enough for any float in units of any other


class Boundary(NamedTuple):
    """How to write `x ≤ t`: as `x ≤ number` if it is closed, and otherwise as `x < number`."""

    number: float
    closed: bool


def written(x: float) -> str:
    """`x` in full, without a needless `.0`."""
    return repr(x + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0


@lru_cache(1 << 12)
def shortest_between(low: float, high: float) -> float:
    """A number of few digits in [low, high], not far from its end nearest zero."""
    if low <= 0 <= high:
        return 0.0
    if high < 0:
        return -shortest_between(-high, -low)
    if low < 1e-30:  # just above zero, where a person would not look
        low = max(low, min(1.0, high / 2))
    for digits in range(1, _FLOAT64_DIGITS + 1):
        x = float(Context(prec=digits, rounding=ROUND_CEILING).plus(Decimal(low)))
        if x <= high:
            return x
    return low


@lru_cache(1 << 12)
def rounded(x: float, place: int, way: int = 0) -> float:
    """To a multiple of 10^place: upwards if `way` is 1, downwards if it is −1, and otherwise to the nearest."""
    rounding = {1: ROUND_CEILING, -1: ROUND_FLOOR, 0: ROUND_HALF_EVEN}[way]
    return float(Decimal(repr(x)).quantize(Decimal(1).scaleb(place), rounding, _EXACT)) + 0.0  # never -0.0


@lru_cache(1 << 12)
def boundary(t: float, precision: str) -> Boundary:
    """The shorter way to write `x ≤ t`: by the last value that passes, or by the first that fails.

    At float32 precision both x and the number are read as float32, as the library reads them.
    """
    last, first = t, above(t)
    with np.errstate(over="ignore"):  # beyond float32's range both are infinite, and stay as they are
        if precision == "float32" and np.float32(last) != np.float32(first):
            last, first = (float(str(np.float32(x))) for x in (last, first))
    closed = digits(last) <= digits(first)
    return Boundary(last if closed else first, closed)


@lru_cache(1 << 12)
def digits(x: float) -> float:
    """How many significant digits it takes to write x."""
    if 0 < abs(x) < _NEXT_TO_ZERO:
        return math.inf
    return len(Decimal(repr(x)).normalize().as_tuple().digits)
