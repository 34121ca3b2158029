"""Short ways to write numbers that lose nothing."""

import math
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np

from auditor.model.feature import above


def written(x: float) -> str:
    """`x` in full, without a needless `.0`."""
    return repr(x + 0.0).removesuffix(".0")


def shortest_between(low: float, high: float) -> float:
    """A number of few digits in [low, high], not far from its end nearest zero."""
    if low <= 0 <= high:
        return 0.0
    if high < 0:
        return -shortest_between(-high, -low)
    if low < 1e-30:  # just above zero, where a person would not look
        low = max(low, min(1.0, high / 2))
    for digits in range(1, 18):
        x = float(Context(prec=digits, rounding=ROUND_CEILING).plus(Decimal(low)))
        if x <= high:
            return x
    return low


def boundary(t: float, precision: str, integer: bool) -> tuple[str, bool]:
    """How to write `x ≤ t` shortest: the number, and whether it is `≤` that number (or else `<`).

    At float32 precision both x and the number are read as float32, as the library reads them.
    """
    last, first = (float(math.floor(t)), max(math.floor(t) + 1.0, above(t))) if integer else (t, above(t))
    if precision == "float32" and not integer and np.float32(last) != np.float32(first):
        last, first = (float(str(np.float32(x))) for x in (last, first))
    closed = integer or _digits(last) <= _digits(first)
    return written(last if closed else first), closed


def _digits(x: float) -> int:
    return 99 if 0 < abs(x) < 1e-44 else len(Decimal(repr(x)).normalize().as_tuple().digits)
