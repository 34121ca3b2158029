"""XGBoost's trees, checked so that neither treelite nor XGBoost can crash on them."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.accessors import trees_through_treelite
from auditor.importers.columns import Array, float32
from auditor.importers.ensemble import LARGEST_EXACT
from auditor.importers.trees import NO_CHILD, Tree, any_outside, check_shape, integers, numbers
from auditor.importers.xgboost_fields import known

_NUMERIC, _CATEGORICAL = 0, 1  # a node's split_type


def read_trees(forest: dict[str, Any], features: int, outputs: int) -> list[Tree]:
    """Every tree of the booster's model, with the outputs that it adds to."""
    output_of_tree = _tree_outputs(forest, outputs)
    checked = []
    vector_leaves = []
    for index, saved in enumerate(forest["trees"]):
        with at(f"tree {index}"):
            if saved["id"] != index:  # XGBoost places a tree by its id
                raise InputError(f"it has the id {saved['id']!r:.20}")
            checked.append(_checked(known(saved, "tree"), features) | {"id": index})
            vector_leaves.append(_vector_leaves(saved, outputs))
    trees = _through_treelite(checked, features)
    for tree, vectors, output in zip(trees, vector_leaves, output_of_tree):
        if vectors is None:
            tree.outputs = (output,)
        else:
            tree.value = vectors
            tree.outputs = range(outputs)
    return trees


def _tree_outputs(forest: dict[str, Any], outputs: int) -> list[int]:
    """The output of each tree with scalar leaves."""
    tree_info = integers(forest["tree_info"], "tree_info", len(forest["trees"]))
    ends = integers(forest.get("iteration_indptr", [0, len(tree_info)]), "iteration_indptr")
    iterations_cover_trees = ends[0] == 0 and ends[-1] == len(tree_info) and (np.diff(ends) >= 0).all()
    if not iterations_cover_trees or any_outside(tree_info, outputs):
        raise InputError("tree_info or iteration_indptr does not match the trees")
    return list(tree_info.tolist())


def _through_treelite(checked: list[dict[str, Any]], features: int) -> list[Tree]:
    """The trees as treelite reads them, with their nodes numbered as before.

    Its native code trusts its input, so it gets a plain regressor made of checked arrays alone.
    """
    if not checked:
        return []
    forest = {"gbtree_model_param": {"num_trees": str(len(checked))}, "tree_info": [0] * len(checked), "trees": checked}
    learner = {
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {"base_score": "0", "num_class": "0", "num_feature": str(features), "num_target": "1"},
        "objective": {"name": "reg:squarederror"},
    }
    text = json.dumps({"learner": learner, "version": [2, 0, 0]})
    return list(trees_through_treelite(lambda frontend: frontend.from_xgboost_json(text)))


def _checked(tree: dict[str, Any], features: int) -> dict[str, Any]:
    """A copy of the tree with scalar leaves, in which whatever has no part in a prediction is zero."""
    size = int(known(tree["tree_param"], "tree_param")["num_nodes"])
    leaf_width = int(tree["tree_param"]["size_leaf_vector"])
    if leaf_width < 0:
        raise InputError("size_leaf_vector is negative")
    left, right, column, default_left = (
        integers(tree[key], key, size) for key in ("left_children", "right_children", "split_indices", "default_left")
    )
    check_shape(left, right)
    _check_statistics(tree, size, leaf_width)
    _check_layout(tree, left, right)

    is_split = left >= 0
    zeros = np.zeros(size, np.int64)
    split_type = np.where(is_split, integers(tree.get("split_type", zeros), "split_type", size), _NUMERIC)
    if (
        any_outside(column[is_split], features)
        or any_outside(split_type, _CATEGORICAL + 1)
        or any_outside(default_left, 2)
    ):
        raise InputError("a split has a feature or a type that does not exist")

    conditions = float32(numbers(tree["split_conditions"], "split_conditions", size))  # thresholds and scalar leaves
    conditions[split_type == _CATEGORICAL] = 0
    if leaf_width > 1:
        conditions[~is_split] = 0
    if np.isnan(conditions).any() or np.isinf(conditions[~is_split]).any():
        raise InputError("a threshold or a leaf is not a finite number")

    arrays = {
        "left_children": np.where(is_split, left, NO_CHILD),
        "right_children": np.where(is_split, right, NO_CHILD),
        "split_indices": np.where(is_split, column, 0),
        "split_type": split_type,
        "split_conditions": conditions,
        "default_left": default_left,
        "parents": zeros,
        **dict.fromkeys(("base_weights", "loss_changes", "sum_hessian"), np.zeros(size)),
        **_category_lists(tree, np.flatnonzero(split_type == _CATEGORICAL)),
    }
    heading = {"num_deleted": "0", "num_feature": str(features), "num_nodes": str(size), "size_leaf_vector": "1"}
    return {key: array.tolist() for key, array in arrays.items()} | {"tree_param": heading}


def _check_statistics(tree: dict[str, Any], size: int, leaf_width: int) -> None:
    """These arrays are unused here, but XGBoost trusts their lengths."""
    has_early_vector_leaves = leaf_width > 1 and "leaf_weights" not in tree
    if not has_early_vector_leaves:
        numbers(tree["loss_changes"], "loss_changes", size)
        numbers(tree["sum_hessian"], "sum_hessian", size)
    numbers(tree["base_weights"], "base_weights", size * max(1, leaf_width))


def _check_layout(tree: dict[str, Any], left: Array, right: Array) -> None:
    """Refuse an arrangement of the nodes that XGBoost does not expect."""
    splits = np.flatnonzero(left >= 0)
    parents = integers(tree["parents"], "parents", len(left))
    if any_outside(parents[1:], len(left)) or (parents[left[splits]] != splits).any():
        raise InputError("`parents` contradicts the branches")
    if "leaf_weights" not in tree and (right[splits] != left[splits] + 1).any():  # XGBoost's predictor relies on it
        raise InputError("a right child does not follow its left child")


def _category_lists(tree: dict[str, Any], categorical_splits: Array) -> dict[str, Array]:
    """The four arrays that hold the codes of the categorical splits, one split's after another's."""
    keys = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
    lists = {key: integers(tree.get(key, ()), key) for key in keys}
    codes, nodes, starts, counts = lists.values()
    if not (
        np.array_equal(nodes, categorical_splits)
        and len(counts) == len(nodes)
        and np.array_equal(np.append(starts, len(codes)), np.append(0, np.cumsum(counts)))
        and not any_outside(counts, len(codes) + 1)
        and not any_outside(codes, LARGEST_EXACT["float32"])
    ):
        raise InputError("the lists of categories do not match the categorical splits")
    return lists


def _vector_leaves(tree: dict[str, Any], outputs: int) -> Array | None:
    """The leaves' values as nodes × outputs, or None if the leaves are scalar."""
    width = int(tree["tree_param"]["size_leaf_vector"])
    if width <= 1:
        return None
    if width != outputs:
        raise InputError(f"its leaves have {width} values, but the model has {outputs} output(s)")
    is_leaf = np.asarray(tree["left_children"]) < 0
    if "leaf_weights" not in tree:  # early releases keep a vector for every node
        values = float32(numbers(tree["base_weights"], "base_weights", len(is_leaf) * width))
        return values.reshape(-1, width).astype(np.float64)
    values = float32(numbers(tree["leaf_weights"], "leaf_weights")).reshape(-1, width)
    place = np.where(is_leaf, tree["right_children"], 0)  # a leaf's right child is its place among the leaves
    if any_outside(place, len(values)):
        raise InputError("a leaf has no values in leaf_weights")
    return np.asarray(values[place], np.float64)
