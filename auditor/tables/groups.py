"""The groups into which one column divides a table's rows, for counting them apart."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from auditor.model.columns import fold
from auditor.model.numbers import written
from auditor.model.values import is_gap_sign, is_missing, loosely, numeral
from auditor.model.variable import Variable
from auditor.tables.money import amount_in
from auditor.tables.notation import evident_mark, plainly, possible_marks
from auditor.tables.rows import Ints, Rows

MISSING = "(missing)"
REST = "(all others)"
MOST_LABELS = 60  # beyond which the rarest share a group
MOST_NUMBERS = 12  # beyond which they are banded
BANDS = 5

Cells = Callable[[Sequence[str]], Sequence[Sequence[str]]]  # some columns of the table as text, by the rows' numbers


@dataclass(frozen=True)
class Groups:
    column: str
    labels: list[str]  # in the order in which they are shown; each has a row
    codes: Ints  # per row, the place of its label

    @classmethod
    def of(cls, column: str, labels: Sequence[str]) -> Groups:
        """From each row's label."""
        used = sorted(set(labels), key=place_of_label)
        place = {label: code for code, label in enumerate(used)}
        return cls(column, used, np.array([place[label] for label in labels], np.int64))

    def label(self, place: int) -> str:
        """That of the row at this place among the rows."""
        return self.labels[int(self.codes[place])]


def place_of_label(label: str) -> tuple[bool, float, str, str]:
    """The key by which groups are sorted: numbers and bands by size, then words, and last the rest and the missing."""
    first = numeral(label.partition(" to ")[0])
    return label in (REST, MISSING), math.inf if first is None else float(first), label.casefold(), label


def read_groups(column: str, rows: Rows, cells: Cells) -> Groups:
    """A feature is read as the model reads it, so it may be a one-hot group, or computed. Any other column is text."""
    for variable in rows.space.variables:
        if fold(variable.name) == fold(column):
            return _of_feature(variable, rows.column(variable))
    (texts,) = cells([column])
    own = [texts[number] for number in rows.numbers.tolist()]
    numbers = _as_numbers(own)
    if numbers is not None and len(np.unique(numbers)) > MOST_NUMBERS and not _are_codes(own):
        return _of_numbers(column, numbers)
    return _of_texts(column, own)


def _of_feature(variable: Variable, values: NDArray[np.float64]) -> Groups:
    if variable.low:
        return _of_numbers(variable.name, values)
    known = [str(label).lower() if isinstance(label, bool) else str(label) for label in variable.feature.categories]
    unknown = "(none)" if variable.one_hot else "(other)"
    labels = ["" if math.isnan(code) or code < 0 else (*known, unknown)[int(code)] for code in values.tolist()]
    return _of_labels(variable.name, labels)


def _of_numbers(column: str, numbers: NDArray[np.float64]) -> Groups:
    """Each number by itself or, if they are many, in bands of about as many rows each. A band is named by its ends."""
    present = np.sort(numbers[~np.isnan(numbers)])
    firsts = np.unique(present)
    if len(firsts) > MOST_NUMBERS:
        cuts = np.unique(present[len(present) * np.arange(1, BANDS) // BANDS - 1])  # the last number of each band
        starts = np.searchsorted(present, cuts, "right")
        firsts = present[[0, *starts[starts < len(present)]]]
    edges = [*np.searchsorted(present, firsts).tolist(), len(present)]
    ends = [(float(present[start]), float(present[end - 1])) for start, end in pairwise(edges)]
    names = [written(low) if low == high else f"{written(low)} to {written(high)}" for low, high in ends]
    places = np.where(np.isnan(numbers), len(names), np.searchsorted(firsts, numbers, "right") - 1)
    return Groups.of(column, [(*names, MISSING)[place] for place in places.tolist()])


def _of_texts(column: str, texts: Sequence[str]) -> Groups:
    """Spellings that differ only in letter case or spaces are one group, under the commonest of them.

    `None` and `NA` may be labels, so only an empty cell is missing.
    """
    usual: dict[str, str] = {}
    spelt = {}
    for text, _ in Counter(texts).most_common():
        spelt[text] = "" if is_missing(text) else usual.setdefault(loosely(text), text)
    return _of_labels(column, [spelt[text] for text in texts])


def _of_labels(column: str, labels: Sequence[str]) -> Groups:
    """An empty label is missing."""
    commonest = [label for label, _ in Counter(filter(None, labels)).most_common()]
    kept = commonest if len(commonest) <= MOST_LABELS else commonest[: MOST_LABELS - 1]
    shown = {"": MISSING} | {label: label for label in kept}
    return Groups.of(column, [shown.get(label, REST) for label in labels])


def _as_numbers(texts: Sequence[str]) -> NDArray[np.float64] | None:
    """None unless each cell is a number or a gap, and they have at most one currency."""
    distinct = {text for text in texts if not is_missing(text) and not is_gap_sign(text)}
    mark = evident_mark(sorted(distinct)) or "."
    if not all(mark in possible_marks(text) for text in distinct):
        return None
    if len({amount.currency for amount in map(amount_in, distinct) if amount and amount.currency}) > 1:
        return None
    numbers = {text: float(plainly(text.strip(), mark)) for text in distinct}
    return np.array([numbers.get(text, math.nan) for text in texts])


def _are_codes(texts: Sequence[str]) -> bool:
    """Whether some number has a leading zero, as postcodes do."""
    return any(text[:1] == "0" and text[1:2].isdecimal() for text in set(texts))
