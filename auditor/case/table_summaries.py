"""Rows that sum up a table, such as a last row called Total or Average, and would otherwise be audited as cases.

A name alone proves nothing, since Average can be a label and Max a customer. So a row is dropped only if its numbers
bear its name out, and only from the end, where that changes no other row's number. Which rows are dropped does not
depend on the model, so two models read the same rows from one file.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.case.table_grid import Grid, filled
from auditor.case.table_numbers import Reader, readings
from auditor.errors import InputError
from auditor.model import rows
from auditor.model.frames import Coded
from auditor.model.notes import Notes, counted, note, numbered
from auditor.model.values import Labels, loosely

Floats = NDArray[np.float64]

FEWEST_SUMMED = 2  # any statistic of one row is just that row
FEWEST_UNNAMED = 5  # rows above a summary that has no name; among fewer, one may equal their mean by chance
_FLOAT_ERROR = 1e-9  # relative, between two ways to add up a column


class Statistic(NamedTuple):
    names: re.Pattern[str]  # of a row that holds it, in lower case
    of: Callable[[Floats], Iterable[Any]]  # what such a row may hold for a column


def _phrase(words: str) -> re.Pattern[str]:
    """A word, alone or as in "Grand Total", "North total" and "Average (2024)"."""
    return re.compile(rf"(.* )?({words})([ :(].*)?")


_TOTALS = (
    "(grand|sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|insgesamt|somme|suma|soma|totale|totaal|合計|合计|итого"
)
_MEANS = "averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|平均|среднее"
_PLAINLY_SUMMARY = re.compile(rf"(grand |sub |overall )?({_TOTALS}|{_MEANS}|median):?")
_STATISTICS = (
    Statistic(_phrase(f"{_TOTALS}|{_MEANS}|all|overall|summary|media"), lambda x: (x.sum(), x.mean())),
    Statistic(_phrase("median"), lambda x: (np.median(x),)),
    Statistic(_phrase("min|minimum"), lambda x: (x.min(),)),
    Statistic(_phrase("max|maximum"), lambda x: (x.max(),)),
    Statistic(_phrase("count"), lambda x: (len(x),)),
    Statistic(_phrase("std|stdev|sd|standard deviation"), lambda x: (x.std(), x.std(ddof=1))),
)
_SUBTOTAL = _phrase("(grand|sub-?)?totals?")


class Candidate(NamedTuple):
    """A row whose first cell of text names a statistic."""

    row: int
    cells: Sequence[Any]
    column: int  # of that cell
    statistic: Statistic

    @property
    def name(self) -> Any:
        return self.cells[self.column]


def without_summaries(grid: Grid, missing: Iterable[Any], decimal: str | None, labels: Mapping[int, Labels]) -> Grid:
    """The grid without its last rows of totals and the like. `labels` has those that the model knows, by column."""
    candidates = _candidates(grid)
    if not candidates:
        return grid
    assert grid.lines is not None
    borne_out = _last_borne_out(grid, candidates, missing, decimal)
    doubtful = []
    for each in candidates:
        known = each.column in labels and labels[each.column].find(each.name) is not None
        dropped = each in borne_out
        if (known and dropped) or (not known and not dropped and _PLAINLY_SUMMARY.fullmatch(loosely(each.name))):
            raise InputError(
                f"line {grid.lines[each.row]} is a row of totals or averages ({each.name!r:.60}), or data that looks "
                "like one; remove it or, if it is data, move it up"
            )
        if not known and not dropped:
            doubtful.append(each)
    if doubtful:
        fact = f"kept {counted(len(doubtful), 'last row')} named like a summary"
        place = numbered("row", [each.row for each in doubtful])
        grid = grid.noted(note(fact, _names(doubtful), place, "remove any that is not data"))
    if borne_out:
        fact = f"dropped {counted(len(borne_out), 'last row')} that only summed up the others"
        place = numbered("line", [int(grid.lines[each.row]) for each in borne_out])
        grid = grid.first(borne_out[0].row).noted(note(fact, _names(borne_out), place))
    return grid


def note_subtotals(grid: Grid, read: Collection[int], notes: Notes) -> None:
    """Name the rows called Total further up. They stay, so that the rows below keep their numbers.

    Only the first column is searched, and not if it is one that is `read`: there the word is refused or noted anyway.
    """
    if grid.typed or 0 in read or grid.floats(0):
        return
    cells = grid.column(0)
    texts = [str(value) for value in cells.values] if isinstance(cells, Coded) else list(cells)
    if "total" not in "".join(texts).lower():
        return
    found = [i for i, text in enumerate(texts) if _SUBTOTAL.fullmatch(loosely(text))]
    numbers = np.flatnonzero(cells.rows_with(found)).tolist() if isinstance(cells, Coded) else found
    if numbers:
        names = dict.fromkeys(f"{texts[i]!r:.60}" for i in found)
        fact = f"kept {counted(len(numbers), 'row')} named like a total"
        notes.found.append(note(fact, list(names), numbered("row", numbers), "remove any that is not data"))


def note_unnamed_summary(columns: Sequence[NDArray[Any]], notes: Notes) -> None:
    """Name a last row that is the sum or the mean of the others in every numeric column that varies."""
    matched = 0
    for column in columns:
        above = column[:-1].astype(np.float64)
        above = above[~np.isnan(above)]
        if np.isnan(column[-1]) or len(above) < FEWEST_UNNAMED or above.min() == above.max():
            continue
        with np.errstate(all="ignore"):
            if not np.isclose(column[-1], [above.sum(), above.mean()], rtol=_FLOAT_ERROR, atol=0).any():
                return
        matched += 1
    if matched:
        fact = "kept the last row, though its numbers are the sums or means of the others"
        notes.found.append(note(fact, (), f"row {len(columns[0]) - 1}", "remove it if it is not data"))


def _names(candidates: Iterable[Candidate]) -> list[str]:
    return [f"{each.name!r:.60}" for each in candidates]


def _candidates(grid: Grid) -> list[Candidate]:
    """The unbroken run of last rows that are named like statistics, in the table's order. The first row is data."""
    found: list[Candidate] = []
    for row, cells in zip(range(grid.rows - 1, 0, -1), reversed(grid.tail)):
        column = next((c for c, cell in enumerate(cells) if filled([cell]) and not readings(cell)), None)
        if column is None:
            break
        statistic = next((s for s in _STATISTICS if s.names.fullmatch(loosely(cells[column]))), None)
        if statistic is None or _occurrences(grid, column, cells[column]) > 1:
            break
        found.insert(0, Candidate(row, cells, column, statistic))
    return found


