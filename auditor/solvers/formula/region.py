"""The inputs, or the pairs of inputs, that a question ranges over, when cells alone do not say which they are."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from auditor.errors import InputError
from auditor.model.feature import Value
from auditor.model.score import Box, Layout, Point, inside, with_cells
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable, highest, lowest, run_of


@dataclass(frozen=True)
class Region:
    """A box, whose numbers may be cut to ranges. Variables go by number, and their twins come after all of them."""

    space: Space
    box: Box
    ranges: Mapping[int, Numbers] = field(default_factory=dict)  # whether a value can be missing is the box's to say
    twins: Mapping[int, int] = field(default_factory=dict)  # a variable, and what the second input reads in its place
    orders: tuple[tuple[int, int], ...] = ()  # two variables, both numbers, of which the first is at most the second

    @classmethod
    def of(cls, space: Space, term: Term) -> Region:
        return cls(space, space.layout.full).within(term)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.space.variables, *(self.space.variables[v] for v in self.twins))

    @cached_property
    def layout(self) -> Layout:
        return Layout(*((*each, *(each[v] for v in self.twins)) for each in self.space.layout))

    @property
    def sides(self) -> list[list[int]]:
        """For each input, the variables that it reads, in the order of a row."""
        first = list(range(len(self.space.variables)))
        return [first, [self.twins.get(v, v) for v in first]] if self.twins else [first]

    def within(self, term: Term) -> Region:
        """The part in which the first input satisfies the term. Some variable may be left with no cell."""
        region = self
        for name, values in term.parts.items():
            region = region.narrowed(self.space.names.index(name), values)
        return region

    def narrowed(self, v: int, values: Values) -> Region:
        """The part in which one variable has these values."""
        ranges = dict(self.ranges)
        if isinstance(values, Numbers):
            values = ranges[v] = values & ranges.get(v, Numbers(missing=True))
        return replace(self, box=with_cells(self.box, v, self.box[v] & self.variables[v].cells(values)), ranges=ranges)

    def rising(self, moved: Sequence[int]) -> Region:
        """The pairs of its inputs that differ only in these variables, of which the first does not fall."""
        twins = {v: len(self.box) + i for i, v in enumerate(moved)}
        box = (*self.box, *(self.box[v] for v in moved))
        ranges = {twin: self.ranges[v] for v, twin in twins.items() if v in self.ranges}
        return Region(self.space, box, {**self.ranges, **ranges}, twins, ((moved[0], twins[moved[0]]),))

    def numbers(self, v: int, cells: int | None = None) -> Numbers:
        """The hull of a variable's numbers in the box, or in these cells, cut to its range."""
        variable = self.variables[v]
        numeric = (self.box[v] if cells is None else cells) & run_of(0, len(variable.low) - 1)
        if not numeric:
            return Numbers(math.inf, -math.inf)
        hull = Numbers(variable.low[lowest(numeric)], variable.high[highest(numeric)]) & self.ranges.get(v, Numbers())
        if variable.integer and hull.low <= hull.high:
            return Numbers(float(math.ceil(hull.low)), float(math.floor(hull.high)))
        return hull

    def value_in(self, v: int, cell: int, near: Value = None) -> Value:
        """A value in a cell and in the variable's range, if the two meet: of numbers, the nearest to `near`."""
        variable = self.variables[v]
        numbers = self.numbers(v, 1 << cell)
        if numbers.low > numbers.high:
            return variable.example(cell)
        return min(max(near if isinstance(near, float) else 0.0, numbers.low), numbers.high)

    def point_of(self, values: Sequence[Value]) -> Point | None:
        """The cells of the variables and twins with these values; None unless they are inputs of the region."""
        cells = [0] * len(values)
        for side in self.sides:
            try:
                point = self.space.point(tuple(values[v] for v in side))
            except InputError:
                return None
            for v, cell in zip(side, point):
                cells[v] = cell
        numbers = {v: value for v, value in enumerate(values) if isinstance(value, float)}
        in_ranges = all(each.low <= numbers[v] <= each.high for v, each in self.ranges.items() if v in numbers)
        if not in_ranges or not inside(tuple(cells), self.box):
            return None
        return tuple(cells) if all(numbers[lower] <= numbers[higher] for lower, higher in self.orders) else None
