"""Cuts each feature of a domain into cells: sets of values that no split tells apart.

A variable's cells are numbered from 0: its numbers in rising order, or its labels and then *any other label*; and last
*missing*. A set of cells is an integer with one bit for each.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from auditor.trusted.model import LARGEST, Feature, Model, Split
from auditor.trusted.reading import Invalid, distinct, fields, listed, need, real, typed

UNLISTED = object()  # a label that equals none of any model's


def span(first: int, end: int) -> int:
    """The cells from `first` up to, and without, `end`."""
    return (1 << end) - (1 << first) if first < end else 0


def lowest_cell(cells: int) -> int:
    """x & −x is the lowest bit of x."""
    return (cells & -cells).bit_length() - 1


def runs(cells: int) -> Iterator[tuple[int, int]]:
    """Each run of neighbouring cells, as the arguments of `span`."""
    while cells:
        first = lowest_cell(cells)
        cells += 1 << first  # the carry clears the run, and sets the bit after it
        end = lowest_cell(cells)
        cells -= 1 << end
        yield first, end


def holds(cells: int, cell: int) -> bool:
    return bool((cells >> cell) & 1)


def is_subset(cells: int, others: int) -> bool:
    return not (cells & ~others)


class Portion(NamedTuple):
    """Some of a variable's values: those of these cells which, if they are numbers, lie from `low` to `high`.

    `Variable.cut` makes them, so that each cell has such a value, and both ends are among the values.
    """

    cells: int
    missing: bool  # whether *missing* is one of the cells
    low: float = math.inf
    high: float = -math.inf

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high


@dataclass(frozen=True)
class Variable(ABC):
    """A feature, or a one-hot group, on its domain. A `part` is what a term says about one variable."""

    name: str
    missing: bool
    one_hot: dict[str, Any]  # column: label. It is empty unless this is a group
    examples: list[Any]  # a value from each cell but *missing*; of numbers, the largest
    low: list[float]  # the least value of each cell of numbers

    @cached_property
    def columns(self) -> list[str]:
        return list(self.one_hot) or [self.name]

    @cached_property
    def values(self) -> list[Any]:
        """A value from each cell."""
        return [*self.examples, None] if self.missing else self.examples

    @cached_property
    def full(self) -> int:
        return span(0, len(self.values))

    @cached_property
    def numbers(self) -> int:
        """The cells that hold numbers."""
        return span(0, len(self.low))

    def feeds(self, column: str, value: Any) -> Any:
        """What one of the model's columns is given when this variable has the value."""
        return value == self.one_hot[column] if self.one_hot else value

    def cell(self, value: Any) -> int:
        """The cell of a value, which must lie in the domain."""
        missing_cell = len(self.examples) if self.missing else None
        cell = missing_cell if value is None else self.find(value)
        if cell is None:
            raise Invalid(f"{value!r:.60} is outside the domain of {self.name!r}")
        return cell

    def cells(self, part: Any) -> int:
        """The cells that hold any value that the part admits."""
        cells = self.meet(part)
        if typed(part["missing"], bool) and self.missing:
            cells |= 1 << len(self.examples)
        return cells

    def cut(self, cells: int, low: float = -math.inf, high: float = math.inf) -> Portion:
        """The values of these cells, without any numbers below `low` or above `high`."""
        return Portion(cells, holds(cells, len(self.examples)))

    def portion_of(self, part: Any) -> Portion:
        """The values that the part admits."""
        cells = self.cells(part)
        return self.cut(cells, *read_ends(part["range"])) if cells & self.numbers else self.cut(cells)

    def only(self, value: Any) -> Portion:
        """A value of the domain alone, or the cell of a label."""
        cells = 1 << self.cell(value)
        return self.cut(cells, float(value), float(value)) if cells & self.numbers else self.cut(cells)

    def common(self, a: Portion, b: Portion) -> Portion:
        return self.cut(a.cells & b.cells, max(a.low, b.low), min(a.high, b.high))

    def is_within(self, inner: Portion, outer: Portion) -> bool:
        return self.common(inner, outer) == inner

    def literals(self, cells: int) -> list[int]:
        """The literals that together admit just these cells, each as the cells that it admits."""
        for first, end in runs(cells & self.numbers):
            if first > 0 and end < len(self.low):  # a range with two ends is two literals
                return [cells | span(first, len(self.low)), cells | span(0, end)]
        return [] if cells == self.full else [cells]

    @abstractmethod
    def find(self, value: Any) -> int | None:
        """The cell of a value that is not missing, if it lies in the domain."""

    @abstractmethod
    def meet(self, part: Any) -> int:
        """The cells that hold any value that the part admits, leaving out *missing*."""

    @abstractmethod
    def admits(self, part: Any, value: Any) -> bool:
        """Whether the value satisfies the part. That is more exact than by cells, since a part can cut a cell."""

    @abstractmethod
    def snug(self, part: Any) -> bool:
        """Whether the part is its cells, no more and no less."""


