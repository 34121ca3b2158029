"""Rewrites a library's trees in the model format: tests on raw features, in preorder. All of it carries the truth."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import (
    EQ,
    IN,
    LABELS,
    LE,
    LT,
    MISSING,
    NE,
    UNSEEN,
    Array,
    Column,
    compare,
    cut,
    every_category,
)
from auditor.importers.trees import Tree, any_outside
from auditor.importers.unfolding import unfolded
from auditor.model.feature import LARGEST, Feature
from auditor.model.model import MOST_NODES

# A node's test is a split as the model format writes it, None at a leaf, or this mark, for a split that is left out.
_ALWAYS_YES = object()
# In `_size_with_copies`, in place of the size of a subtree.
_UNVISITED, _ON_PATH = -1, 0


def write_trees(trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature]) -> list[dict[str, Any]]:
    """The `trees` of a model document. A tree with several outputs is written once for each."""
    trees, columns = unfolded(trees, columns, features)
    prepared = _prepared(trees, numeric=np.array([features[column.feature].numeric for column in columns]))
    if not prepared:
        return []
    translation = _Translation(prepared, columns, features)
    translation.translate()
    written = []
    first = 0
    for tree in prepared:
        part = slice(first, first + len(tree.left))
        tests = translation.tests[part]
        yes, no = np.where(translation.yes_is_right[part], (tree.right, tree.left), (tree.left, tree.right))
        order = _preorder(yes.tolist(), no.tolist(), tests)
        for output, values in zip(tree.outputs, tree.value.T.tolist()):
            nodes = [values[node] if tests[node] is None else tests[node] for node in order]
            written.append({"output": int(output), "nodes": nodes})
        first = part.stop
    return written


def check_node_count(count: int) -> None:
    if count > MOST_NODES:
        raise InputError(f"written out, the trees have more than {MOST_NODES:,} nodes, which is the limit")


def _prepared(trees: Sequence[Tree], numeric: Array) -> list[Tree]:
    """The trees, checked, and with only comparisons by order on the columns that are `numeric`."""
    prepared = []
    node_count = 0
    for index, tree in enumerate(trees):
        with at(f"tree {index}"):
            _check_splits(tree, len(numeric))
            prepared.append(_without_equalities(tree, numeric))
            node_count += _written_size(prepared[-1]) * len(tree.outputs)
        check_node_count(node_count)
    return prepared


def _check_splits(tree: Tree, columns: int) -> None:
    splits = tree.left >= 0
    if any_outside(tree.column[splits], columns):
        raise InputError(f"a split tests a column that does not exist; there are {columns}")
    if np.isnan(tree.threshold[splits & (tree.mode != IN)]).any():
        raise InputError("a threshold is NaN")
    if not np.isfinite(tree.value[~splits]).all():
        raise InputError("a leaf is not a finite number")


def _written_size(tree: Tree) -> int:
    """How many nodes the tree has once every shared subtree is copied. A cycle or a loose branch is refused."""
    splits = np.flatnonzero(tree.left >= 0)
    children = np.concatenate([tree.left[splits], tree.right[splits]])
    if not len(tree.left) or any_outside(children, len(tree.left)):
        raise InputError("a branch leads to a node that does not exist")
    ways_in = np.bincount(np.append(children, 0))  # the root has one without being a child
    if ways_in.max() == 1:
        return len(tree.left)
    return _size_with_copies(tree.left.tolist(), tree.right.tolist())


def _size_with_copies(left: list[int], right: list[int]) -> int:
    """The size of the root's subtree, capped just above the limit, by a depth-first walk that sizes each node once."""
    if left[0] < 0:
        return 1
    size = [1 if child < 0 else _UNVISITED for child in left]
    path = [0]
    while path:
        node = path[-1]
        size[node] = _ON_PATH
        left_size, right_size = size[left[node]], size[right[node]]
        if _ON_PATH in (left_size, right_size):
            raise InputError("the nodes form a cycle, so they are not a tree")
        if left_size == _UNVISITED:
            path.append(left[node])
        elif right_size == _UNVISITED:
            path.append(right[node])
        else:
            size[node] = min(1 + left_size + right_size, MOST_NODES + 1)
            path.pop()
    return size[0]


class _Node(NamedTuple):
    """One node's entry in each of a Tree's arrays."""

    left: int
    right: int
    column: int
    mode: int
    threshold: float
    missing_left: bool


def _without_equalities(tree: Tree, numeric: Array) -> Tree:
    """The tree with each test of a number for equality or membership replaced by comparisons by order."""
    splits = np.flatnonzero((tree.left >= 0) & (tree.mode >= EQ))
    splits = splits[numeric[tree.column[splits]]]
    if not len(splits):
        return tree
    _written_size(tree)  # refuses a branch that points past the end, where nodes are about to be added
    nodes = list(map(_Node, *(getattr(tree, name).tolist() for name in _Node._fields)))
    for index in splits.tolist():
        split = nodes[index]
        values = set(tree.members[index].tolist()) if split.mode == IN else {split.threshold}
        nodes[index] = _as_comparisons(split, values, nodes)
    left, right, column, mode, threshold, missing_left = map(np.array, zip(*nodes))
    value = np.pad(tree.value, ((0, len(nodes) - len(tree.left)), (0, 0)))
    return Tree(left, right, column, mode, threshold, missing_left, value, tree.outputs, tree.members)


