"""Opens a table of any kind, which is recognised by its content. Each reader is imported only when it is needed."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.model.columns import fold, stems
from auditor.model.deferred import collected
from auditor.model.frames import Column, array_column, arrow_column, column_of, frame_of
from auditor.model.sizes import check_size
from auditor.model.sparse import is_sparse
from auditor.tables.raw import RawTable, check_bytes, refusing_damage

# The first bytes of each kind of file
_SIGNATURE_BYTES = 4
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\3\4"
_PARQUET = b"PAR1"


@contextmanager
def open_table(source: Any, expected: Iterable[str], encoding: str | None, sheet: str | None) -> Iterator[RawTable]:
    """The table in a file, a frame or an array. Errors raised inside get the file's name.

    The header is the line that has the most of the `expected` names, or of their one-hot stems.
    """
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(collected(source))
        return
    path = os.fspath(source)
    with at(path):
        try:
            with open(path, "rb") as file, _open_file(file, _header_words(expected), encoding, sheet) as table:
                yield table
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror or error}") from None


def _header_words(expected: Iterable[str]) -> set[str]:
    words = set()
    for name in expected:
        words.add(fold(name))
        words.update(fold(stem) for stem, _ in stems(name))
    return words


@contextmanager
def _open_file(
    file: io.BufferedReader, expected: set[str], encoding: str | None, sheet: str | None
) -> Iterator[RawTable]:
    check_bytes(os.fstat(file.fileno()).st_size)
    signature = file.peek(_SIGNATURE_BYTES)[:_SIGNATURE_BYTES]
    if signature == _OLD_WORKBOOK:
        raise InputError("this is an old .xls workbook, or one with a password; save it as plain .xlsx")
    if signature == _ZIP:
        from auditor.tables.workbook import open_sheet

        with open_sheet(file, expected, sheet) as table:
            yield table
    elif signature == _PARQUET:
        yield _parquet(file)
    else:
        from auditor.tables.text import open_text

        with open_text(file, expected, encoding) as table:
            yield table


def _in_memory(table: Any) -> RawTable:
    """An array's columns are numbered, and so are taken in the order of the features."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return _frame(table)
    if named := frame_of(table):
        return RawTable(named.names, named.rows, named.column)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return RawTable(list(range(table.shape[1])), len(table), lambda c: array_column(table[:, c]))
    if is_sparse(table):  # `read_for_space` has made it dense, unless other columns than the features are wanted
        raise InputError("sparse rows have no column names, so they can give only the features; give a DataFrame")
    raise InputError(f"a table is a path, a DataFrame or a 2-D array, not a {type(table).__name__}")


def _frame(frame: Any) -> RawTable:
    """A pandas DataFrame's columns, followed by the levels of its index that have names."""
    width = frame.shape[1]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]

    def column(c: int) -> Column:
        if c < width:
            return column_of(frame.iloc[:, c])
        return column_of(frame.index.get_level_values(levels[c - width]))

    return RawTable([*frame.columns, *levels], len(frame), column)


def _parquet(file: io.BufferedReader) -> RawTable:
    """A Parquet file, whose size is checked from its metadata before any column is read."""
    import pyarrow.parquet as pq

    with refusing_damage("Parquet"):
        outline = pq.ParquetFile(file)
        names = outline.schema_arrow.names
        row_groups = [outline.metadata.row_group(i) for i in range(outline.metadata.num_row_groups)]
        rows = sum(group.num_rows for group in row_groups)
        check_size(rows, len(names))
        check_bytes(sum(group.total_byte_size for group in row_groups))
        flat = [leaf.path for leaf in outline.schema if leaf.path in names and not leaf.max_repetition_level]
        reader = pq.ParquetFile(file, read_dictionary=flat)  # a repeated label is held once

    def column(c: int) -> Column:
        with refusing_damage("Parquet"):
            cells = reader.read([names[c]], use_threads=False).column(names[c])
            if len(cells) != rows:
                raise ValueError("a column is cut short")
            return arrow_column(cells)

    shown = ["" if name.startswith("__index_level_") else name for name in names]  # pandas' index without a name
    return RawTable(shown, rows, column)
