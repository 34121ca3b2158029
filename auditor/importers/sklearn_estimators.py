"""From any supported estimator, through its pipelines and wrappers, down to the trees."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.columns import float32
from auditor.importers.decoding import MOST_DEPTH
from auditor.importers.options import Options
from auditor.importers.sklearn_calibration import calibrated_pairs, read_calibrated
from auditor.importers.sklearn_categories import encode_categories
from auditor.importers.sklearn_codes import code_notes, histogram_columns
from auditor.importers.sklearn_committees import read_adaboost, read_bagging, read_per_target, read_voting
from auditor.importers.sklearn_fields import check_attributes, family
from auditor.importers.sklearn_foreign import library_of, read_foreign
from auditor.importers.sklearn_matrix import Matrix, forbid_infinite, forbid_missing, require_order
from auditor.importers.sklearn_reading import Reader, Reading
from auditor.importers.sklearn_records import Record, kind
from auditor.importers.sklearn_releases import missing_notes, takes_missing
from auditor.importers.sklearn_stacking import read_stacking
from auditor.importers.sklearn_steps import transform
from auditor.importers.sklearn_targets import read_transformed_target
from auditor.importers.sklearn_thresholds import read_thresholded, thresholded
from auditor.importers.sklearn_trees import read_boosting, read_forest, read_histogram_boosting

_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_TREES = (*_FORESTS, "GradientBoosting", "HistGradientBoosting")
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_WRAPPERS: dict[str, Callable[[Any, Matrix, Reader], Reading]] = {
    "CalibratedClassifierCV": read_calibrated,
    "FixedThreshold": read_thresholded,
    "TunedThresholdClassifierCV": read_thresholded,
    "TransformedTarget": read_transformed_target,
    "Bagging": read_bagging,
    "Voting": read_voting,
    "MultiOutput": read_per_target,
    "OneVsRest": read_per_target,
    "AdaBoost": read_adaboost,
    "Stacking": read_stacking,
}


class Unwrapped(NamedTuple):
    """A model without the pipelines, searches and freezers around it, none of which changes what it predicts."""

    steps: list[Any]  # before the estimator
    estimator: Any

    def transform(self, data: Any) -> Any:
        """Asks the library, so the steps must be fitted objects."""
        with warnings.catch_warnings(action="ignore"):
            for step in self.steps:
                data = step.transform(data)
        return data


def unwrap(model: Any) -> Unwrapped:
    steps = []
    for _ in range(MOST_DEPTH):  # a pipeline can end in itself
        if kind(model) not in ("Pipeline", "FrozenEstimator", *_SEARCHES):
            break
        check_attributes(model)
        if kind(model) == "Pipeline":
            *before, model = [step for _, step in model.steps]
            steps += [step for step in before if not (step is None or isinstance(step, str))]  # "passthrough"
        elif kind(model) == "FrozenEstimator":
            model = model.estimator
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            raise InputError("the search is not fitted, or kept no model; call `fit`, with `refit=True`")
    _check_supported(model)
    return Unwrapped(steps, model)


def _check_supported(estimator: Any) -> None:
    if library_of(estimator):
        return
    name = kind(estimator)
    if not (isinstance(estimator, Record) or hasattr(estimator, "fit")):
        raise InputError(f"it holds a {name}, not a model")
    if family(estimator) not in (*_TREES, *_WRAPPERS):
        remedy = "; give its `best_estimator_`" if hasattr(estimator, "best_estimator_") else ""
        raise InputError(f"{name} is not supported; these regressors and classifiers are: {', '.join(_TREES)}{remedy}")
    needs_no_fit = name == "FixedThresholdClassifier"  # it may be made around a fitted classifier
    if not (needs_no_fit or any(attribute.endswith("_") for attribute in vars(estimator))):
        raise InputError("it is not fitted; call `fit` first")
    check_attributes(estimator)


def entrances(model: Any) -> Iterator[Unwrapped]:
    """The pipelines and estimators that get the user's columns just as they are."""
    unwrapped = unwrap(model)
    estimator = unwrapped.estimator
    members: Any = []
    match "" if unwrapped.steps else family(estimator):
        case "CalibratedClassifierCV":
            members = [member for member, _ in calibrated_pairs(estimator)]
        case "FixedThreshold" | "TunedThresholdClassifierCV":
            members = [thresholded(estimator)]
        case "TransformedTarget":
            members = [estimator.regressor_]
        case "Voting" | "Stacking":
            members = estimator.estimators_
        case "MultiOutput" | "OneVsRest":
            members = estimator.estimators_[:1]
        case _:
            yield unwrapped
    for member in members:
        yield from entrances(member)


def read_model(model: Any, matrix: Matrix, options: Options) -> Reading:
    """What the model predicts when it is given this matrix."""
    unwrapped = unwrap(model)
    for step in unwrapped.steps:
        matrix = transform(step, matrix)
    estimator = unwrapped.estimator
    if library_of(estimator):
        reading = read_foreign(estimator, matrix, options)
    elif family(estimator) in _WRAPPERS:
        with at(kind(estimator)):
            reading = _WRAPPERS[family(estimator)](estimator, matrix, functools.partial(_read_member, options=options))
    else:
        reading = _read_trees(estimator, matrix)
    reading.feed(unwrapped.transform)
    return reading


def _read_member(member: Any, matrix: Matrix, options: Options) -> Reading:
    reading = read_model(member, matrix, options)
    ensemble = reading.ensemble
    if library := library_of(unwrap(member).estimator):
        if options.all_trees:
            raise InputError("it stops its estimator at the best iteration, so `all_trees` does not apply")
        if len(ensemble.classes) and ensemble.link.name not in ("sigmoid", "softmax"):
            raise InputError(f"its {library} classifier has a loss that gives no probabilities; audit that alone")
    # A wrapper decides the class by its own rule, and has no way to hand an offset on.
    ensemble.cutoff = 0.5
    ensemble.notes = [note for note in ensemble.notes if note not in notes.OFFSETS]
    return reading


def _read_trees(estimator: Any, matrix: Matrix) -> Reading:
    """One of scikit-learn's own tree models."""
    name = family(estimator)
    if len(matrix.columns) != estimator.n_features_in_:
        raise InputError(
            f"{kind(estimator)} expects {estimator.n_features_in_} columns, but gets {len(matrix.columns)}"
        )
    require_order(getattr(estimator, "feature_names_in_", None), matrix)
    if name == "HistGradientBoosting":
        ensemble = read_histogram_boosting(estimator)
        ensemble.notes += code_notes(estimator)
        columns = histogram_columns(estimator, matrix)
    else:
        columns = [column.compute(float32) for column in encode_categories(estimator, matrix)]
        ensemble = read_forest(estimator) if name in _FORESTS else read_boosting(estimator)
        ensemble.notes += missing_notes(estimator)
        forbid_infinite(columns)
        if matrix.sparse or not takes_missing(estimator):
            forbid_missing(columns)
    is_classifier = hasattr(estimator, "classes_")
    if is_classifier:
        ensemble.classes = estimator.classes_.tolist()
    has_decision_function = is_classifier and name not in _FORESTS

    def scores(data: Any) -> Any:
        if has_decision_function:
            return estimator.decision_function(data)
        if is_classifier:
            return estimator.predict_proba(data)[:, -len(ensemble.base) :]
        return estimator._raw_predict(data) if name == "HistGradientBoosting" else estimator.predict(data)

    return Reading(ensemble, columns, scores, decision_scale=1.0 if has_decision_function else None)
