"""Two trees multiplied out into one difference tree: the second input's leaf minus the first input's.

A walker goes down both trees at once. It passes a split that its path has decided, and at any other it divides in two.
Where both inputs are at the same node, and no split below can tell a varied variable from its twin, they end in the
same leaf, and the whole subtree gives 0. All the walkers of many products take each step together, in numpy.

This carries the truth, and the checker builds the same products for itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from auditor.model.assembly import Assembly
from auditor.model.narrowing import BYTES_PER_STEP, Cells, Flags, Ints, Paths, as_sets, counted_from
from auditor.model.score import Score

FIRST, SECOND = 0, 1  # the sides of a pair
Stop = Callable[[int], bool]  # whether to give up, given the bytes that are in use


class Factors(NamedTuple):
    """Each tree of `first` is multiplied with the tree of `second` in the same place. Both are over one input."""

    first: Score
    second: Score
    are_equal: Flags  # per pair
    most_leaves: Ints  # per pair
    deepest: int


class Products(NamedTuple):
    """A product that is just 0, or that belongs to a pair with too many leaves, has no tree here."""

    score: Score  # the trees, each under the label of its first factor
    box: Ints  # per tree
    pair: Ints
    leaves: Ints  # per pair: on any box, at most this many before they collapsed, which is how the checker holds them
    work: int  # about as many nodes as were made


class _Walkers(NamedTuple):
    product: Ints
    path: Ints  # which is also its node of the product
    depth: Ints
    first: Ints  # its node on each side
    second: Ints
    first_end: Ints  # the node after the first side's subtree

    def only(self, kept: Flags) -> _Walkers:
        places = np.flatnonzero(kept)
        return _Walkers(*(array[places] for array in self))


class _Side(NamedTuple):
    """Where each walker is in one of its trees."""

    variable: Ints  # as this side reads it; −1 at a leaf
    cells: Cells  # that the path leaves to the variable
    must_take_yes: Flags
    must_take_no: Flags


def multiply(factors: Factors, twins: Mapping[int, int], paths: Paths, stop: Stop) -> Products | None:
    """The products on each box of `paths`, or None if `stop` says so first."""
    paths.forget()
    walk = _Walk(factors, twins, paths)
    while len(walk.walkers.path):
        if stop(2 * BYTES_PER_STEP * paths.count):  # the assembly takes as much again
            return None
        walk.step()
    return walk.products()


class _Walk:
    def __init__(self, factors: Factors, twins: Mapping[int, int], paths: Paths) -> None:
        self._factors = factors
        self._paths = paths
        self._both = both = factors.first + factors.second
        self._sets = as_sets(both.sets, both.layout)
        self._assembly = Assembly()
        # A leaf's −1 picks the last entry, and so stays −1.
        self._read_as = np.array([*(twins.get(v, v) for v in range(len(both.layout.size))), -1])
        self._telling = _telling_splits(factors.first, twins, paths)

        pairs = len(factors.are_equal)
        is_needed = np.tile(~factors.are_equal, (paths.boxes, 1))
        box, split = np.divmod(self._telling[:-1], len(factors.first.variable))
        is_needed[box, np.searchsorted(both.start, split, "right") - 1] = True
        self._box, self._pair = np.nonzero(is_needed)  # per product
        self._leaves = np.ones(len(self._pair), np.int64)  # per product; a walker counts as one until it ends
        self._is_too_large = np.zeros(pairs, np.bool_)
        self._roots = paths.begin(self._box)
        second_tree = np.where(factors.are_equal[self._pair], self._pair, pairs + self._pair)
        self.walkers = _Walkers(
            product=np.arange(len(self._pair)),
            path=self._roots,
            depth=np.zeros(len(self._pair), np.int64),
            first=both.start[self._pair],
            second=both.start[second_tree],
            first_end=both.start[self._pair + 1],
        )

    def step(self) -> None:
        """Each walker ends in a leaf, passes a split that is decided, or divides."""
        walkers = self._without_ended(self.walkers)
        first = self._side(walkers.path, walkers.first, self._both.variable[walkers.first])
        second = self._side(walkers.path, walkers.second, self._read_as[self._both.variable[walkers.second]])
        passes = first.must_take_yes | first.must_take_no | second.must_take_yes | second.must_take_no
        passed = self._moved(
            walkers, first.must_take_yes, first.must_take_no, second.must_take_yes, second.must_take_no
        )
        parts = [passed.only(passes), *self._divided(walkers, first, second, ~passes)]
        walkers = _Walkers(*map(np.concatenate, zip(*parts)))

        self._is_too_large[self._pair[self._leaves > self._factors.most_leaves[self._pair]]] = True
        if self._is_too_large.any():
            walkers = walkers.only(~self._is_too_large[self._pair[walkers.product]])
        self.walkers = walkers

    def _without_ended(self, walkers: _Walkers) -> _Walkers:
        """The walkers that go on. Each of the others becomes a leaf of its product."""
        variable, number = self._both.variable, self._both.number
        ends = (variable[walkers.first] < 0) & (variable[walkers.second] < 0)
        together = np.flatnonzero((walkers.first == walkers.second) & ~ends)
        node, end, product = walkers.first[together], walkers.first_end[together], walkers.product[together]
        of_box = self._box[product] * len(self._factors.first.variable)
        cancels = self._telling[np.searchsorted(self._telling, of_box + node)] >= of_box + end
        ends[together[cancels]] = True
        np.add.at(self._leaves, product[cancels], (end - node)[cancels] // 2)  # it has one more leaf than splits
        self._assembly.add_leaves(walkers.path[ends], number[walkers.second[ends]] - number[walkers.first[ends]])
        return walkers.only(~ends)

    def _side(self, paths: Ints, nodes: Ints, variable: Ints) -> _Side:
        cells = self._paths.cells(paths, variable)
        yes, no = cells.divided(self._both.number[nodes], self._sets[self._both.loose[nodes]])
        is_split = variable >= 0
        may_take_yes = yes.has_any
        return _Side(variable, cells, is_split & may_take_yes & ~no.has_any, is_split & ~may_take_yes)

    def _moved(
        self, walkers: _Walkers, first_yes: Flags, first_no: Flags, second_yes: Flags, second_no: Flags
    ) -> _Walkers:
        """The walkers, with each side at its yes child, at its no child, or where it was."""
        first_no_child = self._both.no[walkers.first]
        return walkers._replace(
            first=np.where(first_no, first_no_child, walkers.first + first_yes),
            second=np.where(second_no, self._both.no[walkers.second], walkers.second + second_yes),
            first_end=np.where(first_yes, first_no_child, walkers.first_end),
        )

    def _divided(self, walkers: _Walkers, first: _Side, second: _Side, divides: Flags) -> tuple[_Walkers, _Walkers]:
        """The yes part and the no part of each walker that divides. It becomes a split of its product.

        The second tree's splits on a twin go first, so that both trees come to their shared splits together.
        """
        both = self._both
        by_second = (first.variable < 0) | (second.variable != both.variable[walkers.second])
        variable = np.where(by_second, second.variable, first.variable)[divides]
        cells = Cells(*(np.where(by_second, *each) for each in zip(second.cells, first.cells))).only(divides)
        walkers, by_second = walkers.only(divides), by_second[divides]
        node = np.where(by_second, walkers.second, walkers.first)
        moves_first = ~by_second
        moves_second = by_second | (walkers.first == walkers.second) & (second.variable[divides] == variable)
        stays = np.zeros(len(node), np.bool_)

        yes_cells, no_cells = cells.divided(both.number[node], self._sets[both.loose[node]])
        yes_path = self._paths.extend(walkers.path, variable, yes_cells)
        no_path = self._paths.extend(walkers.path, variable, no_cells)
        self._assembly.add_splits(walkers.path, variable, both.number[node], both.loose[node], yes_path, no_path)
        np.add.at(self._leaves, walkers.product, 1)
        self._is_too_large[self._pair[walkers.product[walkers.depth > self._factors.deepest]]] = True

        deeper = walkers._replace(depth=walkers.depth + 1)
        return (
            self._moved(deeper._replace(path=yes_path), moves_first, stays, moves_second, stays),
            self._moved(deeper._replace(path=no_path), stays, moves_first, stays, moves_second),
        )

    def products(self) -> Products:
        leaves = np.zeros(len(self._is_too_large), np.int64)
        np.maximum.at(leaves, self._pair, self._leaves)
        leaves[self._is_too_large] = self._factors.most_leaves[self._is_too_large] + 1
        finished = np.flatnonzero(~self._is_too_large[self._pair])
        labels = self._factors.first.label[self._pair[finished]]
        score, kept = self._assembly.trees(self._paths.count, self._roots[finished], labels, like=self._both)
        made = finished[kept]
        return Products(score, self._box[made], self._pair[made], leaves, self._paths.count + len(self._telling))


def _telling_splits(score: Score, twins: Mapping[int, int], paths: Paths) -> Ints:
    """Each split that may send a variable one way and its twin the other, for each box in which it may.

    They are given as box · nodes + node, in rising order, and then one number that is beyond them all.
    """
    nodes = len(score.variable)
    found = [np.array([paths.boxes * nodes])]
    for v, twin in twins.items():
        splits = np.flatnonzero(score.variable == v)
        splits = splits[np.argsort(score.number[splits])]
        cuts = score.number[splits]
        own, other = paths.of_boxes(v), paths.of_boxes(twin)
        has_loose = (own.loose != 0) | (other.loose != 0)  # then any split may
        start = np.where(has_loose, 0, np.searchsorted(cuts, np.minimum(own.first, other.first), "right"))
        end = np.where(has_loose, len(cuts), np.searchsorted(cuts, np.maximum(own.end, other.end), "left"))
        counts = end - start
        found.append(np.repeat(np.arange(paths.boxes) * nodes, counts) + splits[counted_from(start, counts)])
    return np.sort(np.concatenate(found))
