"""Writes out CatBoost's splits on target statistics as tests of one column each.

A tree is rebuilt from its root. Each step divides the values of one variable into groups, and narrows every condition
to each group, until the conditions on the way to a leaf all have answers. Any order of steps gives the same function,
so `_division` and what it calls can change only the size. They must still never change: the hash of an imported model
is part of its evidence.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.catboost_conditions import (
    EITHER,
    FALSE,
    TRUE,
    UNSEEN_HASH,
    Condition,
    Split,
    Values,
    Variable,
    condition,
)
from auditor.importers.catboost_tables import FEWER_COMBINATIONS
from auditor.importers.catboost_trees import LEAF, SavedTree
from auditor.importers.columns import IN, LE, Array
from auditor.importers.trees import NO_CHILD, Tree
from auditor.model.model import MOST_NODES

MOST_LABELS = 50_000_000  # listed by all tests together
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

_Known = dict[int, Condition | bool]  # for each split at or below a node, by its number: what the path leaves of it


class _Division(NamedTuple):
    variable: Variable
    groups: tuple[Values, ...]


class _Size(NamedTuple):
    """Of trees as the model format writes them, for one output."""

    nodes: int
    labels: int


class _Node(NamedTuple):
    """A node of the new tree. Equal subtrees are stored once."""

    split: Split
    left: int
    right: int
    members: Values = ()  # at a test of labels, the hashes that go left
    saved_leaf: int = 0  # at a leaf, the node of the saved tree that has its values


class _TooLargeError(Exception):
    pass


def expanded(saved: Sequence[SavedTree], hashes: Mapping[int, Values]) -> list[Tree]:
    """The trees with plain splits and tests of labels alone. `hashes` has each column's, and an unseen label's.

    So that a refusal is quick, the trees are taken in an order that samples them evenly, and those taken so far may use
    only twice their share of the limits, and a hundredth more.
    """
    trees = {}
    nodes = labels = 0
    spread = sorted(range(len(saved)), key=lambda index: index * _GOLDEN_RATIO % 1)
    for taken, index in enumerate(spread, 1):
        tree = saved[index]
        splits = [split for split in tree.splits if isinstance(split, Split)]
        if len(splits) == len(tree.splits):
            trees[index] = _tree(tree.left, tree.left + 1, splits, tree.value)
            continue
        share = min(1, 2 * taken / len(saved) + 0.01) / tree.value.shape[1]
        room = _Size(int(share * MOST_NODES) - nodes, int(share * MOST_LABELS) - labels)
        try:
            trees[index], size = _Expansion(tree, hashes, room).result()
        except _TooLargeError:
            raise _too_large(saved) from None
        nodes += size.nodes
        labels += size.labels
    return [trees[index] for index in range(len(saved))]


def _too_large(saved: Sequence[SavedTree]) -> InputError:
    splits = (split for tree in saved for split in tree.splits)
    combines = any(len(split.counted.variables) > 1 for split in splits if not isinstance(split, Split))
    remedy = FEWER_COMBINATIONS if combines else "merge the rarest labels of the columns with most, and train again"
    return InputError(
        f"with their target statistics written out as tests of labels, the trees are on course to pass the limit of "
        f"{MOST_NODES:,} nodes or of {MOST_LABELS:,} listed labels; {remedy}"
    )


def _tree(left: Array, right: Array, splits: Sequence[Split], value: Array) -> Tree:
    column, mode, threshold, missing_left = map(np.array, zip(*splits))
    return Tree(left, right, column, mode, threshold, missing_left, value, range(value.shape[1]))


class _Expansion:
    """The work on one tree."""

    def __init__(self, saved: SavedTree, hashes: Mapping[int, Values], room: _Size) -> None:
        self._room = room
        self._value = saved.value
        self._left: list[int] = saved.left.tolist()
        splits = list(dict.fromkeys(split for split, left in zip(saved.splits, self._left) if left != NO_CHILD))
        numbers = {split: number for number, split in enumerate(splits)}
        self._split = [numbers.get(split, 0) for split in saved.splits]  # per node
        self._below, self._ahead = _splits_below(self._left, self._split)
        self._at_root: _Known = {
            number: condition({split: EITHER}, [TRUE], False) if isinstance(split, Split) else split.condition(hashes)
            for split, number in numbers.items()
        }
        variables = (each for known in self._at_root.values() if isinstance(known, Condition) for each in known.groups)
        self._plain = [each for each in dict.fromkeys(variables) if isinstance(each, Split)]
        self._nodes: list[_Node] = []  # children before their parents
        self._sizes: list[_Size] = []
        self._numbers: dict[Hashable, int] = {}  # of those nodes, by what they hold
        self._subtrees: dict[Hashable, int] = {}  # the same, by a saved node and what is known there
        self._division = cache(_division)

    def result(self) -> tuple[Tree, _Size]:
        root = self._subtree(0, self._at_root)
        nodes = self._nodes[root::-1]  # the root must be node 0
        children = np.array([(node.left, node.right) for node in nodes])
        left, right = np.where(children == NO_CHILD, NO_CHILD, root - children).T
        tree = _tree(left, right, [node.split for node in nodes], self._value[[node.saved_leaf for node in nodes]])
        tree.members = {index: np.array(node.members, np.float64) for index, node in enumerate(nodes) if node.members}
        return tree, self._sizes[root]

    def _subtree(self, node: int, known: _Known) -> int:
        """The new node that does what a saved node does, on the inputs of a path."""
        while self._left[node] != NO_CHILD:
            answer = known[self._split[node]]
            if isinstance(answer, Condition):
                break
            node = self._left[node] + answer
        else:
            return self._stored(tuple(self._value[node].tolist()), _Node(LEAF, NO_CHILD, NO_CHILD, saved_leaf=node))
        known = {number: known[number] for number in self._below[node]}
        key = node, *known.values()
        if key not in self._subtrees:
            ahead = (known[number] for number in self._ahead[node])
            variable, groups = self._division(tuple(each for each in ahead if isinstance(each, Condition)))
            children = [self._subtree(node, self._narrowed(known, variable, group)) for group in groups]
            self._subtrees[key] = self._choice(variable, groups, children)
        return self._subtrees[key]

    def _narrowed(self, known: _Known, variable: Variable, values: Values) -> _Known:
        """What is left of the conditions once a variable has these values. A plain split settles some others too."""
        settled = {variable: values}
        if isinstance(variable, Split):
            settled |= _implied(variable, values, self._plain)
        for each, own in settled.items():
            known = {n: rest.narrowed(each, own) if isinstance(rest, Condition) else rest for n, rest in known.items()}
        return known

    def _choice(self, variable: Variable, groups: Sequence[Values], children: list[int]) -> int:
        """The node that sends each group of values to its child."""
        if isinstance(variable, Split):
            if_false, if_true = children
            return if_false if if_false == if_true else self._test(_Node(variable, if_false, if_true))
        leading_to: dict[int, list[int]] = {}
        for group, child in zip(groups, children):
            leading_to.setdefault(child, []).extend(group)
        return self._label_tests(variable, list(leading_to.items()))

    def _label_tests(self, column: int, branches: list[tuple[int, list[int]]]) -> int:
        """A balanced tree of tests that leads each branch's hashes to its child."""
        if len(branches) == 1:
            return branches[0][0]
        middle = len(branches) // 2
        halves = branches[:middle], branches[middle:]
        sides = [(self._label_tests(column, half), [each for _, group in half for each in group]) for half in halves]
        # A test cannot list an unseen label. Otherwise it lists the side with fewer.
        (left, members), (right, _) = sorted(sides, key=lambda side: (UNSEEN_HASH in side[1], len(side[1])))
        return self._test(_Node(Split(column, IN, 0.0, False), left, right, tuple(sorted(members))))

    def _test(self, node: _Node) -> int:
        return self._stored(node, node)

    def _stored(self, key: Hashable, node: _Node) -> int:
        """The number of the node that holds `key`, which is added if it is new."""
        if key not in self._numbers:
            size = _Size(1, len(node.members))
            if node.left != NO_CHILD:
                left, right = self._sizes[node.left], self._sizes[node.right]
                size = _Size(size.nodes + left.nodes + right.nodes, size.labels + left.labels + right.labels)
            if max(size.nodes, len(self._nodes)) > self._room.nodes or size.labels > self._room.labels:
                raise _TooLargeError
            self._numbers[key] = len(self._nodes)
            self._nodes.append(node)
            self._sizes.append(size)
        return self._numbers[key]


