"""A region: the inputs, or pairs of inputs, that one branch of a proof is about.

A box says only which cells are left. Formulas, rules and costs tell the values of one cell apart, so a region also
keeps numbers within ranges, and may know which input of a pair has the larger value.
"""

import math
from typing import Any, NamedTuple

from auditor.trusted.cells import Numeric, Portion, Variable
from auditor.trusted.constraints import Portions
from auditor.trusted.space import Box, Space, with_cells
from auditor.trusted.trends import Sides, Trend

ALL_NUMBERS = (-math.inf, math.inf)
Twins = dict[int, int]  # a variable, and the one that side 1 reads in its place


class Region(NamedTuple):
    """Every cell of the box, but for *missing*, has a value in its variable's range. Nothing in it is ever changed."""

    box: Box
    ranges: dict[int, tuple[float, float]]  # of variables and twins. One that is left out has all numbers
    order: dict[int, int]  # of varied variables that are numbers on both sides: RISES or FALLS
    is_near: bool = False  # it has been cut to what is near one row

    def portion(self, v: int, variable: Variable) -> Portion:
        """What is left of v, which is this variable or its twin."""
        return variable.cut(self.box[v], *self.ranges.get(v, ALL_NUMBERS))

    def having_cells(self, v: int, cells: int) -> "Region":
        """The region with only these of v's cells."""
        return Region(with_cells(self.box, v, cells), self.ranges, self.order, self.is_near)

    def having(self, portions: dict[int, Portion]) -> "Region":
        """The region with these portions in the place of its own."""
        box = self.box.copy()
        ranges = self.ranges.copy()
        for v, portion in portions.items():
            box[v] = portion.cells
            if portion.has_numbers:
                ranges[v] = (portion.low, portion.high)
        return Region(box, ranges, self.order, self.is_near)

    def ordered(self, v: int, trend: int) -> "Region":
        return self._replace(order=self.order | {v: trend})

    def with_twins(self, twins: Twins) -> "Region":
        """The pairs of this region's inputs that differ only in these variables. The twins are numbered in order."""
        ranges = {twin: self.ranges[v] for v, twin in twins.items() if v in self.ranges}
        return Region(self.box + [self.box[v] for v in twins], self.ranges | ranges, {})


def region_of_box(box: Box) -> Region:
    return Region(box, {}, {})


def region_of_term(space: Space, term: Any) -> Region:
    """Just the values that the term admits."""
    region = region_of_box(space.box(term))
    return region.having({space.index[name]: space.variable(name).portion_of(part) for name, part in term.items()})


def split_at(region: Region, v: int, variable: Numeric, threshold: float) -> list[Region]:
    """The part in which v is a number up to the threshold, and the rest. A part that is empty is left out."""
    own = region.portion(v, variable)
    lower = variable.cut(own.cells & variable.numbers, own.low, min(own.high, threshold))
    rest = variable.cut(own.cells, max(own.low, math.nextafter(threshold, math.inf)), own.high)
    return [region.having({v: part}) for part in (lower, rest) if part.cells]


def portions_on_side(space: Space, region: Region, reads: Twins, names: set[str]) -> Portions:
    """What one side has left of these variables, which must include all that are linked."""
    portions = {}
    for name in names:
        v = space.index[name]
        portions[name] = region.portion(reads.get(v, v), space.variables[v])
    return space.constraints.narrowed(portions)


def sides_of(space: Space, region: Region, twins: Twins) -> Sides:
    """What the region and the formulas leave of each side, and the trend of each variable that has a twin."""
    trends: dict[str, Trend] = {space.variables[v].name: region.order.get(v) for v in twins}
    names = {*space.constraints.linked, *trends}
    first = portions_on_side(space, region, {}, names)
    second = portions_on_side(space, region, twins, names) if twins else first
    sides = Sides(first, second, trends)
    for name, formula in space.constraints.formulas.items():
        if name in trends:
            trends[name] = sides.trend(formula.expression)
    return sides


def is_shown_empty(space: Space, region: Region, twins: Twins) -> bool:
    """Whether the formulas, the rules or the order show that no input, or no pair, lies in the region.

    Every computed variable that depends on one with a twin must have a twin too.
    """
    sides = sides_of(space, region, twins)
    if space.constraints.rule_out(sides.first):
        return True
    return bool(twins) and (space.constraints.rule_out(sides.second) or any(map(sides.contradicts, sides.trends)))
