"""CalibratedClassifierCV: a monotone function of its estimator's `decision_function`, or else of its probability."""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.sklearn_fields import check_attributes
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reader, Reading, require_classifier
from auditor.importers.sklearn_records import kind
from auditor.model.link import Link
from auditor.model.stages import Affine, Named, Stage, Table

_EPSILON = 1e-12  # temperature scaling adds it to each probability before it takes the logarithm
_NOT_PROBABILITIES = (
    "The scores that are calibrated are taken not to look like probabilities. scikit-learn takes their logarithms if, "
    "in every row of a call, they lie from 0 to 1 and add up to 1."
)


def calibrated_pairs(wrapper: Any) -> list[tuple[Any, Any]]:
    """Each estimator, with its list of calibrators."""
    pairs = []
    for pair in wrapper.calibrated_classifiers_:
        check_attributes(pair)
        estimator = pair.estimator if hasattr(pair, "estimator") else pair.base_estimator  # its name before 1.2
        pairs.append((estimator, pair.calibrators))
    return pairs


def read_calibrated(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    pairs = calibrated_pairs(wrapper)
    estimator, calibrators = pairs[0]
    is_binary = len(wrapper.classes_) == 2
    if not is_binary and kind(calibrators[0]) != "_TemperatureScaling":
        raise InputError(
            "with more than two classes, it calibrates each on its own and then divides by their total, which is no "
            "monotone function of a sum of trees; audit the classifier without its calibration"
        )
    if len(pairs) > 1:
        raise InputError(
            f"it averages {len(pairs)} calibrated models, which is no monotone function of one sum of trees; "
            "fit it with `ensemble=False`, which calibrates one model on the same folds"
        )
    reading = read(estimator, matrix)
    require_classifier(reading)
    if len(reading.ensemble.classes) != len(wrapper.classes_):
        raise InputError("it was fitted on other classes than its estimator; fit both on rows of every class")
    (calibrator,) = calibrators
    check_attributes(calibrator)
    on_scores = reading.decision_scale is not None
    if on_scores:
        reading.predict_decision_function()
    if is_binary:
        reading.follow(_stages(calibrator, on_scores))
    else:
        _scale_softmax(reading, float(calibrator.beta_), on_scores)
    reading.ensemble.classes = wrapper.classes_.tolist()
    reading.decision_scale = None
    return reading


def _stages(calibrator: Any, on_scores: bool) -> list[Stage]:
    """From the estimator's response to the probability of the second class."""
    match kind(calibrator):
        case "_SigmoidCalibration":
            return [Affine(-float(calibrator.a_), -float(calibrator.b_)), Named("sigmoid")]
        case "IsotonicRegression":
            return [_table(calibrator)]
        case "_TemperatureScaling" if on_scores:  # the softmax of −β · score and β · score
            return [Affine(2 * float(calibrator.beta_), 0), Named("sigmoid")]
        case "_TemperatureScaling":
            # log(p + ε) − log(1 − p + ε) is the logit of (p + ε) / (1 + 2ε).
            shrink = 1 / (1 + 2 * _EPSILON)
            log_odds: list[Stage] = [Affine(shrink, _EPSILON * shrink), Named("logit")]
            return [*log_odds, Affine(float(calibrator.beta_), 0), Named("sigmoid")]
    raise InputError(f"the calibrator {kind(calibrator)} is not supported")


def _table(isotonic: Any) -> Table:
    x = np.asarray(isotonic.X_thresholds_)
    if isotonic.out_of_bounds != "clip" or (isotonic.X_min_, isotonic.X_max_) != (x[0], x[-1]):
        raise InputError("its isotonic curve is not level beyond its ends; fit it again")
    return Table(x.tolist(), isotonic.y_thresholds_.tolist())


def _scale_softmax(reading: Reading, beta: float, on_scores: bool) -> None:
    if not on_scores:
        raise InputError(
            f"its estimator has no `decision_function`, so it takes the logarithm of each probability plus {_EPSILON}, "
            "which is no sum of trees; audit the classifier without its calibration, which picks the same class"
        )
    reading.rescale(beta)
    reading.ensemble.link = Link("softmax")
    reading.ensemble.notes.append(_NOT_PROBABILITIES)
