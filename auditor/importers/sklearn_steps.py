"""scikit-learn's transformers, one column at a time."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array

from auditor.errors import InputError, at
from auditor.importers.columns import Array, Step, float32
from auditor.importers.preprocessing import REJECT, Traced, arithmetic
from auditor.importers.sklearn_fields import check_attributes, kind


class Table(NamedTuple):
    """What passes from one step of a pipeline to the next."""

    columns: list[Traced]
    sparse: bool = False


def transform(step: Any, table: Table) -> Table:
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return table
    if kind(step) not in _STEPS:
        raise InputError(f"the step {kind(step)} is not supported; these are: {', '.join(_STEPS)}")
    check_attributes(step)
    with at(kind(step)):
        if getattr(step, "n_features_in_", len(table.columns)) != len(table.columns):
            raise InputError(f"it expects {step.n_features_in_} columns, but gets {len(table.columns)}")
        if table.sparse and kind(step) not in ("Pipeline", "FunctionTransformer"):
            raise InputError("it gets a sparse matrix, which is not supported; make the step before it dense")
        return _STEPS[kind(step)](step, table)


def _pipeline(pipeline: Any, table: Table) -> Table:
    for _, step in pipeline.steps:
        table = transform(step, table)
    return table


def _column_transformer(whole: Any, table: Table) -> Table:
    columns = []
    for name, step, _ in whole.transformers_:
        chosen = [table.columns[i] for i in whole._transformer_to_input_indices[name]]
        if chosen and not (isinstance(step, str) and step == "drop"):
            part = transform(step, Table(chosen)).columns
            weight = (whole.transformer_weights or {}).get(name)
            columns += part if weight is None else [c.compute(_wide, arithmetic(np.multiply, weight)) for c in part]
    return Table(columns, bool(whole.sparse_output_))


def _function(step: Any, table: Table) -> Table:
    """Only the identity, and the checks of their input that trees with categories make."""
    func = step.func
    if func is check_array and step.kw_args == {"dtype": np.float32, "ensure_all_finite": False} and not step.validate:
        return Table([column.compute(float32) for column in table.columns], table.sparse)
    checks = isinstance(func, functools.partial) and func.func is check_array and not func.args and not step.kw_args
    if func is not None and not (checks and func.keywords == {"dtype": [np.float64], "ensure_all_finite": False}):
        raise InputError("a function cannot be represented; apply it to the table, and audit the steps after it")
    for column in table.columns if step.validate else ():
        column.forbid_missing()
    return table


def _selector(step: Any, table: Table) -> Table:
    for column in () if step.__sklearn_tags__().input_tags.allow_nan else table.columns:
        column.forbid_missing()
    return Table([table.columns[i] for i in step.get_support(indices=True)])


def _wide(values: Array) -> Array:
    if values.dtype in (np.float32, np.float16):
        raise InputError("scaling an encoder's float32 output is not supported; leave its dtype at float64")
    return values.astype(np.float64)


def _scaler(step: Any, table: Table) -> Table:
    wanted: list[tuple[Any, Array]]
    match kind(step):
        case "StandardScaler":
            wanted = [(np.subtract, step.mean_)] * step.with_mean + [(np.divide, step.scale_)] * step.with_std
        case "RobustScaler":
            wanted = [(np.subtract, step.center_)] * step.with_centering + [
                (np.divide, step.scale_)
            ] * step.with_scaling
        case "MinMaxScaler":
            wanted = [(np.multiply, step.scale_), (np.add, step.min_)]
        case _:
            wanted = [(np.divide, step.scale_)]
    low, high = getattr(step, "feature_range", (-1, 1))
    clip: list[Step] = [lambda values: np.clip(values, low, high)] * bool(getattr(step, "clip", False))
    return Table(
        [
            column.compute(_wide, *(arithmetic(operation, by[i]) for operation, by in wanted), *clip)
            for i, column in enumerate(table.columns)
        ]
    )


def _imputer(step: Any, table: Table) -> Table:
    columns = []
    for column, fill in zip(table.columns, step.statistics_, strict=True):
        if isinstance(step.missing_values, str):
            column.forbid_missing()
        if fill == fill:  # a column that was empty in training is dropped
            cast = np.array([fill], step.statistics_.dtype).astype(getattr(step, "_fill_dtype", step.statistics_.dtype))
            columns.append(column.impute(step.missing_values, cast[0]))
    if step.add_indicator:
        check_attributes(step.indicator_)
        columns += _indicator(step.indicator_, table).columns
    return Table(columns)


def _indicator(step: Any, table: Table) -> Table:
    flagged = step.features_.tolist()
    if step.features == "missing-only" and step.error_on_new:
        for i in set(range(len(table.columns))) - set(flagged):
            table.columns[i].forbid_missing()
    return Table([table.columns[i].flag(step.missing_values) for i in flagged], step.sparse is True)


def _encoder(step: Any, table: Table) -> Table:
    """The encoder itself says what becomes of each label, so grouped and dropped labels need no rules here."""
    one_hot = kind(step) == "OneHotEncoder"
    widths = list(step._n_features_outs) if one_hot else [1] * len(step.categories_)
    known = [labels.tolist() for labels in step.categories_]
    seen = _codes(step, [np.resize(labels, max(map(len, known))) for labels in step.categories_], widths)
    unseen: Any = [[REJECT]] * len(known)
    if step.handle_unknown != "error":
        unseen = _codes(step, [_stranger(labels) for labels in step.categories_], widths)
    columns = []
    for column, labels, codes, (other,), width in zip(table.columns, known, seen, unseen, widths, strict=True):
        missing = next((code for label, code in zip(labels, codes) if label != label), other)
        coded = column.encode({label: code for label, code in zip(labels, codes) if label == label}, other, missing)
        steps = [functools.partial(np.equal, place) for place in range(width)] if one_hot else [np.asarray]
        columns += [coded.keep(each, lambda values: values.astype(step.dtype)) for each in steps]
    return Table(columns, one_hot and step.sparse_output)


def _stranger(labels: Array) -> Array:
    if labels.dtype.kind in "OUS":
        return np.array([max(map(str, labels)) + " (unseen)"], object)
    return np.array([min(set(range(len(labels) + 1)) - set(labels.tolist()))])


def _codes(step: Any, columns: list[Array], widths: list[int]) -> list[list[float]]:
    """Per column and row: the ordinal code, or the place of the one among the one-hot columns (-1 for none)."""
    import pandas as pd
    from scipy import sparse

    frame = pd.DataFrame({i: pd.Series(values, dtype=values.dtype) for i, values in enumerate(columns)})
    with warnings.catch_warnings(action="ignore"):
        result = step.transform(frame.set_axis(getattr(step, "feature_names_in_", frame.columns), axis=1))
    if kind(step) == "OrdinalEncoder":
        return list(np.asarray(result, np.float64).T.tolist())
    matrix = sparse.csc_array(result if sparse.issparse(result) else np.asarray(result), dtype=np.float64)
    ends = np.cumsum(widths).tolist()
    return [(matrix[:, end - width : end] @ np.arange(1, width + 1) - 1).tolist() for end, width in zip(ends, widths)]


_STEPS: dict[str, Callable[[Any, Table], Table]] = {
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
