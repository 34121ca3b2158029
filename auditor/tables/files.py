"""Opens a table of any kind, recognised by its content, as a Grid."""

from __future__ import annotations

import csv
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from auditor.errors import InputError, at, unknown
from auditor.model.columns import Header, fold, listed, stems
from auditor.model.frames import Column, arrow_column, column_of
from auditor.tables.sheet import (
    HEAD,
    MOST_BYTES,
    Grid,
    Record,
    above_header,
    check_size,
    filled,
    find_header,
    header_names,
    sheet_grid,
    text_grid,
)

BULK_FROM = 2**22  # bytes; below it Python's csv is done before Arrow has loaded
LONGEST_LINE = 2**20
MOST_UNPACKED = 2**29  # of a workbook
MOST_EXPANSION = 100  # of a workbook that unpacks to more than 16 MiB
MOST_SHEET_ROWS = 2**20
MOST_SHEET_CELLS = 20_000_000


@contextmanager
def open_grid(source: Any, expected: Iterable[str], encoding: str, sheet: str | None) -> Iterator[Grid]:
    """The `expected` names, or their one-hot stems, mark the header. Errors raised inside get the file's name."""
    if hasattr(source, "iloc") and source.ndim == 2:
        yield _frame(source)
        return
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table is a path or a pandas DataFrame, not a {type(source).__name__}")
    names = {fold(part) for name in expected for part in (name, *(stem for stem, _ in stems(name)))}
    with at(os.fspath(source)):
        try:
            with open(os.fspath(source), "rb") as file:
                _check_bytes(os.fstat(file.fileno()).st_size)
                magic = file.peek(4)[:4]
                if magic == b"\xd0\xcf\x11\xe0":
                    raise InputError("this is an old .xls workbook, or one with a password; save it as plain .xlsx")
                if magic == b"PK\3\4":
                    grid, title, others = _workbook(file, names, sheet)
                    with _in_sheet(title, others):
                        yield grid
                else:
                    yield _parquet(file) if magic == b"PAR1" else _text(file, names, encoding)
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror or error}") from None


def _check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"the table is past the limit of {MOST_BYTES >> 20:,} MiB; split or sample it")


@contextmanager
def _damaged(kind: str) -> Iterator[None]:
    """The libraries raise errors of every type on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {kind} ({' '.join(str(error).split()):.120}); export it again") from None


def _frame(frame: Any) -> Grid:
    """A named index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]

    def column(c: int) -> Column:
        level = c - frame.shape[1]
        return column_of(frame.iloc[:, c] if level < 0 else frame.index.get_level_values(levels[level]))

    return Grid([*frame.columns, *levels], len(frame), column)


def _parquet(file: io.BufferedReader) -> Grid:
    import pyarrow.parquet as pq

    with _damaged("Parquet"):
        metadata, names = (table := pq.ParquetFile(file)).metadata, table.schema_arrow.names
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        rows = sum(group.num_rows for group in groups)
        check_size(rows, len(names))
        _check_bytes(sum(group.total_byte_size for group in groups))
        flat = [leaf.path for leaf in table.schema if leaf.path in names and not leaf.max_repetition_level]
        table = pq.ParquetFile(file, read_dictionary=flat)  # a repeated label is held once

    def column(c: int) -> Column:
        with _damaged("Parquet"):
            cells = table.read([names[c]], use_threads=False).column(names[c])
            if len(cells) != rows:
                raise ValueError("a column is cut short")
            return arrow_column(cells)

    return Grid(["" if name.startswith("__index_level_") else name for name in names], rows, column)


def _text(file: io.BufferedReader, expected: set[str], encoding: str) -> Grid:
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; common ones are utf-8, cp1252 and utf-16") from None
    with text:
        try:
            lines = _lines(text)
            head = list(islice(lines, HEAD))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            _, separator, header, end = max((_trial(head, s, expected) for s in "\t,;|"), key=lambda trial: trial[0])
            if not header:
                raise InputError("there is no table here; it needs a header and at least one row")
            names = [name.lstrip(" ") for name in header_names(*header)]
            titles = above_header(_records(head, separator), header_line=header[0][0])
            reopens = file.seekable() and not file.name.startswith("/dev/")  # /dev/stdin may share its position
            if reopens and encoding == "utf-8" and os.fstat(file.fileno()).st_size >= BULK_FROM:
                from auditor.tables.bulk import bulk_grid

                if grid := bulk_grid(file.name, names, separator, end):
                    return grid.noted(*titles)
            records = _records(chain(head[end:], lines), separator, end, strict=True)
            return text_grid(names, records, separator).noted(*titles)
        except UnicodeError:
            raise InputError(
                f"the file is not {encoding} text, Parquet or xlsx; save it as CSV in UTF-8, or set `encoding` "
                "(Excel writes cp1252, or utf-16 for Unicode text)"
            ) from None


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    size = count = 0
    while line := text.readline(LONGEST_LINE + 1):
        size, count = size + len(line), count + 1
        if len(line) > LONGEST_LINE or size > MOST_BYTES:
            _check_bytes(size)  # a pipe has no size to check beforehand
            raise InputError(f"line {count} is past the limit of {LONGEST_LINE:,} characters; is this a table?")
        yield line.replace("\0", "")


