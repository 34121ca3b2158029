"""Interval arithmetic: all that an expression can give while each variable stays within a span.

Each operation of float64 is monotone in each operand, rounding included. So its results on a box lie between its
results at the corners, and nothing has to be rounded outward. Only logarithms, which libraries compute differently, get
a margin. All of this file carries the truth. The checker has its own, whose spans are never wider than these.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from typing import NamedTuple

from auditor.model.feature import Value, above
from auditor.model.formula import OPERATIONS, Expression

_LARGEST = sys.float_info.max
_TINY = above(0.0)
_LOG_ERROR = 2.0**-48  # as a share of the result
_LEAST_OPERAND = {"sqrt": 0.0, "log": _TINY, "log1p": above(-1.0)}  # below it, the function is undefined
_NO_NUMBERS = (math.inf, -math.inf)

# A trend says how a value changes from the first input of a pair to the second. None is unknown.
FALLS, SAME, RISES = -1, 0, 1
Trend = int | None
Ends = tuple[float, float]


class Span(NamedTuple):
    """The numbers from `low` to `high`, of which there are none if low > high; and what else the value may be."""

    low: float
    high: float
    missing: bool = False
    undefined: bool = False

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high

    def has(self, value: Value) -> bool:
        return self.low <= value <= self.high if isinstance(value, float) else self.missing

    @property
    def may_be_present(self) -> bool:
        return self.has_numbers or self.undefined


Spans = Mapping[int, Span]  # by the number of a variable


def enclose(expression: Expression, spans: Spans) -> Span:
    """A span that holds every result of the expression, leaving out those that overflow."""
    if isinstance(expression, int):
        return spans[expression]
    if not isinstance(expression, tuple):
        return Span(float(expression), float(expression))
    operation = expression[0]
    a = b = enclose(expression[1], spans)
    if len(expression) == 3:
        b = enclose(expression[2], spans)
    missing = a.missing or b.missing
    undefined = (a.undefined or b.undefined) and a.may_be_present and b.may_be_present  # missing wins over undefined
    if a.low > a.high or b.low > b.high:
        return Span(*_NO_NUMBERS, missing, undefined)
    low, high = _ends(operation, a, b)
    return Span(max(low, -_LARGEST), min(high, _LARGEST), missing, undefined or _can_fail(operation, b))


def _can_fail(operation: str, last_operand: Span) -> bool:
    if operation == "/":
        return last_operand.low <= 0 <= last_operand.high
    return last_operand.low < _LEAST_OPERAND.get(operation, -math.inf)


def _ends(operation: str, a: Span, b: Span) -> Ends:
    """The least and the largest result. An operation with one operand has it as both `a` and `b`."""
    match operation:
        case "/":
            return _quotients(a, b)
        case "*":
            products = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
            return min(products), max(products)
        case "-":
            return a.low - b.high, a.high - b.low
        case "+" | "min" | "max":
            return OPERATIONS[operation](a.low, b.low), OPERATIONS[operation](a.high, b.high)
        case "neg":
            return -a.high, -a.low
        case "abs":
            return max(a.low, -a.high, 0.0), max(a.high, -a.low)
    return _rising_function(operation, a)


def _quotients(a: Span, b: Span) -> Ends:
    divisors = []  # the ends of its negative part, and of its positive part
    if b.low < 0:
        divisors += [b.low, min(b.high, -_TINY)]
    if b.high > 0:
        divisors += [max(b.low, _TINY), b.high]
    quotients = [dividend / divisor for dividend in (a.low, a.high) for divisor in divisors]
    return (min(quotients), max(quotients)) if quotients else _NO_NUMBERS


def _rising_function(name: str, a: Span) -> Ends:
    least = max(a.low, _LEAST_OPERAND.get(name, -math.inf))
    if least > a.high:
        return _NO_NUMBERS
    low, high = OPERATIONS[name](least), OPERATIONS[name](a.high)
    if name in ("log", "log1p"):
        return low - abs(low) * _LOG_ERROR, high + abs(high) * _LOG_ERROR
    return low, high


def can_compare(sign: str, left: Span, right: Span) -> bool:
    """Whether a number of the left span and one of the right can stand in this order."""
    if not (left.has_numbers and right.has_numbers):
        return False
    match sign:
        case "<":
            return left.low < right.high
        case "<=":
            return left.low <= right.high
        case ">":
            return left.high > right.low
        case ">=":
            return left.high >= right.low
        case "==":
            return left.low <= right.high and right.low <= left.high
    return not left.low == left.high == right.low == right.high


def trend(expression: Expression, trends: Mapping[int, Trend], first: Spans, second: Spans) -> Trend:
    """How the expression changes between two inputs, whose variables lie in the spans `first` and `second`.

    `trends` has the variables that may change. Under a known trend, a result that is no number is so on both sides.
    """
    if not isinstance(expression, tuple):
        return trends.get(expression, SAME) if isinstance(expression, int) else SAME
    operation, *operands = expression
    of = [trend(operand, trends, first, second) for operand in operands]
    if all(each == SAME for each in of):
        return SAME
    spans = [_hull(enclose(operand, first), enclose(operand, second)) for operand in operands]
    if of[-1] != SAME and _can_fail(operation, spans[-1]):
        return None
    return _together([_times(each, slope) for each, slope in zip(of, _slopes(operation, spans))])


def _slopes(operation: str, spans: list[Span]) -> list[Trend]:
    """For each operand, which way the result goes as it rises."""
    match operation:
        case "-":
            return [RISES, FALLS]
        case "neg":
            return [FALLS]
        case "abs":
            return [_sign(spans[0])]
        case "*":
            return [_sign(spans[1]), _sign(spans[0])]
        case "/":
            return [_sign(spans[1]), _times(FALLS, _sign(spans[0]))]
    return [RISES] * len(spans)


def _hull(a: Span, b: Span) -> Span:
    return Span(min(a.low, b.low), max(a.high, b.high))


def _sign(span: Span) -> Trend:
    if span.low >= 0:
        return RISES
    return FALLS if span.high <= 0 else None


def _times(change: Trend, slope: Trend) -> Trend:
    if change == SAME:
        return SAME
    return None if change is None or slope is None else change * slope


def _together(effects: list[Trend]) -> Trend:
    ways = set(effects) - {SAME}
    if len(ways) > 1:
        return None
    return ways.pop() if ways else SAME
