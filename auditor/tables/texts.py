"""Cells as text, for the columns that feed no feature: ids, and the reasons that were sent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model.columns import Header
from auditor.model.frames import Coded, coded, frame_of, named_cells
from auditor.model.values import is_missing


def as_text(column: Coded) -> list[str]:
    """Each row's cell."""
    return list(np.array(column.each(spelled), object)[column.codes])


def spelled(value: Any) -> str:
    """A whole number has no ".0", so that an id reads alike from every kind of file."""
    if is_missing(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def texts_in(rows: Any, columns: Sequence[str]) -> list[Sequence[str]]:
    """These columns of a frame, of a list of rows with names, or of one such row."""
    if frame := frame_of(rows):
        return [as_text(coded(frame.column(c))) for c in Header(frame.names).positions(columns).values()]
    listed = rows if isinstance(rows, list | tuple) and named_cells(rows) is None else [rows]
    texts = []
    for cells in map(named_cells, listed):
        if cells is None:
            raise InputError("these are the names of columns, so give the rows with names, as a DataFrame or as dicts")
        positions = Header(name for name, _ in cells).positions(columns)
        texts.append([spelled(cells[c][1]) for c in positions.values()])
    return list(zip(*texts))
