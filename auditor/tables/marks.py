"""Chooses each column's decimal mark. A wrong guess puts 1.234 off by a thousand, so a doubt is an error or a note."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model.frames import Coded
from auditor.model.notes import Notes, note
from auditor.tables.money import amount_in
from auditor.tables.notation import MARK_NAMES, evident_mark, has_mark, plainly, possible_marks
from auditor.tables.raw import Cells, RawTable

_THOUSANDS_COMMAS = ("$", "US$", "£", "¥", "￥", "₹")  # nobody who writes $2,200 means a little over two dollars


class DecimalMarks:
    """The marks of one table's columns. `numeric` gives the columns that may show another's mark."""

    def __init__(self, table: RawTable, option: str | None, numeric: Callable[[], set[int]], notes: Notes) -> None:
        if option not in (None, *MARK_NAMES):
            raise InputError(f'`decimal` must be "." or ",", not {option!r}')
        self._table = table
        self._option = option
        self._numeric = numeric
        self._notes = notes
        self._evident: dict[int, str | None] = {}
        self._chosen: dict[int, str | None] = {}

    def respelled(self, c: int, values: Iterable[Any], text: str, possible: list[str]) -> str:
        """One of a column's `values` as Python spells it. The column's mark must be among those `possible` for it."""
        mark = self.of(c, values) if has_mark(text) else "."
        if mark is None:
            readings = " or ".join(plainly(text, each) for each in possible)
            if len(self._shown()) > 1:  # `decimal` is for all columns, so one of those would then be refused
                raise InputError(f"{text!r} could be {readings}, as other columns have both marks; use one notation")
            raise InputError(f'{text!r} could be {readings}; set `decimal` to "." or ","')
        if mark not in possible:
            source = "`decimal` says" if self._option else "the column's other numbers have"
            raise InputError(
                f"{text!r:.60} does not fit the decimal {MARK_NAMES[mark]} that {source}; use one notation"
            )
        return plainly(text, mark)

    def of(self, c: int, values: Iterable[Any]) -> str | None:
        """A column's mark: the option, or else what its `values` show, or else what the other columns do."""
        if self._option:
            return self._option
        if c not in self._chosen:
            self._chosen[c] = self._evident_in(c, values) or self._inferred(c, values)
        return self._chosen[c]

    def _inferred(self, c: int, values: Iterable[Any]) -> str | None:
        """The mark of a column in which each number can be read with either. None if it cannot be known."""
        distinct = {value for value in values if isinstance(value, str)}
        has_commas = any(possible_marks(text) for text in distinct if "," in text)
        is_money = any(amount.currency for amount in map(amount_in, distinct) if amount)
        shown = self._shown()
        if len(shown) > 1:
            return None
        if shown:
            (mark,) = shown
            if mark == "," or has_commas or is_money:  # its notation may not be that of the others
                self._note(c, f"took the decimal {MARK_NAMES[mark]} from the other columns")
            return mark
        if has_commas:
            return "." if any(value.lstrip(" -−(").startswith(_THOUSANDS_COMMAS) for value in distinct) else None
        if is_money or self._table.separator == ";":  # where a comma is the decimal mark, semicolons separate the cells
            return None
        if self._table.typed or self._table.separator == ",":
            return "."
        if any(possible_marks(text) for text in distinct if not has_mark(text)):
            return None  # 2.200 beside 900, where a program that wrote three decimals would put 900.000
        self._note(c, "took the point as the decimal mark, though it could group thousands")
        return "."

    def _shown(self) -> set[str]:
        """The marks that the numeric columns show."""
        return {mark for mark in map(self._evident_in, self._numeric()) if mark}

    def _evident_in(self, c: int, values: Iterable[Any] | None = None) -> str | None:
        """The mark that a column shows by itself. A caller that has its `values` saves fetching them again."""
        if c not in self._evident:
            self._evident[c] = evident_mark(values or _values(self._table.column(c)))
        return self._evident[c]

    def _note(self, c: int, done: str) -> None:
        name = self._table.names[c]
        self._notes.found.append(note(f"column {name!r}: {done}", remedy="to confirm that, set `decimal`"))


def _values(cells: Cells) -> Iterable[Any]:
    """The values of a column that may be text. An array has none."""
    if isinstance(cells, np.ndarray):
        return []
    return cells.values if isinstance(cells, Coded) else cells
