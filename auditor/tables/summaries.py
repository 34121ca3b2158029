"""Rows that sum up a table, such as a last row called Total or Average, and would otherwise be audited as cases.

A name alone proves nothing, since Average can be a label and Max a customer. A dropped row escapes every check, so a
row is dropped only if all its numbers bear its name out, and only from the end, where no other row's number changes.
Any other such row is refused, or kept with a note. Which rows are dropped does not depend on the model, so two models
read the same rows from one file.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model import rows
from auditor.model.frames import Coded
from auditor.model.notes import Note, Notes, counted, note, numbered
from auditor.model.values import Labels, is_gap_sign, loosely
from auditor.tables.layout import filled
from auditor.tables.money import amount_in
from auditor.tables.notation import readings
from auditor.tables.raw import RawTable, TextColumn, distinct
from auditor.tables.reader import Reader

Floats = NDArray[np.float64]

FEWEST_SUMMED = 2  # any statistic of one row is just that row
FEWEST_UNNAMED = 5  # rows above a summary that has no name; among fewer, one may equal their mean by chance
_FLOAT_ERROR = 1e-9  # relative, between two ways to add up a column
_SUBTOTAL_WORDS = ("total", "average")

# Names are patterns in lower case.
_TOTALS = (
    "(grand|sub-?)?totals?|total g[eé]n[eé]ral|sum|summe|gesamt(summe|ergebnis)?|insgesamt|somme|suma|soma|totale"
    "|totaal|合計|合计|итого"
)
_MEANS = "averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|平均|среднее"

# What a row of that name may hold for a column. A row of totals often has the mean where a sum makes no sense.
_STATISTICS: dict[str, Callable[[Floats], Iterable[Any]]] = {
    f"{_TOTALS}|{_MEANS}|all|overall|summary|media": lambda x: (x.sum(), x.mean()),
    "median": lambda x: (np.median(x),),
    "min|minimum": lambda x: (x.min(),),
    "max|maximum": lambda x: (x.max(),),
    "count": lambda x: (len(x),),
    "std|stdev|std dev|sd|standard deviation": lambda x: (x.std(), x.std(ddof=1)),
}


def _is_called(cell: object, names: str) -> bool:
    """Whether a cell is just one of the names, as in "Grand Total", "Total:" and "Average (2024)"."""
    return re.fullmatch(rf"(grand |sub |overall )?({names})( ?\(.*\))? ?:?", loosely(cell)) is not None


def _mentions(cell: object, names: str) -> bool:
    """Whether one of the names is among a cell's words, as in "North total", but also in "Max Weber"."""
    return re.search(rf"(^| )({names})([ :(]|$)", loosely(cell)) is not None


class Candidate(NamedTuple):
    """A row whose first cell of text mentions a statistic."""

    row: int
    line: int
    cells: Sequence[Any]
    column: int  # of that cell
    statistic: str  # a key of _STATISTICS

    @property
    def name(self) -> Any:
        return self.cells[self.column]

    @property
    def plainly_named(self) -> bool:
        """Whether it has a name that data seldom has."""
        return _is_called(self.name, f"{_TOTALS}|{_MEANS}|median")


def without_summaries(
    table: RawTable, missing: Iterable[Any], decimal: str | None, labels: Mapping[int, Labels]
) -> RawTable:
    """The table without its last rows of totals and the like. `labels` has those that the model knows, by column."""
    candidates = _candidates(table)
    dropped = _last_borne_out(table, candidates, missing, decimal)
    doubtful = []
    for each in candidates:
        is_label = each.column in labels and labels[each.column].find(each.name) is not None
        if each in dropped and is_label:  # its numbers say that it is a summary, and the model that it is data
            raise _ambiguous(each)
        if each in dropped or is_label:
            continue
        if each.plainly_named:  # its name says that it is a summary, and its numbers that it is not
            raise _ambiguous(each)
        doubtful.append(each)
    if doubtful:
        table = table.noted(_kept([each.row for each in doubtful], [each.name for each in doubtful]))
    if dropped:
        fact = f"dropped {counted(len(dropped), 'last row')} that only summed up the others"
        names = [f"{each.name!r:.60}" for each in dropped]
        place = numbered("line", [each.line for each in dropped])
        table = table.first(dropped[0].row).noted(note(fact, names, place))
    return table


def note_subtotals(table: RawTable, read: Collection[int], notes: Notes) -> None:
    """Name the rows such as "North Total" further up. They stay, so that the rows below keep their numbers.

    Only the first column is searched, and not if it is one that is `read`: there the word is refused or noted anyway.
    """
    if 0 in read:
        return
    cells = table.column(0)
    if isinstance(cells, np.ndarray):
        return
    texts = cells.pieces if isinstance(cells, TextColumn) else [str(value) for value in cells.values]
    everything = "".join(texts).lower()
    if not any(word in everything for word in _SUBTOTAL_WORDS):  # far quicker than a look at each cell
        return
    column = distinct(cells) if isinstance(cells, TextColumn) else cells
    pattern = f"(sub-?)?({'|'.join(_SUBTOTAL_WORDS)})s?"
    found = [i for i, value in enumerate(column.values) if _mentions(value, pattern)]
    row_numbers = np.flatnonzero(column.rows_with(found)).tolist()
    already_noted = {each.row for each in _candidates(table)}
    if not already_noted.issuperset(row_numbers):
        notes.found.append(_kept(row_numbers, [column.values[i] for i in found]))


