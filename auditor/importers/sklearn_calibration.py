"""CalibratedClassifierCV: a monotone function of one response of its estimator.

Up to release 1.9 the response is `decision_function` or, if there is none, the probability. From 1.10 it is always the
probability, which the sigmoid and the temperature first turn back into log-odds.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.afterwards import score_range
from auditor.importers.ensemble import UNIT
from auditor.importers.sklearn_fields import check_attributes
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reader, Reading, require_classifier
from auditor.importers.sklearn_records import kind, release_of
from auditor.importers.sklearn_releases import LOG_ODDS_FROM
from auditor.model.link import Link
from auditor.model.stages import Affine, Clip, Named, Stage, Table

_EPSILON = 1e-12  # up to 1.9, temperature scaling adds it to each probability before it takes the logarithm
_MOST_SHIFT = 1e-4  # of a score by that addition, which the allowance will absorb
_SOFTMAX_ROUNDINGS = 16  # beyond one for each class, and one for each unit between two scores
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
    in_log_odds = release_of(wrapper) >= LOG_ODDS_FROM
    on_scores = reading.decision_scale is not None and not in_log_odds
    if on_scores:
        reading.predict_decision_function()
    if not is_binary:
        _scale_softmax(reading, float(calibrator.beta_), on_scores, in_log_odds)
    elif kind(calibrator) == "IsotonicRegression":
        reading.follow([_table(calibrator)])
    else:
        before = [] if on_scores else _from_probability(calibrator, reading, in_log_odds)
        reading.follow([*before, _line(calibrator, on_scores), Named("sigmoid")])
    reading.ensemble.classes = wrapper.classes_.tolist()
    reading.decision_scale = None
    if not (in_log_odds and kind(calibrator) == "_TemperatureScaling"):
        reading.probability_type = "float64"
    return reading


def _least_probability(reading: Reading) -> float:
    """From 1.10, a probability is kept this far from 0 and 1 before its logarithm is taken."""
    return float(np.finfo(reading.probability_type).eps)


def _from_probability(calibrator: Any, reading: Reading, in_log_odds: bool) -> list[Stage]:
    """From the second class's probability to what a sigmoid or a temperature scales."""
    if in_log_odds:
        least = _least_probability(reading)
        return [Clip(least, 1 - least), Named("logit")]
    if kind(calibrator) != "_TemperatureScaling":
        return []
    shrink = 1 / (1 + 2 * _EPSILON)  # log(p + ε) − log(1 − p + ε) is the logit of (p + ε) / (1 + 2ε)
    return [Affine(shrink, _EPSILON * shrink), Named("logit")]


def _line(calibrator: Any, on_scores: bool) -> Affine:
    """From what it scales to the log-odds of the second class."""
    if kind(calibrator) == "_SigmoidCalibration":
        return Affine(-float(calibrator.a_), -float(calibrator.b_))
    beta = float(calibrator.beta_)
    return Affine(2 * beta if on_scores else beta, 0)  # a score s stands for the pair −s and s


def _table(isotonic: Any) -> Table:
    x = np.asarray(isotonic.X_thresholds_)
    if isotonic.out_of_bounds != "clip" or (isotonic.X_min_, isotonic.X_max_) != (x[0], x[-1]):
        raise InputError("its isotonic curve is not level beyond its ends; fit it again")
    return Table(x.tolist(), isotonic.y_thresholds_.tolist())


def _scale_softmax(reading: Reading, beta: float, on_scores: bool, in_log_odds: bool) -> None:
    """A temperature for more than two classes."""
    ensemble = reading.ensemble
    if on_scores:
        ensemble.notes.append(_NOT_PROBABILITIES)
    else:
        ensemble.slack += _error_of_logarithms(reading, in_log_odds) / ensemble.link.scale
    reading.rescale(beta * ensemble.link.scale)
    ensemble.link = Link("softmax")


def _error_of_logarithms(reading: Reading, in_log_odds: bool) -> float:
    """How far the logarithms of a softmax's probabilities can be from its scores, but for a shift of them all."""
    ensemble = reading.ensemble
    remedy = "audit the classifier without its calibration, which picks the same class"
    if ensemble.link.name != "softmax":
        raise InputError(f"it scales the logarithms of probabilities, and here those are no sums of trees; {remedy}")
    lowest, highest = score_range(ensemble)
    spread = float(highest - lowest) * ensemble.link.scale
    least = math.exp(-spread) / reading.outputs
    if least < (2 * _least_probability(reading) if in_log_odds else _EPSILON / _MOST_SHIFT):
        raise InputError(
            f"the leaves allow a probability as small as {least:.2g}, and it raises a tiny one before it takes the "
            f"logarithm, which is then no sum of trees; {remedy}"
        )
    shift = 0 if in_log_odds else _EPSILON / least
    return shift + 4 * (spread + reading.outputs + _SOFTMAX_ROUNDINGS) * UNIT[ensemble.precision]
