"""A region is a box whose numbers may be cut finer than cells. It is what a proof divides where variables are tied.

All of this file carries the truth: the parts of a region together hold all of it, and `confine` drops only what has no
input. Each step comes as the text that a proof has for it, which docs/certificates.md specifies.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditor.model.feature import Value, above
from auditor.model.links import Links, RealPoint
from auditor.model.score import Box, inside, with_cells
from auditor.model.spans import FALLS, RISES, Ends, Span, Spans, Trend, trend
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, first_run, highest, lowest, run_of

NO_INPUT = "x "  # the step that closes a region in which there is none
NEAR_EACH_ROW = "@ "
_UNCUT = (-math.inf, math.inf)


class Region(NamedTuple):
    box: Box
    ranges: Mapping[int, Ends]  # for some numeric variables, the least and the largest number
    orders: Mapping[int, int]  # for some varied variables of a pair: RISES or FALLS from each to its twin

    def span(self, v: int, variable: Variable) -> Span:
        """The values that a numeric variable has in the region."""
        cells = self.box[v]
        missing = bool(cells >> variable.present)
        numbers = cells ^ (missing << variable.present)
        if not numbers:
            return Span(math.inf, -math.inf, missing)
        low, high = self.ranges.get(v, _UNCUT)
        return Span(max(low, variable.low[lowest(numbers)]), min(high, variable.high[highest(numbers)]), missing)

    def numbers(self, v: int) -> Numbers:
        """The variable's range, whatever its cells are."""
        return Numbers(*self.ranges.get(v, _UNCUT))

    def with_cells(self, v: int, cells: int) -> Region:
        return Region(with_cells(self.box, v, cells), self.ranges, self.orders)

    def within(self, v: int, variable: Variable, numbers: Numbers) -> Region:
        """The part in which a numeric variable has one of these values. It may leave the variable no cell."""
        low, high = variable.inward(numbers & self.numbers(v))
        cells = self.box[v] & variable.cells(Numbers(low, high, numbers.missing))
        return Region(with_cells(self.box, v, cells), {**self.ranges, v: (low, high)}, self.orders)

    def holds(self, real: RealPoint, twins: Mapping[int, int]) -> bool:
        values = real.values
        for v, (low, high) in self.ranges.items():
            value = values[v]
            if isinstance(value, float) and not low <= value <= high:
                return False
        ordered = all(_is_in_order(values[v], values[twins[v]], order) for v, order in self.orders.items())
        return ordered and inside(real, self.box)


def _is_in_order(first: Value, second: Value, order: int) -> bool:
    assert isinstance(first, float) and isinstance(second, float)
    return second >= first if order == RISES else second <= first


def ranges_of(term: Term, variables: Sequence[Variable]) -> dict[int, Ends]:
    """Those of the term's region. A twin has the range of its variable."""
    parts = [term.parts.get(variable.name) for variable in variables]
    return {v: variables[v].inward(part) for v, part in enumerate(parts) if isinstance(part, Numbers)}


class Division(NamedTuple):
    """A step, and the parts that it divides a region into, in the proof's order."""

    step: str
    parts: Sequence[Region]


def cells_step(v: int, cells: int) -> str:
    """The step that takes these cells of a variable apart from its others."""
    runs = []
    while cells:
        first, last = first_run(cells)
        runs.append(f"{first}-{last}" if first < last else str(first))
        cells &= ~run_of(first, last)
    return f"{v}:{','.join(runs)} "


def by_cells(region: Region, v: int, cells: int) -> Division:
    """These cells of the variable, and then its others. The region must have some of each."""
    cells &= region.box[v]
    return Division(cells_step(v, cells), [region.with_cells(v, cells), region.with_cells(v, region.box[v] & ~cells)])


def by_value(region: Region, v: int, variable: Variable, cut: float) -> Division:
    """The variable's numbers up to `cut`, and then its other values. The region must have some of each."""
    lower = region.within(v, variable, Numbers(-math.inf, cut))
    upper = region.within(v, variable, Numbers(above(cut), math.inf, missing=True))
    return Division(f"{v}<={cut + 0.0!r} ", [lower, upper])


def by_order(region: Region, v: int) -> Division:
    """The pairs in which a varied variable rises, and then those in which it falls. It must not be missing."""
    return Division(f"{v}^ ", [region._replace(orders={**region.orders, v: order}) for order in (RISES, FALLS)])


class Confined(NamedTuple):
    """What is left of a region without the cells that no formula can reach."""

    steps: str  # that take those cells off and close them
    region: Region
    spans: Spans  # of the linked numeric variables


def confine(links: Links, region: Region) -> Confined | None:
    """None if it is proven that the region holds no input. Otherwise it may still hold none."""
    variables = links.variables
    spans = {v: region.span(v, variables[v]) for v in links.numeric}
    steps = ""
    for definition in links.definitions:
        v = definition.v
        own, reached = spans[v], definition.span(spans)
        left = Numbers(max(own.low, reached.low), min(own.high, reached.high), own.missing and reached.missing)
        cells = region.box[v] & variables[v].cells(left)
        if not cells:
            return None
        spans[v] = Span(*variables[v].inward(left), left.missing)
        if cells != region.box[v]:
            steps += cells_step(v, region.box[v] & ~cells) + NO_INPUT
            region = region.with_cells(v, cells)
    if not all(rule.can_hold(region.box, spans) for rule in links.rules):
        return None
    if region.orders and not _can_be_in_order(links, region, spans):
        return None
    return Confined(steps, region, spans)


def trends_of(links: Links, region: Region, spans: Spans) -> dict[int, Trend]:
    """For each linked numeric variable that has a twin, how it changes from the first input to the second."""
    second = {v: spans[links.twins.get(v, v)] for v in spans}
    trends: dict[int, Trend] = {v: region.orders.get(v) for v in links.twins if v in spans}
    for definition in links.definitions:
        if definition.v in links.twins:
            trends[definition.v] = trend(definition.expression, trends, spans, second)
    return trends


def _can_be_in_order(links: Links, region: Region, spans: Spans) -> bool:
    return all(
        can_follow(change, spans[v], spans[links.twins[v]]) for v, change in trends_of(links, region, spans).items()
    )


def can_follow(change: Trend, first: Span, second: Span) -> bool:
    """Whether a value of `first` and one of `second` can have this trend."""
    if change is None or (first.missing and second.missing):
        return True
    if not (first.has_numbers and second.has_numbers):
        return False
    return (change == FALLS or second.high >= first.low) and (change == RISES or second.low <= first.high)
