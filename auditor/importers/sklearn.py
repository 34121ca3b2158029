"""scikit-learn: trees, forests and both kinds of boosting, alone or at the end of a pipeline; files through skops."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import Array, float32, float64
from auditor.importers.decoding import MOST_DEPTH
from auditor.importers.ensemble import Answer, Ensemble, Predictor, feature_names
from auditor.importers.options import Options
from auditor.importers.preprocessing import REJECT, Input, Traced, resolve
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.sklearn_categories import encode_categories
from auditor.importers.sklearn_fields import check_attributes, family, kind
from auditor.importers.sklearn_steps import Matrix, forbid_missing, transform
from auditor.importers.sklearn_trees import read_boosting, read_forest, read_histogram_boosting
from auditor.importers.skops import member_count, open_archive, saved_release
from auditor.importers.source import identify
from auditor.model.feature import Feature
from auditor.model.model import Model

OPTIONS = ("all_trees",)
TESTED = (1, 10)
_QUICK_MEMBERS = 1000  # of an archive; a tree has about four
_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")


class _Pipeline(NamedTuple):
    """A model with its nested pipelines and searches unwrapped."""

    steps: list[Any]  # before the trees
    estimator: Any

    @property
    def first(self) -> Any:
        """Whatever gets the user's columns."""
        return self.steps[0] if self.steps else self.estimator


class _Trace(NamedTuple):
    """A pipeline that has been followed from its inputs to its trees."""

    inputs: list[Input]  # every column that it expects
    features: list[Input]  # those that are features of the model
    columns: list[Traced]  # what the trees read
    ensemble: Ensemble


def read(content: Any, options: Options) -> Ensemble:
    trace = _trace(_opened(content), options)
    ensemble = trace.ensemble
    ensemble.features, ensemble.columns = resolve(trace.features, trace.columns)
    ensemble.notes += _input_notes(trace.inputs, ensemble.features)
    ensemble.options = options
    return ensemble


def _input_notes(inputs: list[Input], features: list[Feature]) -> list[str]:
    found = []
    if any(feature.numeric and feature.precision == "float64" for feature in features):
        found.append("Numbers are taken to reach scikit-learn as float64; it scales float32 input differently.")
    if blank := [each.name for each in inputs if each.labels and each.absent() is None]:
        found.append(f"A missing value is taken to be None, not NaN, in: {', '.join(blank)}.")
    if prefilled := [each.name for each in inputs if each.prefilled]:
        found.append(
            "The trees treat some numbers, such as a sparse matrix's zeros, as missing, but not imputed ones. So "
            f"missing values are not covered; a row must hold the imputed number instead, in: {', '.join(prefilled)}."
        )
    return found


def _opened(content: Any) -> _Pipeline:
    last = open_archive(content) if isinstance(content, bytes) else content
    steps = []
    for _ in range(MOST_DEPTH):  # an archive can hold a pipeline that ends in itself
        if kind(last) == "Pipeline":
            check_attributes(last)
            *before, last = [step for _, step in last.steps]
            steps += [step for step in before if not (step is None or isinstance(step, str))]  # "passthrough"
        elif kind(last) in _SEARCHES and hasattr(last, "best_estimator_"):
            check_attributes(last)
            last = last.best_estimator_
        else:
            break
    try:
        check_is_fitted(last)
    except NotFittedError:
        raise InputError("it is not fitted; call `fit` first") from None
    except TypeError:
        raise InputError(f"it holds a {kind(last)}, not a model") from None
    return _Pipeline(steps, last)


def _trace(pipeline: _Pipeline, options: Options) -> _Trace:
    names = getattr(pipeline.first, "feature_names_in_", None)
    inputs = [Input(name) for name in feature_names(names, pipeline.first.n_features_in_)]
    matrix = Matrix([Traced(each) for each in inputs])
    for step in pipeline.steps:
        matrix = transform(step, matrix)
    ensemble, columns = _read_estimator(pipeline.estimator, matrix, options)
    features = inputs
    if names is not None:  # a named column that the pipeline drops may hold anything, such as text, so it is no feature
        used = {column.input for column in columns}
        features = [each for each in inputs if each in used or each.checks]
    return _Trace(inputs, features, columns, ensemble)


def _read_estimator(estimator: Any, matrix: Matrix, options: Options) -> tuple[Ensemble, list[Traced]]:
    """The estimator's trees, and the columns that they read when it is given this matrix."""
    name = family(estimator)
    if len(matrix.columns) != estimator.n_features_in_:
        raise InputError(
            f"{kind(estimator)} expects {estimator.n_features_in_} columns, but gets {len(matrix.columns)}"
        )
    if name.startswith(("xgboost.", "lightgbm.")):
        return _read_foreign(estimator, matrix, options)
    supported = (*_FORESTS, "GradientBoosting", "HistGradientBoosting")
    if name not in supported:
        raise InputError(
            f"{kind(estimator)} is not supported; these regressors and classifiers are: {', '.join(supported)}"
        )
    check_attributes(estimator)
    if name == "HistGradientBoosting":
        ensemble = read_histogram_boosting(estimator)
        columns = [column.compute(float64) for column in transform(estimator._preprocessor, matrix).columns]
    else:
        columns = [column.compute(float32) for column in encode_categories(estimator, matrix)]
        ensemble = read_forest(estimator) if name in _FORESTS else read_boosting(estimator)
        if matrix.sparse or not _takes_missing(estimator):
            forbid_missing(columns)
    if hasattr(estimator, "classes_"):
        ensemble.classes = estimator.classes_.tolist()
    return ensemble, columns


