"""Real rows, tried before any search: a counter-example from the data is quick, and the most convincing.

Rows are put into cells and scored in integers, many at once, so a row that breaks a claim is a witness like any other.
Nothing here can prove a claim. The checker tests the witness, but not the counts, whose truth rests on `Sample`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.link_columns import consistent
from auditor.model.links import RealPoint
from auditor.model.packing import unpack
from auditor.model.score import Ints, Point, Score
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable

Encoded = NDArray[np.float64]  # rows × `space.features`, from `encode_frame`
FAR = 1 << 62  # beyond every score, and yet a difference from one fits 64 bits
NEVER = -FAR  # the excess of what cannot break the claim
_SCORES_AT_ONCE = 1 << 19
_WALKS_AT_ONCE = 1 << 17  # of a row down a tree
_OUTSIDE = -1  # in place of a cell, for a value that the domain leaves out


@dataclass(frozen=True)
class RowCount:
    given: int
    tried: int  # those in the domain that satisfy `where`
    affected: int  # those that break the claim, by more than the library's rounding
    complete: bool = True  # otherwise not every row was tried with all of the varied features' values
    outside: int = field(default=0, metadata={"added_later": True})  # those that the domain leaves out


class WorstRow(NamedTuple):
    """The real row that breaks a claim by most."""

    excess: int  # by how much, in the claim's own measure
    point: Point  # for a claim about pairs, that of the pair whose first input is the row
    place: int  # in the table
    row: Row


@dataclass(frozen=True, eq=False)
class Tried:
    """What the real rows showed about a claim."""

    count: RowCount
    worst: WorstRow | None
    sample: Sample
    affected: Ints  # the places in the sample of the rows that break the claim, the worst first
    seconds: Encoded | None = None  # for a claim about pairs, the second input of each of those


def in_order(excesses: NDArray[np.float64]) -> Ints:
    """Integers that have the order and the signs of these numbers, however large they are."""
    return np.ceil(np.arcsinh(np.clip(excesses, -1e300, 1e300)) * 2.0**50).astype(np.int64)


def clamped(limit: int, far: int) -> int:
    """The limit, brought within ±far so that numpy can subtract it from scores."""
    return max(-far, min(limit, far))


def row_chunks(rows: int, scores_per_row: int, trees: int) -> list[slice]:
    """Parts of a table whose lines take little memory, and a moment to score."""
    step = max(min(_SCORES_AT_ONCE // scores_per_row, _WALKS_AT_ONCE // max(trees, 1)), 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


class Sample:
    """The rows that lie in the domain and satisfy a term, as cells."""

    def __init__(self, space: Space, term: Term, rows: Encoded) -> None:
        self.box = space.box(term)
        self.term = term
        self._space = space
        self._rows = rows
        self._values: dict[Score, Ints] = {}
        column_of = {feature.name: column for column, feature in enumerate(space.features)}
        points = np.empty((len(rows), len(space.variables)), np.int32)
        keeps_links = consistent(space, rows)
        kept = keeps_links.copy()
        for v, variable in enumerate(space.variables):
            columns = rows[:, [column_of[name] for name in variable.one_hot or [variable.name]]]
            cells = _cells(variable, columns)
            points[:, v] = cells
            kept &= (cells != _OUTSIDE) & self.allowed(v)[cells]
            wanted = term.parts.get(variable.name)
            if isinstance(wanted, Numbers):  # a term can cut a cell; a missing value is neither below nor above it
                kept &= ~((columns[:, 0] < wanted.low) | (columns[:, 0] > wanted.high))
        self.points = points[kept]
        self.places = np.flatnonzero(kept)  # of those rows in the table
        self._outside = int(((points == _OUTSIDE).any(axis=1) | ~keeps_links).sum())

    @property
    def encoded(self) -> Encoded:
        """A copy of its rows."""
        return self._rows[self.places]

    def allowed(self, v: int) -> NDArray[np.bool_]:
        """Per cell of a variable, whether the term allows it."""
        return unpack(self.box[v], self._space.layout.size[v]).view(np.bool_)

    def values(self, score: Score) -> Ints:
        """The score of each row."""
        from auditor.model.lines import Lines

        if score not in self._values:
            self._values[score] = Lines(score)(self.points)[:, 0]
        return self._values[score]

    def tried(self, excesses: Ints, above: int, complete: bool = True) -> Tried:
        """The rows whose excess is above a limit. Of those with the most, the first is the worst."""
        affected = np.flatnonzero(excesses > above)
        affected = affected[np.argsort(-excesses[affected], kind="stable")]
        count = RowCount(len(self._rows), len(excesses), len(affected), complete, self._outside)
        if not len(affected):
            return Tried(count, None, self, affected)
        worst = affected[0]
        place = int(self.places[worst])
        point = tuple(self.points[worst].tolist())
        row = self._space.decode(self._rows[place])
        if self._space.is_tied:
            point = RealPoint.of(point, row)
        return Tried(count, WorstRow(int(excesses[worst]), point, place, row), self, affected)


def _cells(variable: Variable, columns: Encoded) -> Ints:
    """Each row's cell, or _OUTSIDE. Only a one-hot group has more than one column."""
    if variable.low:
        return _cells_of_numbers(variable, columns[:, 0])
    if variable.one_hot:
        return _cells_of_group(variable, columns)
    return _cells_of_codes(variable, columns[:, 0])


def _cells_of_numbers(variable: Variable, numbers: Encoded) -> Ints:
    cells = np.minimum(np.searchsorted(variable.high, numbers), variable.present - 1)
    in_cell = (np.take(variable.low, cells) <= numbers) & (numbers <= np.take(variable.high, cells))
    if variable.integer:
        in_cell &= numbers == np.floor(numbers)
    otherwise = np.where(np.isnan(numbers), _missing_cell(variable), _OUTSIDE)
    return np.where(in_cell, cells, otherwise)


def _cells_of_codes(variable: Variable, codes: Encoded) -> Ints:
    cell_of_code = np.array([*_cell_of_each_code(variable), _missing_cell(variable)])
    missing_code = len(cell_of_code) - 1
    return cell_of_code[np.nan_to_num(codes, nan=missing_code).astype(np.intp)]


def _cells_of_group(variable: Variable, columns: Encoded) -> Ints:
    """A valid row has zeros and at most one 1, whose column is its code. With none, it has the other category."""
    count = len(variable.feature.categories)
    ones = (columns == 1).sum(axis=1)
    zeros = (columns == 0).sum(axis=1)
    valid = (ones <= 1) & (ones + zeros == count)
    codes = np.where(ones > 0, columns.argmax(axis=1), count)
    return np.where(valid, np.array(_cell_of_each_code(variable))[codes], _OUTSIDE)


def _cell_of_each_code(variable: Variable) -> list[int]:
    """A code is a place among the feature's categories, and the one after them stands for any other category."""
    known = variable.feature.categories
    cell_of = {label: cell for cell, label in enumerate(variable.labels)}
    has_other = bool(variable.labels) and variable.labels[-1] not in known
    other = variable.present - 1 if has_other else _OUTSIDE
    return [*(cell_of.get(label, _OUTSIDE) for label in known), other]


def _missing_cell(variable: Variable) -> int:
    return variable.present if variable.domain.missing else _OUTSIDE
