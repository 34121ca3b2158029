"""What float64 arithmetic does, in terms of exact numbers.

The floats are taken to go on past the largest one, so that every step has a result. An infinity stands for the first
of those, ±2^1024. No input of a domain overflows, so this only admits more.
"""

from __future__ import annotations

import math
import operator
import struct
import sys
from collections.abc import Callable
from fractions import Fraction

from auditor.model.feature import above, below

LARGEST = sys.float_info.max
ALL_WHOLE = 2**53  # every whole number up to this size is a float
_PAST_LARGEST = Fraction(2**1024)
_LOG_ERROR = 2.0**-51  # libraries differ in a logarithm, by less than this share of it

# An operand that is out of range counts as the nearest one in range, so these three rise over all the floats.
_ON_ANY_FLOAT: dict[str, Callable[..., float]] = {
    "sqrt": lambda x: math.sqrt(max(x, 0.0)),
    "log": lambda x: math.log(max(x, above(0.0))),
    "log1p": lambda x: math.log1p(max(x, above(-1.0))),
}
OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
    "neg": operator.neg,
    "abs": abs,
    "round": lambda x: float(round(x)),
    **_ON_ANY_FLOAT,
}


def results(op: str, *operands: float) -> tuple[float, float]:
    """The least and the largest result that a library may give. They differ only for a logarithm."""
    result = OPERATIONS[op](*operands)
    error = abs(result) * _LOG_ERROR if op in ("log", "log1p") else 0.0
    return result - error, result + error


def exact(x: float) -> Fraction:
    if math.isinf(x):
        return _PAST_LARGEST if x > 0 else -_PAST_LARGEST
    return Fraction(x)


def rounded(x: Fraction) -> float:
    """The nearest float, or an infinity."""
    try:
        return float(x)
    except OverflowError:
        return math.inf if x > 0 else -math.inf


def nearest_finite(x: Fraction) -> float:
    return min(max(rounded(x), -LARGEST), LARGEST)


def rounded_down(x: Fraction) -> float:
    """The largest finite float that is at most x, or −inf."""
    nearest = nearest_finite(x)
    return nearest if nearest <= x else below(nearest)


def rounding_edge(t: float) -> tuple[Fraction, bool]:
    """The number up to which exact results round to t or less, and whether it does so itself."""
    edge = (exact(t) + exact(above(t))) / 2
    return edge, rounded(edge) <= t


def last_float(holds: Callable[[float], bool]) -> float:
    """The largest finite float that passes a test, or −inf. All the floats below one that passes must pass too."""
    passing, failing = -_position(math.inf), _position(math.inf)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if holds(_float_at(middle)):
            passing = middle
        else:
            failing = middle
    return _float_at(passing)


def _position(x: float) -> int:
    """How many floats lie from 0 up to x, which is not negative. Its bits spell that count."""
    return int(struct.unpack("<q", struct.pack("<d", x))[0])


def _float_at(position: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(position)))[0], position)