def note_unnamed_summary(columns: Sequence[NDArray[Any]], notes: Notes) -> None:
    """Name a last row that is the sum or the mean of the others in every numeric column that varies."""
    matched = 0
    for column in columns:
        if np.isnan(column[-1]):
            continue
        above = column[:-1].astype(np.float64)
        above = above[~np.isnan(above)]
        if len(above) < FEWEST_UNNAMED or above.min() == above.max():
            continue
        with np.errstate(all="ignore"):
            if not np.isclose(column[-1], [above.sum(), above.mean()], rtol=_FLOAT_ERROR, atol=0).any():
                return
        matched += 1
    if matched:
        fact = "kept the last row, though its numbers are the sums or means of the others"
        notes.found.append(note(fact, place=f"row {len(columns[0]) - 1}", remedy="remove it if it is not data"))


def _ambiguous(candidate: Candidate) -> InputError:
    return InputError(
        f"line {candidate.line} is a row of totals or averages ({candidate.name!r:.60}), or data that looks like one; "
        "remove it or, if it is data, move it up"
    )


def _kept(numbers: Sequence[int], names: Sequence[object]) -> Note:
    fact = f"kept {counted(len(numbers), 'row')} named like a summary"
    return note(fact, [f"{name!r:.60}" for name in names], numbered("row", numbers), "remove any that is not data")


def _candidates(table: RawTable) -> list[Candidate]:
    """The unbroken run of last rows that are named like statistics, in the table's order. The first row is data."""
    if table.lines is None:
        return []
    found: list[Candidate] = []
    last_to_second = range(table.rows - 1, 0, -1)
    for row, cells in zip(last_to_second, reversed(table.tail)):
        column = next((c for c, cell in enumerate(cells) if _is_text(cell)), None)
        if column is None:
            break
        statistic = next((names for names in _STATISTICS if _mentions(cells[column], names)), None)
        if statistic is None or _occurrences(table, column, cells[column]) > 1:
            break
        found.insert(0, Candidate(row, int(table.lines[row]), cells, column, statistic))
    return found


def _is_text(cell: object) -> bool:
    return bool(filled([cell])) and not readings(cell) and not is_gap_sign(cell)


def _occurrences(table: RawTable, c: int, value: Any) -> int:
    """How many rows hold the value in this column."""
    cells = table.column(c)
    if isinstance(cells, Coded):
        return int(cells.rows_with([cells.values.index(value)]).sum())
    return list(cells).count(value)


def _last_borne_out(
    table: RawTable, candidates: list[Candidate], missing: Iterable[Any], decimal: str | None
) -> list[Candidate]:
    """The longest run of last candidates that hold just what their names say of the rows above that run."""
    for start, first in enumerate(candidates):
        run = candidates[start:]
        if not all(_is_called(each.name, each.statistic) for each in run):
            continue
        if any(each.plainly_named for each in run):  # a customer called Max may well hold the maxima
            columns = _numeric_columns(table.first(first.row), missing, decimal)
            if all(_is_borne_out(each, columns) for each in run):
                return run
    return []


def _numeric_columns(table: RawTable, missing: Iterable[Any], decimal: str | None) -> dict[int, Floats]:
    """The numbers of each named column that has any, without its gaps."""
    reader = Reader(table, missing, decimal)
    reader.numeric = {c for c, name in enumerate(table.names) if name and reader.is_numeric(c)}
    columns = {}
    for c in reader.numeric:
        try:
            x = rows.numbers(reader.numbers(c))
        except InputError:  # it is reported later, if the column is used
            continue
        present = x[~np.isnan(x)]
        if len(present) >= FEWEST_SUMMED:
            columns[c] = present
    return columns


def _is_borne_out(candidate: Candidate, columns: Mapping[int, Floats]) -> bool:
    """Whether the row has numbers, and all are the statistic. A column that never varies shows nothing.

    Amounts with a currency or brackets count only if there are no others: they are shown rounded, and may not add up.
    """
    matches: list[bool] = []
    money_matches: list[bool] = []
    for c, x in columns.items():
        written = readings(candidate.cells[c])
        if written and x.min() < x.max():
            with np.errstate(all="ignore"):
                expected = [float(value) for value in _STATISTICS[candidate.statistic](x)]
            amount = amount_in(candidate.cells[c])
            found = money_matches if amount and (amount.currency or amount.bracketed) else matches
            found.append(any(_rounds_to(value, number) for value in expected for number in written))
    matches = matches or money_matches
    return bool(matches) and all(matches)


def _rounds_to(value: float, written: Decimal) -> bool:
    """Whether the value gives the written number, when it is rounded to as many decimals."""
    last_digit = 10.0 ** min(0, int(written.as_tuple().exponent))
    return abs(value - float(written)) <= last_digit / 2 + _FLOAT_ERROR * abs(value)
