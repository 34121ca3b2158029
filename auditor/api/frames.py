"""From the user's rows to the index of a frame, and from lines to the frame."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.model.frames import frame_of, named_cells
from auditor.model.term import Term
from auditor.questions.results import Unanswered
from auditor.report.lines import Line

_NULLABLE: dict[type, str] = {bool: "boolean", int: "Int64"}  # pandas would make objects or floats of these


def is_list_of_values(given: Any) -> bool:
    """Whether it is one row, in the order of the features."""
    if not isinstance(given, list | tuple) or named_cells(given) is not None:
        return False
    return all(value is None or value is pd.NA or np.isscalar(value) for value in given)


def is_table(given: Any) -> bool:
    """For the questions that also take one row. They take a frame or an array with a single row for that row."""
    if named_cells(given) is not None:
        return False
    if isinstance(given, list | tuple):
        return any(isinstance(row, list | tuple | np.ndarray) or named_cells(row) is not None for row in given)
    if frame := frame_of(given):
        return frame.rows != 1
    return getattr(given, "ndim", 1) == 2 and given.shape[0] != 1


def index_of(rows: Any, count: int = 1) -> pd.Index[Any]:
    """The labels that pandas has for the rows, or else their places."""
    if isinstance(rows, pd.DataFrame):
        return rows.index
    if isinstance(rows, pd.Series) and rows.name is not None:
        return pd.Index([rows.name])
    return pd.RangeIndex(count)


def frame(lines: Sequence[Line], index: pd.Index[Any] | None = None) -> pd.DataFrame:
    """The columns are in the order of the fullest line, and a line that lacks one has an empty cell."""
    fullest = max(lines, key=len, default={})
    names = dict.fromkeys([*fullest, *(name for line in lines for name in line)])
    made = pd.DataFrame({name: _column([line.get(name) for line in lines]) for name in names})
    return made if index is None else made.set_axis(index)


def of_terms(found: Iterable[Term | Unanswered], index: pd.Index[Any]) -> pd.DataFrame:
    """A line for each row, with its term or else the error."""
    lines: list[Line] = []
    for term in found:
        if isinstance(term, Unanswered):
            lines.append({"term": None, "features": None, "error": term.message})
        else:
            lines.append({"term": term, "features": term.features, "error": None})
    return frame(lines, index)


def _column(cells: list[Any]) -> pd.Series[Any]:
    types = {type(cell) for cell in cells if cell is not None}
    if len(types) == 1 and any(cell is None for cell in cells):
        column: pd.Series[Any] = pd.Series(cells, dtype=_NULLABLE.get(types.pop()))
        return column
    return pd.Series(cells)
