"""What passes from one step of a scikit-learn pipeline to the next."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, some_of
from auditor.importers.columns import Array
from auditor.importers.preprocessing import Traced


class Matrix(NamedTuple):
    """A dense or sparse matrix, as its traced columns."""

    columns: list[Traced]
    sparse: bool = False


def require_order(names: Any, matrix: Matrix) -> None:
    """Refuse a step that was fitted on these very columns in another order, since it may pick them by name."""
    given = [column.input.name for column in matrix.columns]
    fitted = [] if names is None else list(map(str, names))
    if fitted != given and sorted(fitted) == sorted(given):
        raise InputError(
            f"it was fitted on the columns {some_of(fitted)}, and gets them as {some_of(given)}; fit every part on "
            "the columns in one order"
        )


def forbid_missing(columns: list[Traced]) -> None:
    for column in columns:
        column.forbid_missing()


def forbid_infinite(columns: list[Traced]) -> None:
    for column in columns:
        column.forbid_infinite()


def as_float64(values: Array) -> Array:
    """The values for arithmetic. Narrower floats are refused, since scikit-learn would compute in their type."""
    if values.dtype in (np.float32, np.float16):
        raise InputError("computing with a step's float32 output is not supported; leave its dtype at float64")
    return values.astype(np.float64)
