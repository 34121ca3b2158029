"""Sparse rows as dense ones. What a row leaves out is zero to some libraries and missing to others."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.model.model import Model
from auditor.model.sizes import check_size

_LEFT_OUT = {"XGBoost": math.nan, "treelite": math.nan, "LightGBM": 0.0, "scikit-learn": 0.0, "CatBoost": 0.0}
_TAKE_CODES = ("XGBoost", "LightGBM", "treelite")  # in a matrix, they read a category's code and not its label
_LIGHTGBM_ZERO = 1.0000000180025095e-35  # up to this, a number is zero in a dense row, but not in a sparse one

# Only this note records that a scikit-learn model has XGBoost inside. Stored models have it in these words.
_XGBOOST_NOTE = "XGBoost reads what a sparse row leaves out"
_MAKE_DENSE = "give dense rows, with 0 or NaN for what is left out, as the deployed model gets them"


def is_sparse(rows: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # it is slow to import, and whoever has such rows has done so
    return sparse is not None and bool(sparse.issparse(rows))


def densified(rows: Any, models: Sequence[Model], width: int, one_hot: bool = False) -> Any:
    """A scipy matrix or array as the dense one that means the same to the models. Any other rows stay as they are.

    They have at most `width` columns, and `one_hot` says that some are declared as a group.
    """
    if hasattr(rows, "iloc") and rows.ndim == 2:
        _check_sparse_columns(rows, models, width)
    if not is_sparse(rows):
        return rows
    if rows.ndim > 2 or rows.shape[-1] > width:
        raise InputError(f"expected rows of {width} values, but got {type(rows).__name__} of shape {rows.shape}")
    if rows.dtype.kind not in "fiub":
        raise InputError(f"the sparse rows hold {rows.dtype} values; give real numbers")
    table = rows if rows.ndim == 2 else rows.reshape(1, -1)
    _check_dense_size(*table.shape)
    stored = _stored(table)
    left_out = _left_out(models, one_hot)
    for model in models:
        _check_stored(model, stored.data)
    dense = np.full(table.shape, left_out)
    dense[stored.row, stored.col] = stored.data
    return dense.reshape(rows.shape)


def _check_sparse_columns(frame: Any, models: Sequence[Model], width: int) -> None:
    """A pandas frame needs no change: the libraries read a sparse column's fill value, as they would a dense one's."""
    are_sparse = [hasattr(dtype, "fill_value") for dtype in frame.dtypes]
    if any(are_sparse):
        _check_dense_size(len(frame), width)
        if all(are_sparse):  # scikit-learn's steps make a sparse matrix of it
            for model in models:
                _check_no_xgboost_inside(model)


def _check_dense_size(rows: int, columns: int) -> None:
    with at("with the cells that the sparse rows leave out"):
        check_size(rows, columns)


def _stored(table: Any) -> Any:
    """The stored cells, zeros among them, with their rows and columns."""
    compressed = table.tocsr(copy=True)  # as the libraries do; from coordinates, it adds up those that are repeated
    count = compressed.nnz
    compressed.sum_duplicates()
    if compressed.nnz < count:  # scipy means their sum, and the libraries take one of them
        raise InputError("the sparse rows store some cell twice; call their `sum_duplicates()` first")
    return compressed.tocoo()


def _left_out(models: Sequence[Model], one_hot: bool) -> float:
    """The value that all the models read in a cell that is not stored."""
    as_missing = [math.isnan(_left_out_for(model)) for model in models]
    if not any(as_missing):
        return 0.0
    reading = f"{models[as_missing.index(True)].source['library']} reads what a sparse row leaves out as missing"
    remedy = "if the rows store no zeros, import the XGBoost model with `missing=0`; otherwise give dense rows"
    if not all(as_missing):
        raise InputError(f"{reading}, and the other model as zero, so they would not get the same rows; {remedy}")
    if one_hot:
        raise InputError(f"{reading}, but a one-hot group's columns hold 0 or 1; {remedy}")
    return math.nan


def _left_out_for(model: Model) -> float:
    library = model.source.get("library")
    if library not in _LEFT_OUT:
        raise InputError(
            f"this model does not say whether what a sparse row leaves out is zero or missing; {_MAKE_DENSE}"
        )
    _check_no_xgboost_inside(model)
    if library == "XGBoost" and model.source.get("options", {}).get("missing") == 0:
        return 0.0  # it is missing to this model too, and lets the row be one of a one-hot group or of a second model
    return _LEFT_OUT[library]


def _check_no_xgboost_inside(model: Model) -> None:
    notes = model.source.get("notes", ())
    if model.source.get("library") == "scikit-learn" and any(note.startswith(_XGBOOST_NOTE) for note in notes):
        raise InputError(
            "XGBoost reads what a sparse row leaves out as missing, but the scikit-learn steps before it may have made "
            f"that zero; {_MAKE_DENSE}"
        )


def _check_stored(model: Model, values: Any) -> None:
    """Refuse rows whose stored numbers the library would read in another way than it reads dense ones."""
    library = model.source["library"]
    if library in _TAKE_CODES:
        for feature in model.features:
            if feature.categories != tuple(range(len(feature.categories))):
                raise InputError(
                    f"{library} reads a sparse row's {feature.name!r} as a code, and not as one of the model's labels; "
                    "give a DataFrame with the labels"
                )
    if library == "LightGBM" and ((values != 0) & (np.abs(values.astype(np.float64)) <= _LIGHTGBM_ZERO)).any():
        raise InputError(
            "the sparse rows store a number as small as 1e-35, which is zero to LightGBM only in dense rows; set such "
            "numbers to 0"
        )
