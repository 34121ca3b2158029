"""Bagging, voting, AdaBoost and one model per target, where they come to a weighted sum of their members' trees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from auditor.errors import InputError, at
from auditor.importers.columns import Array
from auditor.importers.ensemble import counted
from auditor.importers.sklearn_fields import tree_arrays
from auditor.importers.sklearn_matrix import Matrix, forbid_missing
from auditor.importers.sklearn_reading import (
    Reader,
    Reading,
    Term,
    require_classifier,
    require_regressor,
    weighted_sum,
)
from auditor.importers.sklearn_records import kind, release_of
from auditor.importers.sklearn_releases import SYMMETRIC_VOTES_FROM
from auditor.importers.sklearn_trees import probabilities
from auditor.importers.trees import any_outside, integers
from auditor.model.link import Link

MOST_TARGETS = 1000  # or classes, since each member has a weight for each pair of them
_SINGLE_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
ONE_BY_ONE = "audit each of its `estimators_` on its own"


def read_bagging(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    if not len(wrapper.estimators_) == len(wrapper.estimators_features_) == wrapper.n_estimators:
        raise InputError("it does not have `n_estimators` members; fit it again")
    members = []
    for index, (estimator, listed) in enumerate(zip(wrapper.estimators_, wrapper.estimators_features_)):
        with at(f"member {index}"):
            chosen = integers(listed, "its features")
            if any_outside(chosen, len(matrix.columns)):
                raise InputError("it reads a column that does not exist")
            members.append(read(estimator, matrix._replace(columns=[matrix.columns[i] for i in chosen])))
        members[-1].feed(_choosing(chosen))
    # A member's classes are indices into the wrapper's, and its sample may have missed some.
    reading = _average(wrapper, members, np.ones(len(members)), [each.ensemble.classes for each in members])
    reading.typed = {}  # it hands its members a bare array
    return reading


def _choosing(chosen: Array) -> Callable[[Any], Any]:
    return lambda data: (data.tocsr() if sparse.issparse(data) else np.asarray(data))[:, chosen]


def read_voting(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    weights = np.ones(len(wrapper.estimators)) if wrapper.weights is None else np.asarray(wrapper.weights, np.float64)
    kept = [(name, weight) for (name, each), weight in zip(wrapper.estimators, weights) if not isinstance(each, str)]
    is_hard = getattr(wrapper, "voting", None) == "hard"
    members = []
    for (name, _), estimator in zip(kept, wrapper.estimators_, strict=True):
        with at(f"member {name!r}"):
            members.append(_votes(estimator, matrix, read) if is_hard else read(estimator, matrix))
    places = [range(len(getattr(wrapper, "classes_", ())))] * len(members)
    reading = _average(wrapper, members, np.array([weight for _, weight in kept]), places)
    reading.decision_scale = None
    return reading


def _average(wrapper: Any, members: list[Reading], weights: Array, places: Sequence[Any]) -> Reading:
    """The weighted mean of the members' predictions. `places` has the index of each class of each member."""
    classes = wrapper.classes_.tolist() if hasattr(wrapper, "classes_") else []
    for member in members:
        (require_classifier if classes else require_regressor)(member)
    only, *others = members
    if not others and weights[0] == 1 and len(only.ensemble.classes) == len(classes):
        only.ensemble.classes = classes
        if kind(wrapper) == "BaggingClassifier" or getattr(wrapper, "weights", None) is not None:
            only.probability_type = "float64"
        return only
    if any(member.ensemble.link != Link() for member in members):
        raise InputError(
            "it averages predictions that are each a curved function of a sum of trees, such as a boosted model's "
            f"probability, and that is no monotone function of one sum; {ONE_BY_ONE}"
        )
    shares = weights / weights.sum()
    if not classes:
        same = np.eye(counted(members[0].outputs, "targets", MOST_TARGETS))
        return weighted_sum([Term(member, share * same) for member, share in zip(members, shares)])
    spread = np.eye(counted(len(classes), "classes", MOST_TARGETS))
    if len(classes) == 2:
        spread = spread[:, 1:]
    terms = [_of_classes(each, share * spread[list(own)]) for each, share, own in zip(members, shares, places)]
    reading = weighted_sum(terms)
    reading.ensemble.classes = classes
    reading.ensemble.slack += reading.ensemble.rounding  # the library compares probabilities that it adds up apart
    return reading


def _of_classes(member: Reading, weights: Array) -> Term:
    """The term for a member's probabilities @ weights. With two classes, its one score may be the second's alone."""
    if len(weights) != len(member.ensemble.classes):
        raise InputError("its members have other classes than it has; fit them all on the same")
    if member.outputs == len(weights):
        return Term(member, weights)
    first, second = weights
    return Term(member, (second - first)[None], first)


