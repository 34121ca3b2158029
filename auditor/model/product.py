"""Two trees multiplied out into one difference tree: the second input's leaf minus the first input's.

Equal subtrees are stored once. Where both inputs are at the same subtree, and no split in it can tell a varied variable
from its twin, they end in the same leaf, and the whole subtree gives 0.

This carries the truth, and the checker builds the same products for itself.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import accumulate
from typing import NamedTuple

from auditor.model.score import Box, Layout, Score, Split, Tree
from auditor.model.variable import highest, lowest, run_of

FIRST, SECOND = 0, 1  # the sides of a pair
_LEAF_SHAPE = -1


class Subtree(NamedTuple):
    """A gap lies between two neighbouring cells of a varied variable. Each has a bit, counted over those variables."""

    splits: tuple[Split, ...]  # its top split as the first and as the second input read it; none at a leaf
    cells: int  # those that take yes; at a leaf, its value
    yes: int  # the children, by their numbers
    no: int
    leaves: int  # how many
    gaps: int  # those across which some split in it changes its answer
    shape: int  # equal for subtrees that differ only in leaves and thresholds, as after a refit or an export


class Product(NamedTuple):
    tree: Tree
    leaves: int  # at most this many before it collapsed, which is how the checker holds it


class TooLargeError(Exception):
    pass


class Subtrees:
    """The distinct subtrees of the scores of one pair, by number."""

    def __init__(self, layout: Layout, twins: Mapping[int, int]) -> None:
        self._layout = layout
        self._twins = twins
        self._first_gap = dict(zip(twins, accumulate((layout.size[v] for v in twins), initial=0)))
        self._subtrees: list[Subtree] = []
        self._numbers: dict[Hashable, int] = {}  # by a leaf's value, or by a split and its children
        self._shapes: dict[Hashable, int] = {}
        self._roots: dict[Score, list[int]] = {}

    def __getitem__(self, number: int) -> Subtree:
        return self._subtrees[number]

    def roots(self, score: Score) -> list[int]:
        """The number of each of the score's trees."""
        if score not in self._roots:
            finished: list[int] = []  # backwards through a preorder, a split finds its yes and its no on top
            for tree in score.trees():
                for node in reversed(tree):
                    key = node if isinstance(node, int) else (node, finished.pop(), finished.pop())
                    if key not in self._numbers:
                        self._numbers[key] = len(self._subtrees)
                        self._subtrees.append(_leaf(key) if isinstance(key, int) else self._split(score, *key))
                    finished.append(self._numbers[key])
            self._roots[score] = finished
        return self._roots[score]

    def _split(self, score: Score, split: Split, yes: int, no: int) -> Subtree:
        v = split.variable
        cells = score.yes(split)
        left, right = self._subtrees[yes], self._subtrees[no]
        gaps = left.gaps | right.gaps
        as_second = split
        if v in self._twins:
            as_second = split._replace(variable=self._twins[v])
            unlike_next = (cells ^ (cells >> 1)) & run_of(0, self._layout.size[v] - 2)
            gaps |= unlike_next << self._first_gap[v]
        shape = self._shapes.setdefault((v, left.shape, right.shape), len(self._shapes))
        return Subtree((split, as_second), cells, yes, no, left.leaves + right.leaves, gaps, shape)

    def gaps_in(self, box: Box) -> int:
        """The gaps that can lie between a variable and its twin in the box."""
        gaps = 0
        for v, twin in self._twins.items():
            cells = box[v] | box[twin]
            gaps |= run_of(lowest(cells), highest(cells) - 1) << self._first_gap[v]
        return gaps

    def product(self, first: Subtree, second: Subtree, box: Box, gaps: int, most: int, deepest: int) -> Product:
        """The difference tree on a box with these `gaps`. TooLargeError if it passes `most` leaves or `deepest` levels.

        It walks both trees at once. A split that the path has decided is skipped, and one with equal sides dropped.
        """
        subtrees = self._subtrees
        twins = self._twins
        cells = list(box)  # what the path leaves to each variable
        tree: Tree = []

        def skip_decided(subtree: Subtree, side: int) -> Subtree:
            while subtree.splits:
                left = cells[subtree.splits[side].variable]
                if left & subtree.cells and left & ~subtree.cells:
                    break
                subtree = subtrees[subtree.yes if left & subtree.cells else subtree.no]
            return subtree

        def walk(a: Subtree, b: Subtree, depth: int) -> int:
            """Add the product of two subtrees to `tree`. Returns a bound on its leaves before it collapsed."""
            if a is not b or a.gaps & gaps:
                a, b = skip_decided(a, FIRST), skip_decided(b, SECOND)
            if a is b and not a.gaps & gaps:
                tree.append(0)
                return a.leaves
            if not a.splits and not b.splits:
                tree.append(b.cells - a.cells)
                return 1
            if depth > deepest:
                raise TooLargeError
            # The second tree's splits on a twin go first, so that both trees come to their shared splits together.
            if not a.splits or (b.splits and b.splits[FIRST].variable in twins):
                split, yes = b.splits[SECOND], b.cells
            else:
                split, yes = a.splits[FIRST], a.cells
            v = split.variable
            before = cells[v]
            start = len(tree)
            tree.append(split)
            cells[v] = before & yes
            leaves = walk(a, b, depth + 1)
            middle = len(tree)
            cells[v] = before & ~yes
            leaves += walk(a, b, depth + 1)
            cells[v] = before
            if leaves > most:
                raise TooLargeError
            same_length = middle - (start + 1) == len(tree) - middle
            if same_length and tree[start + 1 : middle] == tree[middle:]:
                del tree[start:middle]
            return leaves

        leaves = walk(first, second, 0)
        return Product(tree, leaves)


def _leaf(value: int) -> Subtree:
    return Subtree((), value, 0, 0, 1, 0, _LEAF_SHAPE)
