"""What passes from one step of a scikit-learn pipeline to the next."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.preprocessing import Traced


class Matrix(NamedTuple):
    """A dense or sparse matrix, as its traced columns."""

    columns: list[Traced]
    sparse: bool = False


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
