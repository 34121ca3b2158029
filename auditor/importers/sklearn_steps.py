"""scikit-learn's transformers, one column at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import Array, float32
from auditor.importers.preprocessing import arithmetic, is_nan
from auditor.importers.sklearn_encoders import one_hot_encoder, ordinal_encoder, target_encoder
from auditor.importers.sklearn_matrix import Matrix, as_float64, forbid_missing
from auditor.importers.sklearn_records import function_name, kind
from auditor.importers.sklearn_selectors import MASKS, selector
from auditor.importers.sklearn_step_fields import check_step

__all__ = ["Matrix", "forbid_missing", "transform"]

_CHECK = "sklearn.utils.validation.check_array"


def transform(step: Any, matrix: Matrix) -> Matrix:
    """What a fitted step makes of the matrix."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return matrix
    if kind(step) not in _STEPS:
        raise InputError(f"the step {kind(step)} is not supported; these are: {', '.join(_STEPS)}")
    check_step(step)
    with at(kind(step)):
        if getattr(step, "n_features_in_", len(matrix.columns)) != len(matrix.columns):
            raise InputError(f"it expects {step.n_features_in_} columns, but gets {len(matrix.columns)}")
        if matrix.sparse and kind(step) not in ("Pipeline", "FunctionTransformer"):
            raise InputError("it gets a sparse matrix, which is not supported; make the step before it dense")
        return _STEPS[kind(step)](step, matrix)


def _pipeline(pipeline: Any, matrix: Matrix) -> Matrix:
    for _, step in pipeline.steps:
        matrix = transform(step, matrix)
    return matrix


def _column_transformer(whole: Any, matrix: Matrix) -> Matrix:
    columns = []
    for name, step, _ in whole.transformers_:
        chosen = [matrix.columns[i] for i in whole._transformer_to_input_indices[name]]
        if not chosen or (isinstance(step, str) and step == "drop"):
            continue
        part = transform(step, Matrix(chosen)).columns
        weight = (whole.transformer_weights or {}).get(name)
        if weight is not None:
            part = [column.compute(as_float64, arithmetic(np.multiply, weight)) for column in part]
        columns += part
    return Matrix(columns, bool(whole.sparse_output_))


def _function(step: Any, matrix: Matrix) -> Matrix:
    """Only the identity is supported, and the checks of their input that trees with categories make."""
    if _is_float32_check(step):
        return Matrix([column.compute(float32) for column in matrix.columns], matrix.sparse)
    if step.func is not None and not _is_float64_check(step):
        raise InputError("a function cannot be represented; apply it to the table, and audit the steps after it")
    if step.validate:
        forbid_missing(matrix.columns)
    return matrix


def _is_float32_check(step: Any) -> bool:
    """Whether this is the step that a tree or forest with categories gives its numeric columns."""
    arguments = {"dtype": np.float32, "ensure_all_finite": False}
    return function_name(step.func) == _CHECK and step.kw_args == arguments and not step.validate


def _is_float64_check(step: Any) -> bool:
    """Whether this is the step that HistGradientBoosting with categories gives its numeric columns."""
    function = step.func
    return (
        kind(function) == "functools.partial"
        and function_name(function.func) == _CHECK
        and not function.args
        and not step.kw_args
        and function.keywords
        in [{"dtype": [np.float64], name: False} for name in ("ensure_all_finite", "force_all_finite")]
    )


def _scaler(step: Any, matrix: Matrix) -> Matrix:
    operations = _scaling(step)
    low, high = getattr(step, "feature_range", (-1, 1))  # MaxAbsScaler has none
    columns = []
    for i, column in enumerate(matrix.columns):
        steps = [arithmetic(operation, constants[i]) for operation, constants in operations]
        if getattr(step, "clip", False):
            steps.append(lambda values: np.clip(values, low, high))
        columns.append(column.compute(as_float64, *steps))
    return Matrix(columns)


def _scaling(step: Any) -> list[tuple[Any, Array]]:
    """A scaler's operations in order, each with its constant for every column."""
    operations: list[tuple[Any, Array]] = []
    match kind(step):
        case "StandardScaler":
            if step.with_mean:
                operations.append((np.subtract, step.mean_))
            if step.with_std:
                operations.append((np.divide, step.scale_))
        case "RobustScaler":
            if step.with_centering:
                operations.append((np.subtract, step.center_))
            if step.with_scaling:
                operations.append((np.divide, step.scale_))
        case "MinMaxScaler":
            operations = [(np.multiply, step.scale_), (np.add, step.min_)]
        case _:  # MaxAbsScaler
            operations = [(np.divide, step.scale_)]
    return operations


def _imputer(step: Any, matrix: Matrix) -> Matrix:
    columns = []
    for column, fill in zip(matrix.columns, step.statistics_, strict=True):
        if isinstance(step.missing_values, str):
            column.forbid_missing()
        if is_nan(fill):  # the column was empty in training, and is dropped
            continue
        dtype = step.statistics_.dtype
        cast = np.array([fill], dtype).astype(getattr(step, "_fill_dtype", dtype))
        columns.append(column.impute(step.missing_values, cast[0]))
    if step.add_indicator:
        check_step(step.indicator_)
        columns += _indicator(step.indicator_, matrix).columns
    return Matrix(columns)


def _indicator(step: Any, matrix: Matrix) -> Matrix:
    flagged = step.features_.tolist()
    if step.features == "missing-only" and step.error_on_new:
        for i in set(range(len(matrix.columns))) - set(flagged):
            matrix.columns[i].forbid_missing()
    return Matrix([matrix.columns[i].flag(step.missing_values) for i in flagged], step.sparse is True)


_STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "OneHotEncoder": one_hot_encoder,
    "OrdinalEncoder": ordinal_encoder,
    "TargetEncoder": target_encoder,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "MaxAbsScaler": _scaler,
    "RobustScaler": _scaler,
    **dict.fromkeys(MASKS, selector),
    "FunctionTransformer": _function,
}