def _takes_missing(estimator: Any) -> bool:
    """Whether it takes NaN in a dense matrix."""
    if family(estimator) == "GradientBoosting":
        return bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    first_tree = getattr(estimator, "estimators_", [estimator])[0]
    return bool(first_tree._support_missing_values(np.zeros((1, 1))))


def _read_foreign(estimator: Any, matrix: Matrix, options: Options) -> tuple[Ensemble, list[Traced]]:
    """XGBoost or LightGBM at the end of a pipeline: their features are the pipeline's outputs."""
    source = identify(estimator)
    ensemble = source.importer().read(estimator, options)
    zero_is_missing = matrix.sparse and source.kind == "xgboost"  # as a sparse matrix leaves it out
    if zero_is_missing and notes.SPARSE_XGBOOST in ensemble.notes:
        ensemble.notes.remove(notes.SPARSE_XGBOOST)
    columns = []
    for value, feature, column in zip(matrix.columns, ensemble.features, ensemble.columns, strict=True):
        if zero_is_missing:
            value = value.blank(0, 0)
        steps = column.steps
        if matrix.sparse and source.kind == "lightgbm" and feature.numeric:
            steps = ()  # LightGBM's only step for a number flushes tiny ones to zero, which it does to dense rows alone
        columns.append(_as_feature(value, feature).compute(*steps))
    return ensemble, columns


def _as_feature(value: Traced, feature: Feature) -> Traced:
    """A pipeline's output in the encoded form of the feature that it feeds."""
    if feature.numeric:
        return value.blank(*feature.missing_range) if feature.missing_range else value
    codes = {label: code for code, label in enumerate(feature.categories)}
    if {"True", "False"} & codes.keys():
        raise InputError(f"Boolean categories, as in {feature.name!r}, are not supported in a pipeline")
    unseen = len(codes) if feature.other else REJECT
    return value.encode(codes, unseen, np.nan)


def untested(content: Any) -> str | None:
    release = saved_release(content) if isinstance(content, bytes) else parse_release(sklearn.__version__)
    return if_newer("scikit-learn", release, TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if quick and isinstance(content, bytes) and member_count(content) > _QUICK_MEMBERS:
        return "the archive has too many trees for a quick comparison"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    pipeline = _opened(content)
    estimator = pipeline.estimator
    trace = _trace(pipeline, options)
    binary = len(model.classes) == 2 and len(model.outputs) == 1
    library = kind(estimator).partition(".")[0]
    rounds: dict[str, Any] = {}
    if options.all_trees and library == "lightgbm":
        rounds = {"num_iteration": -1}
    if options.all_trees and library == "xgboost":
        rounds = {"iteration_range": (0, int(estimator.get_booster().num_boosted_rounds()))}

    def raw_scores(data: Any, linked: Array) -> Any:
        if library == "xgboost":
            return estimator.predict(data, output_margin=True, **rounds)
        if library == "lightgbm":
            total = estimator.predict(data, raw_score=True, **rounds)
            averaged = estimator.booster_.params.get("boosting_type") in ("rf", "random_forest")
            return total / estimator.n_iter_ if averaged else total
        if hasattr(estimator, "decision_function"):
            return estimator.decision_function(data)
        return estimator._raw_predict(data) if model.link.name == "exp" else linked

    def predict(rows: Array) -> Answer:
        data = _as_frame(rows, trace)
        if not hasattr(pipeline.first, "feature_names_in_"):
            data = data.to_numpy()
        with warnings.catch_warnings(action="ignore"):
            for step in pipeline.steps:
                data = step.transform(data)
            predicted = estimator.predict(data, **rounds)
            linked = estimator.predict_proba(data, **rounds) if hasattr(estimator, "predict_proba") else predicted
            if binary:
                linked = linked[:, 1]
            return Answer(raw_scores(data, linked), linked, predicted if model.classes else None)

    return predict


def _as_frame(rows: Array, trace: _Trace) -> Any:
    """Encoded rows as the frame that the pipeline takes. The columns that it drops hold zeros."""
    import pandas as pd

    decoded = {each: each.decode(values) for each, values in zip(trace.features, rows.T)}
    columns = {each.name: decoded.get(each, np.zeros(len(rows))) for each in trace.inputs}
    return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})
