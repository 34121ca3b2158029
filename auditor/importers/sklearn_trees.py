"""The trees of scikit-learn's own estimators: forests, gradient boosting and histogram boosting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import IN, LE, Array, float64
from auditor.importers.ensemble import UNIT, Ensemble
from auditor.importers.sklearn_categories import category_counts, left_codes
from auditor.importers.sklearn_fields import check_attributes, histogram_nodes, kind, tree_nodes
from auditor.importers.trees import NO_CHILD, Tree, check_shape
from auditor.model.link import Link

_LINKS = {
    "IdentityLink": Link(),
    "LogLink": Link("exp"),
    "LogitLink": Link("sigmoid"),
    "HalfLogitLink": Link("sigmoid", 2.0),
    "MultinomialLogit": Link("softmax"),
}
_BITSET_WORDS = 8  # of 32 bits each, in every set of codes that histogram boosting keeps


def read_forest(estimator: Any) -> Ensemble:
    """A forest, or a single tree. A classifier's scores are probabilities: with two classes, only the second's."""
    members = getattr(estimator, "estimators_", [estimator])
    classifier = hasattr(estimator, "classes_")
    if classifier and (estimator.n_outputs_ > 1 or len(estimator.classes_) < 2):
        raise InputError("a classifier must have one target, with at least two classes")
    width = len(estimator.classes_) if classifier else estimator.n_outputs_
    binary = classifier and width == 2
    outputs = 1 if binary else width
    counts = category_counts(estimator)
    trees = []
    for index, member in enumerate(members):
        value = member.tree_.value.reshape(member.tree_.node_count, width)
        if classifier and not np.allclose(_leaf_totals(member), 1, rtol=0, atol=1e-12):
            raise InputError(f"tree {index}: a leaf's probabilities do not add up to 1")
        if binary:
            value = value[:, 1:]
        trees.append(_tree(index, member, value / len(members), range(outputs), counts))
    ensemble = Ensemble(trees, base=[0.0] * outputs, extra_operations=2)
    if binary:  # the library compares the two probabilities, whose sum is only nearly 1
        error = max(np.abs(_leaf_totals(member) - 1).max() for member in members)
        ensemble.slack = error + (len(members) + 4) * UNIT["float64"]
    return ensemble


def _leaf_totals(member: Any) -> Array:
    """The sum of the probabilities in each leaf of a classifying tree."""
    saved = member.tree_
    return np.asarray(saved.value.reshape(saved.node_count, -1)[saved.children_left < 0].sum(axis=1))


def _tree(index: int, member: Any, value: Array, outputs: Sequence[int], counts: dict[int, int]) -> Tree:
    """A decision tree with these values. `counts` has the number of codes of each categorical column."""
    saved = member.tree_
    with at(f"tree {index}"):
        if saved.node_count != saved.capacity:
            raise InputError("it has fewer nodes than it says")
        check_shape(saved.children_left, saved.children_right)
        listed = left_codes(tree_nodes(member), counts)
    mode = np.full(saved.node_count, LE)
    mode[list(listed)] = IN
    return Tree(
        left=saved.children_left,
        right=saved.children_right,
        column=saved.feature,
        mode=mode,
        threshold=saved.threshold,
        missing_left=saved.missing_go_to_left != 0,
        value=value,
        outputs=outputs,
        members=listed,
    )


def _link(estimator: Any) -> Link:
    name = kind(estimator._loss.link)
    if name not in _LINKS:
        raise InputError(f"the link {name} is not supported")
    return _LINKS[name]


def read_boosting(estimator: Any) -> Ensemble:
    start = estimator.init_
    if kind(start) in ("DummyRegressor", "DummyClassifier") and start.strategy not in ("stratified", "uniform"):
        check_attributes(start)
    elif not isinstance(start, str):  # which would be "zero"
        raise InputError(f"init={kind(start)} is not supported: the trees must start from a constant")
    outputs = estimator.estimators_.shape[1]
    trees = []
    for index, member in enumerate(estimator.estimators_.flat):
        value = estimator.learning_rate * member.tree_.value[:, 0]
        trees.append(_tree(index, member, value, (index % outputs,), {}))
    any_row = np.zeros((1, estimator.n_features_in_), np.float32)
    base = estimator._raw_predict_init(any_row)[0]
    return Ensemble(trees, base, link=_link(estimator), extra_operations=2)


def read_histogram_boosting(estimator: Any) -> Ensemble:
    trees: list[Tree] = []
    for iteration in estimator._predictors:
        for output, member in enumerate(iteration):
            with at(f"tree {len(trees)}"):
                trees.append(_histogram_tree(estimator, member, output))
    return Ensemble(trees, np.ravel(estimator._baseline_prediction), link=_link(estimator))


def _histogram_tree(estimator: Any, member: Any, output: int) -> Tree:
    nodes = histogram_nodes(member)
    bitsets = member.raw_left_cat_bitsets
    left = np.where(nodes["is_leaf"], NO_CHILD, nodes["left"].astype(np.int64))
    right = np.where(nodes["is_leaf"], NO_CHILD, nodes["right"].astype(np.int64))
    check_shape(left, right)
    categorical = np.flatnonzero((nodes["is_categorical"] != 0) & (left >= 0))
    # The estimator moves its categorical columns to the front.
    tests_a_number = len(categorical) and nodes["feature_idx"][categorical].max() >= sum(estimator.is_categorical_)
    if bitsets.shape[1:] != (_BITSET_WORDS,) or tests_a_number:
        raise InputError("the lists of categories do not match the categorical splits")
    goes_left = np.unpackbits(bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")  # bitsets × codes
    return Tree(
        left=left,
        right=right,
        column=nodes["feature_idx"].astype(np.int64),
        mode=np.where(nodes["is_categorical"], IN, LE),
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"] != 0,
        value=nodes["value"][:, None],
        outputs=(output,),
        members={node: float64(np.flatnonzero(goes_left[nodes["bitset_idx"][node]])) for node in categorical.tolist()},
    )
