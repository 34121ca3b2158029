"""Where to divide a region whose point has proved to hold no input, so that `confine` comes to exclude that point.

A formula's span shrinks with the spans of its operands, so it is those that are divided, if need be inside a cell.
All of this is a heuristic. Any division is sound.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence

from auditor.model.backwards import NoRoomError, narrow
from auditor.model.feature import Value, above, below
from auditor.model.formula import Expression, variables_in
from auditor.model.links import Definition, Links
from auditor.model.realising import Lead
from auditor.model.regions import Confined, Division, by_cells, by_order, by_value, can_follow, trends_of
from auditor.model.rules import Comparison, Condition, Implication
from auditor.model.score import Point
from auditor.model.spans import Span, Spans, can_compare, enclose
from auditor.model.variable import Numbers, Variable, highest, lowest, run_of

_FAR_APART = 8  # ends that differ by this factor are halved by their ratio, and not by their difference
Possible = Callable[[Spans], bool]  # whether what the point asks of a formula or a rule can happen within some spans


def divide(lead: Lead) -> Division | None:
    """A division for a lead that has given no input that serves. None if the region cannot be divided."""
    links, at = lead.links, lead.at
    if division := _for_trends(links, at, lead.point, lead.in_cells):
        return division
    for definition in links.definitions:
        if not _can_meet(definition.span(lead.in_cells), lead.needed[definition.v]):
            return _for_formula(lead, definition)
    if division := _for_conflict(lead):
        return division
    values = lead.nearest
    for rule in links.rules:
        if (
            isinstance(rule, Implication)
            and not rule.holds(values)
            and (division := _for_implication(at, rule, values))
        ):
            return division
    for wanted in (lead.needed, lead.in_cells):
        for definition in links.definitions:
            if not _has(wanted[definition.v], values[definition.v], links.variables[definition.v]):
                return _for_formula(lead, definition, wanted[definition.v])
        for rule in links.rules:
            if isinstance(rule, Comparison) and not rule.holds(values):
                return _for_comparison(lead, rule)
    return halve_widest(links, at, links.sources(links.numeric))


def _can_meet(a: Span, b: Span) -> bool:
    return (a.missing and b.missing) or can_compare("==", a, b)


def _for_conflict(lead: Lead) -> Division | None:
    """Two formulas may each be met within the point's cells, but by different numbers of an operand. Cut between."""
    links = lead.links
    asked: dict[int, Span] = {}
    for definition in links.definitions:
        wanted = lead.needed[definition.v]
        spans = dict(lead.needed)
        if wanted.missing:
            continue
        try:
            narrow(definition.expression, (wanted.low, wanted.high), links, spans)
        except NoRoomError:
            continue
        for v in definition.reads:
            own, earlier = spans[v], asked.get(v, spans[v])
            low, high = max(own.low, earlier.low), min(own.high, earlier.high)
            if low > high and v not in links.computed:
                return by_value(lead.at.region, v, links.variables[v], middle_of(high, low))
            asked[v] = Span(low, high)
    return None


def _has(span: Span, value: Value, variable: Variable) -> bool:
    return span.has(value) and variable.find(value) is not None


