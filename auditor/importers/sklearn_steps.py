"""scikit-learn's transformers, one column at a time."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array

from auditor.errors import InputError, at
from auditor.importers.columns import Array, float32
from auditor.importers.ensemble import unseen_code, unseen_text
from auditor.importers.preprocessing import REJECT, Traced, arithmetic, is_nan
from auditor.importers.sklearn_fields import check_attributes, kind


class Matrix(NamedTuple):
    """What passes from one step of a pipeline to the next: a dense or sparse matrix, as its traced columns."""

    columns: list[Traced]
    sparse: bool = False


def transform(step: Any, matrix: Matrix) -> Matrix:
    """What a fitted step makes of the matrix."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return matrix
    if kind(step) not in _STEPS:
        raise InputError(f"the step {kind(step)} is not supported; these are: {', '.join(_STEPS)}")
    check_attributes(step)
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
            part = [column.compute(_as_float64, arithmetic(np.multiply, weight)) for column in part]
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
    return step.func is check_array and step.kw_args == arguments and not step.validate


def _is_float64_check(step: Any) -> bool:
    """Whether this is the step that HistGradientBoosting with categories gives its numeric columns."""
    function = step.func
    return (
        isinstance(function, functools.partial)
        and function.func is check_array
        and not function.args
        and not step.kw_args
        and function.keywords == {"dtype": [np.float64], "ensure_all_finite": False}
    )


def forbid_missing(columns: list[Traced]) -> None:
    for column in columns:
        column.forbid_missing()


def _selector(step: Any, matrix: Matrix) -> Matrix:
    if not step.__sklearn_tags__().input_tags.allow_nan:
        forbid_missing(matrix.columns)
    return Matrix([matrix.columns[i] for i in step.get_support(indices=True)])


def _as_float64(values: Array) -> Array:
    """The values for arithmetic. Narrower floats are refused, since scikit-learn would compute in their type."""
    if values.dtype in (np.float32, np.float16):
        raise InputError("scaling an encoder's float32 output is not supported; leave its dtype at float64")
    return values.astype(np.float64)


def _scaler(step: Any, matrix: Matrix) -> Matrix:
    operations = _scaling(step)
    low, high = getattr(step, "feature_range", (-1, 1))  # MaxAbsScaler has none
    columns = []
    for i, column in enumerate(matrix.columns):
        steps = [arithmetic(operation, constants[i]) for operation, constants in operations]
        if getattr(step, "clip", False):
            steps.append(lambda values: np.clip(values, low, high))
        columns.append(column.compute(_as_float64, *steps))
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
        check_attributes(step.indicator_)
        columns += _indicator(step.indicator_, matrix).columns
    return Matrix(columns)


def _indicator(step: Any, matrix: Matrix) -> Matrix:
    flagged = step.features_.tolist()
    if step.features == "missing-only" and step.error_on_new:
        for i in set(range(len(matrix.columns))) - set(flagged):
            matrix.columns[i].forbid_missing()
    return Matrix([matrix.columns[i].flag(step.missing_values) for i in flagged], step.sparse is True)


def _encoder(step: Any, matrix: Matrix) -> Matrix:
    """The encoder itself is asked what becomes of each label, so grouped and dropped labels need no rules here."""
    one_hot = kind(step) == "OneHotEncoder"
    categories = step.categories_
    widths = list(step._n_features_outs) if one_hot else [1] * len(categories)
    longest = max(map(len, categories))
    label_codes = _codes(step, [np.resize(labels, longest) for labels in categories], widths)
    unseen_codes: list[Any] = [REJECT] * len(categories)
    if step.handle_unknown != "error":
        unseen_codes = [code for (code,) in _codes(step, [_unseen_label(labels) for labels in categories], widths)]

    def cast(values: Array) -> Array:
        return values.astype(step.dtype)

    columns = []
    per_column = zip(matrix.columns, categories, label_codes, unseen_codes, widths, strict=True)
    for column, labels, codes, unseen, width in per_column:
        pairs = list(zip(labels.tolist(), codes))
        missing = next((code for label, code in pairs if is_nan(label)), unseen)
        coded = column.encode({label: code for label, code in pairs if not is_nan(label)}, unseen, missing)
        if one_hot:
            columns += [coded.keep(functools.partial(np.equal, place), cast) for place in range(width)]
        else:
            columns.append(coded.keep(cast))
    return Matrix(columns, one_hot and step.sparse_output)


def _unseen_label(labels: Array) -> Array:
    """A column of one row, whose label is none of these."""
    if labels.dtype.kind in "OUS":  # objects or text
        return np.array([unseen_text(labels)], object)
    return np.array([unseen_code(labels.tolist())])


def _codes(step: Any, columns: list[Array], widths: list[int]) -> list[list[float]]:
    """Per column and row: the ordinal code, or the place of the one among the one-hot columns (-1 for none)."""
    import pandas as pd
    from scipy import sparse

    frame = pd.DataFrame({i: pd.Series(values, dtype=values.dtype) for i, values in enumerate(columns)})
    with warnings.catch_warnings(action="ignore"):
        result = step.transform(frame.set_axis(getattr(step, "feature_names_in_", frame.columns), axis=1))
    if kind(step) == "OrdinalEncoder":
        return list(np.asarray(result, np.float64).T.tolist())
    one_hot = sparse.csc_array(result if sparse.issparse(result) else np.asarray(result), dtype=np.float64)
    codes = []
    for end, width in zip(np.cumsum(widths).tolist(), widths):
        place_from_one = one_hot[:, end - width : end] @ np.arange(1, width + 1)
        codes.append((place_from_one - 1).tolist())
    return codes


_STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "MaxAbsScaler": _scaler,
    "RobustScaler": _scaler,
    "VarianceThreshold": _selector,
    "SelectKBest": _selector,
    "FunctionTransformer": _function,
}
