"""Reads the tables that users have: CSV, TSV, Parquet, xlsx and DataFrames. docs/tables.md has the rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model import rows
from auditor.model.columns import Groups, Header, Plan, plan
from auditor.model.feature import Feature, Label
from auditor.model.frames import Coded, Column, Frame
from auditor.model.notes import Notes, counted, note, numbered
from auditor.model.values import Labels, is_gap_sign, is_missing, loosely
from auditor.tables.files import open_grid
from auditor.tables.numbers import Reader
from auditor.tables.sheet import Grid, check_size
from auditor.tables.summaries import note_subtotals, note_unnamed_summary, without_summaries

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
    notes: tuple[str, ...]  # what was respelled, dropped or taken as unseen
    redacted_notes: tuple[str, ...]  # the same without the values of cells
    altered: NDArray[np.bool_]  # per row, whether a cell was respelled or taken as unseen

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
    with open_grid(source, expected, encoding, sheet) as whole:
        names = rows.positional(features, whole.names) if whole.typed else whole.names
        layout = plan(features, names, groups)
        texts, amounts = _find(names, extra), _find(names, numbers)
        _check_rows(whole, len(features))
        labels = {c: Labels(features[i].categories) for c, i in layout.direct.items() if not features[i].numeric}
        labels |= {c: Labels(members.values(), underscores=True) for c, members in layout.one_hot.items()}
        grid = without_summaries(whole, missing, decimal, labels)
        place = partial(_place, grid.lines)
        reader = Reader(grid, missing, decimal)
        reader.numeric = {*layout.direct, *amounts.values()} - set(labels)

        def column(c: int) -> Column:
            if c not in labels:
                return reader.numbers(c)
            return reader.labels(c, lambda value: labels[c].find(value) is not None, labels[c].numerals)

        notes = reader.notes
        frame = Frame(names, grid.rows, column, grid.typed)
        X = rows.encode_columns(features, layout, frame, notes, keep_unseen, place)
        floats = {}
        for name, c in amounts.items():
            with rows.in_column(names[c], place):
                floats[name] = rows.numbers(reader.numbers(c))
        others = {name: _text(reader.labels(c, lambda value: True)) for name, c in texts.items()}
        note_subtotals(grid, layout.columns, notes)
        note_unnamed_summary([X[:, i] for i in layout.direct.values() if features[i].numeric], notes)
        if not grid.typed:
            _note_rows_without_values(X, layout, notes)
        return Table(
            X=X,
            extra=others,
            numbers=floats,
            names=tuple(str(name) for name in names if name != ""),
            groups=layout.groups,
            lines=grid.lines,
            notes=notes.sentences(),
            redacted_notes=notes.redacted_sentences(),
            altered=notes.altered,
        )


def read_frame(
    source: Any,
    missing: Iterable[Any] = (),
    *,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
    unused: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    tell: Callable[[str], object] = lambda note: None,
) -> pd.DataFrame:
    """A table with no model to go by: each column becomes int64, float64, bool, `boolean` or `category`.

    Names to `expect` help to find the header. The `text` columns are labels, whatever they look like. So are the
    `unused` ones, which get no notes. `tell` is given each note.
    """
    import pandas as pd

    with open_grid(source, [*expect, *text, *unused], encoding, sheet) as whole:
        names = whole.names[: source.shape[1]] if isinstance(source, pd.DataFrame) else whole.names
        named = {c: str(name).strip() for c, name in enumerate(names) if name != ""}
        for name, count in Counter(named.values()).items():
            if count > 1:
                raise InputError(f"{count} columns are named {name!r}; rename or remove one")
        ignored = set(_find(names, unused).values())
        verbatim = set(_find(names, text).values()) | ignored
        _check_rows(whole, len(named))
        if isinstance(source, pd.DataFrame):
            verbatim |= {c for c in named if isinstance(source.dtypes.iloc[c], pd.CategoricalDtype)}
        grid = without_summaries(whole, missing, decimal, {})
        reader, columns = Reader(grid, missing, decimal), dict[str, Any]()
        reader.numeric = {c for c in named if c not in verbatim and reader.is_numeric(c)}
        if len(named) < 2 and not reader.numeric and grid.lines is not None:
            raise InputError("found only one column, of text; columns are separated by commas, semicolons, tabs or |")
        for c, name in named.items():
            with rows.in_column(name, partial(_place, grid.lines)):
                if c in reader.numeric:
                    columns[name] = _whole(rows.numbers(reader.numbers(c)))
                else:
                    cells = reader.labels(c, lambda value: False)
                    labels = _spellings(cells, c in verbatim)
                    columns[name] = _labelled(labels, cells.codes, c in verbatim)
                    if c not in ignored and isinstance(columns[name], pd.Categorical):
                        _note_spellings(name, cells, labels, grid.typed, reader.notes)
        note_subtotals(grid, reader.numeric, reader.notes)
        note_unnamed_summary([columns[named[c]] for c in reader.numeric], reader.notes)
    for sentence in reader.notes.sentences():
        tell(sentence)
    return pd.DataFrame(columns, copy=False)


def _note_rows_without_values(X: NDArray[np.float64], layout: Plan, notes: Notes) -> None:
    """A footnote or a heading in a column that the model does not use looks like a row of missing values."""
    if not layout.direct or len(layout.columns) < 2:
        return
    empty = np.arange(len(X))
    for i in layout.direct.values():
        empty = empty[np.isnan(X[empty, i])]
    for members in layout.one_hot.values():
        empty = empty[~X[empty][:, list(members)].any(axis=1)]
    if len(empty):
        fact = f"kept {counted(len(empty), 'row')} with no value for any of the model's features"
        notes.found.append(note(fact, (), numbered("row", empty), "remove any that is a heading or a footnote"))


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


def _text(column: Coded) -> list[str]:
    def spelled(value: Any) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return "" if is_missing(value) else str(int(value) if whole else value).strip()

    return list(np.array(column.each(spelled), object)[column.codes])


def _whole(x: NDArray[np.float64]) -> NDArray[Any]:
    return x.astype(np.int64) if ((x == np.round(x)) & (np.abs(x) <= 2**53)).all() else x


def _spellings(column: Coded, verbatim: bool) -> list[Any]:
    """The label for each value, or None. Unless `verbatim`, the spellings of one label become the commonest."""

    def label_of(value: Any) -> Any:
        if is_missing(value):
            return None
        return value if verbatim and type(value) is int else str(value).strip()

    labels = column.each(label_of)
    if verbatim:
        return labels
    counts = Counter[str]()
    for label, count in zip(labels, np.bincount(column.codes).tolist()):
        if label is not None:
            counts[str(label)] += count
    plainest = sorted(counts, key=lambda label: (counts[label], -len(label.encode()), label))
    commonest = {loosely(label): normalize("NFC", label) for label in plainest}
    return [None if label is None else commonest[loosely(label)] for label in labels]


def _labelled(labels: list[Any], codes: NDArray[np.integer[Any]], verbatim: bool) -> Any:
    """Booleans or categories, where row i holds `labels[codes[i]]`."""
    import pandas as pd

    keys = [None if label is None else loosely(label) for label in labels]
    if verbatim or not set(keys) <= {"true", "false", None}:
        return pd.Categorical(labels).take(codes)
    truths = np.array([key == "true" for key in keys])[codes]
    absent = np.array([key is None for key in keys])[codes]
    return pd.arrays.BooleanArray(truths, absent) if absent.any() else truths


def _note_spellings(name: str, column: Coded, labels: list[Any], typed: bool, notes: Notes) -> None:
    respelled = {
        i: f"{value!r:.60} as {label!r:.60}"
        for i, (value, label) in enumerate(zip(column.values, labels))
        if label is not None and str(value) != str(label)
    }
    notes.on_cells(name, column.rows_with(list(respelled)), "respelled {}", list(respelled.values()))
    if not typed:
        signs = {i: repr(value) for i, value in enumerate(column.values) if is_gap_sign(value)}
        notes.on_cells(
            name,
            column.rows_with(list(signs)),
            "took {} as a label, not as missing",
            list(signs.values()),
            remedy="if it stands for no value, list it in `missing`",
        )