def _as_comparisons(split: _Node, values: set[float], nodes: list[_Node]) -> _Node:
    """The head of a chain of comparisons that tests whether x is one of the values. The rest is added to `nodes`.

    For each value v from the lowest: if x < v then x is none of them; if x ≤ v then it is v; or else try the next.
    """
    if split.mode == NE:
        equal, unequal = split.right, split.left
        missing_is_equal = not split.missing_left
    else:
        equal, unequal = split.left, split.right
        missing_is_equal = split.missing_left
    if not values:
        return _Node(equal, unequal, split.column, LT, -np.inf, missing_is_equal)
    rest = unequal
    for value in sorted(values, reverse=True):
        nodes.append(_Node(equal, rest, split.column, LE, value, True))
        nodes.append(_Node(unequal, len(nodes) - 1, split.column, LT, value, not missing_is_equal))
        rest = len(nodes) - 1
    return nodes.pop()


def _preorder(yes: list[int], no: list[int], tests: list[Any]) -> list[int]:
    """The nodes to write: each split, then its yes subtree, then its no subtree."""
    order = []
    waiting = [0]
    while waiting:
        node = waiting.pop()
        if tests[node] is _ALWAYS_YES:
            waiting.append(yes[node])
            continue
        order.append(node)
        if tests[node] is not None:
            waiting += no[node], yes[node]
    return order


class _Translation:
    """The nodes of all trees side by side, so that columns with the same steps are bisected in one go."""

    def __init__(self, trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature]) -> None:
        self.columns = columns
        self.features = features
        self.names = [features[column.feature].name for column in columns]
        self.left = np.concatenate([tree.left for tree in trees])
        self.column = np.concatenate([tree.column for tree in trees])
        self.mode = np.concatenate([tree.mode for tree in trees])
        self.threshold = np.concatenate([tree.threshold for tree in trees])
        self.missing_left = np.concatenate([tree.missing_left for tree in trees])
        starts = np.cumsum([0] + [len(tree.left) for tree in trees]).tolist()
        self.members = {first + i: values for first, tree in zip(starts, trees) for i, values in tree.members.items()}
        self.tests: list[Any] = [None] * len(self.left)
        self.yes_is_right = np.zeros(len(self.left), bool)

    def translate(self) -> None:
        """Fill in `tests` and `yes_is_right` for every split."""
        splits = np.flatnonzero(self.left >= 0)
        splits = splits[np.argsort(self.column[splits], kind="stable")]
        used, starts = np.unique(self.column[splits], return_index=True)
        alike = defaultdict(list)
        for index, nodes in zip(used.tolist(), np.split(splits, starts[1:])):
            column = self.columns[index]
            feature = self.features[column.feature]
            if feature.numeric:
                alike[column.steps, feature.precision].append(nodes)
            else:
                self._categorical(column, feature, nodes)
        for (steps, precision), groups in alike.items():
            self._numeric(Column(0, steps), precision, np.concatenate(groups))

    def _numeric(self, column: Column, precision: str, nodes: Array) -> None:
        """Yes is the way that the lowest input goes."""
        mode = self.mode[nodes]
        threshold = self.threshold[nodes].astype(np.float64)
        lowest_goes_left, last = cut(column, precision, mode, threshold)
        imputed = column(np.array([np.nan]))
        missing_left = self.missing_left[nodes] if np.isnan(imputed[0]) else compare(imputed, mode, threshold)
        missing_yes = missing_left == lowest_goes_left
        self.yes_is_right[nodes] = ~lowest_goes_left
        largest = LARGEST["float64"]
        per_node = zip(nodes.tolist(), self.column[nodes].tolist(), last.tolist(), missing_yes.tolist())
        for node, index, raw_threshold, missing in per_node:
            if raw_threshold == largest and missing:
                self.tests[node] = _ALWAYS_YES
            else:
                self.tests[node] = [self.names[index], raw_threshold, missing]

    def _categorical(self, column: Column, feature: Feature, nodes: Array) -> None:
        """Every category is put through each distinct split, to see which way it goes."""
        values = column(every_category(feature)).astype(np.float64)
        translated: dict[Any, tuple[Any, bool]] = {}
        for node in nodes.tolist():
            mode = self.mode[node]
            operand = self.members[node].tobytes() if mode == IN else self.threshold[node]
            key = mode, self.missing_left[node], operand
            if key not in translated:
                translated[key] = _label_test(feature, self._goes_left(node, values))
            self.tests[node], self.yes_is_right[node] = translated[key]

    def _goes_left(self, node: int, values: Array) -> Array:
        if self.mode[node] == IN:
            left = np.isin(values, self.members[node])
        else:
            left = compare(values, self.mode[node], self.threshold[node])
        return np.where(np.isnan(values), self.missing_left[node], left).astype(bool)


def _label_test(feature: Feature, goes_left: Array) -> tuple[Any, bool]:
    """The test that divides `every_category` in this way, and whether yes is the right child.

    The format sends an unseen label to no. Where there can be none, the shorter list of labels is the one written.
    """
    most_go_left = 2 * goes_left[LABELS].sum() > len(feature.categories)
    yes_is_right = bool(goes_left[UNSEEN] if feature.other else most_go_left)
    takes_yes = goes_left != yes_is_right
    labels = [feature.categories[index] for index in np.flatnonzero(takes_yes[LABELS])]
    missing = bool(takes_yes[MISSING] and feature.missing)
    if labels or missing:
        return [feature.name, labels, missing], yes_is_right
    return _ALWAYS_YES, not yes_is_right  # nothing takes that branch, so the other becomes yes