def _for_trends(links: Links, at: Confined, point: Point, wanted: Spans) -> Division | None:
    """In a pair, intervals cannot see that a follower moves with its variable. So first settle which way each goes."""
    region = at.region
    for v, change in trends_of(links, region, at.spans).items():
        twin = links.twins[v]
        can_order = at.spans[v].has_numbers and at.spans[twin].has_numbers and links.followers([v])
        if change is None and v not in links.computed and can_order:
            return _without_missing(links, at, [v, twin]) or by_order(region, v)
        if can_follow(change, wanted[v], wanted[twin]):
            continue
        lower, higher = sorted((point[v], point[twin]))
        below_middle = run_of(0, higher - 1 if higher == links.variables[v].present else (lower + higher) // 2)
        for each in (v, twin):
            if 0 != region.box[each] & below_middle != region.box[each]:
                return by_cells(region, each, below_middle)
    return None


def _for_formula(lead: Lead, definition: Definition, target: Span | None = None) -> Division | None:
    """With no `target`, the formula misses what is needed of it throughout the point's cells."""
    links, at = lead.links, lead.at
    wanted = target or lead.needed[definition.v]
    may_be_missing = not wanted.has_numbers or lead.nearest[definition.v] is None
    if may_be_missing and (division := _without_missing(links, at, links.sources(definition.reads))):
        return division

    def is_possible(spans: Spans) -> bool:
        return _can_meet(definition.span(spans), wanted)

    if target is None and not may_be_missing and (division := _between_cells(lead, definition, is_possible)):
        return division
    return _for_expression(lead, definition.expression, is_possible)


def _between_cells(lead: Lead, definition: Definition, is_possible: Possible) -> Division | None:
    """Halve the cells of the variable that does most to bridge the gap between the formula and what is needed of it."""
    links, at = lead.links, lead.at
    wanted, found = lead.needed[definition.v], definition.span(lead.in_cells)
    is_too_low = found.high < wanted.low
    own = at.spans[definition.v]
    effects = {definition.v: wanted.low - own.low if is_too_low else own.high - wanted.high}
    for v in definition.reads:
        reach = definition.span({**lead.in_cells, v: at.spans[v]})
        effects[v] = min(reach.high, own.high) - found.high if is_too_low else found.low - max(reach.low, own.low)
    several = [v for v in effects if (at.region.box[v] & run_of(0, links.variables[v].present - 1)).bit_count() > 1]
    if not found.has_numbers or not several:
        return None
    return halve(links, at, max(several, key=effects.__getitem__))


def _for_comparison(lead: Lead, rule: Comparison) -> Division | None:
    def is_possible(spans: Spans) -> bool:
        return rule.can_hold(lead.at.region.box, spans)

    division = _without_missing(lead.links, lead.at, lead.links.sources(rule.reads))
    return division or _for_expression(lead, ("-", rule.left, rule.right), is_possible)


def _for_implication(at: Confined, rule: Implication, values: Sequence[Value]) -> Division | None:
    """Divide by a condition that the region has not settled yet."""
    box = at.region.box
    broken = [condition for condition in rule.conclusions if not condition.admits(values[condition.v])]
    for condition in (*rule.premises, *broken):
        if condition.can_hold(box, at.spans) and not condition.always_holds(box, at.spans):
            return _by_condition(at, condition)
    return None


def _by_condition(at: Confined, condition: Condition) -> Division:
    v, variable, wanted = condition.v, condition.variable, condition.values
    if not isinstance(wanted, Numbers):
        return by_cells(at.region, v, condition.cells)
    span = at.spans[v]
    low, high = variable.inward(wanted)
    for cut in (below(low), high):
        if span.low <= cut < span.high:
            return by_value(at.region, v, variable, cut)
    return by_cells(at.region, v, 1 << variable.present)


def _without_missing(links: Links, at: Confined, variables: Sequence[int]) -> Division | None:
    """Take *missing* apart from the numbers, for the first of the variables that has both."""
    for v in variables:
        if at.spans[v].missing and at.spans[v].has_numbers:
            return by_cells(at.region, v, 1 << links.variables[v].present)
    return None


def _for_expression(lead: Lead, expression: Expression, is_possible: Possible) -> Division | None:
    """Cut off all that one operand alone makes impossible, if that holds the point; or else halve an operand."""
    links, at, values = lead.links, lead.at, lead.nearest
    sources = links.sources(variables_in(expression))
    free = [v for v in sources if at.spans[v].low < at.spans[v].high and isinstance(values[v], float)]
    for v in free:
        value = float(values[v] or 0)
        unwanted = Span(value, value) if len(free) == 1 else lead.in_cells[v]
        cut = _widest_cut(links, at, v, unwanted, is_possible)
        if cut is not None:
            return by_value(at.region, v, links.variables[v], cut)
    if enclose(expression, at.spans).undefined and (division := around_zero(links, at, sources)):
        return division

    def effect(v: int) -> float:
        """How far this operand alone can move the result."""
        pinned = {u: Span(x, x) for u in free if u != v and isinstance(x := values[u], float)}
        found = enclose(expression, _followed(links, {**at.spans, **pinned}))
        return found.high - found.low

    effects = {v: effect(v) for v in free}
    if max(effects.values(), default=0) > 0:
        return halve(links, at, max(effects, key=effects.__getitem__))
    return halve_widest(links, at, sources)


def _followed(links: Links, spans: dict[int, Span]) -> Spans:
    """The spans, with those of computed variables that other formulas or rules read worked out again."""
    for definition in links.intermediate:
        spans[definition.v] = definition.span(spans)
    return spans


def _widest_cut(links: Links, at: Confined, v: int, unwanted: Span, is_possible: Possible) -> float | None:
    """A cut with `unwanted` on a side that is all impossible, and as large as it can be."""
    span = at.spans[v]
    whole = links.variables[v].integer

    def is_impossible(low: float, high: float) -> bool:
        return not is_possible(_followed(links, {**at.spans, v: Span(low, high)}))

    if is_impossible(span.low, span.high):
        return None
    if is_impossible(span.low, unwanted.high):
        return last_where(lambda x: is_impossible(span.low, x), unwanted.high, span.high, whole)
    if is_impossible(unwanted.low, span.high):
        return last_where(lambda x: not is_impossible(x, span.high), span.low, unwanted.low, whole)
    return None


def last_where(is_true: Callable[[float], bool], true: float, false: float, whole: bool) -> float:
    """By bisection: a number at which the test is true, and whose neighbour towards `false` fails it."""
    while True:
        middle = _from_place((_place(true) + _place(false)) // 2)
        if whole:
            middle = float(math.floor(middle))
            if middle == min(true, false):
                middle += 1
        if not min(true, false) < middle < max(true, false):
            return true
        if is_true(middle):
            true = middle
        else:
            false = middle


def _place(x: float) -> int:
    """The number's place among all floats, in their order. That of 0 is 0."""
    (bits,) = struct.unpack("q", struct.pack("d", abs(x)))
    return int(bits if x >= 0 else -bits)


def _from_place(place: int) -> float:
    (size,) = struct.unpack("d", struct.pack("q", abs(place)))
    return math.copysign(size, place)


def around_zero(links: Links, at: Confined, variables: Sequence[int]) -> Division | None:
    """A step towards having 0 on its own, for the first of the variables that has 0 and other numbers."""
    for v in variables:
        span = at.spans[v]
        if span.low <= 0 <= span.high and span.low < span.high:
            return by_value(at.region, v, links.variables[v], 0.0 if span.high > 0 else below(0.0))
    return None


def halve_widest(links: Links, at: Confined, variables: Sequence[int]) -> Division | None:
    """Halve the one of these variables that has the most floats, or else take *missing* apart."""
    widths = {v: _place(at.spans[v].high) - _place(at.spans[v].low) for v in variables if at.spans[v].has_numbers}
    if max(widths.values(), default=0) > 0:
        return halve(links, at, max(widths, key=widths.__getitem__))
    return _without_missing(links, at, variables)


def halve(links: Links, at: Confined, v: int) -> Division:
    """Between two cells if the variable has several, and otherwise inside its cell."""
    variable = links.variables[v]
    numbers = at.region.box[v] & run_of(0, variable.present - 1)
    if lowest(numbers) < highest(numbers):
        return by_cells(at.region, v, run_of(0, (lowest(numbers) + highest(numbers)) // 2))
    return by_value(at.region, v, variable, middle_of(at.spans[v].low, at.spans[v].high))


def middle_of(low: float, high: float) -> float:
    """A number from `low` up to, and without, `high`. Where they differ much in size it is nearer to zero."""
    if low < 0 < high:
        return 0.0
    small, large = sorted((abs(low), abs(high)))
    if large > _FAR_APART * max(small, 1.0):
        middle = math.copysign(math.sqrt(max(small, 1.0)) * math.sqrt(min(large, max(small, 1.0) * 1e6)), low + high)
    else:
        middle = low / 2 + high / 2
    return middle if above(low) < high and low <= middle < high else low
