"""Looks for an input at a point.

The oracle chooses the cell of each computed variable freely. Often that choice does not matter to the score. Where it
does, each formula is read backwards to the numbers that its operands must have, and they are fixed one at a time.

All of this is a heuristic: `Links.real` and `Region.holds` test whatever it comes up with.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from auditor.model.backwards import NoRoomError, make_undefined, narrow, put_in_order
from auditor.model.feature import Value
from auditor.model.links import Links, RealPoint
from auditor.model.numbers import shortest_between
from auditor.model.regions import Confined, Region
from auditor.model.rules import Comparison
from auditor.model.score import Point, box_of, with_cells
from auditor.model.spans import RISES, Span, Spans, can_compare, enclose
from auditor.model.variable import Numbers, Variable, run_of

_FARTHEST = 100  # a number is chosen within this many times the size of its span's end nearest to zero


class Lead:
    """A point of a region, which may have an input. `serves` says whether another point would do as well.

    The input keeps what values it can of `like`.
    """

    def __init__(
        self, links: Links, at: Confined, point: Point, like: Sequence[Value] | None, serves: Callable[[Point], bool]
    ) -> None:
        self.links = links
        self.at = at
        self.point = point
        self.plain = links.completed(_plain_values(links, at.region, point, like))  # chosen with no regard to links
        self.nearest = self.plain  # the attempt that has come nearest to what is needed
        self._serves = serves

    def inputs(self) -> Iterator[RealPoint]:
        """Inputs that have the point's cells where they are not computed. The later ones aim to have all of them."""
        for values in self._attempts():
            if real := self.links.real(self.point, values):
                yield real

    def _attempts(self) -> Iterator[Sequence[Value]]:
        yield self.plain
        with suppress(NoRoomError):
            self.nearest = self.links.completed(_solved(self.links, self.at.region, self.needed, self.plain))
            yield self.nearest
            if self.needed != self.in_cells:
                yield _solved(self.links, self.at.region, self.in_cells, self.plain)

    @cached_property
    def in_cells(self) -> Spans:
        """The spans of the point's own cells."""
        cells = self.at.region._replace(box=box_of(self.point))
        return {v: cells.span(v, self.links.variables[v]) for v in self.links.numeric}

    @cached_property
    def needed(self) -> Spans:
        """The same, but each computed variable is widened towards its plain value for as long as the point serves."""
        spans = dict(self.in_cells)
        point = self.point
        for v in self.links.computed:
            variable = self.links.variables[v]
            own = variable.find(self.plain[v])
            if own is None or not (self.at.region.box[v] >> own) & 1:
                own = self._nearest_cell(v)
            if own == point[v] or self._serves(with_cells(point, v, own)):
                point = with_cells(point, v, own)
                spans[v] = self.at.spans[v]
            elif max(own, point[v]) < variable.present:
                point = self._pulled(point, v, own)
                run = run_of(*sorted((point[v], self.point[v])))
                spans[v] = self.at.region.with_cells(v, run).span(v, variable)
        return spans

    def missed(self) -> list[int]:
        """The computed variables whose plain values are not what is needed of them."""
        return [v for v in self.links.computed if not self.needed[v].has(self.plain[v])]

    def _nearest_cell(self, v: int) -> int:
        """For a variable whose plain value lies outside the region."""
        span, value = self.at.spans[v], self.plain[v]
        if not isinstance(value, float) or not span.has_numbers:
            return self.point[v]
        cell = self.links.variables[v].find(span.low if value < span.low else span.high)
        return cell if cell is not None and (self.at.region.box[v] >> cell) & 1 else self.point[v]

    def _pulled(self, point: Point, v: int, too_far: int) -> Point:
        """The point with one variable as near to a cell that does not serve as bisection gets it."""
        while abs(point[v] - too_far) > 1:
            halfway = with_cells(point, v, (point[v] + too_far) // 2)
            if self._serves(halfway):
                point = halfway
            else:
                too_far = halfway[v]
        return point


def _plain_values(links: Links, region: Region, point: Point, like: Sequence[Value] | None) -> list[Value]:
    """A value in each cell: that of `like`, or for a twin that of its variable, if it fits."""
    count = len(point) - len(links.twins)
    wanted = like[:count] if like else [None] * count
    originals = iter(links.twins)
    values: list[Value] = []
    for v, (variable, cell) in enumerate(zip(links.variables, point)):
        value = wanted[v] if v < len(wanted) else values[next(originals)]
        ends = region.ranges.get(v)
        is_in_range = not (ends and isinstance(value, float)) or ends[0] <= value <= ends[1]
        if variable.formula or (is_in_range and variable.find(value) == cell):
            values.append(value)
        else:
            values.append(variable.example(cell, ends and Numbers(*ends)))
    return values


def _solved(links: Links, region: Region, wanted: Spans, plain: Sequence[Value]) -> list[Value]:
    """The plain values, moved within their spans so as to give the computed variables theirs."""
    values = list(plain)
    spans = dict(wanted)
    free = [v for v in links.numeric if v not in links.computed and spans[v].low < spans[v].high]
    free.sort(key=lambda v: not links.variables[v].integer)  # a number that need not be whole can make up for the rest
    _tighten(links, region, spans)
    for v in free:
        _tighten(links, region, spans, changed=v)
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


def _tighten(links: Links, region: Region, spans: dict[int, Span], changed: int | None = None) -> None:
    """Narrow the spans by each rule, order and formula once; of the formulas, only those that bear on `changed`."""
    for rule in links.rules:
        if isinstance(rule, Comparison) and rule.sign != "!=":
            put_in_order(rule.sign, rule.left, rule.right, links, spans)
    for v, order in region.orders.items():
        put_in_order("<=" if order == RISES else ">=", v, links.twins[v], links, spans)
    for definition in reversed(links.definitions):
        if changed is not None and changed not in definition.reads and not links.intermediate:
            continue
        wanted = spans[definition.v]
        found = enclose(definition.expression, spans)
        stated = definition.undefined
        if isinstance(stated, float):
            must_be_undefined = wanted.low <= stated <= wanted.high and not can_compare("==", found, wanted)
        else:
            must_be_undefined = not wanted.has_numbers
        if must_be_undefined:
            make_undefined(definition.expression, links, spans)
        elif found.has_numbers:
            narrow(definition.expression, (wanted.low, wanted.high), links, spans)
