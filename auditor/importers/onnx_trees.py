"""The trees of ONNX's three operators, read as onnxruntime reads them. Left is ONNX's true branch.

`given` is always the operator's attributes, by name.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import EQ, GE, GT, IN, LE, LT, NE, Array
from auditor.importers.trees import NO_CHILD, Tree, any_outside, integers, numbers
from auditor.importers.writing import check_node_count
from auditor.model.model import MOST_NODES

_MODES = {"BRANCH_LEQ": LE, "BRANCH_LT": LT, "BRANCH_GTE": GE, "BRANCH_GT": GT, "BRANCH_EQ": EQ, "BRANCH_NEQ": NE}
_NUMBERED_MODES = np.array([*_MODES.values(), IN])
_LEAF = -1  # in place of a mode
_NOWHERE = -1  # in place of the position of a node that is not listed


def floats(given: dict[str, Any], name: str, length: int | None = None) -> Array:
    """An attribute that holds numbers, as a list or as a tensor. If it is absent, it holds none."""
    return numbers(given.get(f"{name}_as_tensor", given.get(name, ())), name, length)


def _integers(given: dict[str, Any], name: str, length: int | None = None) -> Array:
    return integers(given[name], name, length)


def _missing_left(given: dict[str, Any], mode: Array) -> Array:
    """Where NaN takes the true branch. It differs from every number, so at BRANCH_NEQ it does whatever the flag."""
    flags = given.get("nodes_missing_value_tracks_true") or np.zeros(len(mode), int)
    return np.asarray((integers(flags, "nodes_missing_value_tracks_true", len(mode)) == 1) | (mode == NE))


class _ListedNodes:
    """The nodes of all trees in one list. A tree's nodes lie together, and its first is its root."""

    def __init__(self, given: dict[str, Any]) -> None:
        if strange := set(given["nodes_modes"]) - {*_MODES, "LEAF"}:
            raise InputError(f"the node mode {min(strange)!r} is not supported")
        self.mode = np.array([_MODES.get(name, _LEAF) for name in given["nodes_modes"]])
        count = len(self.mode)
        tree_ids = _integers(given, "nodes_treeids", count)
        node_ids = _integers(given, "nodes_nodeids", count)
        self.column = _integers(given, "nodes_featureids", count)
        true_ids = _integers(given, "nodes_truenodeids", count)
        false_ids = _integers(given, "nodes_falsenodeids", count)
        self.threshold = floats(given, "nodes_values", count)
        self.missing_left = _missing_left(given, self.mode)

        self._position = {ids: i for i, ids in enumerate(zip(tree_ids.tolist(), node_ids.tolist()))}
        roots = np.flatnonzero(np.append(True, np.diff(tree_ids)))
        if len(self._position) < count or len(roots) != len(set(tree_ids.tolist())):
            raise InputError("a node is listed twice, or a tree's nodes do not lie together")
        self.starts = np.append(roots, count)  # tree t is starts[t]:starts[t + 1]
        self.left = self.positions(tree_ids, true_ids)
        self.right = self.positions(tree_ids, false_ids)

    def positions(self, tree_ids: Array, node_ids: Array) -> Array:
        """Where in the list these nodes are."""
        pairs = zip(tree_ids.tolist(), node_ids.tolist())
        return np.array([self._position.get(ids, _NOWHERE) for ids in pairs], np.int64)

    def tree(self, first: int, end: int, value: Array, outputs: list[int]) -> Tree:
        part = slice(first, end)
        is_leaf = self.mode[part] == _LEAF
        return Tree(
            left=np.where(is_leaf, NO_CHILD, self.left[part] - first),
            right=np.where(is_leaf, NO_CHILD, self.right[part] - first),
            column=self.column[part],
            mode=np.where(is_leaf, LE, self.mode[part]),
            threshold=self.threshold[part],
            missing_left=self.missing_left[part],
            value=value,
            outputs=outputs,
        )


class _Weights(NamedTuple):
    """What the leaves add, with an entry for each pair of a leaf and an output."""

    leaf: Array  # its position in the list of nodes
    output: Array
    value: Array


def listed_trees(given: dict[str, Any], prefix: str, outputs: int) -> tuple[list[Tree], set[int]]:
    """The trees of TreeEnsembleRegressor and TreeEnsembleClassifier, whose weights' attributes start with `prefix`.

    Also the outputs that every row gets a weight for, since some tree lists one, even if it is 0, in each leaf.
    """
    nodes = _ListedNodes(given)
    weights = _listed_weights(given, prefix, nodes, outputs)
    by_leaf = np.argsort(weights.leaf, kind="stable")
    weights_by_tree = np.split(by_leaf, np.searchsorted(weights.leaf[by_leaf], nodes.starts[1:-1]))
    trees = []
    always_weighted = set()
    node_count = 0
    for (first, end), own in zip(itertools.pairwise(nodes.starts), weights_by_tree):
        own_outputs, slot = np.unique(weights.output[own], return_inverse=True)
        node_count += (end - first) * len(own_outputs)
        check_node_count(node_count)
        value = np.zeros((end - first, len(own_outputs)))
        value[weights.leaf[own] - first, slot] = weights.value[own]
        tree = nodes.tree(first, end, value, own_outputs.tolist())
        _join_chains(tree)
        trees.append(tree)
        leaves_weighted = np.bincount(slot, tree.left[weights.leaf[own] - first] < 0, len(own_outputs))
        always_weighted.update(own_outputs[leaves_weighted == (tree.left < 0).sum()].tolist())
    return trees, always_weighted


