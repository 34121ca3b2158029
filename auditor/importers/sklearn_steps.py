"""scikit-learn's transformers, one column at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers.columns import TREES_ALONE, Array
from auditor.importers.preprocessing import Input, arithmetic, is_nan
from auditor.importers.sklearn_encoders import one_hot_encoder, ordinal_encoder, target_encoder
from auditor.importers.sklearn_functions import (
    bin_numbers,
    binarizer,
    function_transformer,
    powers,
    quantile_transformer,
)
from auditor.importers.sklearn_matrix import Matrix, as_float64, forbid_infinite, require_order
from auditor.importers.sklearn_records import kind, release_of
from auditor.importers.sklearn_selectors import MASKS, selector
from auditor.importers.sklearn_step_fields import check_step

_MIXING = (
    "PCA IncrementalPCA KernelPCA SparsePCA TruncatedSVD FastICA FactorAnalysis NMF LinearDiscriminantAnalysis "
    "PLSRegression PolynomialFeatures Normalizer KNNImputer IterativeImputer KMeans FeatureAgglomeration Nystroem "
    "RBFSampler GaussianRandomProjection SparseRandomProjection"
)
_CONSTANT_DROPS_EMPTY_FROM = (1, 8)


def transform(step: Any, matrix: Matrix) -> Matrix:
    """What a fitted step makes of the matrix."""
    if step is None or _is_word(step, "passthrough"):
        return matrix
    if kind(step) in _MIXING.split():
        raise InputError(
            f"the step {kind(step)} mixes columns, so a split after it is no test of one column; {TREES_ALONE}"
        )
    if kind(step) not in _STEPS:
        raise InputError(f"the step {kind(step)} is not supported; {TREES_ALONE}")
    check_step(step)
    with at(kind(step)):
        expected = vars(step).get("n_features_in_", len(matrix.columns))
        if expected != len(matrix.columns):
            raise InputError(f"it expects {expected} columns, but gets {len(matrix.columns)}")
        require_order(vars(step).get("feature_names_in_"), matrix)
        return _STEPS[kind(step)](step, _stored(matrix))


def inputs_of(steps: Iterable[Any]) -> tuple[Any, int]:
    """The names, or None, and the number of the columns that the first of some steps is given."""
    for step in steps:
        for each in _with_inner_steps(step):
            if kind(each) not in ("Pipeline", "FeatureUnion", "FrozenEstimator") and hasattr(each, "n_features_in_"):
                return getattr(each, "feature_names_in_", None), each.n_features_in_
            if kind(each) not in ("Pipeline", "FeatureUnion", "FrozenEstimator", "FunctionTransformer"):
                transform(each, Matrix([]))  # which names a step that is not supported
    raise InputError("it does not say how many columns it takes; fit it again")


def input_notes(inputs: Sequence[Input]) -> list[str]:
    """Notes on what the steps assume."""
    names = [each.name for each in inputs if each.wavers and not each.labels]
    if not names:
        return []
    return [
        "Functions such as log are taken to round as they did on import. On another machine, the last digits of a "
        f"threshold may differ in: {some_of(names)}."
    ]


def _is_word(step: Any, word: str) -> bool:
    return isinstance(step, str) and step == word


def _with_inner_steps(step: Any) -> list[Any]:
    """The step, and then those that it holds, at any depth."""
    if step is None or isinstance(step, str):
        return []
    inner = []
    match kind(step):
        case "Pipeline":
            inner = [each for _, each in step.steps]
        case "FeatureUnion":
            inner = [each for _, each in step.transformer_list]
        case "ColumnTransformer":
            inner = [each for _, each, _ in step.transformers_]
        case "FrozenEstimator":
            inner = [step.estimator]
    return [step, *(found for each in inner for found in _with_inner_steps(each))]


def _stored(matrix: Matrix) -> Matrix:
    """The matrix, whose columns know what is left out of it if it is sparse."""
    return Matrix([column.sparse() for column in matrix.columns], True) if matrix.sparse else matrix


def _pipeline(pipeline: Any, matrix: Matrix) -> Matrix:
    for _, step in pipeline.steps:
        matrix = transform(step, matrix)
    return matrix


def _frozen(step: Any, matrix: Matrix) -> Matrix:
    return transform(step.estimator, matrix)


def _column_transformer(whole: Any, matrix: Matrix) -> Matrix:
    columns = []
    for name, step, _ in whole.transformers_:
        chosen = [matrix.columns[i] for i in whole._transformer_to_input_indices[name]]
        if chosen and not _is_word(step, "drop"):
            columns += _branch(whole, name, step, Matrix(chosen, matrix.sparse)).columns
    return Matrix(columns, True) if whole.sparse_output_ else Matrix([column.dense() for column in columns])


def _union(whole: Any, matrix: Matrix) -> Matrix:
    for step in _with_inner_steps(whole):
        if vars(step).get("copy") is False:
            raise InputError(
                f"its {kind(step)} has copy=False, so it may change what the other branches get; set copy=True and "
                "fit the pipeline again"
            )
    parts = [_branch(whole, name, step, matrix) for name, step in whole.transformer_list if not _is_word(step, "drop")]
    return Matrix([column for part in parts for column in part.columns], any(part.sparse for part in parts))


def _branch(whole: Any, name: str, step: Any, matrix: Matrix) -> Matrix:
    """The output of one branch of a ColumnTransformer or FeatureUnion, times its weight."""
    part = transform(step, matrix)
    weight = (whole.transformer_weights or {}).get(name)
    if weight is None:
        return part
    times_weight = arithmetic(np.multiply, weight)
    return Matrix([column.compute(as_float64, times_weight) for column in _stored(part).columns], part.sparse)


def _power_transformer(step: Any, matrix: Matrix) -> Matrix:
    return transform(step._scaler if step.standardize else None, powers(step, matrix))


def _discretizer(step: Any, matrix: Matrix) -> Matrix:
    return transform(None if step.encode == "ordinal" else step._encoder, bin_numbers(step, matrix))


def _scaler(step: Any, matrix: Matrix) -> Matrix:
    forbid_infinite(matrix.columns)
    operations = _scaling(step)
    if matrix.sparse:  # which is never centred, and is multiplied by reciprocals
        operations = [(np.multiply, 1 / scales) for operation, scales in operations if operation is np.divide]
    low, high = getattr(step, "feature_range", (-1, 1))  # MaxAbsScaler has none
    columns = []
    for i, column in enumerate(matrix.columns):
        if any(np.isnan(constants[i]) for _, constants in operations):
            raise InputError(
                f"{column.input.name!r} reached it as NaN in every training row, as after the logarithm of a negative "
                "column; leave that column out of this branch, and fit the pipeline again"
            )
        steps = [arithmetic(operation, constants[i]) for operation, constants in operations]
        if getattr(step, "clip", False):
            steps.append(lambda values: np.clip(values, low, high))
        columns.append(column.compute(as_float64, *steps))
    return Matrix(columns, matrix.sparse)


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
    forbid_infinite(matrix.columns)
    keeps_empty = getattr(step, "keep_empty_features", False) or (
        step.strategy == "constant" and release_of(step) < _CONSTANT_DROPS_EMPTY_FROM
    )
    columns = []
    for column, fill in zip(matrix.columns, step.statistics_, strict=True):
        if isinstance(step.missing_values, str):
            column.forbid_missing()
        if is_nan(fill) and not keeps_empty:  # the column was empty in training, and is dropped
            continue
        dtype = step.statistics_.dtype
        cast = np.array([fill], dtype).astype(getattr(step, "_fill_dtype", dtype))
        columns.append(column.impute(step.missing_values, cast[0]))
    if step.add_indicator:
        check_step(step.indicator_)
        columns += _indicator(step.indicator_, matrix).columns
    return Matrix(columns, matrix.sparse)


def _indicator(step: Any, matrix: Matrix) -> Matrix:
    forbid_infinite(matrix.columns)
    flagged = step.features_.tolist()
    if step.features == "missing-only" and step.error_on_new:
        for i in set(range(len(matrix.columns))) - set(flagged):
            matrix.columns[i].forbid_missing()
    sparse = matrix.sparse if step.sparse == "auto" else bool(step.sparse)
    return Matrix([matrix.columns[i].flag(step.missing_values) for i in flagged], sparse)


_STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _union,
    "FrozenEstimator": _frozen,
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
    "FunctionTransformer": function_transformer,
    "PowerTransformer": _power_transformer,
    "QuantileTransformer": quantile_transformer,
    "KBinsDiscretizer": _discretizer,
    "Binarizer": binarizer,
}
