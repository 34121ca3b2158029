"""A table's rows under their numbers: which of them satisfy a term, and which lie in the domain."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.feature import LARGEST, Value
from auditor.model.link_columns import consistent, consistent_here
from auditor.model.rows import outside_range
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable

Ints = NDArray[np.int64]
_MALFORMED = -1  # one-hot columns that name no single label
_CACHE_BYTES = 2**24
_ENTRY_BYTES = 500  # roughly what a cached literal takes besides its bits


def sampled(numbers: Ints, size: int | None, seed: int) -> Ints:
    """At most `size` of the numbers, in their order."""
    if size is None or size >= len(numbers):
        return numbers
    chosen = random.Random(seed).sample(range(len(numbers)), size)
    return numbers[sorted(chosen)]


class Rows:
    """Encoded rows under the numbers that they have in the table. Some may lie outside the domain."""

    def __init__(self, space: Space, X: NDArray[np.float64], numbers: Ints, ids: Sequence[str] | None = None) -> None:
        self.space = space
        self.X = X
        self.numbers = numbers
        self.ids = ids
        self._bits_by_literal: dict[tuple[str, Values], int] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def __contains__(self, number: int) -> bool:
        place = self.numbers.searchsorted(number)
        return bool(place < len(self) and self.numbers[place] == number)

    def __getitem__(self, number: int) -> Row:
        return self.space.decode(self.X[self.numbers.searchsorted(number)])

    def id(self, number: int) -> str | None:
        return self.ids[number] if self.ids else None

    def named(self, number: int) -> dict[str, Value] | None:
        """A row's values by name; None if it cannot be decoded."""
        try:
            return self.space.named(self[number])
        except InputError:
            return None

    def column(self, variable: Variable) -> NDArray[np.float64]:
        """A variable's numbers, or the places of its labels among the model's. NaN is missing."""
        return self._columns[variable.name]

    def satisfying(self, term: Term) -> NDArray[np.bool_]:
        """Per row, whether it meets the term. A row outside the domain can."""
        kept = np.ones(len(self), bool)
        for name, values in term.parts.items():
            kept &= self._among(self._variable(name), values)
        return kept

    @property
    def outside(self) -> int:
        """How many of the rows the domain leaves out."""
        return len(self) - self._bits_inside.bit_count()

    def coverage(self, term: Term) -> float:
        """The share of the rows that lie in the domain and satisfy the term."""
        bits = self._bits_inside
        for name, values in term.parts.items():
            bits &= self._bits_among(name, values)
        return bits.bit_count() / len(self)

    def _variable(self, name: str) -> Variable:
        return self.space.variables[self.space.index(name)]

    def _bits_among(self, name: str, values: Values) -> int:
        """The rows that meet one literal, as bits. They are kept, since explanations repeat their literals."""
        cache = self._bits_by_literal
        if (name, values) not in cache:
            bytes_per_entry = len(self) // 8 + _ENTRY_BYTES
            if len(cache) * bytes_per_entry > _CACHE_BYTES:
                cache.clear()
            cache[name, values] = _packed(self._among(self._variable(name), values))
        return cache[name, values]

    @cached_property
    def _bits_inside(self) -> int:
        """The rows that lie in the domain, as bits."""
        return _packed(self.inside)

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """Per row, whether it lies in the domain, and so keeps the formulas and the rules."""
        return consistent(self.space, self.X) & self._within_limits

    @cached_property
    def doubtful(self) -> NDArray[np.bool_]:
        """Per row, whether it counts as outside only because a logarithm's rounding decides a threshold or a rule."""
        return consistent_here(self.space, self.X) & self._within_limits & ~self.inside

    @cached_property
    def _within_limits(self) -> NDArray[np.bool_]:
        """Per row, whether each value lies in its own variable's domain."""
        inside = np.ones(len(self), np.bool_)
        for variable in self.space.variables:
            x = self._columns[variable.name]
            inside &= self._among(variable, variable.domain)
            if variable.low:  # only a numeric variable has cells with ends
                inside &= ~(np.abs(x) > LARGEST[variable.feature.precision])
                inside &= ~outside_range(variable.feature, x)
            else:
                inside &= ~(x < 0)  # _MALFORMED
            if variable.integer:
                has_fraction = np.floor(x) < x  # false for a missing value
                inside &= ~has_fraction
        return inside

    @cached_property
    def _columns(self) -> dict[str, NDArray[np.float64]]:
        """Per variable, its numbers or the indices of its labels."""
        position = {feature.name: i for i, feature in enumerate(self.space.features)}
        columns = {}
        for variable in self.space.variables:
            if variable.one_hot:
                columns[variable.name] = _one_hot_labels(self.X[:, [position[name] for name in variable.one_hot]])
            else:
                columns[variable.name] = self.X[:, position[variable.name]].copy()
        return columns

    def _among(self, variable: Variable, values: Values) -> NDArray[np.bool_]:
        """Per row, whether the variable has one of the values. Malformed one-hot columns meet every literal."""
        x = self._columns[variable.name]
        if isinstance(values, Numbers):
            found = (values.low <= x) & (x <= values.high)
        else:
            categories = variable.feature.categories
            wanted = set(values.labels)
            codes = [i for i, label in enumerate(categories) if label in wanted]
            if values.other:
                codes.append(len(categories))
            found = np.isin(x, [*codes, _MALFORMED])
        if values.missing:
            found |= np.isnan(x)
        return found


def _one_hot_labels(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Per row, the position of the one column that is 1; their count if all are 0; and _MALFORMED otherwise."""
    nonzero = (columns != 0).sum(axis=1)
    well_formed = (nonzero <= 1) & (columns.sum(axis=1) == nonzero)
    label = np.where(nonzero == 0, columns.shape[1], columns.argmax(axis=1))
    return np.where(well_formed, label, float(_MALFORMED))


def _packed(flags: NDArray[np.bool_]) -> int:
    """One bit for each flag, so that sets of rows are intersected and counted quickly."""
    return int.from_bytes(np.packbits(flags).tobytes())
