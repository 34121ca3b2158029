"""XGBoost's trees, checked so that neither treelite nor XGBoost can crash on them."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.accessors import trees_through_treelite
from auditor.importers.columns import Array, float32
from auditor.importers.trees import Tree, check_shape, integers, numbers
from auditor.importers.xgboost_fields import known

_MOST_CODE = 2**24


def read_trees(forest: dict[str, Any], features: int, outputs: int) -> list[Tree]:
    """treelite gets a plain regressor made of checked arrays alone. It keeps the numbering of the nodes."""
    plain, vectors, groups = [], [], integers(forest["tree_info"], "tree_info", len(forest["trees"]))
    ends = integers(forest.get("iteration_indptr", [0, len(groups)]), "iteration_indptr")
    if ends[0] or ends[-1] != len(groups) or (np.diff(ends) < 0).any() or ((groups < 0) | (groups >= outputs)).any():
        raise InputError("tree_info or iteration_indptr does not match the trees")
    for index, tree in enumerate(forest["trees"]):
        with at(f"tree {index}"):
            if tree["id"] != index:  # XGBoost places a tree by its id
                raise InputError(f"it has the id {tree['id']!r:.20}")
            plain.append(_checked(known(tree, "tree"), features) | {"id": index})
            vectors.append(_vector_leaves(tree, outputs))
    if not plain:
        return []
    forest = {"gbtree_model_param": {"num_trees": str(len(plain))}, "tree_info": [0] * len(plain), "trees": plain}
    learner = {
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {"base_score": "0", "num_class": "0", "num_feature": str(features), "num_target": "1"},
        "objective": {"name": "reg:squarederror"},
    }
    text = json.dumps({"learner": learner, "version": [2, 0, 0]})
    trees = list(trees_through_treelite(lambda frontend: frontend.from_xgboost_json(text)))
    for tree, vector, group in zip(trees, vectors, groups.tolist()):
        tree.value, tree.outputs = (tree.value, (group,)) if vector is None else (vector, range(outputs))
    return trees


def _checked(tree: dict[str, Any], features: int) -> dict[str, Any]:
    size = int(known(tree["tree_param"], "tree_param")["num_nodes"])
    if int(tree["tree_param"]["size_leaf_vector"]) < 0:
        raise InputError("size_leaf_vector is negative")
    left, right, column, default = (
        integers(tree[key], key, size) for key in ("left_children", "right_children", "split_indices", "default_left")
    )
    check_shape(left, right)
    split, zeros = left >= 0, np.zeros(size, np.int64)
    early_vectors = int(tree["tree_param"]["size_leaf_vector"]) > 1 and "leaf_weights" not in tree
    # Unused here, but XGBoost trusts their lengths.
    for key in ("base_weights",) if early_vectors else ("loss_changes", "sum_hessian", "base_weights"):
        numbers(
            tree[key], key, size * (max(1, int(tree["tree_param"]["size_leaf_vector"])) if key == "base_weights" else 1)
        )
    parents = integers(tree["parents"], "parents", size)
    if ((parents[1:] < 0) | (parents[1:] >= size)).any() or (parents[left[split]] != np.flatnonzero(split)).any():
        raise InputError("`parents` contradicts the branches")
    if "leaf_weights" not in tree and (right[split] != left[split] + 1).any():  # XGBoost's predictor relies on it
        raise InputError("a right child does not follow its left child")
    kind = integers(tree.get("split_type", zeros), "split_type", size) * split
    if ((column[split] < 0) | (column[split] >= features)).any() or not np.isin([kind, default], (0, 1)).all():
        raise InputError("a split has a feature or a type that does not exist")
    number = float32(numbers(tree["split_conditions"], "split_conditions", size))
    number[(kind == 1) | (~split & (int(tree["tree_param"]["size_leaf_vector"]) > 1))] = 0
    if np.isnan(number).any() or np.isinf(number[~split]).any():
        raise InputError("a threshold or a leaf is not a finite number")
    keys = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
    codes, nodes, starts, counts = lists = [integers(tree.get(key, ()), key) for key in keys]
    if not (
        np.array_equal(nodes, np.flatnonzero(kind))
        and len(counts) == len(nodes)
        and np.array_equal(np.append(starts, len(codes)), np.append(0, np.cumsum(counts)))
        and ((counts >= 0) & (counts <= len(codes))).all()
        and ((codes >= 0) & (codes < _MOST_CODE)).all()
    ):
        raise InputError("the lists of categories do not match the categorical splits")
    arrays = {
        "left_children": np.where(split, left, -1),
        "right_children": np.where(split, right, -1),
        "split_indices": column * split,
        "split_type": kind,
        "split_conditions": number,
        "default_left": default,
        "parents": zeros,
        **dict.fromkeys(("base_weights", "loss_changes", "sum_hessian"), zeros * 1.0),
        **dict(zip(keys, lists)),
    }
    heading = {"num_deleted": "0", "num_feature": str(features), "num_nodes": str(size), "size_leaf_vector": "1"}
    return {key: array.tolist() for key, array in arrays.items()} | {"tree_param": heading}


def _vector_leaves(tree: dict[str, Any], outputs: int) -> Array | None:
    width, leaf = int(tree["tree_param"]["size_leaf_vector"]), np.asarray(tree["left_children"]) < 0
    if width <= 1:
        return None
    if width != outputs:
        raise InputError(f"its leaves have {width} values, but the model has {outputs} output(s)")
    if "leaf_weights" not in tree:
        return (
            float32(numbers(tree["base_weights"], "base_weights", len(leaf) * width)).reshape(-1, width).astype(float)
        )
    values = float32(numbers(tree["leaf_weights"], "leaf_weights")).reshape(-1, width)
    place = np.asarray(tree["right_children"]) * leaf  # a leaf's right child is its place among the leaves
    if ((place < 0) | (place >= len(values))).any():
        raise InputError("a leaf has no values in leaf_weights")
    return np.asarray(values[place], np.float64)