@dataclass(frozen=True)
class Numeric(Variable):
    integer: bool

    def find(self, value: Any) -> int | None:
        cell = bisect_right(self.low, real(value)) - 1
        if cell < 0 or value > self.examples[cell]:
            return None
        if self.integer and value != math.floor(value):
            return None
        return cell

    def meet(self, part: Any) -> int:
        ends, _ = fields(part, "range", "missing")
        return 0 if ends is None else self.meeting(*read_ends(ends))

    def meeting(self, low: float, high: float) -> int:
        """The cells that hold any number from `low` to `high`."""
        low, high = inward(max(low, -LARGEST["float64"]), min(high, LARGEST["float64"]), self.integer)
        if low > high:
            return 0
        return span(bisect_left(self.examples, low), bisect_right(self.low, high))

    def cut(self, cells: int, low: float = -math.inf, high: float = math.inf) -> Portion:
        numbers = cells & self.meeting(low, high)
        missing = cells & ~self.numbers
        if not numbers:
            return Portion(missing, bool(missing))
        low = max(low, self.low[lowest_cell(numbers)])
        high = min(high, self.examples[numbers.bit_length() - 1])
        return Portion(numbers | missing, bool(missing), *inward(low, high, self.integer))

    def admits(self, part: Any, value: Any) -> bool:
        if value is None:
            return bool(part["missing"])
        if part["range"] is None:
            return False
        low, high = read_ends(part["range"])
        return bool(low <= value <= high)

    def snug(self, part: Any) -> bool:
        """Each end that the part states must lie between two cells."""
        low, high = part["range"] or (None, None)
        if low is not None and high is not None and low > high:
            return False
        return low in [None, *self.low[1:]] and high in [None, *self.examples[:-1]]


@dataclass(frozen=True)
class Labelled(Variable):
    cell_of: dict[Any, int]  # the labels of the domain
    known: frozenset[Any]  # those of any model, in the domain or not
    other: bool
    boolean: bool

    def label(self, value: Any) -> Any:
        return read_label(value, self.boolean)

    def find(self, value: Any) -> int | None:
        if self.label(value) in self.known:
            return self.cell_of.get(value)
        return len(self.cell_of) if self.other else None

    def meet(self, part: Any) -> int:
        labels, other, _ = fields(part, "categories", "other", "missing")
        cells = 0
        for label in typed(labels, list):
            need(self.label(label) in self.known, f"{self.name!r} has a wrong label")
            if label in self.cell_of:
                cells |= 1 << self.cell_of[label]
        if typed(other, bool) and self.other:
            cells |= 1 << len(self.cell_of)
        return cells

    def admits(self, part: Any, value: Any) -> bool:
        if value is None:
            return bool(part["missing"])
        if value in self.known:
            return value in part["categories"]
        return bool(part["other"])

    def snug(self, part: Any) -> bool:
        return True


def read_label(value: Any, boolean: bool) -> Any:
    return typed(value, bool) if boolean else typed(value, str, int)


def read_ends(pair: Any) -> tuple[float, float]:
    """The least and the largest number of a range. Both ends are closed, and null is no limit."""
    low, high = listed(pair, 2)
    least = -LARGEST["float64"] if low is None else real(low)
    most = LARGEST["float64"] if high is None else real(high)
    return least, most


def inward(low: float, high: float, integer: bool) -> tuple[float, float]:
    """The ends of a range, moved inward to whole numbers if the variable is an integer."""
    if integer and low <= high:
        return float(math.ceil(low)), float(math.floor(high))
    return low, high


def thresholds_of(models: list[Model]) -> dict[str, set[float]]:
    """For each column, the numbers t such that some model treats t unlike the next float64."""
    found: dict[str, set[float]] = {name: set() for model in models for name in model.features}
    for model in models:
        for name, feature in model.features.items():
            if feature.missing_range:
                first, last = feature.missing_range
                found[name] |= {math.nextafter(first, -math.inf), last}
        for tree in model.trees:
            for node in tree.nodes:
                if isinstance(node, Split) and isinstance(node.test, float):
                    found[node.column].add(node.test)
    return found


