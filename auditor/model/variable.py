"""A feature as claims see it: its domain, cut into cells. A one-hot group is one variable.

A set of cells is an int with a bit per cell. Numbers come first in rising order, or categories in the model's order
and then *any other*; *missing* is last. A cell with no value in the domain does not exist.
"""

from __future__ import annotations

import json
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model.feature import LARGEST, Feature, Label, Value
from auditor.model.formula import Formula
from auditor.model.numbers import shortest_between, written
from auditor.model.packing import unpack

_FEW_CELLS = 32
_MOST_LABELS = 12  # in a brief extent


def _listed_label(label: Label) -> str:
    """A label for a list with commas: in quotes if it has a comma itself."""
    return json.dumps(label, ensure_ascii=False) if isinstance(label, str) and "," in label else str(label)


def run_of(first: int, last: int) -> int:
    """The cells from `first` to `last`, both included."""
    return (1 << (last + 1)) - (1 << first) if first <= last else 0


def cells_in(cells: int) -> Iterator[int]:
    """Each cell of a set, in rising order."""
    if cells.bit_count() > _FEW_CELLS:  # each turn of the loop below copies the whole set
        yield from np.flatnonzero(unpack(cells, cells.bit_length())).tolist()
        return
    while cells:
        yield lowest(cells)
        cells &= cells - 1  # subtracting 1 changes only the lowest set bit and the zeros below it


def lowest(cells: int) -> int:
    """The first cell of a set. Its bit is the only one that a number shares with its negative."""
    return (cells & -cells).bit_length() - 1


def highest(cells: int) -> int:
    """The last cell of a set."""
    return cells.bit_length() - 1


def first_run(cells: int) -> tuple[int, int]:
    """The first and last cell of a set's first run. Adding 1 at its start carries to the bit just after it."""
    first = lowest(cells)
    return first, lowest(cells + (1 << first)) - 1


def is_two_sided(numbers: int, count: int) -> bool:
    """Whether a run among `count` numeric cells leaves some out both below and above it."""
    return numbers != 0 and not numbers & 1 and numbers.bit_length() < count


@dataclass(frozen=True)
class Numbers:
    """The numbers from `low` to `high`, both included (none if low > high), and perhaps the missing value."""

    low: float = -math.inf
    high: float = math.inf
    missing: bool = False

    def __and__(self, other: Any) -> Numbers:
        return Numbers(max(self.low, other.low), min(self.high, other.high), self.missing and other.missing)

    def to_json(self) -> dict[str, Any]:
        ends = [x if math.isfinite(x) else None for x in (self.low, self.high)]
        return {"range": ends if self.low <= self.high else None, "missing": self.missing}


@dataclass(frozen=True)
class Labels:
    """Some categories, perhaps every label that the model has not seen, and perhaps the missing value."""

    labels: tuple[Label, ...] = ()
    other: bool = False
    missing: bool = False

    def __and__(self, other: Any) -> Labels:
        kept = tuple(filter(set(other.labels).__contains__, self.labels))
        return Labels(kept, self.other and other.other, self.missing and other.missing)

    def to_json(self) -> dict[str, Any]:
        return {"categories": list(self.labels), "other": self.other, "missing": self.missing}


Values = Numbers | Labels


def values_from_json(part: Mapping[str, Any]) -> Values:
    """The inverse of `to_json`."""
    if "range" not in part:
        return Labels(tuple(part["categories"]), part["other"], part["missing"])
    if part["range"] is None:
        return Numbers(math.inf, -math.inf, part["missing"])
    low, high = part["range"]
    return Numbers(-math.inf if low is None else float(low), math.inf if high is None else float(high), part["missing"])


