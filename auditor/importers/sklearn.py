"""scikit-learn: its tree models, and the pipelines and wrappers around those and other libraries'; files from skops."""

from __future__ import annotations

import copy
import warnings
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, some_of
from auditor.importers import catboost, notes, sklearn_releases, skops_loading
from auditor.importers.columns import Array
from auditor.importers.ensemble import Answer, Ensemble, Predictor, feature_names
from auditor.importers.options import Options
from auditor.importers.preprocessing import Input, Traced, resolve
from auditor.importers.releases import Release, dotted, if_newer, parse_release
from auditor.importers.sklearn_estimators import Unwrapped, entrances, read_model, unwrap
from auditor.importers.sklearn_foreign import foreign_inputs, library_of, rounds_of
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reading
from auditor.importers.sklearn_records import Record, kind, release_of
from auditor.importers.sklearn_steps import input_notes, inputs_of
from auditor.importers.skops import member_count, read_archive, saved_release
from auditor.importers.skops_boosters import calibrates_old_lightgbm
from auditor.model.feature import Feature
from auditor.model.model import Model

OPTIONS = ("all_trees", "missing", "categories")
TESTED = (1, 10)
_OLDEST_INSTALLED = (1, 6)  # beside treeproof
_QUICK_MEMBERS = 1000  # of an archive; a tree has about four
_OLD_LIGHTGBM = "from 4.7, LightGBM hands the calibration its scores, where this file's release hands it probabilities"
_SPARSE_AFTER_STEPS = "XGBoost reads what a sparse row leaves out as missing. The pipeline is taken to get dense rows."


class _Trace(NamedTuple):
    """A model that has been followed from its inputs to its trees."""

    inputs: list[Input]  # every column that it expects
    features: list[Input]  # those that are features of the model
    is_named: bool  # whether it was fitted on a frame
    reading: Reading


def read(content: Any, options: Options) -> Ensemble:
    model, records = read_archive(content) if isinstance(content, bytes) else (content, [])
    _check_age(records)
    try:
        trace = _trace(model, options)
    except InputError as error:  # an error about a fitted object will start with its name anyway
        raise InputError(str(error).removeprefix(f"{type(content).__name__}: ")) from None
    _check_options(options, trace.reading)
    ensemble = trace.reading.ensemble
    if _has_xgboost_after_steps(model, trace.reading):
        if options.missing is not None:
            raise InputError("XGBoost gets what the steps before it give, and has its own `missing`; remove the option")
        ensemble.notes = [_SPARSE_AFTER_STEPS if note == notes.SPARSE_XGBOOST else note for note in ensemble.notes]
    ensemble.features, ensemble.columns = resolve(trace.features, trace.reading.columns)
    ensemble.notes += _input_notes(trace.inputs, ensemble.features)
    ensemble.notes += _release_notes(records)
    ensemble.options = options
    return ensemble


def _check_age(records: list[Record]) -> None:
    oldest = sklearn_releases.OLDEST
    for record in records:
        if hasattr(record, "_sklearn_version") and release_of(record) < oldest:
            raise InputError(
                f"scikit-learn {dotted(release_of(record))} saved this archive, and treeproof knows how releases from "
                f"{dotted(oldest)} predict; fit the model again with one of those"
            )


def _check_options(options: Options, reading: Reading) -> None:
    libraries = set(map(library_of, reading.foreign))
    if options.missing is not None and "XGBoost" not in libraries:
        raise InputError("the option `missing` does not apply to a scikit-learn model that has no XGBoost in it")
    if options.categories and not libraries:
        raise InputError("the option `categories` does not apply to scikit-learn's own trees, which store their labels")


def _has_xgboost_after_steps(model: Any, reading: Reading) -> bool:
    direct = {id(entrance.estimator) for entrance in entrances(model) if not entrance.steps}
    return any(library_of(each) == "XGBoost" and id(each) not in direct for each in reading.foreign)


def _release_notes(records: list[Record]) -> list[str]:
    changes = [str(change) for change in sklearn_releases.changes(records, TESTED)]
    if calibrates_old_lightgbm(records):
        changes.append(_OLD_LIGHTGBM)
    return [f"Predictions are those of the release that saved the file: {change}." for change in changes]


def _input_notes(inputs: list[Input], features: list[Feature]) -> list[str]:
    found = []
    if any(feature.numeric and feature.precision == "float64" for feature in features):
        found.append("Numbers are taken to reach scikit-learn as float64; it scales float32 input differently.")
    if blank := [each.name for each in inputs if each.labels and each.absent() is None]:
        found.append(f"A missing value is taken to be None, not NaN, in: {', '.join(blank)}.")
    if nan := [each.name for each in inputs if _has_text(each) and each.absent() is not None]:
        found.append(f"A missing value is taken to be NaN, not None or a polars null, in: {some_of(nan)}.")
    return found + input_notes(inputs)


def _has_text(column: Input) -> bool:
    return any(isinstance(label, str) for label in column.labels)


def categorical_names(content: Any) -> list[str]:
    """Those of every CatBoost model in an archive."""
    saved = [vars(record) for record in read_archive(content).records if library_of(record) == "CatBoost"]
    return [name for each in saved if "__model" in each for name in catboost.categorical_names(each["__model"])]


def imputed_labels(content: Any) -> list[str]:
    """The texts that an archive's imputers put in place of a missing label."""
    imputers = [record for record in read_archive(content).records if kind(record) == "SimpleImputer"]
    return [fill for each in imputers for fill in getattr(each, "statistics_", ()) if isinstance(fill, str)]


