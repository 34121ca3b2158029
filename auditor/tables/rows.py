"""A table's rows under their numbers: which of them satisfy a term, and which lie in the domain."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.feature import LARGEST
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable

Ints = NDArray[np.int64]
_MALFORMED = -1  # one-hot columns that name no single label
_CACHE_BYTES = 1 << 24


def sampled(numbers: Ints, size: int | None, seed: int) -> Ints:
    """At most `size` of the numbers, in their order."""
    if size is None or size >= len(numbers):
        return numbers
    return numbers[sorted(random.Random(seed).sample(range(len(numbers)), size))]


class Rows:
    """Encoded rows under the numbers that they have in the table. Some may lie outside the domain."""

    def __init__(self, space: Space, X: NDArray[np.float64], numbers: Ints, ids: Sequence[str] | None = None) -> None:
        self.space, self.X, self.numbers, self.ids = space, X, numbers, ids
        self._bits: dict[tuple[str, Values], int] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def __contains__(self, number: int) -> bool:
        place = self.numbers.searchsorted(number)
        return bool(place < len(self) and self.numbers[place] == number)

    def __getitem__(self, number: int) -> Row:
        return self.space.decode(self.X[self.numbers.searchsorted(number)])

    def id(self, number: int) -> str | None:
        return self.ids[number] if self.ids else None

    def heading(self, number: int) -> dict[str, Any]:
        """How a row of report.json starts. A row that cannot be decoded has no values."""
        try:
            values = self.space.named(self[number])
        except InputError:
            values = None
        return {"row": number, "id": self.id(number), "values": values}

    def satisfying(self, term: Term) -> NDArray[np.bool_]:
        """Per row, whether it meets the term. A row outside the domain can."""
        kept = np.ones(len(self), bool)
        for name, values in term.parts.items():
            kept &= self._among(self.space.variables[self.space.index(name)], values)
        return kept

    @property
    def outside(self) -> int:
        """How many of the rows the domain leaves out."""
        return len(self) - self._inside.bit_count()

    def coverage(self, term: Term) -> float:
        """The share of the rows that lie in the domain and satisfy the term."""
        bits = self._inside
        for part in term.parts.items():
            if part not in self._bits:
                if len(self._bits) * (len(self) // 8 + 500) > _CACHE_BYTES:
                    self._bits.clear()
                self._bits[part] = _packed(self._among(self.space.variables[self.space.index(part[0])], part[1]))
            bits &= self._bits[part]
        return bits.bit_count() / len(self)

    @cached_property
    def _inside(self) -> int:
        inside = np.ones(len(self), bool)
        for v in self.space.variables:
            x = self._columns[v.name]
            inside &= self._among(v, v.domain) & ~(np.abs(x) > LARGEST[v.feature.precision] if v.low else x < 0)
            if v.integer:
                inside &= ~(np.floor(x) < x)
        return _packed(inside)

    @cached_property
    def _columns(self) -> dict[str, NDArray[np.float64]]:
        """Per variable, its numbers or the indices of its labels."""
        index, columns = {f.name: i for i, f in enumerate(self.space.features)}, {}
        for v in self.space.variables:
            if v.one_hot:
                hot = self.X[:, [index[column] for column in v.one_hot]]
                count = (hot != 0).sum(axis=1)
                label = np.where(count == 0, len(v.one_hot), hot.argmax(axis=1))
                columns[v.name] = np.where((count <= 1) & (hot.sum(axis=1) == count), label, float(_MALFORMED))
            else:
                columns[v.name] = self.X[:, index[v.name]].copy()
        return columns

    def _among(self, v: Variable, values: Values) -> NDArray[np.bool_]:
        x = self._columns[v.name]
        if isinstance(values, Numbers):
            found = (values.low <= x) & (x <= values.high)
        else:
            wanted = set(values.labels)
            codes = [i for i, label in enumerate(v.feature.categories) if label in wanted]
            found = np.isin(x, [*codes, _MALFORMED, *[len(v.feature.categories)] * values.other])
        return found | np.isnan(x) if values.missing else found


def _packed(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())
