"""The trees of ONNX's three operators, read as onnxruntime reads them."""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import EQ, GE, GT, IN, LE, LT, NE, Array
from auditor.importers.trees import Tree, integers, numbers
from auditor.model.model import MOST_NODES

_MODES = {"BRANCH_LEQ": LE, "BRANCH_LT": LT, "BRANCH_GTE": GE, "BRANCH_GT": GT, "BRANCH_EQ": EQ, "BRANCH_NEQ": NE}
_NUMBERED_MODES = np.array([*_MODES.values(), IN])


def floats(given: dict[str, Any], name: str, length: int | None = None) -> Array:
    return numbers(given.get(f"{name}_as_tensor", given.get(name, ())), name, length)


def _missing_left(given: dict[str, Any], mode: Array) -> Array:
    """NaN differs from every number, so at BRANCH_NEQ it takes the true branch whatever the flag."""
    flags = given.get("nodes_missing_value_tracks_true") or np.zeros(len(mode), int)
    return np.asarray((integers(flags, "nodes_missing_value_tracks_true", len(mode)) == 1) | (mode == NE))


def listed_trees(given: dict[str, Any], prefix: str, outputs: int) -> list[Tree]:
    """TreeEnsembleRegressor and TreeEnsembleClassifier. A tree's nodes lie together, and its first is its root."""
    if strange := set(given["nodes_modes"]) - {*_MODES, "LEAF"}:
        raise InputError(f"the node mode {min(strange)!r} is not supported")
    mode = np.array([_MODES.get(name, -1) for name in given["nodes_modes"]])
    tree, ids, column, yes, no = (
        integers(given[f"nodes_{key}ids"], f"nodes_{key}ids", len(mode))
        for key in ("tree", "node", "feature", "truenode", "falsenode")
    )
    threshold, missing_left = floats(given, "nodes_values", len(mode)), _missing_left(given, mode)
    place = {key: i for i, key in enumerate(zip(tree.tolist(), ids.tolist()))}
    starts = np.append(np.flatnonzero(np.append(True, np.diff(tree))), len(mode))
    if len(place) < len(mode) or len(starts) - 1 != len(set(tree.tolist())):
        raise InputError("a node is listed twice, or a tree's nodes do not lie together")

    def places(trees: Array, nodes: Array) -> Array:
        return np.array([place.get(key, -1) for key in zip(trees.tolist(), nodes.tolist())], np.int64)

    left, right = places(tree, yes), places(tree, no)
    weights = floats(given, f"{prefix}_weights")
    of_tree, of_node, target = (
        integers(given[f"{prefix}_{key}"], f"{prefix}_{key}", len(weights)) for key in ("treeids", "nodeids", "ids")
    )
    leaf = places(of_tree, of_node)
    if (leaf < 0).any() or (np.minimum(left, right)[mode >= 0] < 0).any():
        raise InputError("a branch or a weight names a node that does not exist")
    if ((target < 0) | (target >= outputs)).any() or len(np.unique(leaf * outputs + target)) < len(leaf):
        raise InputError("a weight is listed twice, or belongs to an output that does not exist")
    by_leaf = np.argsort(leaf, kind="stable")
    trees, size = [], 0
    for first, end, own in zip(starts, starts[1:], np.split(by_leaf, np.searchsorted(leaf[by_leaf], starts[1:-1]))):
        part, (targets, slot) = slice(first, end), np.unique(target[own], return_inverse=True)
        if (size := size + (end - first) * len(targets)) > MOST_NODES:
            raise InputError(f"written out, the trees have more than {MOST_NODES:,} nodes, which is the limit")
        value = np.zeros((end - first, len(targets)))
        value[leaf[own] - first, slot] = weights[own]
        children = (np.where(mode[part] < 0, -1, side[part] - first) for side in (left, right))
        one = Tree(
            next(children), next(children), column[part], mode[part].clip(0), threshold[part], missing_left[part], value
        )
        one.outputs = targets.tolist()
        trees.append(_with_sets(one))
    return trees


def _with_sets(tree: Tree) -> Tree:
    """A set of codes is exported as a chain of equalities that share their true branch. Make each chain one split."""
    equal = (tree.mode == EQ) & (tree.left >= 0)
    same = [part[tree.right] == part for part in (tree.left, tree.column)]
    links = np.flatnonzero(equal & equal[tree.right] & np.all(same, axis=0))
    if (tree.missing_left[tree.right[links]] > tree.missing_left[links]).any():
        raise InputError(
            "a chain of BRANCH_EQ nodes disagrees on missing values, which onnxruntime then routes erratically"
        )
    following = dict(zip(links.tolist(), tree.right[links].tolist()))
    for head in sorted(following.keys() - following.values()):
        chain = [head]
        while chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        tree.mode[head], tree.members[head], tree.right[head] = IN, tree.threshold[chain], tree.right[chain[-1]]
    return tree


def numbered_trees(given: dict[str, Any]) -> list[Tree]:
    """TreeEnsemble, whose leaves are numbered apart from its splits."""
    kinds = integers(given["nodes_modes"], "nodes_modes")
    if ((kinds < 0) | (kinds >= len(_NUMBERED_MODES))).any():
        raise InputError("a node has a mode that does not exist")
    mode, weights = _NUMBERED_MODES[kinds], floats(given, "leaf_weights")
    column, threshold = (
        integers(given["nodes_featureids"], "nodes_featureids", len(mode)),
        floats(given, "nodes_splits", len(mode)),
    )
    target, missing_left = integers(given["leaf_targetids"], "leaf_targetids", len(weights)), _missing_left(given, mode)
    sides = []
    for side in ("true", "false"):
        ids, is_leaf = (
            integers(given[f"nodes_{side}{key}"], f"nodes_{side}{key}", len(mode)) for key in ("nodeids", "leafs")
        )
        if ((ids < 0) | (ids >= np.where(is_leaf, len(weights), len(mode)))).any():
            raise InputError("a branch leads to a node that does not exist")
        sides.append(np.where(is_leaf, ids + len(mode), ids).tolist())
    values, listed = floats(given, "membership_values"), np.flatnonzero(mode == IN).tolist()
    sets = [part[:-1] for part in np.split(values, np.flatnonzero(np.isnan(values)) + 1)[:-1]]
    if len(sets) != len(listed) or (values % 1 > 0).any():
        raise InputError("membership_values must hold a set of integers, ended by NaN, for each BRANCH_MEMBER node")
    members, trees, size = dict(zip(listed, sets)), [], 0
    for index, root in enumerate(integers(given["tree_roots"], "tree_roots").tolist()):
        with at(f"tree {index}"):
            if not 0 <= root < len(mode) or size > MOST_NODES:
                raise InputError(f"its root does not exist, or the trees have more than {MOST_NODES:,} nodes")
            order, local = [root], {root: 0}
            for node in order:
                for child in (side[node] for side in sides if node < len(mode)):
                    if local.setdefault(child, len(order)) == len(order):
                        order.append(child)
        size += len(order)
        left, right = (np.array([local[side[n]] if n < len(mode) else -1 for n in order]) for side in sides)
        split, leaf = np.minimum(order, len(mode) - 1), np.maximum(np.array(order) - len(mode), 0)
        targets = np.unique(target[leaf[left < 0]])
        value = weights[leaf, None] * (target[leaf, None] == targets)
        own = {local[node]: members[node] for node in order if node in members}
        trees.append(
            Tree(
                left,
                right,
                column[split],
                mode[split],
                threshold[split],
                missing_left[split],
                value,
                targets.tolist(),
                own,
            )
        )
    return trees
