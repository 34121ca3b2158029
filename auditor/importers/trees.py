"""A library's trees, checked and rewritten as tests on raw features in preorder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import EQ, IN, LE, LT, NE, Array, Column, compare, cut, every_category
from auditor.model.feature import LARGEST, Feature
from auditor.model.model import MOST_NODES


@dataclass
class Tree:
    """Arrays by node. Node 0 is the root, and a leaf has left < 0."""

    left: Array
    right: Array
    column: Array
    mode: Array
    threshold: Array
    missing_left: Array
    value: Array  # nodes × len(outputs)
    outputs: Sequence[int] = (0,)
    members: dict[int, Array] = field(default_factory=dict)  # at an IN split, the values that go left


def integers(values: Any, what: str, length: int | None = None) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iub") or length not in (None, len(array)):
        raise InputError(f"{what} must list {'' if length is None else f'{length} '}integers")
    return array.astype(np.int64)


def numbers(values: Any, what: str, length: int | None = None) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or length not in (None, len(array)):
        raise InputError(f"{what} must list {'' if length is None else f'{length} '}numbers")
    return array.astype(np.float64)


def check_shape(left: Array, right: Array) -> None:
    """Refuse anything but a tree rooted at node 0, perhaps beside nodes that pruning has cut loose."""
    splits = np.flatnonzero(left >= 0)
    children = np.concatenate([left[splits], right[splits]])
    if not len(left) or left.min() < -1 or ((children < 0) | (children >= len(left))).any():
        raise InputError("a branch leads to a node that does not exist")
    parent = np.arange(len(left))
    parent[children] = np.tile(splits, 2)
    for _ in range(len(left).bit_length()):
        parent = parent[parent]
    parents = np.bincount(children, minlength=len(left))
    if parents[0] or parents.max() > 1 or parents[parent].any():
        raise InputError("the nodes form a cycle, or share a child, so they are not a tree")


def write_trees(trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature]) -> list[dict[str, Any]]:
    """The `trees` of a model document."""
    numeric = np.array([features[c.feature].numeric for c in columns])
    prepared, size = [], 0
    for t, tree in enumerate(trees):
        with at(f"tree {t}"):
            _check_splits(tree, len(columns))
            prepared.append(_without_equalities(tree, numeric))
            size += _size(prepared[-1]) * len(tree.outputs)
        if size > MOST_NODES:
            raise InputError(f"written out, the trees have more than {MOST_NODES:,} nodes, which is the limit")
    if not prepared:
        return []
    tests, swapped = _Tests(prepared, columns, features).translate()
    written, first = [], 0
    for tree in prepared:
        part = slice(first, first + len(tree.left))
        yes, no = np.where(swapped[part], (tree.right, tree.left), (tree.left, tree.right))
        own = tests[part]
        order = _preorder(yes.tolist(), no.tolist(), own)
        for output, values in zip(tree.outputs, tree.value.T.tolist()):
            written.append({"output": int(output), "nodes": [own[i] or values[i] for i in order]})
        first = part.stop
    return written


def _check_splits(tree: Tree, columns: int) -> None:
    splits = tree.left >= 0
    if ((tree.column[splits] < 0) | (tree.column[splits] >= columns)).any():
        raise InputError(f"a split tests a column that does not exist; there are {columns}")
    if np.isnan(tree.threshold[splits & (tree.mode != IN)]).any():
        raise InputError("a threshold is NaN")
    if not np.isfinite(tree.value[~splits]).all():
        raise InputError("a leaf is not a finite number")


def _size(tree: Tree) -> int:
    """How many nodes the tree has once every shared subtree is copied."""
    splits = np.flatnonzero(tree.left >= 0)
    children = np.concatenate([tree.left[splits], tree.right[splits]])
    if not len(tree.left) or ((children < 0) | (children >= len(tree.left))).any():
        raise InputError("a branch leads to a node that does not exist")
    if np.bincount(np.append(children, 0)).max() == 1:
        return len(tree.left)
    left, right = tree.left.tolist(), tree.right.tolist()
    size: list[int | None] = [1 if child < 0 else None for child in left]  # 0 while on the path
    path = [0]
    while path:
        node = path[-1]
        size[node] = size[node] or 0
        a, b = (size[left[node]], size[right[node]]) if left[node] >= 0 else (None, None)
        if size[node]:
            path.pop()
        elif a == 0 or b == 0:
            raise InputError("the nodes form a cycle, so they are not a tree")
        elif a is None or b is None:
            path.append(left[node] if a is None else right[node])
        else:
            size[node] = min(1 + a + b, MOST_NODES + 1)
    return size[0] or 0


def _without_equalities(tree: Tree, numeric: Array) -> Tree:
    """On a numeric feature, x = v becomes: x < v goes right, or else x ≤ v goes left, or else right."""
    splits = np.flatnonzero((tree.left >= 0) & (tree.mode >= EQ))
    splits = splits[numeric[tree.column[splits]]]
    if not len(splits):
        return tree
    _size(tree)  # no branch may point at a node added below
    parts = (tree.left, tree.right, tree.column, tree.mode, tree.threshold, tree.missing_left)
    rows = list(zip(*(part.tolist() for part in parts)))
    for node in splits.tolist():
        equal, other, column, mode, threshold, missing_equal = rows[node]
        if mode == NE:
            equal, other, missing_equal = other, equal, not missing_equal
        rest = other
        for value in sorted(set(tree.members[node].tolist()) if mode == IN else [threshold], reverse=True):
            rows += [(equal, rest, column, LE, value, True), (other, len(rows), column, LT, value, not missing_equal)]
            rest = len(rows) - 1
        rows[node] = rows.pop() if rest != other else (equal, other, column, LT, -np.inf, missing_equal)
    values = np.pad(tree.value, ((0, len(rows) - len(tree.left)), (0, 0)))
    a, b, c, d, e, f = map(np.array, zip(*rows))
    return Tree(a, b, c, d, e, f, values, tree.outputs, tree.members)


def _preorder(yes: list[int], no: list[int], tests: list[Any]) -> list[int]:
    order, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if tests[node] is True:  # every input takes yes
            waiting.append(yes[node])
            continue
        order.append(node)
        if tests[node]:
            waiting += no[node], yes[node]
    return order


class _Tests:
    """The splits of all trees side by side, so that each kind of column is bisected once."""

    def __init__(self, trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature]) -> None:
        self.columns, self.features = columns, features
        self.names = [features[column.feature].name for column in columns]
        self.left, self.column, self.mode, self.threshold, self.missing_left = (
            np.concatenate([getattr(tree, part) for tree in trees])
            for part in ("left", "column", "mode", "threshold", "missing_left")
        )
        starts = np.cumsum([0] + [len(tree.left) for tree in trees]).tolist()
        self.members = {first + i: values for first, tree in zip(starts, trees) for i, values in tree.members.items()}
        self.tests: list[Any] = [None] * len(self.left)
        self.swapped = np.zeros(len(self.left), bool)

    def translate(self) -> tuple[list[Any], Array]:
        """Per node: its test (None at a leaf, True if all inputs take yes), and whether yes is its right child."""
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
        return self.tests, self.swapped

    def _numeric(self, column: Column, precision: str, nodes: Array) -> None:
        mode, threshold = self.mode[nodes], self.threshold[nodes].astype(np.float64)
        low_left, last = cut(column, precision, mode, threshold)
        filled = column(np.array([np.nan]))
        missing_left = self.missing_left[nodes] if np.isnan(filled[0]) else compare(filled, mode, threshold)
        missing_yes = missing_left == low_left
        self.swapped[nodes] = ~low_left
        for node, index, t, missing in zip(*(a.tolist() for a in (nodes, self.column[nodes], last, missing_yes))):
            self.tests[node] = (t == LARGEST["float64"] and missing) or [self.names[index], t, missing]

    def _categorical(self, column: Column, feature: Feature, nodes: Array) -> None:
        values = column(every_category(feature)).astype(np.float64)
        known: dict[Any, tuple[Any, bool]] = {}
        for node in nodes.tolist():
            mode, missing_left = self.mode[node], self.missing_left[node]
            key = mode, missing_left, self.members[node].tobytes() if mode == IN else self.threshold[node]
            if key not in known:
                left = np.isin(values, self.members[node]) if mode == IN else compare(values, mode, key[2])
                known[key] = _label_test(feature, np.where(np.isnan(values), missing_left, left).astype(bool))
            self.tests[node], self.swapped[node] = known[key]


def _label_test(feature: Feature, left: Array) -> tuple[Any, bool]:
    """An unseen label must take no. Where there is none, the shorter list of labels is the one written."""
    swap = bool(left[-2] if feature.other else 2 * left[:-2].sum() > len(feature.categories))
    yes = left != swap
    labels, missing = [feature.categories[c] for c in np.flatnonzero(yes[:-2])], bool(yes[-1] and feature.missing)
    return ([feature.name, labels, missing], swap) if labels or missing else (True, not swap)
