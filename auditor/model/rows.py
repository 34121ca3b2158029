"""From users' rows to encoded rows: a float64 matrix with a column per feature.

A number stays as it is, a category becomes its index in `feature.categories` (their count, for an unseen label), and a
missing value is NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Groups, Plan, infer_groups, listed, plan
from auditor.model.feature import LARGEST, Feature, Label
from auditor.model.values import SHEET_ERRORS, Labels, is_missing, loosely, number, numeral, truth

__all__ = ["check_accepted", "encode_frame", "encode_row", "infer_groups"]

Floats = NDArray[np.float64]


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
            raise CellError(int(np.argmax(self.codes == len(meanings))), error) from None
        return meanings


Column = NDArray[Any] | Coded  # an array holds numbers


class CellError(InputError):
    """A fault in one row of a column. The caller knows which column, and how to name the row."""

    def __init__(self, row: int, cause: object) -> None:
        super().__init__(str(cause))
        self.row = int(row)


@contextmanager
def in_column(name: object, place: Callable[[int], str] | None) -> Iterator[None]:
    """Put the row, as `place` names it, and the column in front of a CellError."""
    try:
        yield
    except CellError as error:
        raise InputError(f"{place(error.row) + ', ' if place else ''}column {name!r}: {error}") from None


def encode_frame(
    features: Sequence[Feature], frame: Any, groups: Groups | None = None, *, keep_unseen: bool = False
) -> Floats:
    """Encode a DataFrame, or a 2-D array in feature order.

    An unseen label that the model rejects is an error, unless `keep_unseen` leaves that to `check_accepted`.
    """
    if hasattr(frame, "iloc") and frame.ndim == 2:
        names = positional(features, list(frame.columns))
        layout = plan(features, names, groups)
        return encode_columns(features, layout, names, len(frame), lambda c: column_of(frame.iloc[:, c]), keep_unseen)
    array = _array(frame, 2, len(features))
    if array.dtype.kind in "fiub" and all(f.numeric for f in features) and not np.isinf(array).any():
        return np.ascontiguousarray(array, np.float64)
    names = [f.name for f in features]
    return encode_columns(
        features, plan(features, names), names, len(array), lambda c: _plain(array[:, c]), keep_unseen
    )


def encode_row(
    features: Sequence[Feature], row: Any, groups: Groups | None = None, *, keep_unseen: bool = False
) -> Floats:
    """Encode a dict, a Series, a DataFrame of one row, or an array in feature order."""
    if type(row) is np.ndarray and row.dtype.kind == "f" and row.shape == (len(features),):
        x = row.astype(np.float64)
        if not np.count_nonzero(np.isinf(x)) and {f.type for f in features} == {"numeric"}:
            return x
    if getattr(row, "ndim", 1) == 2:
        if len(row) != 1:
            raise InputError(f"expected one row, but got a table of {len(row):,}; pick one, as in table.iloc[0]")
        return encode_frame(features, row, groups, keep_unseen=keep_unseen).reshape(-1)
    if isinstance(row, Mapping) or hasattr(row, "iloc"):
        names, values = positional(features, list(row.keys())), [value for _, value in row.items()]
    else:
        names, values = [f.name for f in features], _array(row, 1, len(features)).tolist()
    layout, first = plan(features, names, groups), np.zeros(1, np.intp)
    return encode_columns(features, layout, names, 1, lambda c: Coded([values[c]], first), keep_unseen, None).reshape(
        -1
    )


def encode_columns(
    features: Sequence[Feature],
    layout: Plan,
    names: Sequence[object],
    rows: int,
    column: Callable[[int], Column],
    keep_unseen: bool = False,
    place: Callable[[int], str] | None = "row {}".format,
) -> Floats:
    """Encode a table, fetching one `column` at a time. `place` names a row in messages."""
    X = np.empty((rows, len(features)))
    for c in sorted({*layout.direct, *layout.one_hot}):
        with in_column(names[c], place):
            cells = column(c)
            if (i := layout.direct.get(c)) is not None:
                X[:, i] = numbers(cells) if features[i].numeric else _categories(features[i], cells, keep_unseen)
            if members := layout.one_hot.get(c):
                hot = _hot({features[i].name: label for i, label in members.items()}, cells, c in layout.guessed)
                for position, i in enumerate(members):
                    bits = hot == position
                    X[:, i] = bits if features[i].numeric else _categories(features[i], bits, keep_unseen)
    return X


def check_accepted(features: Sequence[Feature], X: Floats) -> None:
    """Refuse encoded rows that the source library would refuse."""
    for f, x in zip(features, X.T):
        faults = []
        if not f.missing:
            faults.append((np.isnan(x), "the value is missing, and the model accepts no missing value here"))
        if not f.numeric and not f.other:
            faults.append((x >= len(f.categories), f"the model accepts only {listed(f.categories)}"))
        if f.numeric and f.precision == "float32":
            faults.append((np.abs(x) > LARGEST["float32"], "the number is too large for the model's float32 input"))
        for bad, cause in faults:
            if bad.any():
                raise InputError(f"row {bad.argmax()}, column {f.name!r}: {cause}")


def column_of(series: Any) -> Column:
    """A pandas Series as a column."""
    if series.dtype.kind in "fiub" and isinstance(series.dtype, np.dtype):
        return np.asarray(series)
    if series.dtype.kind == "f":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    try:
        codes, values = series.factorize(use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # cells that hold lists
        return Coded(series.tolist(), np.arange(len(series)))
    return Coded(values.tolist(), codes)


def numbers(column: Column) -> Floats:
    """A numeric column. True and false count as 1 and 0 only where the column holds nothing else."""
    if isinstance(column, Coded):
        binary = all(truth(v) is not None or is_missing(v) or numeral(v) in (0, 1) for v in column.values)
        x = _each(column, lambda v: bit if binary and (bit := truth(v)) is not None else number(v))
    else:
        x = column.astype(np.float64, copy=False)
    if (infinite := np.isinf(x)).any():
        raise CellError(int(infinite.argmax()), "the number is infinite or too large; give a finite one")
    return x


def coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Coded(values.tolist(), codes)


def positional(features: Sequence[Feature], names: list[Any]) -> list[Any]:
    """pandas numbers the columns of an array that it wraps: they are in feature order."""
    numbered = all(type(name) is int for name in names) and names == list(range(len(features)))
    return [f.name for f in features] if numbered and not features[0].name.isdecimal() else names


def _array(rows: Any, dimensions: int, width: int) -> NDArray[Any]:
    array = np.asarray(rows) if hasattr(rows, "__array__") else np.array(rows, object)
    if array.ndim != dimensions or array.shape[-1] != width:
        wanted = "a dict, a Series or an array" if dimensions == 1 else "a DataFrame or a 2-D array with rows"
        raise InputError(f"expected {wanted} of {width} values, but got {type(rows).__name__} of shape {array.shape}")
    return array


def _plain(cells: NDArray[Any]) -> Column:
    return cells if cells.dtype.kind in "fiub" else Coded(cells.tolist(), np.arange(len(cells)))


def _each(column: Coded, meaning: Callable[[Any], float]) -> Floats:
    return np.array(column.each(meaning), np.float64).take(column.codes)


@lru_cache(maxsize=1024)
def _labels(feature: Feature) -> Labels:
    return Labels(feature.categories)


def _categories(feature: Feature, column: Column, keep_unseen: bool) -> Floats:
    labels = _labels(feature)

    def code(value: Any) -> float:
        if is_missing(value) and not (isinstance(value, str) and value in feature.categories):
            return math.nan
        if (found := labels.find(value)) is not None:
            return found
        if feature.type == "boolean":
            raise InputError(f"{value!r:.60} is not true or false, yes or no, 1 or 0")
        if loosely(value) in SHEET_ERRORS:
            raise InputError(f"{value!r} is a spreadsheet's error; correct it, or list it in `missing`")
        # Codes in place of labels, or labels in place of codes, would otherwise all pass as unseen.
        amount = numeral(value)
        if labels.integers and (amount is None or amount != int(amount)):
            raise InputError(
                f"{value!r:.60} is not a whole number, as the model's categories are: {listed(labels.labels)}"
            )
        if amount is not None and not labels.digits:
            raise InputError(f"{value!r:.60} is a number; give the category's label: {listed(labels.labels)}")
        if not (feature.other or keep_unseen):
            raise InputError(f"the model does not accept {value!r:.60}; its categories are {listed(labels.labels)}")
        return len(feature.categories)

    return _each(coded(column), code)


def _hot(members: Mapping[str, Label], column: Column, guessed: bool) -> Floats:
    """Each row's position among a group's members, or -1. Encoders call the column for missing values `<name>_nan`."""
    labels, cells = Labels(members.values(), underscores=True), coded(column)

    def position(value: Any) -> float:
        found = labels.find("nan" if is_missing(value) else value)
        return -1 if found is None else found

    hot = _each(cells, position)
    if guessed and not (hot >= 0).any():  # `age` is no source of `age_squared`, nor `date` of `date_year`
        seen = [value for value in cells.values if not is_missing(value)]
        if len(seen) > 1 or (seen and numeral(seen[0]) is not None and not labels.digits):
            raise CellError(
                0,
                f"there is no column named {listed(list(members))}, and this one holds none of their labels; add those "
                "columns or, if they do encode this one, declare them with `one_hot`",
            )
    return hot
