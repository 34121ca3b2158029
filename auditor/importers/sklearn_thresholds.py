"""FixedThresholdClassifier and TunedThresholdClassifierCV, which keep the probabilities and move the cut-off.

Each picks its `pos_label` when that class's response is at or above the threshold. A model picks its second class when
that class's probability is above the cut-off.
"""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Column, range_of
from auditor.importers.ensemble import Ensemble
from auditor.importers.options import as_label
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reader, Reading, require_classifier
from auditor.importers.sklearn_records import Name, Record, function_name, kind

# The default of `pos_label` in scikit-learn's metrics. It is None, or absent, in the others.
_METRICS_OF_LABEL_1 = "average_precision_score f1_score fbeta_score jaccard_score precision_score recall_score"


def thresholded(wrapper: Any) -> Any:
    """The classifier inside. A fixed threshold needs no `fit` if that is fitted already."""
    return wrapper.estimator_ if hasattr(wrapper, "estimator_") else wrapper.estimator


def read_thresholded(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    reading = read(thresholded(wrapper), matrix)
    require_classifier(reading)
    ensemble = reading.ensemble
    if len(ensemble.classes) != 2 or reading.outputs != 1:
        raise InputError("its estimator must have two classes")
    if wrapper.response_method not in ("auto", "predict_proba", "decision_function"):
        raise InputError(f"the response_method {wrapper.response_method!r} is not supported")
    on_scores = wrapper.response_method == "decision_function"
    if kind(wrapper) == "FixedThresholdClassifier":
        threshold, positive = wrapper.threshold, wrapper.pos_label
    else:
        threshold, positive = wrapper.best_threshold_, _positive_label(wrapper._curve_scorer)
    if threshold == "auto":
        threshold = 0.0 if on_scores else 0.5
    if not np.isfinite(threshold):
        raise InputError(f"its threshold is {threshold}, so it always picks the same class")
    of_first = _is_first(positive, ensemble)
    if on_scores:
        ensemble.cutoff = _cutoff_of_score(reading, -float(threshold) if of_first else float(threshold))
    else:
        _cut_probability(ensemble, float(threshold), of_first)
    return reading


def _positive_label(scorer: Any) -> Any:
    """The `pos_label` that the scorer is given, or else the default of its function, or else None."""
    if "pos_label" in scorer._kwargs:
        return scorer._kwargs["pos_label"]
    function = scorer._score_func
    if not isinstance(function, Name | Record):
        parameter = inspect.signature(function).parameters.get("pos_label")
        return parameter.default if parameter else None
    module, _, name = function_name(function).rpartition(".")
    if module != "sklearn.metrics":
        raise InputError(
            f"the class that its threshold is for depends on the signature of {function_name(function)}, which the "
            "file does not hold; save `FixedThresholdClassifier(model.estimator_, threshold=model.best_threshold_, "
            "response_method=model.response_method)`, with that function's `pos_label` if it has one"
        )
    return 1 if name in _METRICS_OF_LABEL_1.split() else None


def _is_first(label: Any, ensemble: Ensemble) -> bool:
    if label is None:
        return False
    first, second = ensemble.classes
    if label not in (first, second):
        raise InputError(f"its pos_label, {as_label(label)!r}, is not one of its classes")
    return bool(label == first)


def _cutoff_of_score(reading: Reading, threshold: float) -> float:
    """The probability at this value of `decision_function`. The allowance for the link covers its rounding."""
    if reading.decision_scale is None or reading.ensemble.link.name != "sigmoid":
        raise InputError("its estimator has no `decision_function`")
    return float(reading.ensemble.link(threshold / reading.decision_scale))


def _cut_probability(ensemble: Ensemble, threshold: float, of_first: bool) -> None:
    """Set the cut-off so that a probability which ties with the threshold goes the library's way."""
    cutoff = 1 - threshold if of_first else threshold
    if ensemble.link.name == "identity":
        # A forest often ties, and its sum here may then be a few roundings from the library's.
        margin = ensemble.rounding
        cutoff += margin if of_first else -margin
        ensemble.slack += 2 * margin
    elif ensemble.link.name == "chain" and of_first:  # it may be level just at the threshold
        reaching = range_of(Column(0, (lambda second: 1 - second,)), threshold, np.inf)
        cutoff = reaching[1] if reaching else cutoff
    elif ensemble.link.name == "chain":
        cutoff = float(np.nextafter(threshold, -np.inf))
    ensemble.cutoff = cutoff
