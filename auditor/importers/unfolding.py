"""Rewrites the splits on a column that is not simply monotone as comparisons of the raw number. It carries the truth.

Such a split divides the numbers into *zones* that go left and right in turn. It becomes a chain of comparisons, with a
copy of the left or right subtree for each zone. A copy knows its zone, and leaves out the splits that this decides.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import EQ, IN, LE, TREES_ALONE, Array, Column, as_limit, compare
from auditor.importers.pieces import EVERY_NUMBER, Pieces, crossings
from auditor.importers.trees import NO_CHILD, Tree, any_outside, check_shape
from auditor.model.feature import Feature

MOST_COPIES = 2_000_000  # nodes beyond those of the library's trees
_LARGEST = EVERY_NUMBER[1]


class _Zones(NamedTuple):
    """Which way the raw values of a feature go at one split."""

    feature: int
    ends: list[float]  # the last number of each zone; that of the last zone is the largest float
    first_goes_left: bool
    missing_left: bool

    def goes_left(self, zone: int) -> bool:
        return self.first_goes_left == (zone % 2 == 0)


class _Reach(NamedTuple):
    """The values of a feature that reach a node: the numbers x with above < x ≤ last, and perhaps a missing value."""

    above: float = -np.inf
    last: float = _LARGEST
    missing: bool = True


def unfolded(
    trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature]
) -> tuple[Sequence[Tree], Sequence[Column]]:
    """Trees that split only on monotone columns, and the columns: those given, and then each raw feature."""
    folded = np.array([features[each.feature].numeric and bool(each.ends or each.wavers) for each in columns])
    if not folded.any():
        return trees, columns
    for tree in trees:
        check_shape(tree.left, tree.right)
        if any_outside(tree.column[tree.left >= 0], len(columns)):
            raise InputError(f"a split tests a column that does not exist; there are {len(columns)}")
    spare = MOST_COPIES
    rewritten = []
    for tree, zones in zip(trees, _zones_by_tree(trees, columns, features, folded)):
        rewritten.append(_Unfolding(tree, zones, len(columns)).run(len(tree.left) + spare) if zones else tree)
        spare -= len(rewritten[-1].left) - len(tree.left)
    return rewritten, [*columns, *map(Column, range(len(features)))]


class _Test(NamedTuple):
    """A split as the library has it. A test of membership has members in place of a threshold."""

    mode: int
    threshold: float
    members: tuple[float, ...]
    missing_left: bool

    def goes_left(self, values: Array) -> Array:
        left = np.isin(values, self.members) if self.mode == IN else compare(values, self.mode, self.threshold)
        return np.where(np.isnan(values), self.missing_left, left)


def _zones_by_tree(
    trees: Sequence[Tree], columns: Sequence[Column], features: Sequence[Feature], folded: Array
) -> list[dict[int, _Zones]]:
    """Per tree, the zones of each split on a folded column. Each distinct test is worked out once."""
    users: dict[int, dict[_Test, list[tuple[int, int]]]] = {}  # by column and test: the trees and nodes
    for index, tree in enumerate(trees):
        splits = np.flatnonzero(tree.left >= 0)
        for node in splits[folded[tree.column[splits]]].tolist():
            members = tuple(tree.members[node].tolist()) if tree.mode[node] == IN else ()
            test = _Test(int(tree.mode[node]), float(tree.threshold[node]), members, bool(tree.missing_left[node]))
            if test.mode != IN and np.isnan(test.threshold):
                raise InputError("a threshold is NaN")
            users.setdefault(int(tree.column[node]), {}).setdefault(test, []).append((index, node))
    found: list[dict[int, _Zones]] = [{} for _ in trees]
    for column, tests in users.items():
        feature = features[columns[column].feature]
        for zones, places in zip(_zones(columns[column], feature, list(tests)), tests.values()):
            for index, node in places:
                found[index][node] = zones
    return found


def _zones(column: Column, feature: Feature, tests: list[_Test]) -> list[_Zones]:
    """The zones of each test. Numbers that the model does not accept, or takes as missing, join the next zone."""
    pieces = Pieces.ending_at(column.ends, feature.range or EVERY_NUMBER)
    counts = ~pieces.inside([feature.missing_range] if feature.missing_range else [])
    if counts.any():
        pieces = Pieces(pieces.first[counts], pieces.last[counts])
    modes = np.array([test.mode for test in tests])
    if (modes >= EQ).any() and not np.array_equal(column(pieces.first), column(pieces.last), equal_nan=True):
        raise InputError(f"a split tests whether a function of {feature.name!r} equals a number")
    which, inner = crossings(column, pieces, as_limit(modes, np.array([test.threshold for test in tests])))

    # A test's answer can change only after the end of a piece or one of its own crossings, so it is asked at those.
    order = np.argsort(which, kind="stable")
    numbers = np.concatenate([pieces.last, inner[order], [np.nan]])
    values = column(numbers).astype(np.float64)
    starts = len(pieces.last) + np.searchsorted(which[order], np.arange(len(tests) + 1))
    found = []
    for test, start, stop in zip(tests, starts, starts[1:]):
        asked = np.append(np.arange(len(pieces.last)), np.arange(start, stop))
        asked = asked[np.argsort(numbers[asked])]
        left = test.goes_left(values[np.append(asked, -1)])
        ends = numbers[asked[:-1]][np.diff(left[:-1])]
        found.append(_Zones(column.feature, [*ends.tolist(), _LARGEST], bool(left[0]), bool(left[-1])))
    return found


class _Unfolding:
    """Builds one tree anew from the root down. Each new node is a copy of an old one, with a test of its own."""

    def __init__(self, tree: Tree, zones: dict[int, _Zones], first_raw_column: int) -> None:
        self.tree = tree
        self.zones = zones
        self.first_raw_column = first_raw_column
        self.left = tree.left.tolist()
        self.right = tree.right.tolist()

    def run(self, most_nodes: int) -> Tree:
        copied: list[int] = []  # per new node, the old one
        right: list[int] = []  # the nodes are in preorder, so a left child comes straight after its parent
        comparisons: dict[int, tuple[int, float, bool]] = {}  # by new node: the column, threshold and missing_left
        waiting: list[tuple[int, dict[int, _Reach], int | None]] = [(0, {}, None)]
        while waiting:
            node, reaches, right_of = waiting.pop()
            new = len(copied)
            if right_of is not None:
                right[right_of] = new
            node, comparison = self._next_undecided(node, reaches)
            copied.append(node)
            right.append(NO_CHILD)
            if comparison:  # both sides come back to the same split, which is then nearer to being decided
                feature = self.zones[node].feature
                threshold, missing_left = comparison
                reach = reaches.get(feature, _Reach())
                low = _Reach(reach.above, threshold, reach.missing and missing_left)
                high = _Reach(threshold, reach.last, reach.missing and not missing_left)
                comparisons[new] = self.first_raw_column + feature, threshold, missing_left
                waiting += (node, reaches | {feature: high}, new), (node, reaches | {feature: low}, None)
            elif self.left[node] >= 0:
                waiting += (self.right[node], reaches, new), (self.left[node], reaches, None)
            if new >= most_nodes:
                raise InputError(
                    f"as tests of the raw columns, the trees need over {MOST_COPIES:,} more nodes, which is the "
                    "limit. They grow with one-hot bins, and with imputed numbers in a sparse matrix before XGBoost; "
                    f"{TREES_ALONE}, and with `missing=0` if XGBoost gets a sparse matrix"
                )
        return self._as_tree(np.array(copied), np.array(right), comparisons)

    def _next_undecided(self, node: int, reaches: dict[int, _Reach]) -> tuple[int, tuple[float, bool] | None]:
        """The first node from here that the path does not decide and, if it has zones, the comparison to make."""
        while node in self.zones:
            zones = self.zones[node]
            reach = reaches.get(zones.feature, _Reach())
            if reach.above == reach.last:  # no number gets here
                goes_left = zones.missing_left
            else:
                zone = bisect.bisect_right(zones.ends, reach.above)
                goes_left = zones.goes_left(zone)
                missing_joins = zones.missing_left == goes_left
                if zones.ends[zone] < reach.last or (reach.missing and not missing_joins):
                    return node, (min(zones.ends[zone], reach.last), missing_joins)
            node = self.left[node] if goes_left else self.right[node]
        return node, None

    def _as_tree(self, copied: Array, right: Array, comparisons: dict[int, tuple[int, float, bool]]) -> Tree:
        old = self.tree
        left = np.where(right == NO_CHILD, NO_CHILD, np.arange(len(right)) + 1)
        column, mode = old.column[copied].astype(np.int64), old.mode[copied]
        threshold, missing_left = old.threshold[copied].astype(np.float64), old.missing_left[copied]
        if comparisons:
            places = list(comparisons)
            column[places], threshold[places], missing_left[places] = zip(*comparisons.values())
            mode[places] = LE
        members = {new: old.members[copied[new]] for new in np.flatnonzero((left >= 0) & (mode == IN)).tolist()}
        return Tree(left, right, column, mode, threshold, missing_left, old.value[copied], old.outputs, members)
