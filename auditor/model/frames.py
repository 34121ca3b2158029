"""The tables and rows that Python users hold, as named columns. Whatever has names is read by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError

_NUMBER_KINDS = "fiub"  # numpy's letters for floats, signed and unsigned integers, and Booleans
_TIME_KINDS = "mM"
_NOT_IN_ARROW = ("Object", "Int128", "UInt128")  # types of polars; Arrow would get an object's address


class CellError(InputError):
    """A fault in one row of a column. The caller knows which column, and how to name the row."""

    def __init__(self, row: int, cause: object) -> None:
        super().__init__(str(cause))
        self.row = int(row)


class Coded(NamedTuple):
    """A column whose row i holds `values[codes[i]]`, so that each value is interpreted once."""

    values: list[Any]
    codes: NDArray[np.integer[Any]]

    def each(self, meaning: Callable[[Any], Any]) -> list[Any]:
        """The meaning of every value. A fault is placed at the first row that holds it."""
        meanings = []
        try:
            for value in self.values:
                meanings.append(meaning(value))
        except InputError as error:
            faulty = len(meanings)
            first_row = int(np.argmax(self.codes == faulty))
            raise CellError(first_row, error) from None
        return meanings

    def rows_with(self, positions: Sequence[int]) -> NDArray[np.bool_]:
        """Which rows hold one of the values at these positions."""
        chosen = np.zeros(len(self.values), bool)
        chosen[list(positions)] = True
        return chosen.take(self.codes)


Column = NDArray[Any] | Coded  # an array holds numbers


class Frame(NamedTuple):
    """Named columns, each fetched by its position when it is needed."""

    names: list[Any]
    rows: int
    column: Callable[[int], Column]
    typed: bool = True  # false for a text file or worksheet, where the text NA may be a gap and "3" a number


def frame_of(table: Any) -> Frame | None:
    """A pandas or polars DataFrame, a pyarrow table or a structured array. None if it has no named columns."""
    # The libraries are told apart by their methods, so that none has to be imported.
    if hasattr(table, "iloc") and table.ndim == 2:  # pandas
        return Frame(list(table.columns), len(table), lambda c: column_of(table.iloc[:, c]))
    if hasattr(table, "get_columns"):  # polars
        series = table.get_columns()
        return Frame(list(table.columns), len(table), lambda c: _polars_column(series[c]))
    if hasattr(table, "column_names") and hasattr(table, "itercolumns"):  # pyarrow
        return Frame(table.column_names, table.num_rows, lambda c: arrow_column(table.column(c)))
    if isinstance(table, np.ndarray) and table.dtype.names:
        names = list(table.dtype.names)
        records = table.reshape(-1)
        if nested := [name for name in names if table.dtype[name].shape]:
            raise InputError(f"the field {nested[0]!r} holds an array in each row; give every value a field of its own")
        return Frame(names, len(records), lambda c: array_column(records[names[c]]))
    has_fields = getattr(getattr(table, "dtype", None), "fields", None)
    if hasattr(type(table), "columns") or has_fields:  # as an array, it would be read by position
        raise InputError(f"cannot read the columns of a {type(table).__name__} by name; convert it to a DataFrame")
    return None


def named_cells(row: Any) -> list[tuple[Any, Any]] | None:
    """The names and values of a dict, a Series, a named tuple or a structured array's record. None for the rest."""
    if isinstance(row, Mapping) or (hasattr(row, "iloc") and row.ndim == 1):
        return list(row.items())
    if hasattr(row, "_fields"):
        return list(zip(row._fields, row))
    if isinstance(row, np.void) and row.dtype.names:
        return list(zip(row.dtype.names, map(_decoded, row.item())))
    return None


def is_one_row(given: Any) -> bool:
    """Tells a row from a table. A structured array has one dimension, and yet is a table."""
    if named_cells(given) is not None:
        return True
    if isinstance(given, np.ndarray) and given.dtype.names:
        return False
    return getattr(given, "ndim", None) == 1


def column_of(series: Any) -> Column:
    """A pandas Series as a column."""
    if series.dtype.kind in _NUMBER_KINDS and isinstance(series.dtype, np.dtype):
        return np.asarray(series)
    if series.dtype.kind == "f":  # one of pandas' own types, which has NA for a gap
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    try:
        codes, values = series.factorize(use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # cells that hold lists
        return Coded(series.tolist(), np.arange(len(series)))
    return Coded(values.tolist(), codes)


def arrow_column(cells: Any) -> Column:
    """An Arrow array as a column. Integers stay integers beside a null, because a long code does not fit a float."""
    if hasattr(cells.type, "index_type") and not _fits_pandas(cells):  # a dictionary of values, and codes into it
        cells = cells.cast(cells.type.value_type)
    return column_of(cells.to_pandas(integer_object_nulls=True))


def _fits_pandas(cells: Any) -> bool:
    """Whether the dictionaries of an Arrow array can be pandas' categories, which are distinct and never null."""
    for chunk in getattr(cells, "chunks", [cells]):
        values = chunk.dictionary
        if values.is_null(nan_is_null=True).true_count or len(values.unique()) < len(values):
            return False
    return True


def _polars_column(series: Any) -> Column:
    if str(series.dtype) in _NOT_IN_ARROW:
        return Coded(series.to_list(), np.arange(len(series)))
    return arrow_column(series.to_arrow())


def holds_numbers(array: NDArray[Any]) -> bool:
    """Whether an array can be taken as it is: its type is numeric, and no cell is masked."""
    return array.dtype.kind in _NUMBER_KINDS and not np.ma.is_masked(array)


def array_column(cells: NDArray[Any]) -> Column:
    """A 1-D array as a column. A masked cell is missing."""
    if holds_numbers(cells):
        return np.asarray(cells)
    values = list(cells) if cells.dtype.kind in _TIME_KINDS else cells.tolist()  # `tolist` can make a time an integer
    return Coded([_decoded(value) for value in values], np.arange(len(cells)))


def coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Coded(values.tolist(), codes)


def _decoded(value: Any) -> Any:
    """The value, with bytes as text, which is how numpy often holds it."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value