@dataclass(frozen=True, eq=False)
class Variable:
    feature: Feature  # for a one-hot group: its labels as categories, and *none of them* as the other
    domain: Values
    integer: bool = False
    one_hot: dict[str, Label] = field(default_factory=dict)  # model column: label
    code: str | None = None  # the user's reason code
    text: str | None = None  # the user's words for it, as a reason
    low: list[float] = field(default_factory=list)  # each numeric cell's least value
    high: list[float] = field(default_factory=list)
    formula: Formula | None = None  # if it is computed from others
    _examples: dict[int, Value] = field(default_factory=dict, init=False)

    @cached_property
    def name(self) -> str:
        return self.feature.name

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """A label per categorical cell; the cell of unseen labels gets one that the model does not know."""
        if isinstance(self.domain, Numbers):
            return ()
        known = self.feature.categories
        if not self.domain.other:
            return self.domain.labels
        if all(isinstance(c, int) for c in known):
            return (*self.domain.labels, int(max(known)) + 1)
        word = "none" if self.one_hot else "other"
        unseen = f"({word})"
        while unseen in known:
            unseen = f"({unseen})"
        return (*self.domain.labels, unseen)

    @cached_property
    def _cell_of(self) -> dict[Value, int]:
        return {label: cell for cell, label in enumerate(self.labels)}

    @cached_property
    def present(self) -> int:
        """How many cells there are besides *missing*."""
        return len(self.low) + len(self.labels)

    @cached_property
    def size(self) -> int:
        return self.present + self.domain.missing

    @cached_property
    def full(self) -> int:
        return (1 << self.size) - 1

    def cell(self, value: Value) -> int:
        """The cell of a value, which must lie in the domain."""
        cell = self.find(value)
        if cell is None:
            raise InputError(f"{self.name} is {self._shown(value)}, outside its domain ({self.extent(brief=True)})")
        return cell

    def find(self, value: Value) -> int | None:
        """The cell of a value, if it lies in the domain."""
        if value is None:
            if self.domain.missing:
                return self.present
        elif isinstance(value, float) and self.low:
            cell = bisect_left(self.high, value)
            if cell < self.present and self.low[cell] <= value and (not self.integer or value.is_integer()):
                return cell
        elif value in self._cell_of:
            return self._cell_of[value]
        return None

    def _shown(self, value: Value) -> str:
        if value is None:
            return "missing"
        if isinstance(value, float):
            return written(value)
        if isinstance(self.domain, Labels) and value not in self.feature.categories:
            return "none of its categories"
        return str(value)

    def extent(self, brief: bool = False) -> str:
        """The domain in words. Only a message about something else may be `brief`, and cut its labels short."""
        if isinstance(self.domain, Labels):
            shown = self.labels[:_MOST_LABELS] if brief else self.labels
            words = ", ".join(map(_listed_label, shown))
            if len(shown) < len(self.labels):
                words += ", ..."
        else:
            ends = (("from", self.domain.low), ("up to", self.domain.high))
            limits = "".join(f" {word} {written(x)}" for word, x in ends if math.isfinite(x))
            words = ("whole numbers" if self.integer else f"{self.feature.precision} numbers") + limits
        words += ", or missing" if self.domain.missing else ", never missing"
        return words + self._taken_for_missing() + self._how_computed()

    def _how_computed(self) -> str:
        if not self.formula:
            return ""
        result = self.formula.undefined
        if result is None:
            return f"; computed as {self.formula}"
        return f"; computed as {self.formula}, and {result if result == 'missing' else written(result)} where undefined"

    def _taken_for_missing(self) -> str:
        """Words for the numbers that the model reads as missing, if any: no claim can tell them from that value."""
        if not self.feature.missing_range:
            return ""
        low, high = self.feature.missing_range
        if low == high or (self.feature.precision == "float32" and math.isclose(low, high, rel_tol=2.0**-23)):
            return f"; the model takes {written(shortest_between(low, high))} for missing"
        if low <= -LARGEST[self.feature.precision]:
            ends = f"up to {written(high)}", f"below {written(math.nextafter(high, math.inf))}"
            return f"; the model takes numbers {min(ends, key=len)} for missing"
        return f"; the model takes {written(low)} to {written(high)} for missing"

    def cells(self, values: Values) -> int:
        """The cells that hold any of `values`."""
        cells = 0
        if values.missing and self.domain.missing:
            cells = 1 << self.present
        if isinstance(values, Labels):
            for label in values.labels:
                if label in self._cell_of:
                    cells |= 1 << self._cell_of[label]
            if values.other and isinstance(self.domain, Labels) and self.domain.other:
                cells |= 1 << (self.present - 1)
            return cells
        low, high = self.inward(values)
        if low <= high:
            cells |= run_of(bisect_left(self.high, low), bisect_right(self.low, high) - 1)
        return cells

    def values(self, cells: int) -> Values:
        """Everything in `cells`, whose numbers must be one run."""
        missing = bool(cells >> self.present)
        cells &= run_of(0, self.present - 1)
        if isinstance(self.domain, Labels):
            listed = len(self.domain.labels)
            labels = tuple(self.labels[cell] for cell in cells_in(cells) if cell < listed)
            return Labels(labels, other=bool(cells >> listed), missing=missing)
        if not cells:
            return Numbers(math.inf, -math.inf, missing)
        first, last = lowest(cells), highest(cells)
        low = self.low[first] if first else -math.inf
        high = self.high[last] if last < self.present - 1 else math.inf
        return Numbers(low, high, missing)

    def example(self, cell: int, within: Values | None = None) -> Value:
        """A short value in `cell`, which is also among `within` if the two meet."""
        if isinstance(within, Numbers) and cell < len(self.low):
            cuts = self.low[cell] < within.low or within.high < self.high[cell]
            if cuts and (self.cells(within) >> cell) & 1:
                return self._short(within & Numbers(self.low[cell], self.high[cell]))
        if cell not in self._examples:
            self._examples[cell] = self._example(cell)
        return self._examples[cell]

    def _example(self, cell: int) -> Value:
        if cell == self.present:
            return None
        return self.labels[cell] if self.labels else self._short(Numbers(self.low[cell], self.high[cell]))

    def _short(self, values: Numbers) -> float:
        return shortest_between(*self.inward(values))

    def inward(self, values: Numbers) -> tuple[float, float]:
        """The ends of a range, moved in to whole numbers if the variable takes only those."""
        low, high = values.low, values.high
        if self.integer:
            low = float(math.ceil(low)) if math.isfinite(low) else low
            high = float(math.floor(high)) if math.isfinite(high) else high
        return low, high

    def literals(self, cells: int) -> list[int]:
        """The literals whose conjunction is `cells`, each as the cells it admits. A two-sided range is two."""
        if cells == self.full:
            return []
        numbers = cells & run_of(0, len(self.low) - 1)
        if is_two_sided(numbers, self.present):
            at_least = cells | run_of(lowest(numbers), self.present - 1)
            at_most = cells | run_of(0, lowest(numbers))
            return [at_least, at_most]
        return [cells]

    def to_json(self) -> dict[str, Any]:
        entry = {"name": self.name, **self.domain.to_json()}
        if self.feature.numeric:
            entry["integer"] = self.integer
        elif self.one_hot:
            entry["one_hot"] = self.one_hot
        if self.formula:
            entry |= self.formula.to_json()
        return entry
