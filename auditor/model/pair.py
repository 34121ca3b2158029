"""Pairs of inputs, and the difference between a score of the second and a score of the first.

Each varied variable gets a twin, which the second input reads; the other variables are shared. With two models, the
second input goes to the previous one. Two trees that are paired are multiplied out into one difference tree, in which
a path that both inputs follow gives 0. That is what keeps the search's bound tight.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from auditor.model.score import Box, Layout, Point, Score, Split, Tree
from auditor.model.space import Space
from auditor.model.variable import lowest, run_of

# Leaves of products before they collapse, which is how the checker holds them.
MOST_PER_PAIR, MOST_IN_ALL = 5_000, 1_000_000
GROWTH = 3  # trees of two shapes whose product is larger than this many times both are too unlike to gain by it
DEEPEST = 400


@dataclass(frozen=True, eq=False)
class Difference:
    """Second minus first. It holds on `box` only."""

    layout: Layout
    box: Box
    base: int
    trees: dict[int, Tree]  # by their labels in proofs
    low: int  # with each tree's smallest leaf
    high: int

    @cached_property
    def score(self) -> Score:
        return Score.of(self.layout, self.base, list(self.trees.values()) or [[0]], list(self.trees))

    def ceiling(self, sign: int) -> int:
        """The cheap bound on sign · difference."""
        return self.high if sign > 0 else -self.low


class Differences(NamedTuple):
    on: list[Difference]  # per box
    pairs: list[tuple[int, int]]  # the trees that were multiplied out, by their places in the model files


class _Node(NamedTuple):
    """Equal subtrees are one node, in either model."""

    splits: tuple[Split, ...]  # as the first and the second input read it; none at a leaf
    cells: int  # those that take yes; at a leaf, its value
    yes: int
    no: int
    leaves: int
    edges: int  # a bit for each two neighbouring cells of a varied variable that a split here or below tells apart
    shape: int  # equal for subtrees that differ only in leaves and thresholds, as after a refit or an export


class _TooLargeError(Exception):
    pass


class Pair:
    def __init__(self, space: Space, vary: Sequence[int] = ()) -> None:
        self.space, self.vary = space, tuple(vary)
        self.twins = {v: len(space.variables) + i for i, v in enumerate(vary)}
        self.layout = Layout(*map(self.double, space.layout))
        self._shift = dict(zip(vary, accumulate((space.layout.size[v] for v in vary), initial=0)))
        self._scores: dict[tuple[int, int], Score] = {}
        self._roots: dict[Score, list[int]] = {}
        self._nodes: list[_Node] = []
        self._known: dict[Hashable, int] = {}
        self._shapes: dict[Hashable, int] = {}

    def double(self, each: tuple[int, ...]) -> tuple[int, ...]:
        """A box or a point, with every twin like its variable."""
        return each + tuple(each[v] for v in self.vary)

    def inputs(self, point: Point) -> tuple[Point, Point]:
        first = point[: len(self.space.variables)]
        return first, tuple(point[self.twins.get(v, v)] for v in range(len(first)))

    def swapped(self, point: Point) -> Point:
        """The same two inputs in the other order."""
        return self.inputs(point)[1] + tuple(point[v] for v in self.vary)

    def plain(self, side: int, output: int) -> Score:
        """A score of the model that gets this side's input, over one input."""
        key = (side % len(self.space.models), output)
        if key not in self._scores:
            self._scores[key] = self.space.score(output, key[0])
        return self._scores[key]

    def score(self, side: int, output: int) -> Score:
        """The same over pairs."""
        score = self.plain(side, output)
        reads = np.array([*self.inputs(tuple(range(len(self.layout.size))))[side], -1])
        return replace(score, layout=self.layout, variable=reads[score.variable], label=score.label | side)

    def differences(self, outputs: Sequence[int], boxes: Sequence[Box], late: Callable[[], bool] = bool) -> Differences:
        """The second output of the second input minus the first of the first, on each box.

        Two trees stay apart if their product is too large, or once it is `late`. That loosens bounds, and nothing else.
        """
        scores = [self.plain(side, output) for side, output in enumerate(outputs)]
        first, second = map(self._trees, scores)
        partner, spans = self._partners(first, second), list(map(self._span, boxes))
        trees: list[dict[int, Tree]] = [{} for _ in boxes]
        pairs, left = [], MOST_IN_ALL
        for i, j in partner.items():
            a, b = self._nodes[first[i]], self._nodes[second[j]]
            most = min(max(MOST_PER_PAIR * (a.shape == b.shape), GROWTH * (a.leaves + b.leaves)), left)
            differing = [n for n, span in enumerate(spans) if a is not b or a.edges & span]
            with suppress(_TooLargeError):
                made = [self._product(a, b, boxes[n], spans[n], 0 if late() else most) for n in differing]
                for n, (tree, _) in zip(differing, made):
                    if tree != [0]:
                        trees[n][int(scores[0].label[i])] = tree
                pairs.append((i, j))
                left -= max((count for _, count in made), default=0)
        apart: dict[int, Tree] = {}
        for side, roots in enumerate((first, second)):
            if single := sorted(set(range(len(roots))) - {pair[side] for pair in pairs}):
                score = self.score(1, outputs[1]) if side else -self.score(0, outputs[0])
                whole = score.trees()
                apart |= {int(score.label[t]): whole[t] for t in single}
        base, (low, high) = scores[1].base - scores[0].base, _reach(apart)
        on = [
            Difference(self.layout, box, base, own | apart, base + low + least, base + high + most)
            for box, own, (least, most) in zip(boxes, trees, map(_reach, trees))
        ]
        places = [np.flatnonzero(self.space.models[-s].nodes.output == o).tolist() for s, o in enumerate(outputs)]
        return Differences(on, [(places[0][i], places[1][j]) for i, j in pairs])

    def _partners(self, first: list[int], second: list[int]) -> dict[int, int]:
        """A heuristic: equal trees, then trees of the same shape, then the rest in their order."""
        partner: dict[int, int] = {}
        keys: list[Callable[[int], int]] = [lambda root: root, lambda root: self._nodes[root].shape, lambda root: 0]
        for key in keys:
            free: dict[int, list[int]] = {}
            for j in sorted(set(range(len(second))) - set(partner.values()), reverse=True):
                free.setdefault(key(second[j]), []).append(j)
            for i, root in enumerate(first):
                if i not in partner and free.get(key(root)):
                    partner[i] = free[key(root)].pop()
        return dict(sorted(partner.items()))

    def _trees(self, score: Score) -> list[int]:
        """Each tree's root."""
        if score not in self._roots:
            below: list[int] = []
            for tree in score.trees():
                for node in reversed(tree):
                    key = node if isinstance(node, int) else (node, below.pop(), below.pop())
                    if key not in self._known:
                        self._known[key] = len(self._nodes)
                        self._nodes.append(
                            _Node((), key, 0, 0, 1, 0, -1) if isinstance(key, int) else self._split(score, *key)
                        )
                    below.append(self._known[key])
            self._roots[score] = below
        return self._roots[score]

    def _split(self, score: Score, split: Split, yes: int, no: int) -> _Node:
        v, cells, left, right = split.variable, score.yes(split), self._nodes[yes], self._nodes[no]
        twin, edges = split, left.edges | right.edges
        if v in self.twins:
            twin = split._replace(variable=self.twins[v])
            edges |= ((cells ^ cells >> 1) & run_of(0, self.layout.size[v] - 2)) << self._shift[v]
        shape = self._shapes.setdefault((v, left.shape, right.shape), len(self._shapes))
        return _Node((split, twin), cells, yes, no, left.leaves + right.leaves, edges, shape)

    def _span(self, box: Box) -> int:
        """The edges that can lie between a variable and its twin."""
        both = {v: box[v] | box[twin] for v, twin in self.twins.items()}
        return sum(run_of(lowest(cells), cells.bit_length() - 2) << self._shift[v] for v, cells in both.items())

    def _product(self, first: _Node, second: _Node, box: Box, span: int, most: int) -> tuple[Tree, int]:
        """Walk both trees at once. A split that the path has decided is skipped, and one with equal sides dropped."""
        nodes, twins, cells = self._nodes, self.twins, list(box)
        tree: Tree = []

        def decided(node: _Node, side: int) -> _Node:
            while node.splits:
                left = cells[node.splits[side][0]]
                if left & node.cells and left & ~node.cells:
                    break
                node = nodes[node.yes if left & node.cells else node.no]
            return node

        def walk(a: _Node, b: _Node, depth: int) -> int:
            """Returns how many leaves the plain product has, at most."""
            if a is not b or a.edges & span:
                a, b = decided(a, 0), decided(b, 1)
            if a is b and not a.edges & span:
                tree.append(0)
                return a.leaves
            if not a.splits and not b.splits:
                tree.append(b.cells - a.cells)
                return 1
            side = not a.splits or (bool(b.splits) and b.splits[0][0] in twins)
            node, start = b if side else a, len(tree)
            split = node.splits[side]
            v, before = split[0], cells[split[0]]
            if depth > DEEPEST:
                raise _TooLargeError
            tree.append(split)
            cells[v] = before & node.cells
            count, middle = walk(a, b, depth + 1), len(tree)
            cells[v] = before & ~node.cells
            count += walk(a, b, depth + 1)
            cells[v] = before
            if count > most:
                raise _TooLargeError
            if middle - start - 1 == len(tree) - middle and tree[start + 1 : middle] == tree[middle:]:
                del tree[start:middle]
            return count

        return tree, walk(first, second, 0)


def _reach(trees: dict[int, Tree]) -> tuple[int, int]:
    leaves = [[node for node in tree if isinstance(node, int)] for tree in trees.values()]
    return sum(map(min, leaves)), sum(map(max, leaves))
