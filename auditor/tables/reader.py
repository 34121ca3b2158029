"""Reads a raw table's columns as numbers or as labels, under the options `missing` and `decimal`.

A sentinel is a word or a number that `missing` lists. A gap sign, such as NA, is one that many programs write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.frames import Coded, Column, coded
from auditor.model.notes import Notes, note
from auditor.model.values import SHEET_ERRORS, is_gap_sign, is_missing, numeral
from auditor.tables.notation import MARK_NAMES, evident_mark, plainly, possible_marks
from auditor.tables.raw import BETWEEN_CELLS, Cells, RawTable, TextColumn, distinct

_NUMBERS_PER_WORD = 20  # a column is still meant as numbers if it has one word to this many of them
_PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", "<na>", "-nan", "?", "-", ".", "inf", "-inf", *SHEET_ERRORS}
_FIGURES = b"0123456789.,eE+- " + BETWEEN_CELLS.encode()


class Reader:
    """Reads a table's columns under one set of options, and collects the notes on them."""

    def __init__(self, table: RawTable, missing: Iterable[Any], decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f'`decimal` must be "." or ",", not {decimal!r}')
        self.notes = Notes(table.rows)
        self.notes.found.extend(table.notes)
        self.numeric: set[int] = set()  # the columns that may reveal the decimal mark; the caller sets them
        self._table = table
        self._decimal = decimal
        sentinels = [missing] if isinstance(missing, str | int | float) else list(missing)
        self._sentinel_words = {"null" if value is None else _word(value) for value in sentinels}
        self._sentinel_numbers = [float(amount) for amount in map(numeral, sentinels) if amount is not None]
        self._converted: dict[int, NDArray[np.float64]] = {}  # by `is_numeric`, and kept until `numbers` asks
        self._evident_marks: dict[int, str | None] = {}
        self._chosen_marks: dict[int, str | None] = {}

    def is_numeric(self, c: int) -> bool:
        """Whether a column is meant as numbers: any text in it is rare, or a usual sign for no value."""
        cells = self._table.column(c)
        if isinstance(cells, np.ndarray):
            return cells.dtype.kind != "b"
        if isinstance(cells, TextColumn):
            if _only_figures(cells) and (x := _floats(cells)) is not None:
                self._converted[c] = x
                return True
            cells = distinct(cells)
        numbers = 0
        words = 0
        for value, count in zip(cells.values, np.bincount(cells.codes).tolist()):
            if possible_marks(value) or numeral(value) is not None:
                numbers += count
            elif not (is_missing(value) or self._is_sentinel_word(value) or _word(value) in _PLACEHOLDERS):
                words += count
        if not numbers:
            return all(map(is_missing, cells.values))
        return words < numbers and words <= max(1, numbers // _NUMBERS_PER_WORD)

    def numbers(self, c: int) -> Column:
        """A numeric column. A cell that is no number stays as it is, for the encoder to report.

        `_each` defines the result. `_ungrouped_numbers` converts a whole column at once, and changes only speed.
        """
        cells = self._without_gap_signs(c, self._table.column(c))
        x = self._ungrouped_numbers(c, cells) if isinstance(cells, TextColumn) else None
        if x is not None:
            return self._without_sentinel_numbers(x)
        if isinstance(cells, np.ndarray):
            return self._without_sentinel_numbers(cells)
        return self._each(c, cells, known=lambda value: False, convert=True)

    def labels(self, c: int, known: Callable[[Any], bool], convert: bool = False) -> Coded:
        """A column of labels. A `known` one is never a sentinel; `convert` reads another such as 2,0 as a number."""
        return self._each(c, self._table.column(c), known, convert)

    def _each(self, c: int, cells: Cells, known: Callable[[Any], bool], convert: bool) -> Coded:
        """The column with None for each sentinel and, if `convert`, with its numbers spelled as Python does."""
        column = distinct(cells) if isinstance(cells, TextColumn) else coded(cells)

        def read(value: Any) -> Any:
            if known(value):
                return value
            if self._is_sentinel_word(value):
                return None
            if convert and (marks := possible_marks(value)):
                value = self._respell(c, column, value.strip(), marks)
            amount = numeral(value)
            if amount is not None and float(amount) in self._sentinel_numbers:
                return None
            return value

        return Coded(column.each(read), column.codes)

    def _ungrouped_numbers(self, c: int, cells: TextColumn) -> NDArray[np.float64] | None:
        """A column of text as numbers, or None if it has words or grouped thousands."""
        if self._sentinel_words and not _only_figures(cells):
            cells = TextColumn.of("" if cell.strip().casefold() in self._sentinel_words else cell for cell in cells)
        if not _only_figures(cells):
            return None
        used = [mark for mark in MARK_NAMES if cells.mentions(mark)]
        if used and used != [self._mark(c, cells)]:
            return None
        return self._converted.pop(c) if c in self._converted else _floats(cells)

    def _without_gap_signs(self, c: int, cells: Cells) -> Cells:
        """The column with cells such as NA emptied. Among numbers they can only be gaps, so the row is not altered."""
        if self._table.typed or isinstance(cells, np.ndarray):
            return cells
        if isinstance(cells, TextColumn) and _only_figures(cells):
            return cells
        texts = cells.values if isinstance(cells, Coded) else list(cells)
        signs = {text for text in set(texts) if is_gap_sign(text) and not self._is_sentinel_word(text)}
        if not signs:
            return cells
        gaps = np.fromiter(map(signs.__contains__, texts), bool, len(texts))
        emptied = ["" if text in signs else text for text in texts]
        self.notes.on_cells(
            self._table.names[c],
            gaps.take(cells.codes) if isinstance(cells, Coded) else gaps,
            "took {} as missing",
            sorted(map(repr, signs)),
            alters=False,
        )
        return Coded(emptied, cells.codes) if isinstance(cells, Coded) else TextColumn.of(emptied)

    def _is_sentinel_word(self, value: object) -> bool:
        return _word(value) in self._sentinel_words

    def _without_sentinel_numbers(self, x: NDArray[Any]) -> NDArray[Any]:
        """The column with NaN for each sentinel. In a float32 column, -999.9 is the float32 nearest to it."""
        if not self._sentinel_numbers:
            return x
        precision = x.dtype if x.dtype.kind == "f" else np.float64
        with np.errstate(over="ignore"):
            sentinels = np.array(self._sentinel_numbers, precision)
        return np.where(np.isin(x, sentinels), np.nan, x)

    def _respell(self, c: int, column: Coded, text: str, possible: list[str]) -> str:
        """A number as Python spells it. The column's decimal mark must be among those `possible` for it."""
        has_mark = "." in text or "," in text
        mark = self._mark(c, column.values) if has_mark else "."
        if mark is None:
            readings = " or ".join(plainly(text, each) for each in possible)
            raise InputError(f'{text!r} could be {readings}; set `decimal` to "." or ","')
        if mark not in possible:
            source = "`decimal` says" if self._decimal else "the column's other numbers have"
            raise InputError(
                f"{text!r:.60} does not fit the decimal {MARK_NAMES[mark]} that {source}; use one notation"
            )
        return plainly(text, mark)

    def _mark(self, c: int, values: Iterable[Any]) -> str | None:
        """A column's decimal mark: the option, or else what its `values` show, or else what the other columns do."""
        if self._decimal:
            return self._decimal
        if c not in self._chosen_marks:
            self._chosen_marks[c] = self._evident_mark(c, values) or self._borrowed_mark(c, values)
        return self._chosen_marks[c]

    def _borrowed_mark(self, c: int, values: Iterable[Any]) -> str | None:
        """The mark that the other columns agree on, for a column that shows none. None if it cannot be known.

        When nothing shows it, 1.234 is read with a decimal point, except among semicolons, and 1,234 is not read.
        """
        shown = {mark for mark in map(self._evident_mark, self.numeric) if mark}
        has_commas = any(possible_marks(value) for value in values if isinstance(value, str) and "," in value)
        if not shown:
            return None if has_commas or self._table.semicolons else "."
        if len(shown) > 1:
            return None
        (mark,) = shown
        if mark == "," or has_commas:  # 1,234 is off by a thousand if its notation is not that of the others
            done = f"column {self._table.names[c]!r}: took the decimal {MARK_NAMES[mark]} from the other columns"
            self.notes.found.append(note(done, remedy="to confirm that, set `decimal`"))
        return mark

    def _evident_mark(self, c: int, values: Iterable[Any] | None = None) -> str | None:
        """The mark that a column shows by itself. A caller that has its `values` saves fetching them again."""
        if c not in self._evident_marks:
            self._evident_marks[c] = evident_mark(values or _values(self._table.column(c)))
        return self._evident_marks[c]


def _word(value: object) -> str:
    return str(value).strip().casefold()


def _only_figures(column: TextColumn) -> bool:
    """Whether the column has only the characters of ungrouped numbers. It is far quicker than a look at each cell."""
    return not any(piece.encode().translate(None, _FIGURES) for piece in column.pieces)


def _floats(column: TextColumn) -> NDArray[np.float64] | None:
    """The cells as numbers, with NaN for an empty one and either mark as a decimal mark. None if `float` refuses any.

    The caller must know that no mark groups thousands before it uses these numbers.
    """
    runs = []
    for piece in column.pieces:
        cells = piece.replace(",", ".").split(BETWEEN_CELLS)
        if not all(cells):
            cells = [cell or "nan" for cell in cells]
        try:
            runs.append(np.fromiter(map(float, cells), np.float64, len(cells)))
        except ValueError:
            return None
    return np.concatenate(runs)


def _values(cells: Cells) -> Iterable[Any]:
    """The values of a column that may be text. An array has none."""
    if isinstance(cells, np.ndarray):
        return []
    return cells.values if isinstance(cells, Coded) else cells
