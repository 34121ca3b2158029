"""Reads the tables that users have: CSV, TSV, Parquet, xlsx and DataFrames. docs/tables.md has the rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from auditor.case.table_files import open_grid
from auditor.case.table_grid import Grid, check_size
from auditor.case.table_numbers import Reader
from auditor.errors import InputError
from auditor.model import rows
from auditor.model.columns import Groups, Header, plan
from auditor.model.feature import Feature, Label
from auditor.model.values import Labels, is_missing, loosely

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """Rows count from 0, after blank ones are dropped."""

    X: NDArray[np.float64]  # encoded rows
    extra: dict[str, list[str]]  # other columns as text, by the name asked for; "" is missing
    numbers: dict[str, NDArray[np.float64]]  # other columns as numbers; NaN is missing
    names: tuple[str, ...]  # the header
    groups: dict[str, dict[str, Label]]  # the one-hot groups given and inferred
    lines: NDArray[np.int64] | None  # each row's line in a text file or worksheet

    def __len__(self) -> int:
        return len(self.X)

    def place(self, row: int) -> str:
        """A row's name in messages."""
        return _place(self.lines, row)


def read_table(
    source: Any,
    features: Sequence[Feature],
    *,
    groups: Groups | None = None,
    missing: Iterable[Any] = (),
    extra: Sequence[str] = (),
    numbers: Sequence[str] = (),
    keep_unseen: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Table:
    """Encode a file or DataFrame for a model, and fetch its `extra` columns as text and its `numbers` as floats.

    An unseen label that the model rejects is an error, unless `keep_unseen`. Missing values are never checked here.
    """
    expected = [*(f.name for f in features), *(groups or ()), *extra, *numbers]
    with open_grid(source, expected, encoding, sheet) as grid:
        names = rows.positional(features, grid.names)
        layout, place = plan(features, names, groups), partial(_place, grid.lines)
        texts, amounts = _find(names, extra), _find(names, numbers)
        _check_rows(grid, len(features))
        labels = {c: Labels(features[i].categories) for c, i in layout.direct.items() if not features[i].numeric}
        labels |= {c: Labels(members.values(), underscores=True) for c, members in layout.one_hot.items()}
        reader = Reader(grid, missing, decimal)
        reader.numeric = {*layout.direct, *amounts.values()} - set(labels)

        def column(c: int) -> rows.Column:
            if c not in labels:
                return reader.numbers(c)
            return reader.labels(c, lambda value: labels[c].find(value) is not None, labels[c].numerals)

        X = rows.encode_columns(features, layout, names, grid.rows, column, keep_unseen, place)
        floats = {}
        for name, c in amounts.items():
            with rows.in_column(names[c], place):
                floats[name] = rows.numbers(reader.numbers(c))
        others = {name: _text(reader.labels(c, lambda value: True)) for name, c in texts.items()}
        return Table(X, others, floats, tuple(str(name) for name in names if name != ""), layout.groups, grid.lines)


def read_frame(
    source: Any,
    missing: Iterable[Any] = (),
    *,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """A table with no model to go by: each column becomes int64, float64, bool, `boolean` or `category`.

    Names to `expect` help to find the header. The `text` columns are labels, whatever they look like.
    """
    import pandas as pd

    with open_grid(source, [*expect, *text], encoding, sheet) as grid:
        names = grid.names[: source.shape[1]] if isinstance(source, pd.DataFrame) else grid.names
        named = {c: str(name).strip() for c, name in enumerate(names) if name != ""}
        for name, count in Counter(named.values()).items():
            if count > 1:
                raise InputError(f"{count} columns are named {name!r}; rename or remove one")
        verbatim = set(_find(names, text).values())
        _check_rows(grid, len(named))
        if isinstance(source, pd.DataFrame):
            verbatim |= {c for c in named if isinstance(source.dtypes.iloc[c], pd.CategoricalDtype)}
        reader, columns = Reader(grid, missing, decimal), dict[str, Any]()
        reader.numeric = {c for c in named if c not in verbatim and reader.is_numeric(c)}
        if len(named) < 2 and not reader.numeric and grid.lines is not None:
            raise InputError("found only one column, of text; columns are separated by commas, semicolons, tabs or |")
        for c, name in named.items():
            with rows.in_column(name, partial(_place, grid.lines)):
                if c in reader.numeric:
                    columns[name] = _whole(rows.numbers(reader.numbers(c)))
                else:
                    columns[name] = _labelled(reader.labels(c, lambda value: False), c in verbatim)
        return pd.DataFrame(columns, copy=False)


def _place(lines: NDArray[np.int64] | None, row: int) -> str:
    return f"row {row}" if lines is None else f"row {row} (line {lines[row]})"


def _find(names: Sequence[object], wanted: Sequence[str]) -> dict[str, int]:
    header = Header(names)
    found = {name: c for name in wanted if name and (c := header.find(name)) is not None}
    if absent := [name for name in wanted if name not in found]:
        raise header.absent(absent)
    return found


def _check_rows(grid: Grid, columns: int) -> None:
    if not grid.rows:
        raise InputError("the table has a header but no rows")
    check_size(grid.rows, columns)


def _text(column: rows.Coded) -> list[str]:
    def spelled(value: Any) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return "" if is_missing(value) else str(int(value) if whole else value).strip()

    return list(np.array(column.each(spelled), object)[column.codes])


def _whole(x: NDArray[np.float64]) -> NDArray[Any]:
    return x.astype(np.int64) if ((x == np.round(x)) & (np.abs(x) <= 2**53)).all() else x


def _labelled(column: rows.Coded, verbatim: bool) -> Any:
    """Booleans or categories. Unless `verbatim`, spellings that differ in case or spaces become the commonest."""
    import pandas as pd

    labels = [None if is_missing(v) else v if type(v) is int and verbatim else str(v).strip() for v in column.values]
    if not verbatim:
        keys = [None if label is None else loosely(label) for label in labels]
        if set(keys) <= {"true", "false", None}:
            truths = np.array([key == "true" for key in keys])[column.codes]
            absent = np.array([key is None for key in keys])[column.codes]
            return pd.arrays.BooleanArray(truths, absent) if absent.any() else truths
        counts = Counter[str]()
        for label, count in zip(labels, np.bincount(column.codes).tolist()):
            counts[str(label)] += count * (label is not None)
        plainest = sorted(counts, key=lambda label: (counts[label], -len(label.encode()), label))
        commonest = {loosely(label): normalize("NFC", label) for label in plainest}
        labels = [None if key is None else commonest[key] for key in keys]
    return pd.Categorical(labels).take(column.codes)
