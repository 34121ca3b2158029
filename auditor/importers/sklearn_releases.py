"""Where releases of scikit-learn make different predictions from the same attributes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from auditor.importers.releases import Release, dotted
from auditor.importers.sklearn_fields import family
from auditor.importers.sklearn_records import Record, kind, release_of

OLDEST = (1, 0)
NEGATIVE_CODES_FROM = (1, 2)  # from it, histogram boosting takes a negative code as missing
SYMMETRIC_VOTES_FROM = (1, 3, 1)  # from it, a vote of AdaBoost's also counts against the other classes
FRACTIONS_FROM = (1, 4)  # before it, a leaf holds the weight of each class, which `predict_proba` divides by their sum
_NEW_BOOSTING_FROM = (1, 4)
_SAMME_ONLY_FROM = (1, 6)
_FINE_PRIORS_FROM = (1, 8)
_ONE_LOGISTIC_FROM = (1, 8)
LOG_ODDS_FROM = (1, 10)  # see sklearn_calibration.py
# The releases from which NaN is taken by:
_BEST_SPLITS_FROM = (1, 3)
_FORESTS_FROM = (1, 4)
_RANDOM_SPLITS_FROM = (1, 6)
_EVERY_TREE_FROM = (1, 9)  # whatever its criterion and constraints
_EVERY_SPLITTER_FROM = (1, 10)


def takes_missing(estimator: Any) -> bool:
    """Whether a tree, a forest or GradientBoosting takes NaN in a dense matrix."""
    release = release_of(estimator)
    is_forest = hasattr(estimator, "estimators_")
    if family(estimator) == "GradientBoosting" or release < (_FORESTS_FROM if is_forest else _BEST_SPLITS_FROM):
        return False
    tree = estimator.estimators_[0] if is_forest else estimator
    if release >= _EVERY_SPLITTER_FROM:
        return True
    if release < _EVERY_TREE_FROM:
        is_constrained = getattr(tree, "monotonic_cst", None) is not None
        if is_constrained or tree.criterion in ("absolute_error", "mae"):
            return False
    if release < _RANDOM_SPLITS_FROM:
        return bool(tree.splitter == "best")
    # In 1.6, an ExtraTreeRegressor answers as a DecisionTreeRegressor does.
    as_decision_tree = family(tree) == "DecisionTree" or (release[:2] == (1, 6) and kind(tree) == "ExtraTreeRegressor")
    return as_decision_tree or bool(tree.splitter == "random")


def missing_notes(estimator: Any) -> list[str]:
    """A note for saved trees that reject NaN, though they take it once a later release has loaded them."""
    if not isinstance(estimator, Record) or family(estimator) == "GradientBoosting" or takes_missing(estimator):
        return []
    release = release_of(estimator)
    if not _BEST_SPLITS_FROM <= release < _EVERY_TREE_FROM:
        return []
    return [
        f"In scikit-learn {dotted(release)}, which saved the file, these trees reject a missing value, so claims do "
        "not cover one. If you deploy a later release, which may take one, load and save the file there."
    ]


def least_prior(estimator: Any) -> float:
    """How near to 0 and 1 GradientBoosting lets the probabilities be that it starts from."""
    return float(np.finfo(np.float64 if release_of(estimator) >= _FINE_PRIORS_FROM else np.float32).eps)


class Change(NamedTuple):
    """A release from which some saved estimator predicts otherwise, or not at all."""

    release: Release
    what: str

    def __str__(self) -> str:
        return f"from {dotted(self.release)}, scikit-learn {self.what}"


def changes(records: Iterable[Record], reader: Release) -> list[Change]:
    """The changes that make this release read the records otherwise than the one that saved them does."""
    found: dict[Change, None] = {}
    for record in records:
        for change in _changes(record):
            if (release_of(record) < change.release) != (reader < change.release):
                found[change] = None
    return list(found)


def _changes(record: Record) -> Iterator[Change]:
    if family(record) in ("DecisionTree", "ExtraTree"):
        yield Change(_BEST_SPLITS_FROM, "cannot load this file's trees")
    if family(record) in ("GradientBoosting", "HistGradientBoosting"):
        yield Change(_NEW_BOOSTING_FROM, "cannot run this file's boosting")
    match kind(record):
        case "DecisionTreeClassifier" | "ExtraTreeClassifier" if hasattr(record, "tree_"):
            yield Change(FRACTIONS_FROM, "takes the counts in this file's leaves for probabilities")
        case "AdaBoostClassifier" if getattr(record, "algorithm", None) == "SAMME.R":
            yield Change(_SAMME_ONLY_FROM, "counts votes where this file's SAMME.R adds log-probabilities")
        case "AdaBoostClassifier":
            yield Change(SYMMETRIC_VOTES_FROM, "counts AdaBoost's votes in another way")
        case "GradientBoostingClassifier" if _starts_near_certain(record):
            yield Change(_FINE_PRIORS_FROM, "starts this file's boosting from other scores than before")
        case "CalibratedClassifierCV" if hasattr(record, "calibrated_classifiers_"):
            yield Change(LOG_ODDS_FROM, "feeds a calibration with other numbers than before")
        case "LogisticRegression" | "LogisticRegressionCV" if is_binary_softmax(record):
            yield Change(_ONE_LOGISTIC_FROM, "ignores this file's `multi_class`")


def _starts_near_certain(boosting: Record) -> bool:
    start: Any = getattr(boosting, "init_", None)
    if kind(start) != "DummyClassifier":
        return False
    return start.strategy != "prior" or bool(np.min(start.class_prior_) < np.finfo(np.float32).eps)


def is_binary_softmax(logistic: Any) -> bool:
    """Whether a logistic regression gives its two classes the scores −s and s, and not 0 and s."""
    is_binary = len(getattr(logistic, "classes_", ())) == 2
    is_multinomial = getattr(logistic, "multi_class", None) == "multinomial"
    return is_binary and is_multinomial and release_of(logistic) < _ONE_LOGISTIC_FROM


def is_one_against_rest(logistic: Any) -> bool:
    """Whether a logistic regression of several classes has a sigmoid for each, in place of a softmax."""
    release = release_of(logistic)
    if release >= _ONE_LOGISTIC_FROM:
        return False
    binary_solvers = ("liblinear", "newton-cholesky") if release < (1, 6) else ("liblinear",)
    by_default = logistic.multi_class in ("auto", "deprecated") and logistic.solver in binary_solvers
    return by_default or logistic.multi_class in ("ovr", "warn")