def _trace(model: Any, options: Options) -> _Trace:
    names, count = _columns(model, options)
    inputs = [Input(name) for name in feature_names(names, count)]
    reading = read_model(model, Matrix([Traced(each) for each in inputs]), options)
    features = inputs
    if names is not None:  # a named column that the pipeline drops may hold anything, such as text, so it is no feature
        used = {column.input for column in reading.columns}
        features = [each for each in inputs if each in used or each.checks]
    return _Trace(inputs, features, names is not None, reading)


def _columns(model: Any, options: Options) -> tuple[Any, int]:
    """The names of the model's columns, or None if it was fitted on an array; and their number."""

    def respells_names(entrance: Unwrapped) -> bool:
        return not entrance.steps and library_of(entrance.estimator) == "LightGBM"

    steps, estimator = min(entrances(model), key=respells_names)
    if library_of(estimator) and not steps:
        return foreign_inputs(estimator, options)
    return inputs_of([*steps, estimator])


def _installed(package: str) -> Release:
    try:
        return parse_release(metadata.version(package)) or ()
    except metadata.PackageNotFoundError:
        return ()


def release(content: Any) -> str | None:
    """The release that saved an archive, if installing it would let the parity check run."""
    saved = saved_release(content) if isinstance(content, bytes) else None
    return dotted(saved) if saved and saved >= _OLDEST_INSTALLED else None


def untested(content: Any) -> str | None:
    found = saved_release(content) if isinstance(content, bytes) else _installed("scikit-learn")
    return if_newer("scikit-learn", found, TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if not isinstance(content, bytes):
        return None
    if quick and member_count(content) > _QUICK_MEMBERS:
        return "the archive has too many trees for a quick comparison"
    records = read_archive(content).records
    installed = _installed("scikit-learn")
    if installed and (changes := sklearn_releases.changes(records, installed)):
        saved = dotted(saved_release(content) or ())
        return f"scikit-learn {saved} saved this file, and the installed {dotted(installed)} differs: {changes[0]}"
    if calibrates_old_lightgbm(records) and _installed("lightgbm") >= (4, 7):
        return f"the installed LightGBM reads this file differently: {_OLD_LIGHTGBM}"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    fitted = skops_loading.load(content) if isinstance(content, bytes) else content
    if options.missing is not None:
        fitted = copy.deepcopy(fitted)
    try:
        trace = _trace(fitted, options)
    except InputError as error:  # the records were accepted, so the installed release has built something else of them
        raise RuntimeError(str(error)) from None
    for each in trace.reading.foreign:
        if options.missing is not None and library_of(each) == "XGBoost":
            each.missing = options.missing
    unwrapped = unwrap(fitted)
    estimator = unwrapped.estimator
    rounds = rounds_of(estimator, options)

    def predict(rows: Array) -> Answer:
        given = _as_given(rows, trace)
        with warnings.catch_warnings(action="ignore"):
            data = unwrapped.transform(given)
            predicted = estimator.predict(data, **rounds)
            scores = trace.reading.scores(given)
            if hasattr(estimator, "predict_proba"):
                probabilities = _per_output(estimator.predict_proba(data, **rounds), len(model.outputs))
                return Answer(scores, probabilities, np.ravel(predicted) if model.classes else None)
        if hasattr(estimator, "classes_") and model.classes:  # it counts votes
            return Answer(scores, None, predicted)
        return Answer(scores, predicted)

    return predict


def predictions_on_frame(fitted: Any, model: Model, frame: Any, rows: Array) -> Array | None:
    """What a fitted model gives for these rows of a pandas or polars frame, whose types are left as they are.

    None if it does not take that frame, or gives no predictions.
    """
    names = list(getattr(fitted, "feature_names_in_", ()))
    if not names or not set(names) <= set(frame.columns):
        return None
    given = frame.iloc[rows][names] if hasattr(frame, "iloc") else frame[rows, names]
    try:
        with warnings.catch_warnings(action="ignore"):
            if hasattr(fitted, "predict_proba"):
                return np.asarray(_per_output(fitted.predict_proba(given), len(model.outputs)), np.float64)
            return None if model.classes else np.asarray(fitted.predict(given), np.float64).reshape(len(rows), -1)
    except Exception:  # each step has errors of its own, as for text that only treeproof reads as a number
        return None


def _per_output(probabilities: Any, outputs: int) -> Any:
    """Where two classes share an output, it is the probability of the second."""
    if isinstance(probabilities, list):  # of one array for each target
        return np.column_stack([each[:, 1] for each in probabilities])
    return probabilities[:, -outputs:]


def _as_given(rows: Array, trace: _Trace) -> Any:
    """Encoded rows as the frame or array that the model takes. The columns that it drops hold zeros."""
    import pandas as pd

    decoded = {each: each.decode(values) for each, values in zip(trace.features, rows.T)}
    columns = {}
    for each in trace.inputs:
        values = decoded.get(each, np.zeros(len(rows)))
        column = pd.Series(values, dtype=values.dtype)
        columns[each.name] = trace.reading.typed[each](column) if each in trace.reading.typed else column
    frame = pd.DataFrame(columns)
    if trace.is_named or any(dtype == "category" for dtype in frame.dtypes):
        return frame
    return frame.to_numpy(object if trace.reading.typed and (frame.dtypes == np.int64).any() else None)
