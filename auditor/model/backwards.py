"""Reads an expression backwards: from the result that is wanted, to the numbers that its operands must then have.

It takes no care of rounding, so it is only a heuristic. Whatever it suggests is tested forwards before it counts.

After Benhamou, Goualard, Granvilliers and Puget, Revising Hull and Box Consistency (1999).
"""

from __future__ import annotations

import math

from auditor.model.feature import LARGEST_EXPONENT
from auditor.model.formula import Expression
from auditor.model.links import Links
from auditor.model.spans import Ends, Span, enclose
from auditor.model.variable import Numbers

_ANY = (-math.inf, math.inf)


class NoRoomError(Exception):
    """The wanted result leaves some operand no number."""


def put_in_order(sign: str, left: Expression, right: Expression, links: Links, spans: dict[int, Span]) -> None:
    a, b = enclose(left, spans), enclose(right, spans)
    if a.missing or b.missing:
        return
    if sign[0] != ">":
        narrow(left, (-math.inf, b.high), links, spans)
        narrow(right, (a.low, math.inf), links, spans)
    if sign[0] != "<":
        narrow(left, (b.low, math.inf), links, spans)
        narrow(right, (-math.inf, a.high), links, spans)


def make_undefined(expression: Expression, links: Links, spans: dict[int, Span]) -> None:
    """Narrow the spans to where one step of the expression fails, if that step is a division."""
    if not isinstance(expression, tuple):
        return
    last = enclose(expression[-1], spans)
    if expression[0] == "/" and last.low <= 0 <= last.high:
        narrow(expression[-1], (0.0, 0.0), links, spans)
        return
    for operand in expression[1:]:
        if enclose(operand, spans).undefined:
            make_undefined(operand, links, spans)
            return


def narrow(expression: Expression, wanted: Ends, links: Links, spans: dict[int, Span]) -> None:
    """Narrow the spans of the expression's variables to the numbers with which it can lie within `wanted`."""
    own = enclose(expression, spans)
    low, high = max(own.low, wanted[0]), min(own.high, wanted[1])
    if isinstance(expression, int):
        low, high = links.variables[expression].inward(Numbers(low, high))
        spans[expression] = Span(low, high)
    if low > high:
        raise NoRoomError
    if not isinstance(expression, tuple) or (low, high) == (own.low, own.high):
        return
    operation, *operands = expression
    for place, operand in enumerate(operands):
        other = enclose(operands[place - 1], spans)  # with one operand, itself
        narrow(operand, _operand(operation, place, Span(low, high), other), links, spans)


def _operand(operation: str, place: int, result: Span, other: Span) -> Ends:
    """The numbers that the operand at this place must have, given the result and the other operand."""
    match operation, place:
        case "+", _:
            return _of("-", result, other)
        case "-", 0:
            return _of("+", result, other)
        case "-", 1:
            return _of("-", other, result)
        case "*", _:
            return _of("/", result, other)
        case "/", 0:
            return _of("*", result, other)
        case "/", 1:
            return _of("/", other, result)
        case "min", _:
            return result.low, (result.high if other.low > result.high else math.inf)
        case "max", _:
            return (result.low if other.high < result.low else -math.inf), result.high
    return _only_operand(operation, result, other)


def _only_operand(operation: str, result: Span, own: Span) -> Ends:
    low, high = result.low, result.high
    match operation:
        case "neg":
            return -high, -low
        case "abs":
            return (low, high) if own.high >= low else (-high, -low)
        case "round":
            return math.ceil(low) - 0.5, math.floor(high) + 0.5
        case "sqrt":
            return low * low, high * high
    inverse = math.exp if operation == "log" else math.expm1
    return inverse(min(low, LARGEST_EXPONENT)), inverse(min(high, LARGEST_EXPONENT))


def _of(operation: str, a: Span, b: Span) -> Ends:
    """The results of one operation. 0 / 0 could be anything."""
    if operation == "/" and a.low <= 0 <= a.high and b.low <= 0 <= b.high:
        return _ANY
    found = enclose((operation, 0, 1), {0: a, 1: b})
    return found.low, found.high
