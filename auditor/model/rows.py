"""From users' rows to encoded rows: a float64 matrix with a column per feature.

A number stays as it is, a category becomes its index in `feature.categories` (their count, for an unseen label), and a
missing value is NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Groups, Plan, fold, infer_groups, listed, plan
from auditor.model.feature import LARGEST, Feature
from auditor.model.frames import (
    CellError,
    Coded,
    Column,
    Frame,
    array_column,
    coded,
    column_of,
    frame_of,
    holds_numbers,
    is_one_row,
    named_cells,
)
from auditor.model.label_columns import LabelColumn
from auditor.model.notes import Notes, counted, first_few, note, warn_of
from auditor.model.numbers import written
from auditor.model.values import is_missing, is_yes_or_no, number, numeral, truth

__all__ = ["check_accepted", "encode_frame", "encode_row", "encode_rows", "infer_groups"]

Floats = NDArray[np.float64]


@contextmanager
def in_column(name: object, place: Callable[[int], str] | None) -> Iterator[None]:
    """Put the row, as `place` names it, and the column in front of a CellError."""
    try:
        yield
    except CellError as error:
        row = f"{place(error.row)}, " if place else ""
        raise InputError(f"{row}column {name!r}: {error}") from None


def encode_rows(
    features: Sequence[Feature], rows: Any, groups: Groups | None = None, *, keep_unseen: bool = False
) -> Floats:
    """Encode a table, or one row as a table of one."""
    if is_one_row(rows):
        return encode_row(features, rows, groups, keep_unseen=keep_unseen)[None]
    return encode_frame(features, rows, groups, keep_unseen=keep_unseen)


def encode_frame(
    features: Sequence[Feature], frame: Any, groups: Groups | None = None, *, keep_unseen: bool = False
) -> Floats:
    """Encode a table with named columns, a list of named rows, or a 2-D array in feature order.

    An unseen label that the model rejects is an error, unless `keep_unseen` leaves that to `check_accepted`.
    One UserWarning names whatever was respelled or taken as unseen.
    """
    if isinstance(frame, list | tuple) and any(named_cells(row) is not None for row in frame):
        return _encode_records(features, frame, groups, keep_unseen)
    table = frame_of(frame)
    if table is None:
        array = _array(frame, 2, len(features))
        if holds_numbers(array) and all(f.numeric for f in features) and not np.isinf(array).any():
            return np.ascontiguousarray(array, np.float64)
        table = Frame([f.name for f in features], len(array), lambda c: array_column(array[:, c]))
    table = table._replace(names=positional(features, table.names))
    notes = Notes(table.rows)
    X = encode_columns(features, plan(features, table.names, groups), table, notes, keep_unseen)
    warn_of(notes)
    return X


def encode_row(
    features: Sequence[Feature], row: Any, groups: Groups | None = None, *, keep_unseen: bool = False
) -> Floats:
    """Encode a row with names, a table of one row, or an array in feature order. It warns as `encode_frame` does."""
    if _is_encoded_already(features, row):
        return np.array(row, np.float64)
    if not groups and _is_dict_of_numbers(features, row):
        return np.array([row[f.name] for f in features], np.float64)
    if (cells := named_cells(row)) is not None:
        names = positional(features, [name for name, _ in cells])
        values = [value for _, value in cells]
    elif (table := frame_of(row)) is not None or getattr(row, "ndim", 1) == 2:
        count = table.rows if table else len(row)
        if count != 1:
            raise InputError(f"expected one row, but got a table of {count:,}; pick one, as in table.iloc[0]")
        return encode_frame(features, row, groups, keep_unseen=keep_unseen).reshape(-1)
    else:
        names = [f.name for f in features]
        values = _array(row, 1, len(features)).tolist()
    codes = np.zeros(1, np.intp)  # each column has one value, which the one row holds
    table = Frame(names, 1, lambda c: Coded([values[c]], codes))
    notes = Notes(1)
    X = encode_columns(features, plan(features, names, groups), table, notes, keep_unseen, place=None)
    warn_of(notes)
    return X.reshape(-1)


def _is_encoded_already(features: Sequence[Feature], row: Any) -> bool:
    """Whether the row is an array of floats for a model of only numbers. This shortcut changes only speed."""
    if type(row) is not np.ndarray or row.dtype.kind != "f" or row.shape != (len(features),):
        return False
    return all(map(_is_plain_number, features, row.tolist()))


def _is_dict_of_numbers(features: Sequence[Feature], row: Any) -> bool:
    """Whether it has a plain number under each feature's own name, and nothing else. This too changes only speed."""
    if type(row) is not dict or len(row) != len(features):
        return False
    return all(_is_plain_number(f, row.get(f.name)) for f in features)


def _is_plain_number(feature: Feature, value: Any) -> bool:
    """Whether the value is its own encoding. NaN is."""
    return feature.type == "numeric" and type(value) in (float, int) and not abs(value) > LARGEST["float64"]


def _encode_records(
    features: Sequence[Feature], rows: Sequence[Any], groups: Groups | None, keep_unseen: bool
) -> Floats:
    """Encode a list of named rows. A name that some of them lack is missing there, as it is for pandas."""
    import pandas as pd

    records = []
    for position, row in enumerate(rows):
        if (cells := named_cells(row)) is None:
            raise InputError(f"row {position} has no names, though other rows have; give every row in the same form")
        record = dict(cells)
        if len(record) < len(cells):
            raise InputError(f"row {position} has the same name twice; rename or remove one")
        records.append(record)
    frame = pd.DataFrame(records, dtype=object)
    keys = list(frame.columns)
    names = positional(features, keys)
    layout = plan(features, names, groups)
    table = Frame(names, len(frame), lambda c: column_of(frame.iloc[:, c]))
    notes = Notes(table.rows)
    for c in layout.columns:
        absent = np.array([keys[c] not in record for record in records])
        notes.on_cells(names[c], absent, "took {} as missing, where the row lacks this name")
    X = encode_columns(features, layout, table, notes, keep_unseen)
    warn_of(notes)
    return X


