"""LightGBM's trees, checked so that neither treelite nor LightGBM can crash on them."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.accessors import trees_through_treelite
from auditor.importers.columns import Array
from auditor.importers.fields import refuse_unknown
from auditor.importers.trees import NO_CHILD, Tree, any_outside, check_shape

TreeArrays = dict[str, Array]  # the arrays that decide a tree's prediction, by their keys in the file

_SPLIT_KEYS = ("split_feature", "decision_type", "left_child", "right_child", "threshold")
_STATISTICS = ("split_gain", "leaf_weight", "leaf_count", "internal_value", "internal_weight", "internal_count")
_OTHER_KEYS = ("num_leaves", "num_cat", "leaf_value", "cat_boundaries", "cat_threshold", "is_linear", "shrinkage")
_INTEGER_KEYS = ("split_feature", "decision_type", "left_child", "right_child", "cat_boundaries", "cat_threshold")

# A split's decision_type has two flags, and above them its missing type: which values take the default branch.
_CATEGORICAL_FLAG = 0b01
_DEFAULT_LEFT_FLAG = 0b10
_MISSING_TYPE_SHIFT = 2
NONE_MISSING, ZERO_MISSING, NAN_MISSING = range(3)
_DECISION_TYPES = (NAN_MISSING + 1) << _MISSING_TYPE_SHIFT
_WORD_BITS = 32  # cat_threshold holds sets of codes as bits, in words of this size


def checked_trees(blocks: list[dict[str, str]], features: int) -> list[TreeArrays]:
    checked = []
    for index, block in enumerate(blocks):
        with at(f"tree {index}"):
            checked.append(_checked(block, features))
    return checked


def _checked(block: dict[str, str], features: int) -> TreeArrays:
    if block.get("is_linear", "0") != "0":
        raise InputError("linear trees are not supported: their leaves are functions, not numbers")
    refuse_unknown(block, " ".join(_SPLIT_KEYS + _STATISTICS + _OTHER_KEYS), "it")
    leaves = int(block["num_leaves"])
    lists = int(block["num_cat"])
    splits = leaves - 1
    tree = {key: _array(block, key, splits) for key in _SPLIT_KEYS}
    tree["leaf_value"] = _array(block, "leaf_value", leaves)
    for key in _STATISTICS:
        if splits and key in block:  # unused here, but LightGBM trusts their lengths
            _array(block, key, leaves if key.startswith("leaf") else splits)
    _check_branches(tree, leaves)
    if any_outside(tree["split_feature"], features) or any_outside(tree["decision_type"], _DECISION_TYPES):
        raise InputError("a split has a feature or a type that does not exist")
    if lists:
        tree |= _category_lists(block, lists)
    list_of_split = tree["threshold"][_is_categorical(tree["decision_type"])]
    if not np.isin(list_of_split, np.arange(lists)).all() or len(set(list_of_split)) < len(list_of_split):
        raise InputError("the lists of categories do not match the categorical splits")
    return tree


def _array(block: dict[str, str], key: str, length: int) -> Array:
    values = np.array(block.get(key, "").split(), np.int64 if key in _INTEGER_KEYS else np.float64)
    if len(values) != length or (np.isnan(values).any() and key not in _STATISTICS):
        raise InputError(f"{key} must list {length} numbers")
    return values


def _check_branches(tree: TreeArrays, leaves: int) -> None:
    """A child is the index of a split or, if negative, the complement ~index of a leaf."""
    splits = leaves - 1
    children = np.array([tree["left_child"], tree["right_child"]])
    if ((children >= splits) | (children < -leaves)).any():
        raise InputError("a branch leads to a node that does not exist")
    nodes = np.where(children < 0, splits + ~children, children)  # the leaves are numbered after the splits
    left, right = np.pad(nodes, ((0, 0), (0, leaves)), constant_values=NO_CHILD)
    check_shape(left, right)


def _category_lists(block: dict[str, str], lists: int) -> TreeArrays:
    ends = _array(block, "cat_boundaries", lists + 1)
    words = _array(block, "cat_threshold", ends[-1])
    if ends[0] != 0 or (ends < 0).any() or (np.diff(ends) < 0).any() or any_outside(words, 2**_WORD_BITS):
        raise InputError("the lists of categories are damaged")
    return {"cat_boundaries": ends, "cat_threshold": words}


def _is_categorical(decision_type: Array) -> Array:
    return np.asarray((decision_type & _CATEGORICAL_FLAG) != 0)


def _missing_type(decision_type: Array) -> Array:
    return decision_type >> _MISSING_TYPE_SHIFT


def missing_types(checked: list[TreeArrays]) -> dict[int, set[int]]:
    """For each column that is split as a number, the missing types of those splits."""
    found: dict[int, set[int]] = defaultdict(set)
    for tree in checked:
        numeric = ~_is_categorical(tree["decision_type"])
        columns = tree["split_feature"][numeric].tolist()
        for column, kind in zip(columns, _missing_type(tree["decision_type"][numeric]).tolist()):
            found[column].add(kind)
    return dict(found)


def read_trees(checked: list[TreeArrays], features: int) -> list[Tree]:
    """The trees as treelite reads them. It trusts its input, so it gets a plain regressor of checked arrays alone."""
    if not checked:
        return []
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", f"max_feature_idx={features - 1}"]
    lines.append("objective=regression")
    for index, tree in enumerate(checked):
        lists = len(tree["cat_boundaries"]) - 1 if "cat_boundaries" in tree else 0
        lines += [f"Tree={index}", f"num_leaves={len(tree['leaf_value'])}", f"num_cat={lists}"]
        arrays = tree | {"decision_type": _zero_missing_as_nan(tree["decision_type"])}
        lines += [f"{key}={' '.join(map(repr, values.tolist()))}" for key, values in arrays.items()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.txt")
        path.write_text("\n".join([*lines, ""]))
        return list(trees_through_treelite(lambda frontend: frontend.load_lightgbm_model(path)))


def _zero_missing_as_nan(decision_type: Array) -> Array:
    """The decision types with NAN_MISSING for ZERO_MISSING, since treelite keeps the default branch only for NaN.

    That zeros take this branch too is said by the feature's missing_range.
    """
    flags = decision_type & (_CATEGORICAL_FLAG | _DEFAULT_LEFT_FLAG)
    as_nan = flags | (NAN_MISSING << _MISSING_TYPE_SHIFT)
    return np.where(_missing_type(decision_type) == ZERO_MISSING, as_nan, decision_type)