def _occurrences(grid: Grid, c: int, value: Any) -> int:
    cells = grid.column(c)
    if isinstance(cells, Coded):
        return int(cells.rows_with([cells.values.index(value)]).sum())
    return list(cells).count(value)


def _last_borne_out(
    grid: Grid, candidates: list[Candidate], missing: Iterable[Any], decimal: str | None
) -> list[Candidate]:
    """The longest run of last candidates whose numbers are all statistics of the rows above that run."""
    for start, first in enumerate(candidates):
        if first.row >= FEWEST_SUMMED:
            columns = _numeric_columns(grid.first(first.row), missing, decimal)
            if all(_is_borne_out(each, columns) for each in candidates[start:]):
                return candidates[start:]
    return []


def _numeric_columns(grid: Grid, missing: Iterable[Any], decimal: str | None) -> dict[int, Floats]:
    """The numbers of each named column that has any, without its gaps."""
    reader = Reader(grid, missing, decimal)
    reader.numeric = {c for c, name in enumerate(grid.names) if name and reader.is_numeric(c)}
    columns = {}
    for c in reader.numeric:
        try:
            x = rows.numbers(reader.numbers(c))
        except InputError:  # it is reported later, if the column is used
            continue
        if np.count_nonzero(~np.isnan(x)) >= FEWEST_SUMMED:
            columns[c] = x[~np.isnan(x)]
    return columns


def _is_borne_out(candidate: Candidate, columns: Mapping[int, Floats]) -> bool:
    """Whether most of the row's numbers are the statistic. A column that never varies shows nothing."""
    matches = []
    for c, x in columns.items():
        written = readings(candidate.cells[c])
        if written and x.min() < x.max():
            with np.errstate(all="ignore"):
                expected = [float(value) for value in candidate.statistic.of(x)]
            matches.append(any(_rounds_to(value, number) for value in expected for number in written))
    return 2 * sum(matches) > len(matches)


def _rounds_to(value: float, written: Decimal) -> bool:
    last_digit = 10.0 ** min(0, int(written.as_tuple().exponent))
    return abs(value - float(written)) <= last_digit / 2 + _FLOAT_ERROR * abs(value)
