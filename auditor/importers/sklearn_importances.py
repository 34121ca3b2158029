"""What a selector asks of the estimator inside it: how much each column matters, and whether it takes NaN.

That estimator takes no part in a prediction, so it may be of any kind.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.sklearn_fields import family
from auditor.importers.sklearn_records import Record, kind, release_of

_ANY_CRITERION_FROM = (1, 9)  # before it, no tree that minimises absolute error takes NaN
_TAKES_MISSING_FROM = {  # the first release in which each family takes NaN
    "HistGradientBoosting": (1, 0),
    "DecisionTree": (1, 3),
    "RandomForest": (1, 4),
    "ExtraTree": (1, 6),
    "ExtraTrees": (1, 6),
}


def takes_missing(estimator: Any) -> bool:
    """Whether it is known to take NaN. If so, a selector around it lets NaN through."""
    name = family(estimator)
    if name.startswith(("xgboost.", "lightgbm.", "catboost.")):
        return True
    if name not in _TAKES_MISSING_FROM:
        return False
    if getattr(estimator, "criterion", None) == "absolute_error":
        return release_of(estimator) >= _ANY_CRITERION_FROM
    return release_of(estimator) >= _TAKES_MISSING_FROM[name]


def importances(estimator: Any, getter: Any) -> Array:
    """A weight for each column, or a row of them for each class. `getter` is the selector's `importance_getter`."""
    if not isinstance(getter, str):
        raise InputError("its `importance_getter` is a function, which may do anything; name an attribute instead")
    if getter == "auto":
        getter = "coef_" if hasattr(estimator, "coef_") else "feature_importances_"
    try:
        if isinstance(estimator, Record) and getter == "feature_importances_":
            return _of_saved_trees(estimator)
        return np.asarray(operator.attrgetter(getter)(estimator))
    except AttributeError:
        raise InputError(
            f"the importances of its {kind(estimator)} are not saved, but computed by the library; "
            "in Python, give the fitted pipeline to `load_model`"
        ) from None


def _of_saved_trees(estimator: Any) -> Array:
    """Each column's share in the fall of impurity. A forest averages its trees' shares, and boosting their falls."""
    name = family(estimator)
    if name in ("DecisionTree", "ExtraTree"):
        return _shares(_impurity_falls(estimator))
    if name not in ("RandomForest", "ExtraTrees", "GradientBoosting"):
        return np.asarray(estimator.feature_importances_)
    falls = [_impurity_falls(tree) for tree in np.ravel(estimator.estimators_) if len(tree.tree_.nodes) > 1]
    if not falls:
        return np.zeros(estimator.n_features_in_)
    return _shares(np.mean(falls if name == "GradientBoosting" else list(map(_shares, falls)), axis=0))


def _impurity_falls(tree: Any) -> Array:
    nodes = tree.tree_.nodes
    impurity = nodes["weighted_n_node_samples"] * nodes["impurity"]
    is_split = nodes["left_child"] >= 0
    splits = nodes[is_split]
    falls = impurity[is_split] - impurity[splits["left_child"]] - impurity[splits["right_child"]]
    by_column = np.zeros(tree.n_features_in_)
    np.add.at(by_column, splits["feature"], falls)
    return np.asarray(by_column / nodes["weighted_n_node_samples"][0])


def _shares(amounts: Array) -> Array:
    total = amounts.sum()
    return amounts / total if total > 0 else amounts