def _listed_weights(given: dict[str, Any], prefix: str, nodes: _ListedNodes, outputs: int) -> _Weights:
    value = floats(given, f"{prefix}_weights")
    tree_ids = _integers(given, f"{prefix}_treeids", len(value))
    node_ids = _integers(given, f"{prefix}_nodeids", len(value))
    output = _integers(given, f"{prefix}_ids", len(value))
    leaf = nodes.positions(tree_ids, node_ids)
    lacks_child = (nodes.left == _NOWHERE) | (nodes.right == _NOWHERE)
    if (leaf == _NOWHERE).any() or lacks_child[nodes.mode != _LEAF].any():
        raise InputError("a branch or a weight names a node that does not exist")
    if any_outside(output, outputs) or len(np.unique(leaf * outputs + output)) < len(leaf):
        raise InputError("a weight is listed twice, or belongs to an output that does not exist")
    return _Weights(leaf, output, value)


def _join_chains(tree: Tree) -> None:
    """Make one IN split of each chain of equalities that share their true branch, as a set of codes is exported."""
    equality = (tree.mode == EQ) & (tree.left >= 0)
    following = tree.right
    shares_branch = tree.left[following] == tree.left
    shares_column = tree.column[following] == tree.column
    links = np.flatnonzero(equality & equality[following] & shares_branch & shares_column)
    if (tree.missing_left[following[links]] & ~tree.missing_left[links]).any():
        raise InputError(
            "a chain of BRANCH_EQ nodes disagrees on missing values, which onnxruntime then routes erratically"
        )
    next_in_chain = dict(zip(links.tolist(), following[links].tolist()))
    for head in sorted(next_in_chain.keys() - next_in_chain.values()):
        chain = [head]
        while chain[-1] in next_in_chain:
            chain.append(next_in_chain.pop(chain[-1]))
        tree.mode[head] = IN
        tree.members[head] = tree.threshold[chain]
        tree.right[head] = tree.right[chain[-1]]


class _NumberedNodes:
    """The splits and leaves of all trees. ONNX numbers each kind from 0; here the leaves follow the splits."""

    def __init__(self, given: dict[str, Any]) -> None:
        kinds = _integers(given, "nodes_modes")
        if any_outside(kinds, len(_NUMBERED_MODES)):
            raise InputError("a node has a mode that does not exist")
        self.split_count = len(kinds)
        self.mode = _NUMBERED_MODES[kinds]
        self.leaf_value = floats(given, "leaf_weights")
        self.column = _integers(given, "nodes_featureids", self.split_count)
        self.threshold = floats(given, "nodes_splits", self.split_count)
        self.leaf_output = _integers(given, "leaf_targetids", len(self.leaf_value))
        self.missing_left = _missing_left(given, self.mode)
        self.left = self._children(given, "true")
        self.right = self._children(given, "false")
        self.members = self._members(given)

    def _children(self, given: dict[str, Any], side: str) -> list[int]:
        ids = _integers(given, f"nodes_{side}nodeids", self.split_count)
        is_leaf = _integers(given, f"nodes_{side}leafs", self.split_count)
        if any_outside(ids, np.where(is_leaf, len(self.leaf_value), self.split_count)):
            raise InputError("a branch leads to a node that does not exist")
        return list(np.where(is_leaf, ids + self.split_count, ids).tolist())

    def _members(self, given: dict[str, Any]) -> dict[int, Array]:
        """The set of each BRANCH_MEMBER split. One list holds them all, each ended by NaN."""
        values = floats(given, "membership_values")
        ends = np.flatnonzero(np.isnan(values)).tolist()
        sets = [values[before + 1 : end] for before, end in itertools.pairwise([-1, *ends])]
        splits = np.flatnonzero(self.mode == IN).tolist()
        if len(sets) != len(splits) or (values % 1 > 0).any():
            raise InputError("membership_values must hold a set of integers, ended by NaN, for each BRANCH_MEMBER node")
        return dict(zip(splits, sets))

    def _renumbered(self, root: int) -> dict[int, int]:
        """The nodes that the root leads to, each with its number in a breadth-first walk."""
        new_number = {root: 0}
        found = [root]
        for node in found:  # it grows as children are met
            if node >= self.split_count:
                continue
            for child in (self.left[node], self.right[node]):
                if child not in new_number:
                    new_number[child] = len(found)
                    found.append(child)
        return new_number

    def tree(self, root: int) -> Tree:
        new_number = self._renumbered(root)
        nodes = np.array(list(new_number))

        def children(side: list[int]) -> Array:
            return np.array([new_number[side[node]] if node < self.split_count else NO_CHILD for node in new_number])

        # A leaf borrows the entries of some split, and a split those of some leaf. Neither is ever read.
        as_split = np.minimum(nodes, self.split_count - 1)
        as_leaf = np.maximum(nodes - self.split_count, 0)
        outputs = np.unique(self.leaf_output[as_leaf[nodes >= self.split_count]])
        adds_to = self.leaf_output[as_leaf, None] == outputs
        return Tree(
            left=children(self.left),
            right=children(self.right),
            column=self.column[as_split],
            mode=self.mode[as_split],
            threshold=self.threshold[as_split],
            missing_left=self.missing_left[as_split],
            value=self.leaf_value[as_leaf, None] * adds_to,
            outputs=outputs.tolist(),
            members={number: self.members[node] for node, number in new_number.items() if node in self.members},
        )


def numbered_trees(given: dict[str, Any]) -> list[Tree]:
    """The trees of the operator TreeEnsemble."""
    nodes = _NumberedNodes(given)
    trees = []
    node_count = 0
    for index, root in enumerate(_integers(given, "tree_roots").tolist()):
        with at(f"tree {index}"):
            if not 0 <= root < nodes.split_count or node_count > MOST_NODES:
                raise InputError(f"its root does not exist, or the trees have more than {MOST_NODES:,} nodes")
        trees.append(nodes.tree(root))
        node_count += len(trees[-1].left)
    return trees
