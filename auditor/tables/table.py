"""Reads the tables that users have: CSV, TSV, Parquet, xlsx and DataFrames. docs/tables.md has the rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model import rows
from auditor.model.columns import Groups, Header, Plan, plan
from auditor.model.feature import Feature, Label
from auditor.model.frames import Column, Frame
from auditor.model.notes import Note, Notes, counted, note, numbered
from auditor.model.sizes import check_size
from auditor.model.values import Labels
from auditor.tables import inferred
from auditor.tables.files import open_table
from auditor.tables.raw import RawTable
from auditor.tables.reader import Reader
from auditor.tables.summaries import note_subtotals, note_unnamed_summary, without_summaries
from auditor.tables.texts import as_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """A table that was read for a model. Rows count from 0, after blank ones are dropped."""

    X: NDArray[np.float64]  # encoded rows
    features: Sequence[Feature]  # the columns of X
    extra: dict[str, list[str]]  # other columns as text, by the name asked for; "" is missing
    numbers: dict[str, NDArray[np.float64]]  # other columns as numbers; NaN is missing
    names: tuple[str, ...]  # the header
    groups: dict[str, dict[str, Label]]  # the one-hot groups given and inferred
    lines: NDArray[np.int64] | None  # each row's line in a text file or worksheet
    notes: tuple[str, ...]  # what was respelled, dropped or taken as unseen
    redacted_notes: tuple[str, ...]  # the same without the values of cells
    altered: NDArray[np.bool_]  # per row, whether a cell was respelled or taken as unseen
    agreement: tuple[Note, ...] = ()  # with each formula and each rule, if it was read for a space

    def __len__(self) -> int:
        return len(self.X)

    def place(self, row: int) -> str:
        """A row's name in messages."""
        return _place(self.lines, row)


def read_table(
    source: Any,
    features: Sequence[Feature],
    *,
    choose: Callable[[Sequence[Any]], Sequence[Feature]] | None = None,
    groups: Groups | None = None,
    missing: Iterable[Any] = (),
    extra: Sequence[str] = (),
    numbers: Sequence[str] = (),
    keep_unseen: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Encode a file or DataFrame for a model, and fetch its `extra` columns as text and its `numbers` as floats.

    An unseen label that the model rejects is an error, unless `keep_unseen`. Missing values are never checked here.
    `choose` is given the header, and says which of the features to read; by default all are.
    """
    expected = [*(f.name for f in features), *(groups or ()), *extra, *numbers]
    with open_table(source, expected, encoding, sheet) as whole:
        features = choose(whole.names) if choose else features
        names = rows.positional(features, whole.names) if whole.typed else whole.names
        layout = plan(features, names, groups)
        extra_columns = Header(names).positions(extra)
        number_columns = Header(names).positions(numbers)
        _check_rows(whole, len(features))
        labels = _known_labels(features, layout)
        raw = without_summaries(whole, missing, decimal, labels)

        reader = Reader(raw, missing, decimal)
        reader.numeric = {*layout.direct, *number_columns.values()} - set(labels)
        notes = reader.notes
        place = partial(_place, raw.lines)
        frame = Frame(names, raw.rows, partial(_feature_column, reader, labels), raw.typed)
        X = rows.encode_columns(features, layout, frame, notes, keep_unseen, place)
        floats = {}
        for name, c in number_columns.items():
            with rows.in_column(names[c], place):
                floats[name] = rows.numbers(reader.numbers(c))
        texts = {name: as_text(reader.labels(c, known=lambda value: True)) for name, c in extra_columns.items()}

        note_subtotals(raw, layout.columns, notes)
        note_unnamed_summary([X[:, i] for i in layout.direct.values() if features[i].numeric], notes)
        if not raw.typed:
            _note_rows_without_values(X, layout, notes)
        return Table(
            X=X,
            features=features,
            extra=texts,
            numbers=floats,
            names=tuple(str(name) for name in names if name != ""),
            groups=layout.groups,
            lines=raw.lines,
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
    encoding: str | None = None,
    sheet: str | None = None,
    tell: Callable[[str], object] = lambda note: None,
) -> pd.DataFrame:
    """A table with no model to go by: each column becomes int64, float64, bool, `boolean` or `category`.

    Names to `expect` help to find the header. The `text` columns are labels, whatever they look like. So are the
    `unused` ones, which get no notes. `tell` is given each note.
    """
    import pandas as pd

    with open_table(source, [*expect, *text, *unused], encoding, sheet) as whole:
        names = whole.names
        if isinstance(source, pd.DataFrame):
            names = names[: source.shape[1]]  # without its index
        named = _named_columns(names)
        ignored = set(Header(names).positions(unused).values())
        verbatim = set(Header(names).positions(text).values()) | ignored
        _check_rows(whole, len(named))
        if isinstance(source, pd.DataFrame):
            verbatim |= {c for c in named if isinstance(source.dtypes.iloc[c], pd.CategoricalDtype)}
        raw = without_summaries(whole, missing, decimal, labels={})

        reader = Reader(raw, missing, decimal)
        reader.numeric = {c for c in named if c not in verbatim and reader.is_numeric(c)}
        if len(named) < 2 and not reader.numeric and not raw.typed:
            raise InputError("found only one column, of text; columns are separated by commas, semicolons, tabs or |")
        columns: dict[str, Any] = {}
        for c, name in named.items():
            with rows.in_column(name, partial(_place, raw.lines)):
                if c in reader.numeric:
                    columns[name] = inferred.integers_if_whole(rows.numbers(reader.numbers(c)))
                    continue
                cells = reader.labels(c, known=lambda value: False)
                labels = inferred.labels_of(cells, c in verbatim)
                columns[name] = inferred.labelled(labels, cells.codes, c in verbatim)
                if c not in ignored and isinstance(columns[name], pd.Categorical):
                    inferred.note_spellings(name, cells, labels, raw.typed, reader.notes)

        note_subtotals(raw, reader.numeric, reader.notes)
        note_unnamed_summary([columns[named[c]] for c in reader.numeric], reader.notes)
    for sentence in reader.notes.sentences():
        tell(sentence)
    return pd.DataFrame(columns, copy=False)


def _known_labels(features: Sequence[Feature], layout: Plan) -> dict[int, Labels]:
    """The labels that the model knows, for each column that feeds a categorical feature or a one-hot group."""
    labels = {}
    for c, i in layout.direct.items():
        if not features[i].numeric:
            labels[c] = Labels(features[i].categories)
    for c, members in layout.one_hot.items():
        labels[c] = Labels(members.values(), underscores=True)
    return labels


def _feature_column(reader: Reader, labels: dict[int, Labels], c: int) -> Column:
    if c not in labels:
        return reader.numbers(c)
    return reader.labels(c, known=lambda value: labels[c].find(value) is not None, convert=labels[c].numerals)


def _named_columns(names: Sequence[object]) -> dict[int, str]:
    """The name of each column that has one, by its position. Two alike are an error."""
    named = {c: str(name).strip() for c, name in enumerate(names) if name != ""}
    for name, count in Counter(named.values()).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}; rename or remove one")
    return named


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
        remedy = "remove any that is a heading or a footnote"
        notes.found.append(note(fact, place=numbered("row", empty), remedy=remedy))


def _place(lines: NDArray[np.int64] | None, row: int) -> str:
    return f"row {row}" if lines is None else f"row {row} (line {lines[row]})"


def _check_rows(raw: RawTable, columns: int) -> None:
    if not raw.rows:
        raise InputError("the table has a header but no rows")
    check_size(raw.rows, columns)