def _records(lines: Iterable[str], separator: str, skipped: int = 0, strict: bool = False) -> Iterator[Record]:
    """A cell keeps its spaces, since they make a label another one for the library. Only those before a quote go."""
    spaced_quote = re.compile(rf'(^|{re.escape(separator)}) *("(?:[^"]|"")*+"?)')
    line = skipped + 1

    def tightened() -> Iterator[str]:
        for number, text in enumerate(lines, skipped + 1):
            if ' "' not in text:
                yield text
            elif number == line:
                yield spaced_quote.sub(r"\1\2", text)
            else:  # a record's later lines start inside a quote
                yield spaced_quote.sub(r"\1\2", f'"{text}')[1:]

    reader = csv.reader(tightened(), delimiter=separator, strict=strict)
    try:
        for cells in reader:
            yield line, cells or [""]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: a quote is not closed, or a cell is too long ({error})") from None


def _trial(head: list[str], separator: str, expected: set[str]) -> tuple[tuple[int, ...], str, Any, int]:
    """How well a separator fits: by expected names, then by rows as wide as the header. Also the header and its end."""
    records = list(_records(head, separator))
    if not any(filled(cells) for _, cells in records):
        return (), separator, None, 0
    position, matched = find_header(records, expected)
    width = len(filled(records[position][1]))
    even = sum(len(cells) >= width for _, cells in records[position:]) if width > 1 else 0
    end = records[position + 1][0] - 1 if records[position + 1 :] else records[position][0]
    return (matched, even, width), separator, (records[position], matched), end


@contextmanager
def _in_sheet(title: str, others: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        hint = f" (`sheet` can pick {listed(others)} instead)" if others else ""
        raise InputError(f"sheet {title!r}: {error}{hint}") from None


def _workbook(file: io.BufferedReader, expected: set[str], sheet: str | None) -> tuple[Grid, str, list[str]]:
    """The grid, its sheet's title, and the other sheets that the user may have meant."""
    from openpyxl import load_workbook

    with _damaged("an xlsx workbook"), warnings.catch_warnings(action="ignore"):  # they concern styles
        parts = zipfile.ZipFile(file).infolist()
        limit = min(MOST_UNPACKED, max(2**24, MOST_EXPANSION * os.fstat(file.fileno()).st_size))
        if sum(part.file_size for part in parts) > limit:
            raise InputError(f"the workbook unpacks to more than its limit of {limit >> 20} MiB; save it as CSV")
        with (
            closing(load_workbook(file, read_only=True, keep_links=False)) as typed,
            closing(load_workbook(file, read_only=True, keep_links=False, data_only=True)) as computed,
        ):
            titles = [s.title for s in sorted(typed.worksheets, key=lambda s: s.sheet_state != "visible")]
            if (found := 0 if sheet is None else Header(titles).find(str(sheet))) is None:
                raise unknown("sheet", sheet, titles)
            title, others = titles[found], titles[1:] if sheet is None else []
            with _in_sheet(title, others):
                records = _sheet_records(typed[title], computed[title])
                head = list(islice(records, HEAD))
                position, matched = find_header(head, expected)
                names = header_names(head[position], matched)
                grid = sheet_grid(names, chain(head[position + 1 :], records))
                return grid.noted(*above_header(head, header_line=head[position][0])), title, others


def _sheet_records(typed: Any, computed: Any) -> Iterator[Record]:
    """A formula gives its saved result. Without one it would look empty, so the formulas are read as well."""
    typed.reset_dimensions()  # exporters often state a wrong size
    computed.reset_dimensions()
    results, size = enumerate(computed.iter_rows(), 1), 0
    for line, cells in enumerate(typed.iter_rows(), 1):
        size += len(cells)
        if line > MOST_SHEET_ROWS or size > MOST_SHEET_CELLS:
            raise InputError(f"it is past the limit of {MOST_SHEET_ROWS:,} rows or {MOST_SHEET_CELLS:,} cells; use CSV")
        if formulas := [c for c, cell in enumerate(cells) if cell.data_type == "f"]:
            cells = next(row for number, row in results if number == line)
            for cell in (cells[c] for c in formulas):
                if cell.value is None and cell.data_type == "n":
                    raise InputError(f"the formula in {cell.coordinate} has no result; open the workbook and save it")
        yield line, [_shown(cell.value) for cell in cells]


def _shown(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return "" if value is None else value
