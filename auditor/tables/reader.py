"""Reads a raw table's columns as numbers or as labels, under the options `missing` and `decimal`.

A sentinel is a word or a number that `missing` lists. A gap sign, such as NA, is one that many programs write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.frames import CellError, Coded, Column, coded
from auditor.model.notes import Notes, note
from auditor.model.values import SHEET_ERRORS, is_gap_sign, is_missing, numeral, spells_number, truth
from auditor.tables.marks import DecimalMarks
from auditor.tables.money import amount_in, is_dash_for_amount
from auditor.tables.notation import MARK_NAMES, percentage_in, possible_marks, readings
from auditor.tables.raw import BETWEEN_CELLS, Cells, RawTable, TextColumn, distinct

_NUMBERS_PER_WORD = 20  # a column is still meant as numbers if it has one word to this many of them
_PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", "<na>", "-nan", "?", "-", ".", "inf", "-inf", *SHEET_ERRORS}


class Reader:
    """Reads a table's columns under one set of options, and collects the notes on them."""

    def __init__(self, table: RawTable, missing: Iterable[Any], decimal: str | None) -> None:
        self.notes = Notes(table.rows)
        self.notes.found.extend(table.notes)
        self.numeric: set[int] = set()  # the columns that may reveal the decimal mark; the caller sets them
        self._table = table
        self._marks = DecimalMarks(table, decimal, lambda: self.numeric, self.notes)
        sentinels = [missing] if isinstance(missing, str | int | float) else list(missing)
        self._sentinel_words = {"null" if value is None else _word(value) for value in sentinels}
        self._sentinel_numbers = [float(amount) for amount in map(numeral, sentinels) if amount is not None]
        self._converted: dict[int, NDArray[np.float64]] = {}  # by `is_numeric`, and kept until `numbers` asks

    def is_numeric(self, c: int) -> bool:
        """Whether a column is meant as numbers: any text in it is rare, or a usual sign for no value."""
        cells = self._table.column(c)
        if isinstance(cells, np.ndarray):
            return cells.dtype.kind != "b"
        if isinstance(cells, TextColumn):
            if cells.only_figures and (x := _floats(cells)) is not None:
                self._converted[c] = x
                return True
            cells = distinct(cells)
        numbers = 0
        words = 0
        for value, count in zip(cells.values, np.bincount(cells.codes).tolist()):
            if possible_marks(value) or numeral(value) is not None or percentage_in(value):
                numbers += count
            elif not (is_missing(value) or self._is_sentinel_word(value) or _is_placeholder(value)):
                words += count
        if not numbers:
            return all(map(is_missing, cells.values))
        return words < numbers and words <= max(1, numbers // _NUMBERS_PER_WORD)

    def numbers(self, c: int) -> Column:
        """A numeric column. Words such as true and no stay as they are, for the encoder to read.

        `_each` defines the result. `_ungrouped_numbers` converts a whole column at once, and changes only speed.
        """
        self._note_formats(c)
        cells = self._without_gap_signs(c, self._table.column(c))
        x = self._ungrouped_numbers(c, cells) if isinstance(cells, TextColumn) else None
        if x is not None:
            return self._without_sentinel_numbers(x)
        if isinstance(cells, np.ndarray):
            return self._without_sentinel_numbers(cells)
        column = distinct(cells) if isinstance(cells, TextColumn) else cells
        respelled = self._each(c, column, known=lambda value: False, convert=True)
        respelled.each(_check_is_number)
        self._check_amounts(c, column, respelled)
        return respelled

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
                value = self._marks.respelled(c, column.values, value.strip(), marks)
            amount = numeral(value)
            if amount is not None and float(amount) in self._sentinel_numbers:
                return None
            return value

        return Coded(column.each(read), column.codes)

    def _check_amounts(self, c: int, written: Coded, respelled: Coded) -> None:
        """Refuse a column of several currencies, and note the numbers that only their brackets make negative."""
        currencies: dict[str, int] = {}  # each with the position of its first value
        bracketed = []
        for position, (value, number) in enumerate(zip(written.values, respelled.values)):
            if number is not None and (amount := amount_in(value)):
                if amount.currency:
                    currencies.setdefault(amount.currency, position)
                if amount.bracketed:
                    bracketed.append(position)
        if len(currencies) > 1:
            first, second, *_ = currencies.values()
            raise CellError(
                int(written.rows_with([second]).argmax()),
                f"{written.values[second]!r:.60} names another currency than {written.values[first]!r:.60} does; "
                "convert the column to the one that the model was trained on, and write it in one way",
            )
        shown = [f"{written.values[position]!r:.60}" for position in bracketed]
        action = "took {} in brackets as negative"
        self.notes.on_cells(self._table.names[c], written.rows_with(bracketed), action, shown, alters=False)

    def _note_formats(self, c: int) -> None:
        """Note a worksheet's column whose numbers are shown in several currencies. That may be only a slip of style."""
        currencies = self._table.currencies.get(c, ())
        if len(currencies) > 1:
            fact = f"column {self._table.names[c]!r}: took numbers that are shown in several currencies as one"
            remedy = "convert them to the one that the model was trained on"
            self.notes.found.append(note(fact, sorted(currencies), remedy=remedy))

    def _ungrouped_numbers(self, c: int, cells: TextColumn) -> NDArray[np.float64] | None:
        """A column of text as numbers, or None if it has words or grouped thousands."""
        if self._sentinel_words and not cells.only_figures:
            cells = TextColumn.of("" if cell.strip().casefold() in self._sentinel_words else cell for cell in cells)
        if not cells.only_figures:
            return None
        used = [mark for mark in MARK_NAMES if cells.mentions(mark)]
        if used and used != [self._marks.of(c, cells)]:
            return None
        return self._converted.pop(c) if c in self._converted else _floats(cells)

    def _without_gap_signs(self, c: int, cells: Cells) -> Cells:
        """The column with cells such as NA emptied. Among numbers they can only be gaps, so the row is not altered."""
        if self._table.typed or isinstance(cells, np.ndarray):
            return cells
        if isinstance(cells, TextColumn) and cells.only_figures:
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


def _check_is_number(value: object) -> None:
    """Refuse text that is no number even after it was respelled."""
    if not isinstance(value, str) or is_missing(value) or spells_number(value) or truth(value) is not None:
        return
    if (percent := percentage_in(value)) and (amounts := readings(percent)):
        raise InputError(
            f"{value!r:.60} could be {amounts[-1]:f} or {amounts[-1].scaleb(-2):f}; write the column without %, in the "
            "units that the model was trained on"
        )
    if is_dash_for_amount(value):
        raise InputError(f"{value!r:.60} could be zero or no value; write 0, or list it in `missing`")
    raise InputError(
        f"{value!r:.60} is not a number; correct it, list it in `missing` if it stands for no value, or remove the row "
        "if it holds units or notes"
    )


def _is_placeholder(value: object) -> bool:
    return _word(value) in _PLACEHOLDERS or is_dash_for_amount(str(value))


def _word(value: object) -> str:
    return str(value).strip().casefold()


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