def _votes(tree: Any, matrix: Matrix, read: Reader) -> Reading:
    """A tree whose score is 1 for the class that it picks, and 0 for the others."""

    def one_hot(values: Array) -> Array:
        return np.asarray(np.arange(values.shape[1]) == values.argmax(axis=1)[:, None], np.float64)

    return _with_leaves(tree, matrix, read, one_hot)


def _log_probabilities(tree: Any, matrix: Matrix, read: Reader) -> Reading:
    def logarithm(values: Array) -> Array:
        return np.asarray(np.log(np.maximum(probabilities(tree, values), np.finfo(np.float64).eps)))

    return _with_leaves(tree, matrix, read, logarithm)


def _with_leaves(tree: Any, matrix: Matrix, read: Reader, function: Callable[[Array], Array]) -> Reading:
    """A classifying tree with a score for each class, which is a function of the values that a leaf stores."""
    reading = read(tree, matrix)
    if kind(tree) not in _SINGLE_TREES:
        raise InputError(
            f"it counts the class that a {kind(tree)} picks, which is a sum of trees only for a single tree; "
            + ONE_BY_ONE
        )
    ensemble = reading.ensemble
    (only,) = ensemble.trees
    _, stored = tree_arrays(tree)
    only.value = function(stored)
    only.outputs = range(counted(stored.shape[1], "classes", MOST_TARGETS))
    ensemble.base = np.zeros(stored.shape[1])
    ensemble.slack = 0.0
    reading.scores = lambda data: function(tree.predict_proba(data))
    return reading


def read_adaboost(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    if not hasattr(wrapper, "classes_"):
        raise InputError(f"it predicts a weighted median of its members, which is no sum of trees; {ONE_BY_ONE}")
    forbid_missing(matrix.columns)
    count = counted(len(wrapper.classes_), "classes", MOST_TARGETS)
    own = np.eye(count)
    weights = np.asarray(wrapper.estimator_weights_, np.float64)  # zero for the rounds after an early end
    shares = weights / weights.sum()
    # `effect` says what a member's score for each class adds to the wrapper's score for each.
    read_member = _votes
    if getattr(wrapper, "algorithm", None) == "SAMME.R":
        read_member = _log_probabilities
        effect = (count - 1) * (own - 1 / count)
        shares = np.full(len(weights), 1 / weights.sum())
    elif release_of(wrapper) >= SYMMETRIC_VOTES_FROM:
        effect = own - (1 - own) / (count - 1)
    else:
        effect = own
    if count == 2:
        effect = effect[:, 1:] - effect[:, :1]
    terms = []
    for index, estimator in enumerate(wrapper.estimators_):
        with at(f"member {index}"):
            terms.append(_of_classes(read_member(estimator, matrix, read), shares[index] * effect))
    reading = weighted_sum(terms)
    reading.ensemble.link = Link("sigmoid") if count == 2 else Link("softmax", 1 / (count - 1))
    reading.ensemble.classes = wrapper.classes_.tolist()
    reading.decision_scale = 1.0
    reading.scores = lambda data: wrapper.decision_function(data)
    return reading


def read_per_target(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    """MultiOutput and OneVsRest. A classifier's prediction for each target is the probability of its second class."""
    is_one_target = kind(wrapper) == "OneVsRestClassifier" and not _is_multilabel(wrapper)
    if is_one_target and len(wrapper.estimators_) > 1:
        raise InputError(
            "it divides each class's probability by their total, which is no monotone function of a sum of trees; "
            + ONE_BY_ONE
        )
    members = []
    for index, estimator in enumerate(wrapper.estimators_):
        with at(f"member {index}"):
            members.append(read(estimator, matrix))
            (require_regressor if kind(wrapper) == "MultiOutputRegressor" else require_classifier)(members[-1])
    if is_one_target:
        members[0].ensemble.classes = wrapper.classes_.tolist()
        return members[0]
    link = members[0].ensemble.link
    if any(member.outputs != 1 for member in members):
        raise InputError(f"a target has more than two classes, and a model has one list of classes; {ONE_BY_ONE}")
    if any(member.ensemble.link != link for member in members):
        raise InputError(f"each target has a function of its own, and a model has one for all; {ONE_BY_ONE}")
    places = np.eye(counted(len(members), "targets", MOST_TARGETS))
    reading = weighted_sum([Term(member, place[None]) for member, place in zip(members, places)])
    reading.ensemble.link = link
    return reading


def _is_multilabel(wrapper: Any) -> bool:
    return bool(wrapper.label_binarizer_.y_type_.startswith("multilabel"))