def read_variable(entry: Any, models: list[Model], thresholds: dict[str, set[float]]) -> Variable:
    """One entry of a domain. Every model must accept all of its values. Only a numeric one may be in no model."""
    name = typed(entry["name"], str)
    columns = list(typed(entry.get("one_hot", {}), dict)) or [name]
    need("range" in entry or all(column in thresholds for column in columns), f"no model has all of {columns!r}")
    uses = [model.features[column] for model in models for column in columns if column in model.features]
    if typed(entry["missing"], bool):
        need(all(feature.missing for feature in uses), f"{name!r} cannot be missing")
    if "range" in entry:
        of_formula = [key for key in ("formula", "undefined") if key in entry and "formula" in entry]
        fields(entry, "name", "range", "integer", "missing", *of_formula)
        return read_numeric(entry, uses, thresholds.get(name, set()))
    if entry.get("one_hot"):
        need(name not in thresholds, f"the group {name!r} has a column's name")
        return read_group(entry, uses)
    return read_categorical(entry, uses)


def read_numeric(entry: Any, uses: list[Feature], thresholds: set[float]) -> Numeric:
    """Each threshold ends a cell, which is then cut to the domain, and dropped if that leaves it empty."""
    need(all(feature.type == "numeric" for feature in uses), f"{entry['name']!r} is not numeric")
    integer = typed(entry["integer"], bool)
    largest = min((LARGEST[str(feature.precision)] for feature in uses), default=LARGEST["float64"])
    least, most = read_ends(entry["range"])
    accepted = all(feature.range[0] <= least and most <= feature.range[1] for feature in uses if feature.range)
    accepted = accepted and (integer or not any(feature.whole for feature in uses))
    need(accepted, f"the domain of {entry['name']!r} has numbers that the model does not accept")
    lows = []
    highs = []
    for before, last in pairwise([-math.inf, *sorted(thresholds | {LARGEST["float64"]})]):
        first = math.nextafter(before, math.inf)
        low, high = inward(max(first, least, -largest), min(last, most, largest), integer)
        if low <= high:
            lows.append(low)
            highs.append(high)
    return Numeric(entry["name"], entry["missing"], one_hot={}, examples=highs, low=lows, integer=integer)


def read_group(entry: Any, uses: list[Feature]) -> Labelled:
    """A one-hot group as one variable. Its *other* means that all of the columns are 0."""
    name, _, _, missing, one_hot = fields(entry, "name", "categories", "other", "missing", "one_hot")
    need(not missing and all(feature.type != "categorical" for feature in uses), f"{name!r} is no one-hot group")
    accepted = all(feature.range[0] <= 0 and feature.range[1] >= 1 for feature in uses if feature.range)
    need(accepted, f"a column of {name!r} does not accept both 0 and 1")
    return labelled(entry, frozenset(distinct(list(one_hot.values()), str, int)), boolean=False)


def read_categorical(entry: Any, uses: list[Feature]) -> Labelled:
    name, labels, other, _ = fields(entry, "name", "categories", "other", "missing")
    kinds = {feature.type for feature in uses}
    need(kinds in ({"boolean"}, {"categorical"}), f"{name!r} is not categorical")
    known = frozenset(label for feature in uses for label in feature.labels)
    variable = labelled(entry, known, boolean=kinds == {"boolean"})
    for feature in uses:
        lists_them_all = not other and set(labels) <= feature.labels
        need(feature.other or lists_them_all, f"a model rejects a category of {name!r}")
    return variable


def labelled(entry: Any, known: frozenset[Any], boolean: bool) -> Labelled:
    labels = [read_label(label, boolean) for label in distinct(entry["categories"], str, int, bool)]
    need(set(labels) <= known, f"{entry['name']!r} has a wrong label")
    other = typed(entry["other"], bool)
    return Labelled(
        name=entry["name"],
        missing=entry["missing"],
        one_hot=entry.get("one_hot", {}),
        examples=[*labels, UNLISTED] if other else labels,
        low=[],
        cell_of={label: cell for cell, label in enumerate(labels)},
        known=known,
        other=other,
        boolean=boolean,
    )
