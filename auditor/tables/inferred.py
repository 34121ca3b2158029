"""Gives a column its pandas type where there is no model to go by, as for `audit learn`."""

from __future__ import annotations

from collections import Counter
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from auditor.model.frames import Coded
from auditor.model.notes import Notes
from auditor.model.values import is_gap_sign, is_missing, loosely

_LARGEST_EXACT = 2**53  # a float64 holds every integer up to here


def integers_if_whole(x: NDArray[np.float64]) -> NDArray[Any]:
    whole = (x == np.round(x)) & (np.abs(x) <= _LARGEST_EXACT)
    return x.astype(np.int64) if whole.all() else x


def labels_of(column: Coded, verbatim: bool) -> list[Any]:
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
    # A later spelling replaces an earlier one, so the commonest stays and, of those, the shortest.
    rarest_first = sorted(counts, key=lambda label: (counts[label], -len(label.encode()), label))
    commonest = {loosely(label): normalize("NFC", label) for label in rarest_first}
    return [None if label is None else commonest[loosely(label)] for label in labels]


def labelled(labels: list[Any], codes: NDArray[np.integer[Any]], verbatim: bool) -> Any:
    """Booleans or categories, where row i holds `labels[codes[i]]`."""
    import pandas as pd

    keys = [None if label is None else loosely(label) for label in labels]
    if verbatim or not set(keys) <= {"true", "false", None}:
        return pd.Categorical(labels).take(codes)
    truths = np.array([key == "true" for key in keys])[codes]
    absent = np.array([key is None for key in keys])[codes]
    return pd.arrays.BooleanArray(truths, absent) if absent.any() else truths


def note_spellings(name: str, column: Coded, labels: list[Any], typed: bool, notes: Notes) -> None:
    """Note the values that `labels_of` respelled, and those such as NA that stayed labels."""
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
