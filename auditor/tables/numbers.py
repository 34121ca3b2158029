"""Numbers as people write them: either decimal mark, grouped thousands, and values that stand for no value."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model.frames import Coded, Column, coded
from auditor.model.notes import Notes, note
from auditor.model.values import SHEET_ERRORS, is_gap_sign, is_missing, numeral
from auditor.tables.sheet import Cells, Grid, distinct

_SPACES = " \xa0\u202f\u2009'’"
_FIGURES = b"0123456789.,eE+- \0"
_PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", "<na>", "-nan", "?", "-", ".", "inf", "-inf", *SHEET_ERRORS}
_OTHER = {".": ",", ",": "."}
_NAME = {".": "point", ",": "comma"}
_PATTERNS = {
    mark: re.compile(
        rf"[+−-]?((\d+|[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACES}])(\d\d\d?(?P=gap))*\d{{3}})([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER.items()
}
_PLAIN = {mark: str.maketrans(mark + "−", ".-", other + _SPACES) for mark, other in _OTHER.items()}


def marks(value: object) -> list[str]:
    """The decimal marks under which a cell is a number: both for 12 and for 1,234, none for a word."""
    return [mark for mark, pattern in _PATTERNS.items() if isinstance(value, str) and pattern.fullmatch(value.strip())]


def readings(value: object) -> list[Decimal]:
    """The numbers that a cell may be, under either decimal mark and with as many digits as it shows."""
    written = str(value).strip()
    texts = [written.translate(_PLAIN[mark]) for mark in marks(written)]
    return [amount for text in texts if (amount := numeral(text)) is not None]


class Reader:
    """Reads a grid's columns under one set of options, and collects the notes on them."""

    def __init__(self, grid: Grid, missing: Iterable[Any], decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f'`decimal` must be "." or ",", not {decimal!r}')
        self._grid, self._decimal = grid, decimal
        self.notes = Notes(grid.rows)
        self.notes.found.extend(grid.notes)
        self.numeric: set[int] = set()  # the columns that may reveal the decimal mark
        sentinels = [missing] if isinstance(missing, str | int | float) else list(missing)
        self._words = {"null" if value is None else str(value).strip().casefold() for value in sentinels}
        self._amounts = [float(amount) for value in sentinels if (amount := numeral(value)) is not None]
        self._shown: dict[int, str | None] = {}
        self._marks: dict[int, str | None] = {}

    def is_numeric(self, c: int) -> bool:
        """Whether a column is meant as numbers: any text in it is rare, or a usual sign for no value."""
        if self._grid.floats(c):
            return True
        cells = self._grid.column(c)
        if isinstance(cells, np.ndarray):
            return cells.dtype.kind != "b"
        if isinstance(cells, list):
            if not "".join(cells).encode().translate(None, _FIGURES):
                with suppress(ValueError):
                    np.fromiter(map(float, filter(None, cells)), float)
                    return True
            cells = distinct(cells)
        figures = others = 0
        for value, count in zip(cells.values, np.bincount(cells.codes).tolist()):
            if marks(value) or numeral(value) is not None:
                figures += count
            elif not is_missing(value) and (word := str(value).strip().casefold()) not in self._words:
                others += count * (word not in _PLACEHOLDERS)
        if not figures:
            return all(map(is_missing, cells.values))
        return others < figures and others <= max(1, figures // 20)

    def numbers(self, c: int) -> Column:
        """A numeric column. A cell that is no number stays as it is, for the encoder to report."""
        x, marked = self._grid.floats(c) or (None, [])
        if marked and (self._decimal or _decisive(marked)) != ("." if "." in marked[0] else ","):
            x = None
        cells = self._without_gap_signs(c, self._grid.column(c)) if x is None else x
        if isinstance(cells, list):
            with suppress(ValueError):
                cells = self._plain(c, cells)
        if isinstance(cells, np.ndarray):
            return np.where(self._sentinels(cells), np.nan, cells) if self._amounts else cells
        return self._each(c, cells, lambda value: False, convert=True)

    def labels(self, c: int, known: Callable[[Any], bool], convert: bool = False) -> Coded:
        """A column of labels. A `known` one is never a sentinel; `convert` reads another such as 2,0 as a number."""
        return self._each(c, self._grid.column(c), known, convert)

    def _without_gap_signs(self, c: int, cells: Cells) -> Cells:
        """Empties the cells such as NA. Among numbers they can only be gaps, so the row is not altered."""
        if self._grid.typed or isinstance(cells, np.ndarray):
            return cells
        texts = cells.values if isinstance(cells, Coded) else cells
        if isinstance(cells, list) and not "".join(cells).encode().translate(None, _FIGURES):
            return cells
        signs = {text for text in set(texts) if is_gap_sign(text) and text.strip().casefold() not in self._words}
        if not signs:
            return cells
        gaps = np.fromiter(map(signs.__contains__, texts), bool, len(texts))
        emptied = ["" if text in signs else text for text in texts]
        self.notes.on_cells(
            self._grid.names[c],
            gaps.take(cells.codes) if isinstance(cells, Coded) else gaps,
            "took {} as missing",
            sorted(map(repr, signs)),
            alters=False,
        )
        return Coded(emptied, cells.codes) if isinstance(cells, Coded) else emptied

    def _sentinels(self, x: Any) -> Any:
        """-999.9 in a float32 column is the float32 nearest to it."""
        with np.errstate(over="ignore"):
            return np.isin(x, np.array(self._amounts, x.dtype if x.dtype.kind == "f" else np.float64))

    def _plain(self, c: int, cells: list[str]) -> Any:
        """The fast path, for a column of ungrouped numbers; ValueError for any other."""
        text = "\0".join(cells)
        if self._words and text.encode().translate(None, _FIGURES):
            text = "\0".join(cells := ["" if cell.strip().casefold() in self._words else cell for cell in cells])
        used = [mark for mark in _OTHER if mark in text]
        if text.encode().translate(None, _FIGURES) or (used and used != [self._mark(c, cells)]):
            raise ValueError
        if used == [","]:
            cells = text.replace(",", ".").split("\0")
        return np.fromiter(map(float, [cell or "nan" for cell in cells] if "" in cells else cells), float, len(cells))

    def _each(self, c: int, cells: Cells, known: Callable[[Any], bool], convert: bool) -> Coded:
        column = distinct(cells) if isinstance(cells, list) else coded(cells)

        def read(value: Any) -> Any:
            if known(value):
                return value
            if str(value).strip().casefold() in self._words:
                return None
            if convert and (possible := marks(value)):
                value = self._respell(c, column, value.strip(), possible)
            return None if (amount := numeral(value)) is not None and float(amount) in self._amounts else value

        return Coded(column.each(read), column.codes)

    def _respell(self, c: int, column: Coded, text: str, possible: list[str]) -> str:
        mark = self._mark(c, column.values) if "." in text or "," in text else "."
        if mark is None:
            readings = " or ".join(text.translate(_PLAIN[mark]) for mark in possible)
            raise InputError(f'{text!r} could be {readings}; set `decimal` to "." or ","')
        if mark not in possible:
            source = "`decimal` says" if self._decimal else "the column's other numbers have"
            raise InputError(f"{text!r:.60} does not fit the decimal {_NAME[mark]} that {source}; use one notation")
        return text.translate(_PLAIN[mark])

    def _mark(self, c: int, values: list[Any]) -> str | None:
        """The option, or else what the column shows, or else what the other columns agree on.

        When nothing shows it, 1.234 is read with a decimal point, except among semicolons, and 1,234 is not read.
        """
        if self._decimal:
            return self._decimal
        if c not in self._marks:
            shown = {self._shows(c, values)} - {None} or {self._shows(k) for k in self.numeric} - {None}
            points = not (shown or self._grid.semicolons or any("," in value for value in values if marks(value)))
            self._marks[c] = shown.pop() if len(shown) == 1 else "." if points else None
            if not self._shows(c):
                self._note_borrowed_mark(c, values)
        return self._marks[c]

    def _note_borrowed_mark(self, c: int, values: list[Any]) -> None:
        """A column such as 1,234 and 5,678 is off by a thousand if its notation is not that of the others."""
        mark = self._marks[c]
        twofold = (value for value in values if isinstance(value, str) and "," in value and marks(value))
        if mark == "," or (mark == "." and any(twofold)):
            fact = f"column {self._grid.names[c]!r}: took the decimal {_NAME[mark]} from the other columns"
            self.notes.found.append(note(fact, remedy="to confirm that, set `decimal`"))

    def _shows(self, c: int, values: list[Any] | None = None) -> str | None:
        if c not in self._shown:
            cells = values or self._grid.column(c)
            values = cells if isinstance(cells, list) else cells.values if isinstance(cells, Coded) else []
            self._shown[c] = _decisive(values)
        return self._shown[c]


def _decisive(values: list[Any]) -> str | None:
    """The mark of the first number that has only one reading."""
    marked = (marks(value) for value in values if isinstance(value, str) and ("." in value or "," in value))
    return next((possible[0] for possible in marked if len(possible) == 1), None)
