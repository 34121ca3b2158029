"""XGBoost, LightGBM and CatBoost inside scikit-learn: their own importers read them, and their inputs are traced."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import Array
from auditor.importers.ensemble import Ensemble
from auditor.importers.options import Options, as_label
from auditor.importers.preprocessing import REJECT, Stage, Traced, is_nan
from auditor.importers.sklearn_matrix import Matrix, require_order
from auditor.importers.sklearn_reading import Reading
from auditor.importers.sklearn_records import Record, kind
from auditor.importers.skops_boosters import has_decision_function, read_saved
from auditor.importers.source import identify
from auditor.model.feature import Feature

_LIBRARIES = {"xgboost": "XGBoost", "lightgbm": "LightGBM", "catboost": "CatBoost"}


def library_of(estimator: Any) -> str | None:
    """The name of the other library that defines the estimator, or None."""
    return _LIBRARIES.get(kind(estimator).partition(".")[0])


def _ensemble(estimator: Any, options: Options) -> Ensemble:
    if isinstance(estimator, Record):
        return read_saved(estimator, options)
    ensemble: Ensemble = identify(estimator).importer().read(estimator, options)
    return ensemble


def foreign_inputs(estimator: Any, options: Options) -> tuple[list[str] | None, int]:
    """The names of its columns, or None if it was fitted on an array; and their number."""
    names = [feature.name for feature in _ensemble(estimator, options).features]
    is_numbered = all(re.fullmatch(f"(f|Column_){i}", name) for i, name in enumerate(names))
    return None if is_numbered else names, len(names)


def read_foreign(estimator: Any, matrix: Matrix, options: Options) -> Reading:
    """Its features are the matrix's columns."""
    library = library_of(estimator)
    ensemble = _ensemble(estimator, options)
    features = ensemble.features
    if len(matrix.columns) != len(features):
        raise InputError(f"{kind(estimator)} expects {len(features)} columns, but gets {len(matrix.columns)}")
    require_order([feature.name for feature in features], matrix)
    values = matrix.columns
    if matrix.sparse and library == "XGBoost":  # which takes what a sparse matrix leaves out as missing
        values = [value.absent_as_missing() for value in values]
        ensemble.notes = [note for note in ensemble.notes if note != notes.SPARSE_XGBOOST]
    if library == "CatBoost":
        values = [_respelled(value, feature) for value, feature in zip(values, features)]
    else:
        values = [_as_code(value, feature, library == "LightGBM") for value, feature in zip(values, features)]
    values = [_as_feature(value, feature) for value, feature in zip(values, features)]
    columns = []
    for column in ensemble.columns:
        steps = column.steps
        if matrix.sparse and library == "LightGBM" and features[column.feature].numeric:
            steps = ()  # LightGBM's only step for a number flushes tiny ones to zero, which it does to dense rows alone
        columns.append(values[column.feature].compute(*steps))

    reading = Reading(ensemble, columns, _asking(estimator, options), foreign=[estimator])
    for value, feature in zip(matrix.columns, features):
        if value.stage is Stage.RAW and not feature.numeric:
            reading.typed[value.input] = _typing(estimator, feature)
    if library == "XGBoost":
        reading.probability_type = "float32"
    if library == "LightGBM" and has_decision_function(estimator):
        reading.decision_scale = len(ensemble.trees) / len(ensemble.base) if _is_averaged(estimator) else 1.0
    return reading


def _respelled(value: Traced, feature: Feature) -> Traced:
    """The value with its labels spelled as the feature's are. CatBoost hashes a label's text, so 3 and "3" are one."""
    if feature.numeric:
        return value
    by_text = {str(label): label for label in feature.categories}

    def respell(labels: Array) -> Array:
        found = [label if is_nan(label) else by_text.get(str(as_label(label)), label) for label in labels.tolist()]
        return np.array(found, object)

    return value.keep(respell)


def _as_code(value: Traced, feature: Feature, is_lightgbm: bool) -> Traced:
    """The value with any fraction cut off, as the library casts a category's code, such as an imputed mean.

    XGBoost takes any negative number as unseen, and LightGBM only those from −1 down.
    """
    if feature.numeric or not value.steps:
        return value

    def cut(code: Any) -> Any:
        is_cut = isinstance(code, float) and math.isfinite(code) and (code >= 0 or is_lightgbm)
        return float(math.trunc(code)) if is_cut else code

    return value.keep(lambda codes: np.array(list(map(cut, codes.tolist())), codes.dtype))


def _as_feature(value: Traced, feature: Feature) -> Traced:
    """A pipeline's output in the encoded form of the feature that it feeds."""
    if feature.numeric:
        if not feature.missing:
            value.forbid_missing()
        return value.blank(*feature.missing_range) if feature.missing_range else value
    codes = {label: code for code, label in enumerate(feature.categories)}
    if {"True", "False"} & codes.keys():
        raise InputError(f"Boolean categories, as in {feature.name!r}, are not supported in a pipeline")
    unseen = len(codes) if feature.other else REJECT
    return value.encode(codes, unseen, np.nan if feature.missing else REJECT)


def _is_averaged(lightgbm: Any) -> bool:
    """Whether it is a random forest, whose raw score is the undivided sum."""
    return lightgbm._Booster.params.get("boosting_type") in ("rf", "random_forest")


def rounds_of(estimator: Any, options: Options) -> dict[str, Any]:
    """The arguments that make a fitted object predict with the trees that were imported."""
    if options.all_trees and library_of(estimator) == "LightGBM":
        return {"num_iteration": -1}
    if options.all_trees and library_of(estimator) == "XGBoost":
        return {"iteration_range": (0, int(estimator.get_booster().num_boosted_rounds()))}
    return {}


def _asking(estimator: Any, options: Options) -> Callable[[Any], Any]:
    def scores(data: Any) -> Any:
        rounds = rounds_of(estimator, options)
        if library_of(estimator) == "XGBoost":
            return estimator.predict(data, output_margin=True, **rounds)
        if library_of(estimator) == "CatBoost":
            return estimator.predict(data, prediction_type="RawFormulaVal")
        total = estimator.predict(data, raw_score=True, **rounds)
        return total / estimator.n_iter_ if _is_averaged(estimator) else total

    return scores


def _typing(estimator: Any, feature: Feature) -> Callable[[Any], Any]:
    """A function that gives a pandas column of this feature's labels the dtype in which the library takes them."""

    def typed(column: Any) -> Any:
        import pandas as pd

        library = library_of(estimator)
        if library == "CatBoost":
            return column.astype(np.int64) if column.dtype.kind == "f" else column
        if library == "XGBoost" and not feature.other:  # it stores the labels, and rejects any other
            return pd.Series(pd.Categorical(column, pd.Index(feature.categories)))
        if library == "LightGBM" and list(feature.categories) in (estimator.booster_.pandas_categorical or ()):
            return column.astype("category")
        return column

    return typed