def _splits_below(left: list[int], split: list[int]) -> tuple[list[list[int]], list[list[int]]]:
    """For each node, the splits at or below it; and of those, the ones that every path from it meets, its own first."""
    below: list[list[int]] = [[] for _ in left]
    ahead: list[list[int]] = [[] for _ in left]
    for node, child in reversed(list(enumerate(left))):
        if child != NO_CHILD:
            below[node] = sorted({split[node], *below[child], *below[child + 1]})
            ahead[node] = [split[node], *(each for each in ahead[child] if each in ahead[child + 1])]
    return below, ahead


def _implied(split: Split, answer: Values, plain: list[Split]) -> dict[Variable, Values]:
    """The answers of the other plain splits that follow from this one's."""
    others = [other for other in plain if other.column == split.column and other != split]
    if split.mode != LE:  # a column that has one label has no other
        return dict.fromkeys(others, FALSE) if answer == TRUE else {}
    if answer == TRUE:
        return {other: TRUE for other in others if other.threshold < split.threshold}
    return {other: FALSE for other in others if other.threshold > split.threshold}


def _division(ahead: tuple[Condition, ...]) -> _Division:
    """The next step, given the open conditions that every path from here meets.

    A condition on one variable costs one test wherever it goes. A test of labels goes high up, where its list is
    written least often, and so does a plain split that makes a combination simpler. The other plain splits go last,
    where their subtrees are shared.
    """
    combinations = [each for each in ahead if len(each.groups) > 1]
    single = [_Division(*item) for each in ahead if len(each.groups) == 1 for item in each.groups.items()]
    of_labels = [each for each in single if not isinstance(each.variable, Split)]
    if of_labels:
        return max(of_labels, key=lambda each: sum(map(len, each.groups)))
    for each in single:
        if not combinations or any(each.variable in combination.groups for combination in combinations):
            return each
    candidates = dict.fromkeys(_Division(*item) for each in combinations for item in each.groups.items())
    return min(candidates, key=lambda candidate: _leaves_after(candidate, combinations))


def _leaves_after(division: _Division, conditions: list[Condition]) -> int:
    """An estimate of the leaves that the conditions take, if this division comes first."""
    total = 0
    for group in division.groups:
        left = (each.narrowed(division.variable, group) for each in conditions)
        total += math.prod(each.weight for each in left if isinstance(each, Condition))
    return total