def encode_columns(
    features: Sequence[Feature],
    layout: Plan,
    table: Frame,
    notes: Notes,
    keep_unseen: bool = False,
    place: Callable[[int], str] | None = "row {}".format,
) -> Floats:
    """Encode a table, fetching one column at a time and adding to `notes`. `place` names a row in messages."""
    X = np.empty((table.rows, len(features)))

    def encoded(feature: Feature, name: object, cells: Column, typed: bool, notes: Notes) -> Floats:
        if not feature.numeric:
            return LabelColumn(name, coded(cells), typed, notes).categories(feature, keep_unseen)
        x = numbers(cells)
        _note_yes_and_no(name, cells, notes)
        return x

    _note_respelled_names(features, layout, table.names, notes)
    for c in layout.columns:
        name = table.names[c]
        with in_column(name, place):
            cells = table.column(c)
            if c in layout.direct:
                i = layout.direct[c]
                X[:, i] = encoded(features[i], name, cells, table.typed, notes)
            if members := layout.one_hot.get(c):
                labels = {features[i].name: label for i, label in members.items()}
                hot = LabelColumn(name, coded(cells), table.typed, notes).positions(labels, c in layout.guessed)
                discarded = Notes(table.rows)  # we make these 0s and 1s ourselves, so notes on them would mislead
                for position, i in enumerate(members):
                    X[:, i] = encoded(features[i], name, hot == position, typed=True, notes=discarded)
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
        if f.range:
            faults.append((outside_range(f, x), f"the model accepts only numbers {_range_in_words(*f.range)}"))
        if f.whole:
            faults.append((np.floor(x) < x, "the model is known only on whole numbers, as a dump of it may be"))
        for bad, cause in faults:
            if bad.any():
                raise InputError(
                    f"row {bad.argmax()}, column {f.name!r}: {cause}; give another value, or remove the row"
                )


def outside_range(feature: Feature, x: Floats) -> NDArray[np.bool_]:
    """Per number, whether it lies outside the feature's `range`. A missing value does not."""
    least, greatest = feature.range or (-np.inf, np.inf)
    return (x < least) | (x > greatest)


def _range_in_words(least: float, greatest: float) -> str:
    if greatest >= LARGEST["float64"]:
        return f"of at least {written(least)}"
    if least <= -LARGEST["float64"]:
        return f"of at most {written(greatest)}"
    return f"from {written(least)} to {written(greatest)}"


def numbers(column: Column) -> Floats:
    """A numeric column. True and false count as 1 and 0 only where the column holds nothing else."""
    if isinstance(column, Coded):
        amounts = column.each(_truth_or_number if all(map(_is_binary, column.values)) else number)
        x = np.array(amounts, np.float64).take(column.codes)
    else:
        x = column.astype(np.float64, copy=False)
    if (infinite := np.isinf(x)).any():
        raise CellError(int(infinite.argmax()), "the number is infinite or too large; give a finite one")
    return x


def _is_binary(value: object) -> bool:
    return truth(value) is not None or is_missing(value) or numeral(value) in (0, 1)


def _truth_or_number(value: object) -> float:
    bit = truth(value)
    return number(value) if bit is None else bit


def positional(features: Sequence[Feature], names: list[Any]) -> list[Any]:
    """The features' names if the columns are only numbered, and otherwise `names`.

    pandas and polars number the columns of an array that they wrap, and an array is in feature order.
    """
    places = range(len(features))
    by_pandas = all(type(name) is int for name in names) and names == list(places)
    by_polars = len(names) == len(places) and all(name == f"column_{i}" for i, name in enumerate(names))
    own = [f.name for f in features]
    if by_pandas and not own[0].isdecimal():
        return own
    if by_polars and not {fold(name) for name in own}.intersection(names):
        return own
    return names


def _note_respelled_names(features: Sequence[Feature], layout: Plan, names: Sequence[object], notes: Notes) -> None:
    """Note the columns that matched only loosely. Underscores for spaces do not count: LightGBM writes those."""
    pairs = [(str(names[c]), features[i].name) for c, i in layout.direct.items()]
    respelled = [f"{name!r} as {own!r}" for name, own in pairs if own not in (name, name.replace(" ", "_"))]
    if respelled:
        notes.found.append(note(f"respelled {counted(len(respelled), 'column name')}: {first_few(respelled)}"))


def _note_yes_and_no(name: object, column: Column, notes: Notes) -> None:
    """Note yes and no among numbers. No library reads them so, and we cannot know which was 1 in training."""
    if isinstance(column, Coded):
        words = {i: value for i, value in enumerate(column.values) if is_yes_or_no(value)}
        if words:
            quoted = dict.fromkeys(f"{word!r} as {truth(word)}" for word in words.values())
            notes.on_cells(name, column.rows_with(list(words)), "respelled {} as numbers", list(quoted))


def _array(rows: Any, dimensions: int, width: int) -> NDArray[Any]:
    """A row or rows without names as an array, which must have this many dimensions and values in a row."""
    if isinstance(rows, np.ma.MaskedArray):
        array: NDArray[Any] = rows
    else:
        array = np.asarray(rows) if hasattr(rows, "__array__") else np.array(rows, object)
    if array.ndim != dimensions or array.shape[-1] != width:
        wanted = "a dict, a Series or an array" if dimensions == 1 else "a DataFrame or a 2-D array with rows"
        raise InputError(f"expected {wanted} of {width} values, but got {type(rows).__name__} of shape {array.shape}")
    return array
