"""Arithmetic on features: what an expression can give when each operand is only known to lie in a range.

An expression is computed in float64, step by step. Rounding to float64 never reverses an order, so a step that is
monotone on the reals takes its extremes at the corners of its operands' ranges, with no margin. Only logarithms need
one, since libraries differ in their last bits.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from auditor.trusted.cells import Portion
from auditor.trusted.model import LARGEST
from auditor.trusted.reading import listed, need, real, typed

MOST_DEPTH = 50
LEAST_POSITIVE = math.ulp(0.0)
LOG_ERROR = 2.0**-50  # the share of its size by which another library's logarithm may differ from Python's
BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
}
UNARY = ("neg", "abs", "round", "sqrt", "log", "log1p")
LEAST_OPERAND = {"sqrt": 0.0, "log": LEAST_POSITIVE, "log1p": math.nextafter(-1.0, 0.0)}  # below it, they are undefined


@dataclass(frozen=True)
class Operation:
    name: str
    operands: "list[Expression]"


Expression = float | str | Operation  # a constant, the name of a variable, or an operation


def read_expression(stated: Any, depth: int = 0) -> Expression:
    """`depth` counts the operations around it."""
    if type(stated) is str:
        return stated
    if type(stated) is not list:
        return real(stated)
    need(depth < MOST_DEPTH, "an expression is nested too deeply")
    name, *operands = stated
    need(typed(name, str) in BINARY or name in UNARY, f"the operation {name!r:.60} is unknown")
    count = 2 if name in BINARY else 1
    return Operation(name, [read_expression(operand, depth + 1) for operand in listed(operands, count)])


def parts_of(expression: Expression) -> Iterator[Expression]:
    """The expression, and all that it is made of."""
    yield expression
    if isinstance(expression, Operation):
        for operand in expression.operands:
            yield from parts_of(operand)


class Enclosure(NamedTuple):
    """All that an expression may give: the numbers from `low` to `high`, and the other outcomes that are marked."""

    low: float = math.inf
    high: float = -math.inf
    missing: bool = False
    undefined: bool = False
    overflow: bool = False  # in any step. It gives no value: such an input is outside the domain

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high

    @property
    def may_be_present(self) -> bool:
        """Whether it may give something other than *missing*."""
        return self.has_numbers or self.undefined


def hull(*enclosures: Enclosure) -> Enclosure:
    """The least enclosure that holds all of these."""
    lows, highs, missing, undefined, overflow = zip(Enclosure(), *enclosures)
    return Enclosure(min(lows), max(highs), any(missing), any(undefined), any(overflow))


def between(*results: float) -> Enclosure:
    """The finite numbers from the least of the results to the largest."""
    low = max(min(results), -LARGEST["float64"])
    high = min(max(results), LARGEST["float64"])
    overflow = any(map(math.isinf, results))
    return Enclosure(low, high, overflow=overflow) if low <= high else Enclosure(overflow=overflow)


def enclose(expression: Expression, portions: Mapping[str, Portion]) -> Enclosure:
    """What the expression may give while each variable stays in its portion."""
    if isinstance(expression, float):
        return Enclosure(expression, expression)
    if isinstance(expression, str):
        portion = portions[expression]
        return Enclosure(portion.low, portion.high, portion.missing)

    operands = [enclose(operand, portions) for operand in expression.operands]
    on_numbers = Enclosure()
    if all(operand.has_numbers for operand in operands):
        apply = apply_binary if expression.name in BINARY else apply_unary
        on_numbers = apply(expression.name, *operands)
    # A missing operand gives missing. Failing that, an undefined one gives undefined.
    passes_undefined = any(each.undefined for each in operands) and all(each.may_be_present for each in operands)
    return Enclosure(
        on_numbers.low,
        on_numbers.high,
        missing=any(operand.missing for operand in operands),
        undefined=on_numbers.undefined or passes_undefined,
        overflow=on_numbers.overflow or any(operand.overflow for operand in operands),
    )


def apply_binary(name: str, a: Enclosure, b: Enclosure) -> Enclosure:
    """What the operation gives on the numbers of its operands."""

    def on_corners(low: float, high: float) -> Enclosure:
        return between(*(BINARY[name](x, y) for x in (a.low, a.high) for y in (low, high)))

    if name != "/":
        return on_corners(b.low, b.high)
    results = [Enclosure(undefined=b.low <= 0 <= b.high)]
    if b.low < 0:
        results.append(on_corners(b.low, min(b.high, -LEAST_POSITIVE)))
    if b.high > 0:
        results.append(on_corners(max(b.low, LEAST_POSITIVE), b.high))
    return hull(*results)


def apply_unary(name: str, a: Enclosure) -> Enclosure:
    """What the operation gives on the numbers of its operand."""
    if name == "neg":
        return between(-a.low, -a.high)
    if name == "abs":
        nearest_to_zero = min(max(0.0, a.low), a.high)
        return between(abs(a.low), abs(nearest_to_zero), abs(a.high))
    if name == "round":
        return between(float(round(a.low)), float(round(a.high)))

    least = LEAST_OPERAND[name]
    if a.high < least:
        return Enclosure(undefined=True)
    function = {"sqrt": math.sqrt, "log": math.log, "log1p": math.log1p}[name]
    error = 0.0 if name == "sqrt" else LOG_ERROR
    low = function(max(a.low, least))
    high = function(a.high)
    return Enclosure(low - abs(low) * error, high + abs(high) * error, undefined=a.low < least)
