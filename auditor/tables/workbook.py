"""Reads one sheet of an xlsx workbook."""

from __future__ import annotations

import io
import os
import warnings
import zipfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np
from openpyxl import load_workbook

from auditor.errors import InputError, unknown
from auditor.model.columns import Header, listed
from auditor.model.sizes import check_size
from auditor.tables.layout import (
    HEAD,
    Record,
    filled,
    find_header,
    header_names,
    notes_on_empty_rows,
    notes_on_titles,
    up_to_last_name,
)
from auditor.tables.money import currency_of_format
from auditor.tables.raw import TAIL, RawTable, distinct, refusing_damage

MOST_UNPACKED = 2**29  # bytes
ALWAYS_UNPACKED = 2**24  # bytes that any workbook may unpack to
MOST_EXPANSION = 100  # of a workbook that unpacks to more than that
MOST_SHEET_ROWS = 2**20
MOST_SHEET_CELLS = 20_000_000

# openpyxl's types of cell
_FORMULA = "f"
_NUMBER_OR_NOTHING = "n"


class _Choice(NamedTuple):
    title: str
    others: list[str]  # the sheets that the user may have meant instead


@contextmanager
def open_sheet(file: io.BufferedReader, expected: set[str], sheet: str | None) -> Iterator[RawTable]:
    """The table in the named sheet, or else the first visible one. Errors raised inside get the sheet's title."""
    with refusing_damage("an xlsx workbook"), warnings.catch_warnings(action="ignore"):  # they concern styles
        _check_unpacked_size(file)
        with (
            closing(load_workbook(file, read_only=True, keep_links=False)) as formulas,
            closing(load_workbook(file, read_only=True, keep_links=False, data_only=True)) as results,
        ):
            choice = _choose(formulas.worksheets, sheet)
            with _in_sheet(choice):
                currencies: dict[int, set[str]] = {}
                table = _read(_records(formulas[choice.title], results[choice.title], currencies), expected)
    with _in_sheet(choice):
        yield replace(table, currencies=currencies)


def _check_unpacked_size(file: io.BufferedReader) -> None:
    packed = os.fstat(file.fileno()).st_size
    unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
    limit = min(MOST_UNPACKED, max(ALWAYS_UNPACKED, MOST_EXPANSION * packed))
    if unpacked > limit:
        raise InputError(f"the workbook unpacks to more than its limit of {limit >> 20} MiB; save it as CSV")


def _choose(worksheets: Iterable[Any], wanted: str | None) -> _Choice:
    visible_first = sorted(worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    titles = [sheet.title for sheet in visible_first]
    if wanted is None:
        return _Choice(titles[0], others=titles[1:])
    position = Header(titles).find(str(wanted))
    if position is None:
        raise unknown("sheet", wanted, titles)
    return _Choice(titles[position], others=[])


@contextmanager
def _in_sheet(choice: _Choice) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        hint = f" (`sheet` can pick {listed(choice.others)} instead)" if choice.others else ""
        raise InputError(f"sheet {choice.title!r}: {error}{hint}") from None


def _records(formulas: Any, results: Any, currencies: dict[int, set[str]]) -> Iterator[Record]:
    """The rows of one sheet, which is given both with its formulas and with their saved results.

    A formula gives its result. Without one it would look like an empty cell, which is why both are read.
    The `currencies` that each column's numbers are shown in are filled in on the way.
    """
    formulas.reset_dimensions()  # exporters often state a wrong size
    results.reset_dimensions()
    result_rows = enumerate(results.iter_rows(), 1)
    size = 0
    for line, cells in enumerate(formulas.iter_rows(), 1):
        size += len(cells)
        if line > MOST_SHEET_ROWS or size > MOST_SHEET_CELLS:
            raise InputError(f"it is past the limit of {MOST_SHEET_ROWS:,} rows or {MOST_SHEET_CELLS:,} cells; use CSV")
        computed = [c for c, cell in enumerate(cells) if cell.data_type == _FORMULA]
        if computed:
            cells = next(row for number, row in result_rows if number == line)
            for c in computed:
                _check_has_result(cells[c])
        for c, cell in enumerate(cells):
            if type(cell.value) in (int, float) and (currency := _currency_of(cell)):
                currencies.setdefault(c, set()).add(currency)
        yield Record(line, [_shown(cell.value) for cell in cells])


def _currency_of(cell: Any) -> str | None:
    try:
        return currency_of_format(cell.number_format or "")
    except IndexError:  # some exporters refer to styles that they do not write, and the values are sound all the same
        return None


def _check_has_result(cell: Any) -> None:
    if cell.value is None and cell.data_type == _NUMBER_OR_NOTHING:
        raise InputError(f"the formula in {cell.coordinate} has no result; open the workbook and save it")


def _shown(value: Any) -> Any:
    """A cell's value as the sheet shows it: a date has no time of day, and an empty cell is empty text."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return "" if value is None else value


def _read(records: Iterator[Record], expected: set[str]) -> RawTable:
    head = list(islice(records, HEAD))
    header = find_header(head, expected)
    names = up_to_last_name(header_names(head, header))
    table = _body(names, chain(head[header.position + 1 :], records))
    return table.noted(*notes_on_titles(head[: header.position]))


def _body(names: list[str], records: Iterable[Record]) -> RawTable:
    """The records that are not blank. A sheet has no end but its last filled row, so blanks below are not noted."""
    columns: list[list[Any]] = [[] for _ in names]
    lines = array("q")
    blank_lines = array("q")
    for line, cells in records:
        if filled(cells):
            lines.append(line)
            check_size(len(lines), len(columns))
            for column, cell in zip(columns, chain(cells, repeat(""))):
                column.append(cell)
        else:
            blank_lines.append(line)
    tail = list(zip(*(column[-TAIL:] for column in columns)))
    table = RawTable(names, len(lines), lambda c: distinct(columns[c]), np.array(lines), tail=tail)
    last_line = lines[-1] if lines else 0
    return table.noted(*notes_on_empty_rows([line for line in blank_lines if line < last_line]))
