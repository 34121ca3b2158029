"""Looks for an input in the cells of a point.

The oracle chooses the cell of each computed variable freely. To meet that choice, each formula is read backwards, from
the wanted result to the numbers that its operands must then have. The operands are fixed one at a time.

All of this is a heuristic: `Links.real` and `Region.holds` test whatever it comes up with.

After Benhamou, Goualard, Granvilliers and Puget, Revising Hull and Box Consistency (1999).
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from auditor.model.feature import Value
from auditor.model.formula import Expression
from auditor.model.links import Links
from auditor.model.numbers import shortest_between
from auditor.model.regions import Confined, Region
from auditor.model.rules import Comparison
from auditor.model.score import Point
from auditor.model.spans import RISES, Ends, Span, enclose
from auditor.model.variable import Numbers, Variable

_ANY = (-math.inf, math.inf)
_LARGEST_EXPONENT = 700  # beyond it, exp overflows
_FARTHEST = 100  # a number is chosen within this many times the size of its span's end nearest to zero


class _NoRoomError(Exception):
    """The wanted results leave some operand no number."""


def attempts(links: Links, at: Confined, point: Point, like: Sequence[Value] | None) -> Iterator[list[Value]]:
    """Values for the variables that are not computed, in the point's cells and within the region.

    They are those of `like` where these fit. The first attempt ignores formulas and rules. The second aims at the
    point's computed cells, and the third at any that the region has.
    """
    plain = _plain_values(links, at.region, point, like)
    yield plain
    narrow = Region(tuple(1 << cell for cell in point), at.region.ranges, at.region.orders)
    in_cells = {v: narrow.span(v, links.variables[v]) for v in links.numeric}
    for spans in (dict(in_cells), in_cells | {v: at.spans[v] for v in links.computed}):
        try:
            yield _solved(links, narrow, spans, plain)
        except _NoRoomError:
            continue


def _plain_values(links: Links, region: Region, point: Point, like: Sequence[Value] | None) -> list[Value]:
    values: list[Value] = []
    original = {twin: v for v, twin in links.twins.items()}
    for v, (variable, cell) in enumerate(zip(links.variables, point)):
        low, high = region.ranges.get(v, _ANY)
        wanted = like[v] if like and v < len(like) else None
        if v in original:
            wanted = values[original[v]]
        fits = variable.find(wanted) == cell and (not isinstance(wanted, float) or low <= wanted <= high)
        values.append(wanted if fits else variable.example(cell, Numbers(low, high)))
    return values


def _solved(links: Links, region: Region, spans: dict[int, Span], plain: list[Value]) -> list[Value]:
    """The plain values, moved within the spans so as to give the computed variables theirs."""
    values = plain.copy()
    free = [v for v in links.numeric if v not in links.computed and spans[v].low < spans[v].high]
    free.sort(key=lambda v: not links.variables[v].integer)  # a number that need not be whole can make up for the rest
    _tighten(links, region, spans)
    for v in free:
        _tighten(links, region, spans)
        value = _choose(links.variables[v], spans[v], plain[v])
        values[v] = value
        spans[v] = Span(value, value)
    return values


def _choose(variable: Variable, span: Span, wanted: Value) -> float:
    """The wanted number if the span has it; or else a short one that keeps clear of the span's ends."""
    if isinstance(wanted, float) and span.low <= wanted <= span.high:
        return wanted
    reach = _FARTHEST * max(span.low, -span.high, 1.0)
    low, high = max(span.low, -reach), min(span.high, reach)
    margin = (high - low) / 4
    inner = variable.inward(Numbers(low + margin, high - margin))
    return shortest_between(*inner) if inner[0] <= inner[1] else span.low


def _tighten(links: Links, region: Region, spans: dict[int, Span]) -> None:
    """Narrow the spans by each rule, order and formula, once."""
    for rule in links.rules:
        if isinstance(rule, Comparison) and rule.sign != "!=":
            _put_in_order(rule.sign, rule.left, rule.right, links, spans)
    for v, order in region.orders.items():
        _put_in_order("<=" if order == RISES else ">=", v, links.twins[v], links, spans)
    for definition in reversed(links.definitions):
        wanted = spans[definition.v]
        stated = definition.undefined
        may_be_undefined = wanted.low <= stated <= wanted.high if isinstance(stated, float) else wanted.missing
        if may_be_undefined and enclose(definition.expression, spans).undefined:
            _make_undefined(definition.expression, links, spans)
        elif wanted.has_numbers:
            _narrow(definition.expression, (wanted.low, wanted.high), links, spans)


def _put_in_order(sign: str, left: Expression, right: Expression, links: Links, spans: dict[int, Span]) -> None:
    a, b = enclose(left, spans), enclose(right, spans)
    if a.missing or b.missing:
        return
    if sign[0] != ">":
        _narrow(left, (-math.inf, b.high), links, spans)
        _narrow(right, (a.low, math.inf), links, spans)
    if sign[0] != "<":
        _narrow(left, (b.low, math.inf), links, spans)
        _narrow(right, (-math.inf, a.high), links, spans)


def _make_undefined(expression: Expression, links: Links, spans: dict[int, Span]) -> None:
    """Narrow the spans to where one step of the expression fails, if that step is a division."""
    if not isinstance(expression, tuple):
        return
    last = enclose(expression[-1], spans)
    if expression[0] == "/" and last.low <= 0 <= last.high:
        _narrow(expression[-1], (0.0, 0.0), links, spans)
        return
    for operand in expression[1:]:
        if enclose(operand, spans).undefined:
            _make_undefined(operand, links, spans)
            return


def _narrow(expression: Expression, wanted: Ends, links: Links, spans: dict[int, Span]) -> None:
    """Narrow the spans of the expression's variables to the numbers with which it can lie within `wanted`."""
    own = enclose(expression, spans)
    low, high = max(own.low, wanted[0]), min(own.high, wanted[1])
    if isinstance(expression, int):
        low, high = links.variables[expression].inward(Numbers(low, high))
        spans[expression] = Span(low, high)
    if low > high:
        raise _NoRoomError
    if not isinstance(expression, tuple) or (low, high) == (own.low, own.high):
        return
    operation, *operands = expression
    for place, operand in enumerate(operands):
        other = enclose(operands[place - 1], spans)  # with one operand, itself
        _narrow(operand, _operand(operation, place, Span(low, high), other), links, spans)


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
    return inverse(min(low, _LARGEST_EXPONENT)), inverse(min(high, _LARGEST_EXPONENT))


def _of(operation: str, a: Span, b: Span) -> Ends:
    """The results of one operation. 0 / 0 could be anything."""
    if operation == "/" and a.low <= 0 <= a.high and b.low <= 0 <= b.high:
        return _ANY
    found = enclose((operation, 0, 1), {0: a, 1: b})
    return found.low, found.high
