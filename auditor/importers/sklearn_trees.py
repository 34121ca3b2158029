"""The trees of scikit-learn's own estimators: forests, gradient boosting and histogram boosting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import IN, LE, Array, float64
from auditor.importers.ensemble import UNIT, Ensemble
from auditor.importers.sklearn_categories import category_counts, left_codes
from auditor.importers.sklearn_codes import coded_columns
from auditor.importers.sklearn_fields import histogram_nodes, tree_arrays
from auditor.importers.sklearn_losses import first_scores, link_of_loss
from auditor.importers.sklearn_records import release_of
from auditor.importers.sklearn_releases import FRACTIONS_FROM
from auditor.importers.trees import NO_CHILD, Tree, check_shape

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
    error = 0.0  # the most by which a leaf's probabilities miss a sum of 1
    for index, member in enumerate(members):
        with at(f"tree {index}"):
            tree = _tree(member, range(outputs), counts)
            if tree.value.shape[1] != width:
                raise InputError(f"its leaves have {tree.value.shape[1]} values, where {width} are needed")
            if classifier:
                tree.value = probabilities(member, tree.value)
                error = max(error, _error_of_sum(tree))
        tree.value = tree.value[:, -outputs:] / len(members)
        trees.append(tree)
    ensemble = Ensemble(trees, base=[0.0] * outputs, extra_operations=2)
    if binary:  # the library compares the two probabilities, whose sum is only nearly 1
        ensemble.slack = error + (len(members) + 4) * UNIT["float64"]
    return ensemble


def probabilities(member: Any, value: Array) -> Array:
    """What a classifying tree predicts at each node, from the values that it stores there."""
    if release_of(member) >= FRACTIONS_FROM:
        return value
    totals = value.sum(axis=1, keepdims=True)
    return np.asarray(value / np.where(totals == 0, 1, totals))


def _error_of_sum(tree: Tree) -> float:
    error = float(np.abs(tree.value[tree.left < 0].sum(axis=1) - 1).max())
    if not error <= 1e-12:
        raise InputError(
            "a leaf's probabilities do not add up to 1, as when a model from before scikit-learn 1.4 is loaded by a "
            "later release; save it with skops beside the release that fitted it"
        )
    return error


def _tree(member: Any, outputs: Sequence[int], counts: dict[int, int]) -> Tree:
    """A decision tree with the values that it stores. `counts` has the number of codes of each categorical column."""
    nodes, value = tree_arrays(member)
    check_shape(nodes["left_child"], nodes["right_child"])
    listed = left_codes(nodes, counts)
    mode = np.full(len(nodes), LE)
    mode[list(listed)] = IN
    routes_missing = "missing_go_to_left" in (nodes.dtype.names or ())  # from release 1.3
    return Tree(
        left=nodes["left_child"],
        right=nodes["right_child"],
        column=nodes["feature"],
        mode=mode,
        threshold=nodes["threshold"],
        missing_left=nodes["missing_go_to_left"] != 0 if routes_missing else np.zeros(len(nodes), bool),
        value=value,
        outputs=outputs,
        members=listed,
    )


def read_boosting(estimator: Any) -> Ensemble:
    base = first_scores(estimator)
    outputs = estimator.estimators_.shape[1]
    trees = []
    for index, member in enumerate(estimator.estimators_.flat):
        with at(f"tree {index}"):
            tree = _tree(member, (index % outputs,), {})
        tree.value = estimator.learning_rate * tree.value.reshape(len(tree.left), 1)
        trees.append(tree)
    return Ensemble(trees, base, link=link_of_loss(estimator), extra_operations=2)


def read_histogram_boosting(estimator: Any) -> Ensemble:
    trees: list[Tree] = []
    for iteration in estimator._predictors:
        for output, member in enumerate(iteration):
            with at(f"tree {len(trees)}"):
                trees.append(_histogram_tree(estimator, member, output))
    return Ensemble(trees, np.ravel(estimator._baseline_prediction), link=link_of_loss(estimator))


def _histogram_tree(estimator: Any, member: Any, output: int) -> Tree:
    nodes = histogram_nodes(member)
    bitsets = member.raw_left_cat_bitsets
    left = np.where(nodes["is_leaf"], NO_CHILD, nodes["left"].astype(np.int64))
    right = np.where(nodes["is_leaf"], NO_CHILD, nodes["right"].astype(np.int64))
    check_shape(left, right)
    categorical = np.flatnonzero((nodes["is_categorical"] != 0) & (left >= 0))
    tests_a_number = len(categorical) and not set(nodes["feature_idx"][categorical]) <= set(coded_columns(estimator))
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
