"""CatBoost's two kinds of tree, read into one form."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.catboost_conditions import Split
from auditor.importers.catboost_fields import known, written_split
from auditor.importers.catboost_inputs import Offered
from auditor.importers.catboost_statistics import StatisticSplit
from auditor.importers.columns import LE, Array
from auditor.importers.trees import NO_CHILD, numbers

LEAF = Split(0, LE, 0.0, False)  # fills a leaf's place among the splits
_DEPTH_CAP = 40  # no file holds the leaves of so deep a tree, so the count need not be worked out beyond it


class SavedTree(NamedTuple):
    """Its nodes are numbered level by level. Left is false, and each right child follows its left child."""

    left: Array
    splits: list[Split | StatisticSplit]
    value: Array  # nodes × outputs


def oblivious_tree(saved: dict[str, Any], offered: Offered, outputs: int) -> SavedTree:
    """A tree with one split for each level.

    Split d sets bit d of the leaf's index, so with the last split at the root the leaves are in order.
    """
    levels = [_split(each, offered) for each in reversed(known(saved, "tree")["splits"] or ())]
    leaf_count = 2 ** min(len(levels), _DEPTH_CAP)
    leaves = numbers(saved["leaf_values"], "leaf_values", outputs * leaf_count).reshape(-1, outputs)
    splits = [split for depth, split in enumerate([*levels, LEAF]) for _ in range(2**depth)]
    split_count = leaf_count - 1
    node = np.arange(len(splits))
    left = np.where(node < split_count, 2 * node + 1, NO_CHILD)
    return SavedTree(left, splits, np.pad(leaves, ((split_count, 0), (0, 0))))


def nested_tree(root: dict[str, Any], offered: Offered, outputs: int) -> SavedTree:
    """A tree whose nodes hold their children."""
    left, values = [], []
    splits: list[Split | StatisticSplit] = []
    nodes = [root]
    for node in nodes:  # it grows as children are met
        if "value" in node:
            known(node, "leaf")
            left.append(NO_CHILD)
            splits.append(LEAF)
            values.append(numbers(np.atleast_1d(node["value"]), "a leaf", outputs))
        else:
            known(node, "node")
            left.append(len(nodes))
            splits.append(_split(node["split"], offered))
            values.append(np.zeros(outputs))
            nodes += [node["left"], node["right"]]
    return SavedTree(np.array(left), splits, np.array(values))


def leaf_width(saved: dict[str, Any]) -> int:
    """How many numbers the first leaf of a tree of either kind holds."""
    if "leaf_values" in saved:
        return max(1, len(saved["leaf_values"]) >> len(saved["splits"] or ()))
    while "value" not in saved:
        saved = saved["left"]
    return int(np.size(saved["value"]))


def _split(saved: dict[str, Any], offered: Offered) -> Split | StatisticSplit:
    """The meaning of a tree's split. CatBoost goes by split_index, and a person by the rest, so the two must agree."""
    index = operator.index(saved["split_index"])
    written = written_split(saved)
    known(saved, "split")
    if 0 <= index < len(offered):
        expected, meaning = offered[index]
        if written == expected:
            return meaning
    raise InputError("a split is not the one that its split_index names")
